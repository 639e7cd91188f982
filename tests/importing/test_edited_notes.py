"""A note that is imported again after an edit, and `sync` after a deletion."""

import shutil

import pytest

import lorehouse
from lorehouse.importing.importer import Importer
from lorehouse.importing.sources import Upload

PLAN = "# Standup\nOn Monday.\n\n# Lunch\nAt noon.\n"


@pytest.fixture
def vault(tmp_path):
    def write(**files):
        for name, text in files.items():
            path = tmp_path / "vault" / f"{name.replace('__', '/')}.md"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "vault"

    return write


def current(memory):
    return sorted(hit.content.rpartition("\n")[2] for hit in memory.list(limit=100))


def find(memory, word):
    return next(hit for hit in memory.list(limit=100) if word in hit.content)


def test_a_changed_section_replaces_its_earlier_version(client, vault):
    Importer(client).run([vault(plan=PLAN)])
    edited = "# Tea\nAt four.\n\n# Standup\nOn Wednesday.\n"
    dry, report = (Importer(client, dry_run=dry).run([vault(plan=edited)]) for dry in (True, False))
    for one in (dry, report):
        assert (one.added, one.updated, one.retired, one.repeated) == (1, 1, 1, 0)
    assert current(client) == ["At four.", "On Wednesday."]
    assert "noon" not in repr(client.recall("lunch at noon"))
    Importer(client).run([vault(plan=PLAN)])
    assert current(client) == ["At noon.", "On Monday."]
    history = client.history(find(client, "Monday").id)
    assert [one.content.split()[-1] for one in history] == ["Monday.", "Wednesday.", "Monday."]
    assert Importer(client).run([vault()]).repeated == 2


def test_forgetting_takes_every_version_and_a_new_title_revives_none(memory, vault):
    versions = [PLAN, PLAN.replace("Monday", "Wednesday")]
    for text in versions:
        Importer(memory).run([vault(plan=text)])
    memory.forget(find(memory, "Wednesday").id)
    for text in versions:
        assert Importer(memory).run([vault(plan=f"---\ntitle: New\n---\n{text}")]).forgotten == 1
    assert "day" not in repr(list(memory.export()))
    assert find(memory, "noon").content == "# New (plan)\n# Lunch\nAt noon."


@pytest.mark.parametrize("how", ["update", "supersede"])
def test_a_correction_holds_until_its_section_changes(memory, vault, how):
    Importer(memory).run([vault(plan=PLAN)])
    id = find(memory, "Monday").id
    memory.update(id, "On Friday.") if how == "update" else memory.remember(
        "On Friday.", supersedes=id
    )
    assert Importer(memory).run([vault()]).repeated == 2
    assert current(memory) == ["At noon.", "On Friday."]
    Importer(memory).run([vault(plan=PLAN.replace("Monday", "Sunday"))])
    assert current(memory) == ["At noon.", "On Sunday."]


def test_the_files_tags_follow_it_and_the_users_tags_and_pin_stay(memory, vault):
    Importer(memory).run([vault(a="---\ntags: [draft]\n---\nOn Monday.")])
    memory.update(find(memory, "Monday").id, tags=["draft", "mine"], pinned=True)
    for day in ("Monday", "Friday"):
        Importer(memory).run([vault(a=f"---\ntags: [done]\n---\nOn {day}.")])
        assert [(hit.tags, hit.pinned) for hit in memory.list()] == [(["done", "mine"], True)]


def test_an_export_keeps_the_history_and_the_next_edit_joins_it(memory, vault, tmp_path):
    for text in (PLAN, "# Standup\nOn Wednesday."):
        Importer(memory).run([vault(plan=text)])
    with lorehouse.open(tmp_path / "copy.db", worker=False) as copy:
        copy.restore(memory.export())
        assert Importer(copy).run([vault(plan="# Standup\nOn Friday.")]).updated == 1
        assert len(copy.history(find(copy, "Friday").id)) == 3 and current(copy) == ["On Friday."]


@pytest.mark.parametrize("session", [None, "all"])
def test_sync_retires_only_deleted_files_under_the_given_folders(memory, vault, session):
    names = ("a__docs__x", "b__docs__x", "a__kept", "a__bad", "a__private__y", "b__z")
    top = vault(**{name: f"{name}." for name in names})
    Importer(memory, session=session).run([top])
    shutil.rmtree(top / "a/docs")
    shutil.rmtree(top / "b")
    vault(a__bad=b"\x7fELF" + b"\0\1" * 99)
    (top / "a/private/.lorehouse-ignore").touch()
    assert Importer(memory, session=session).run([top / "a"]).retired == 0
    assert Importer(memory, sync=True).run([top / "b", top / "b/z.md"]).retired == 0
    for dry_run in (True, False):
        assert len(current(memory)) == 6
        assert (
            Importer(memory, session=session, sync=True, dry_run=dry_run).run([top / "a"]).retired
            == 1
        )
    assert current(memory) == sorted(f"{name}." for name in names[1:])
    assert Importer(memory, session=session).run([vault(a__docs__x="a__docs__x.")]).added == 1


def test_what_was_not_read_whole_or_has_no_path_retires_nothing(memory, vault):
    Importer(memory).run([vault(plan=PLAN + "# Zoë\nKöln")])
    damaged = (PLAN + "# Zoë\nKöln").encode().replace(b"noon", b"n\xffon")
    assert Importer(memory, sync=True).run([vault(plan=damaged)]).retired == 0
    Importer(memory).run([Upload("notes.md", b"Ana's."), Upload("notes.md", b"Bo's.")])
    assert {"At noon.", "Ana's.", "Bo's."} <= set(current(memory))


@pytest.mark.parametrize("name", ["plan.md", "USER.md"])
def test_an_upload_replaces_an_earlier_one_that_is_like_it(client, name):
    def upload(*lines):
        text = "".join(f"# {line[0]}\n- {line}\n" for line in lines)
        assert not Importer(client).run([Upload(name, text.encode())]).failed
        return " ".join(sorted(text.split()[-1] for text in current(client)))

    upload("We meet on Monday", "Lunch is at noon")
    assert upload("Bo plays the old tuba") == "Monday noon tuba"
    assert upload("We meet on Friday", "Lunch is at one") == "Friday one tuba"
    assert upload("Bo plays the old harp") == "Friday harp one"


@pytest.mark.parametrize("name", ["plan.md", "USER.md"])
def test_two_machines_files_of_one_name_stay_apart(client, tmp_path, monkeypatch, name):
    def save(machine, *lines):
        monkeypatch.setenv("LOREHOUSE_HOME", str(tmp_path / machine / "home"))
        (path := tmp_path / machine / "vault" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"# {line[0]}\n- {line}\n" for line in lines))
        if not lines:
            path.unlink()
        Importer(client, sync=True).run([path.parent])
        return " ".join(sorted(text.split()[-1] for text in current(client)))

    assert save("ana", "Monday") == "Monday"
    assert save("bo", "Mutton") == "Monday Mutton"
    assert save("bo", "Mince", "Tea") == "Mince Monday Tea"
    assert save("ana", "March", "June", "April", "Friday") == "April Friday June March Mince Tea"
    # A copy on a third machine is plainly the same note.
    assert save("laptop", "May", "June", "April", "Friday") == "April Friday June May Mince Tea"
    assert save("bo") == "April Friday June May"
