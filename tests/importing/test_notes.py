from datetime import UTC, datetime

import pytest

from lorehouse.errors import InvalidInputError
from lorehouse.importing.importer import Importer

NOTE = """\
Loose words.

# Ferry
## Deploys

On Thursdays.

```sh
# not a heading
```

## Bring cake
# Other
Done.
"""


@pytest.mark.parametrize("saved", [NOTE, "\ufeff" + NOTE.replace("\n", "  \r\n")])
def test_each_section_is_a_memory_under_its_headings(load, stored, saved):
    load(saved, "plan.md")
    assert stored("content") == [
        "# plan\nLoose words.",
        "# plan\n# Ferry\n## Deploys\nOn Thursdays.\n\n```sh\n# not a heading\n```",
        "# plan\n# Ferry\n## Bring cake",
        "# plan\n# Other\nDone.",
    ]
    assert set(stored("kind", "source", "session")) == {("fact", "in/plan.md", "in/plan.md")}


def test_long_text_is_cut_between_paragraphs_and_loses_nothing(load, stored):
    text = "\n\n".join(f"Paragraph {n} " + "goes on " * 30 + "and ends." for n in range(30))
    assert load(text, "long.txt").added > 3
    assert "\n\n".join(one.removeprefix("# long\n") for one in stored("content")) == text


def test_a_note_is_dated_by_its_front_matter_or_its_name(load, stored):
    load("Monday.", "2024-03-04 standup.md")
    load("---\ndate: '5 March 2024'\n---\nTuesday.", "2020-01-01.md")
    assert stored("at") == [datetime(2024, 3, day, tzinfo=UTC) for day in (4, 5)]
    assert stored("content") == ["# 2024-03-04 standup\nMonday.", "# 2020-01-01\nTuesday."]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *((name, "Zoë’s café, 5 €") for name in ("utf-16", "utf-16-le", "utf-16-be", "cp1252")),
        *(("cp1252", text) for text in ("Price: £5", "¿Qué tal?", "½ cup", "a " * 99_999 + "Åsa")),
        *(("cp1252", text) for text in ("É isso", "5 × 3", "so è vero", "a\n§\nb", "Ana’s 3 µs")),
        ("cp1252", "I’ll call © 2026 Acme™ piñata Müller ±3, naïve as £500 is"),
        ("cp1251", "Встреча в среду"),
        ("gb18030", "会议改到星期三下午。"),
        ("cp932", "会議は水曜日です。"),
        ("utf-8", "a " * 32_767 + "aé"),
        ("cp1250", "Małgorzata mieszka w Łodzi i nie je orzechów. Spotkanie będzie w środę."),
        ("cp1250", "Schůzka je ve středu. Příští týden nemůžeme, protože máme dovolenou."),
        ("cp1254", "Toplantı çarşamba günü yapılacak. Ayşe fıstık yemiyor, çünkü alerjisi var."),
    ],
    ids=lambda value: value[-9:],
)
def test_what_windows_saves_is_read(read, encoding, text):
    assert "\n".join(read(text.encode(encoding), "a.txt", "text")) == text


def test_a_stray_nul_leaves_a_file_utf_8(read):
    assert read("Köln\0", "a.txt", "text") == ["Köln\ufffd"]


def test_a_code_page_is_reported_and_may_be_given(load, stored):
    polish = "Mam kotkę".encode("cp1250")
    assert load(polish, "a.txt", dry_run=True).by_file[0].encoding == "cp1252"
    assert load(polish, "a.txt", encoding="cp1250").by_file[0].encoding == "cp1250"
    assert load("Zoë", "b.txt", encoding="cp1250").by_file[0].encoding is None
    assert stored("content") == ["# a\nMam kotkę", "# b\nZoë"]
    with pytest.raises(InvalidInputError, match="no encoding"):
        load(polish, "a.txt", encoding="hex")


def test_what_is_not_text(load, stored):
    damaged = "Zoë\n".encode() + b"caf\xe9\n" + "Köln".encode()
    assert [problem.line for problem in load(damaged, "a.txt").problems] == [2]
    assert load(b"\x7fELF" + b"\0\1" * 99, "program").problems[0].cause.endswith("not text")
    assert stored("content") == ["# a\nZoë\nKöln"]


def test_the_end_of_a_long_section_is_told_with_its_title(load, memory):
    filler = " ".join(f"Road number {n} costs a brick and some wood." for n in range(26))
    load(f"{filler} The robber hides in the desert.", "Catan.md")
    told = memory.context("Where does the robber hide?")
    assert '"# Catan … ' in told and "desert" in told


def test_later_words_outdate_what_a_note_says(load, memory):
    load("We deploy on Tuesdays.\nThe staging database is Postgres 14.", "Ops.md")
    load("# Style\n\nAlways use uv, never pip.", "Style.md")
    memory.remember("We deploy on Thursdays now.")
    memory.drain()
    told = memory.context("when do we deploy?")
    assert "Thursdays" in told and "Tuesdays" not in told
    assert "Postgres 14" in memory.context("which database does staging run?")
    assert not memory.opening_context().text


def test_a_section_is_told_whole_though_one_sentence_of_it_is_a_statement(load, memory):
    load("My favourite soup is minestrone.\n\n1. Chop two onions.\n2. Add stock.", "Soup.md")
    memory.drain()
    assert [one.text for one in memory.statements()] == ["My favourite soup is minestrone."]
    assert "onions" in memory.context("how do I make my favourite soup?")
    assert "onions" in memory.prompt_context("how do I make my favourite soup?").text


def test_a_title_is_never_told_without_its_note(load, memory):
    load("---\naliases: [Settlers]\n---\nPlayed with Ana on Wednesday.", "Catan.md")
    load("Backups run nightly. Ask Ana for access.", "Staging rules.md")
    memory.remember("# Deploy day (production)\nThursday, after lunch.")
    memory.drain()
    assert not any("#" in one.text for one in memory.statements())
    for title, word in (("Catan", "Wednesday"), ("Staging", "access"), ("Deploy day", "lunch")):
        assert word in memory.context(title)


def test_a_notes_title_finds_it(load, memory):
    load("Needs three players, and takes an hour.", "Catan.md")
    load("---\ntitle: Rome\naliases: [Roma]\n---\nBook the train.", "trip.md")
    load("---\ntags: games\nmaker: '[[Klaus Teuber]]'\n---\n", "Barbarossa.md")
    assert "Catan" in memory.context("Catan") and "three players" in memory.context("Catan")
    assert memory.recall("Roma")[0].content == "# Rome (trip, Roma)\nBook the train."
    assert memory.recall("Barbarossa")[0].content == "# Barbarossa\nmaker: Klaus Teuber"


@pytest.mark.parametrize(
    "front",
    [
        "---\ntags: [work, big plans]\ncreated: 2026-03-02\nstatus: no\n---",
        "\n---\n# A remark\nTags:\n  - '#work'\n  - big plans\ndate: 2 March 2026\nstatus: no\n...",
        "---\ntitle: Plan: B\ntags: work, big plans\ncreated: [[2026-03-02]]\nstatus: no\n---",
        '+++\ntags = ["work", "big plans"]\ndate = 2026-03-02\nstatus = "no"\n+++',
    ],
)
def test_front_matter_gives_tags_the_date_and_metadata(read, front):
    (note,) = read(f"{front}\n\n# Plan\nWe meet.", "plan.md", "text", "tags", "at", "metadata")
    assert note[:3] == ("# Plan\nWe meet.", ["work", "big plans"], datetime(2026, 3, 2, tzinfo=UTC))
    assert note[3]["status"] == "no"


@pytest.mark.parametrize(
    ("field", "at"),
    [
        ("created: {{date}}", None),
        ("[[a]]: b", None),
        ("date_modified: 2020-01-01\ndate: 202603021000", datetime(2026, 3, 2, 10, tzinfo=UTC)),
    ],
)
def test_front_matter_as_obsidians_users_write_it(read, field, at):
    assert read(f"---\n{field}\n---\nWe meet.", "a.md", "text", "at") == [("We meet.", at)]


def test_text_between_two_rules_is_no_front_matter(load, stored):
    load("---\nJust words.\n---\nMore.", "a.md")
    assert stored("content") == ["# a\nJust words.\n\nMore."]


def test_secrets_in_front_matter_are_redacted(load, memory):
    front = "password: hunter2x9\ntitle: <private>Vermeer\nwho: Vermeer</private>\ntags: [a]"
    load(f"---\n{front}\n---\nShown.", "a.md")
    assert "Shown." in (held := repr(list(memory.export())))
    assert "hunter2" not in held and "Vermeer" not in held


@pytest.mark.parametrize("name", ["plan.md", "MEMORY.md"])
@pytest.mark.parametrize("end", ["</private>\n\nShown too.", ""])
def test_a_private_part_may_span_sections(load, stored, name, end):
    load(f"# One\nShown. <private>Vermeer\n\n# Two\n- Vermeer again\n{end}", name)
    text = " ".join(stored("content"))
    assert "Shown." in text and "Vermeer" not in text and "Two" not in text
    assert ("Shown too." in text) == bool(end)


def test_a_key_may_span_sections(load, stored):
    body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n" * 200
    load(f"-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\nShown.", "key.txt")
    assert "MIIE" not in " ".join(stored("content"))


def test_files_stay_apart_and_keep_their_names(memory, stored, tmp_path):
    names = ["a/Ana Ruiz.md", "a/Bo Lind.md", "alpha/docs/README.md", "beta/docs/README.md"]
    for name in names:
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text("Allergic to peanuts.")
    assert Importer(memory).run([tmp_path / "in"]).added == 4
    assert stored("session") == [*names[:2], "docs/README.md", names[3]]

    memory.forget(session="docs/README.md")
    moved = (tmp_path / "in").rename(tmp_path / "moved")
    report = Importer(memory).run([moved / name for name in reversed(names)])
    assert (report.added, report.repeated, report.forgotten) == (0, 3, 1)


def test_conversations_in_files_of_one_name_stay_apart(memory, stored, tmp_path):
    for name in ("alpha", "beta"):
        (tmp_path / name / "logs").mkdir(parents=True)
        (tmp_path / name / "logs/chat.jsonl").write_text('{"text": "yes"}')
        Importer(memory).run([tmp_path / name])
    assert stored("session") == ["logs/chat", "beta/logs/chat"]


def test_a_drawing_gives_its_words_and_not_its_data(read):
    drawing = "---\nexcalidraw-plugin: parsed\n---\nGateway\n%%\n# Drawing\n```json\n{}\n```\n%%"
    assert read(drawing, "Plan.excalidraw.md", "text") == ["Gateway"]
