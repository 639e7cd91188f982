import json

import pytest

import lorehouse
from lorehouse.client import as_workspace
from lorehouse.importing import writer
from lorehouse.importing.importer import Importer
from lorehouse.importing.sources import Upload, zstd
from tests.compatibility.stores import STORES
from tests.importing.released import PROMPTS, write_files

CHAT = "\n".join(json.dumps({"id": n, "text": f"Turn {n}"}) for n in range(10))


def exported(memory, **options):
    return "\n".join(json.dumps(record) for record in memory.export(**options))


def test_an_interrupted_import_goes_on_where_it_stopped(load, stored, monkeypatch):
    def interrupt(report):
        raise KeyboardInterrupt

    monkeypatch.setattr(writer, "BATCH_ITEMS", 4)
    with pytest.raises(KeyboardInterrupt):
        load(CHAT, on_progress=interrupt)
    report = load(CHAT)
    assert (report.added, report.repeated) == (6, 4)
    assert stored("content") == [f"Turn {n}" for n in range(10)]


def test_metadata_counts_towards_the_size_of_a_batch(load, monkeypatch):
    monkeypatch.setattr(writer, "BATCH_CHARS", 100)
    line, added = json.dumps({"text": "ok", "metadata": {"a": "x" * 100}}) + "\n", []
    load(line * 3, on_progress=lambda report: added.append(report.added))
    assert added[:3] == [1, 2, 3]


def test_a_word_said_many_times_is_kept_each_time(load, monkeypatch):
    monkeypatch.setattr(writer, "BATCH_ITEMS", 4)
    assert [load('{"text": "ok"}\n' * 10).added for _ in range(2)] == [10, 0]


def test_equal_turns_are_all_kept_wherever_the_batches_end(load, stored, monkeypatch):
    chat = "\n".join(json.dumps({"session": "ab"[n % 2], "text": "ok"}) for n in range(10))
    for size, added in ((3, 10), (4, 0), (100, 0)):
        monkeypatch.setattr(writer, "BATCH_ITEMS", size)
        assert load(chat).added == added
    assert stored("session") == ["a", "b"] * 5


def test_what_was_forgotten_stays_out(load, memory, stored):
    load(CHAT)
    load("A note.", "note.md")
    memory.forget(everything=True)
    assert (load(CHAT).forgotten, load("A note.", "note.md").forgotten) == (10, 1)
    assert stored("content") == []


def test_a_dry_run_of_an_export_counts_what_the_import_will(memory, tmp_path, monkeypatch):
    with lorehouse.open(tmp_path / "other.db", worker=False) as other:
        gone, _ = other.remember("Gone."), other.remember("Kept.")
        Importer(memory).run([Upload("a.jsonl", exported(other).encode())])
        memory.forget(gone.id)
        other.for_user("ana").remember("Hers.")
        as_workspace(other, other.add_workspace("child").id).remember("New.")
        file = Upload("b.jsonl", exported(other, all=True).encode())
    monkeypatch.setattr(writer, "BATCH_ITEMS", 2)
    for dry_run in (True, False):
        assert len(memory.workspaces()) == 1 and not memory.users()
        report = Importer(memory, dry_run=dry_run).run([file])
        assert (report.added, report.repeated, report.forgotten, report.failed) == (2, 1, 1, 0)


def test_a_folder_gives_only_what_is_of_a_known_format(memory, stored, tmp_path):
    files = {
        "a.md": "First.",
        "deep/chat.json": '[{"text": "Second."}]',
        "package.json": '{"name": "app"}',
        "photo.png": "\0",
        ".git/HEAD.md": "Hidden.",
        "node_modules/x/README.md": "Not ours.",
    }
    for name, text in files.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(text)
    report = Importer(memory).run([tmp_path / "in"])
    assert (report.files, report.skipped_files, report.failed) == (2, 2, 0)
    assert stored("content") == ["# a\nFirst.", "Second."]


def test_a_file_that_is_named_is_never_skipped_in_silence(load, memory, tmp_path):
    assert "no known format" in load("a,b", "table.xyz").problems[0].cause
    assert "nothing to import" in load("\n").problems[0].cause
    assert "No such file" in Importer(memory).run([tmp_path / "gone.md"]).problems[0].cause


def test_scope(load, stored):
    with pytest.raises(lorehouse.LorehouseError, match="EVERYONE"):
        load(CHAT, scope="EVERYONE")
    load(CHAT, scope="TEAM")
    assert set(stored("scope")) == {"TEAM"}


def test_an_export_with_a_bad_line_or_no_header(load, memory, stored, tmp_path):
    with lorehouse.open(tmp_path / "other.db", worker=False) as other:
        ids = [other.remember(text).id for text in ("One.", "Two.")]
        _, one, two, _ = exported(other).splitlines()
    report = load(f'{one}\n{{"type": "memory"}}\n{two}', "part.txt")
    assert [problem.line for problem in report.problems] == [2]
    assert stored("id", "kind") == [(id, "fact") for id in ids]


def test_an_export_that_is_cut_at_any_lines_end_says_so(load, memory):
    memory.forget(memory.remember("Gone.").id)
    memory.remember("Kept.")
    lines = exported(memory).splitlines(keepends=True)
    whole = "".join(lines) + "\n"
    assert not load(whole * 2).failed
    for count in range(1, len(lines)):
        for cut in ("".join(lines[:count]), "".join(lines[:count]) + whole):
            (problem,) = load(cut).problems
            assert "incomplete" in problem.cause


def test_a_released_export_needs_no_end_mark(load):
    records = json.loads((STORES / "0001.json").read_bytes())["read"]["export"]
    report = load("\n".join(map(json.dumps, records)))
    assert report.added and not report.failed


def test_an_export_from_a_newer_version_is_not_guessed_at(load, memory):
    memory.remember("One.")
    report = load(exported(memory).replace('"format": 1', '"format": 99'))
    assert (report.added, report.repeated, report.failed) == (0, 0, 1)
    assert "newer Lorehouse" in report.problems[0].cause


@pytest.mark.parametrize("asked", [{"phrase": "Zoë Quill"}, {"everything": True}])
def test_a_forgotten_folders_name_leaves_the_home_and_its_files_stay_out(
    memory, home, tmp_path, asked
):
    files = [tmp_path / name / "docs" / "chat.jsonl" for name in ("Bo", "Zoë Quill")]
    for path in files:
        path.parent.mkdir(parents=True)
        path.write_text('{"text": "Allergic to peanuts."}')
    assert Importer(memory).run(files).added == 2
    gone = memory.forget(**asked).count
    again = Importer(memory).run(files[::-1])
    assert (again.added, again.forgotten) == (0, gone) and gone
    assert b"Quill" not in (home / "imported-files.jsonl").read_bytes()


def test_codexs_compressed_history(load, stored, tmp_path):
    plain = next(one for one in write_files(tmp_path) if one.name == "codex.jsonl").read_bytes()
    packed = zstd.compress(plain)
    assert "cut short" in load(packed[:-5], "rollout.jsonl.zst").problems[0].cause
    assert load.folder().failed == 1
    assert "200 times" in load(zstd.compress(b" " * 51_000_000), "a.jsonl.zst").problems[0].cause
    assert load(packed, "rollout.jsonl.zst").added == 2
    assert load(plain, "rollout.jsonl").repeated == 2
    assert stored("content") == list(PROMPTS)


def test_a_dry_run_changes_nothing_and_counts_as_the_import_will(load, memory, stored, home):
    load(CHAT, dry_run=True)
    assert not (home / "imported-files.jsonl").exists() and not stored("id")
    load(CHAT[: CHAT.index("Turn 3") + 8])
    memory.forget(phrase="Turn 0")
    chat = '{"text": "My password is swordfish."}\n' + CHAT
    dry, real = load(chat, dry_run=True), load(chat)
    assert [(one.added, one.repeated, one.forgotten) for one in (dry, real)] == [(7, 3, 1)] * 2
    assert dry.by_file[0].format == "turns" and "REDACTED" in dry.by_file[0].samples[0]


def test_progress_rises_within_a_file(memory, monkeypatch):
    monkeypatch.setattr(writer, "BATCH_ITEMS", 10)
    chat, seen = "\n".join(json.dumps({"text": f"{n} " * 500}) for n in range(30)), []
    upload = Upload("chat.jsonl", chat.encode())
    Importer(memory, on_progress=lambda report: seen.append(report.fraction)).run([upload])
    assert 0 < seen[0] < seen[1] < seen[-1] == 1
