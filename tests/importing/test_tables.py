from datetime import UTC, datetime

import pytest

TABLE = 'speaker,at,text\nZoë,2026-03-25 10:00,"Hi, ""Bo"";\nbye"\nBo,2026-03-02 10:00,£5\n'
SEMICOLONS = TABLE.replace(",", ";").replace("Hi;", "Hi,")
FORMS = {
    "plain": TABLE.encode(),
    "Excel": SEMICOLONS.replace("\n", "\r\n").encode("cp1252"),
    "sep": f"\ufeffsep=;\n{SEMICOLONS}".encode(),
    "Unicode text": TABLE.replace(",", "\t").replace("Hi\t", "Hi,").encode("utf-16"),
    "title": f"Messages,,\nNotes\n\n{TABLE},,\n\nspeaker,at,text\n".encode(),
    "names": TABLE.replace("speaker,at,text", " Author , Created At ,MESSAGE,").encode(),
    "day first": TABLE.replace("2026-03-25", "25/03/2026")
    .replace("2026-03-02", "02/03/2026")
    .encode(),
    "fenced": f"```csv\n{TABLE}```".encode(),
    "serial": TABLE.replace("2026-03-25 10:00", "46106.4166666667").encode(),
    "two columns": TABLE.replace(",at,", ",date,time,").replace(" 10:", ",10:").encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_turns(read, form):
    name = "chat.txt" if form == "Unicode text" else "chat.csv"
    assert read(FORMS[form], name, "speaker", "at", "text", "session") == [
        ("Zoë", datetime(2026, 3, 25, 10, tzinfo=UTC), 'Hi, "Bo";\nbye', "upload/chat"),
        ("Bo", datetime(2026, 3, 2, 10, tzinfo=UTC), "£5", "upload/chat"),
    ]


def test_rows_with_no_speaker_are_facts(load, stored):
    table = "Name;Fact;Tags;Team\nAna;Likes tea;food, drink;Ops\nBo;Likes tea;;\n"
    assert [load(table, "facts.csv").added for _ in range(2)] == [2, 0]
    assert stored("kind", "subject", "content", "tags", "metadata") == [
        ("fact", "Ana", "Likes tea", ["food", "drink"], {"Name": "Ana", "Team": "Ops"}),
        ("fact", "Bo", "Likes tea", [], {"Name": "Bo"}),
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Bo,,one, two", "4 cells and the header 3"),
        ("Bo,03/04/2026,x", "--day-first"),
        ("Bo,,", "text: is blank"),
        ('Bo,,"open', "never closed"),
    ],
)
def test_a_bad_row_is_named(load, row, cause):
    report = load(f'speaker,at,text\nAna,,"a\nb"\n{row}\n', "chat.csv")
    assert (report.added, [(one.line, cause in one.cause) for one in report.problems]) == (
        1,
        [(4, True)],
    )


def test_a_table_of_data_is_refused_or_passed_over(load, memory, tmp_path):
    assert "no header row names a text" in load("a,b\n1,2", "data.csv").problems[0].cause
    (tmp_path / "in/settings.csv").write_text("name,value\nport,80")
    assert load.folder().skipped_files == 2


@pytest.mark.parametrize("column", ["user", "Name", "username"])
def test_people_are_known_by_their_names_and_not_by_their_role(read, column):
    table = f"Notes\nrole,{column},text\nuser,Ana,Hi\nassistant,Ana,Hello\nuser,Bo,Hey\n"
    assert read(table, "a.csv", "speaker", "metadata") == [
        ("Ana", {"role": "user"}),
        ("assistant", {column: "Ana"}),
        ("Bo", {"role": "user"}),
    ]


def test_a_title_that_is_also_a_fields_name_is_no_header(read):
    assert read("Notes\nTopic,Text\nTea,Green\n", "a.csv", "text") == ["Green"]


@pytest.mark.parametrize(
    ("table", "cause"),
    [("user_id,fact\n1.23457E+11,Is vegan", "rounded"), ("text,Text\na,b", "two columns")],
)
def test_what_would_mix_people_or_lose_a_cell_is_refused(load, table, cause):
    report = load(table, "a.csv")
    assert report.added == 0 and cause in report.problems[0].cause


def test_a_tsv_that_quotes_nothing_keeps_its_quotes(read):
    said = ['"Hello," she said', '"never closed', "plain", 'a disk of 5"']
    assert read("\nAna\t".join(["speaker\ttext", *said]), "a.tsv", "text") == said
    assert read('speaker\ttext\nAna\t"Say ""hi"""', "a.tsv", "text") == ['Say "hi"']
