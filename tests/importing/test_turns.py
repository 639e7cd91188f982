import json
from datetime import UTC, datetime

import pytest

from lorehouse import limits
from lorehouse.importing import json_records

AT = datetime(2026, 3, 2, 10, tzinfo=UTC)
TURNS = [
    {"id": 1, "speaker": "Zoë", "at": "2026-03-02T10:00:00", "text": "数据库\u2028moved"},
    {"id": 2, "speaker": "Bo", "at": "2026-03-02T10:00:00", "text": 'To "Oslo"?'},
]
ONE, TWO = (json.dumps(turn, ensure_ascii=False) for turn in TURNS)
LINES = f"{ONE}\n{TWO}\n"


def renamed(**names):
    return "\n".join(json.dumps({names.get(k, k): v for k, v in turn.items()}) for turn in TURNS)


FORMS = {
    "clean": LINES,
    "bom, crlf, blank lines": f"\ufeff\r\n{ONE}\r\n  \r\n{TWO}",
    "joined files": f"\ufeff{ONE}\n\ufeff{TWO}\n",
    "fenced lines": f"```json\n// Monday\n{LINES}```",
    "fenced holder": f"// Monday\n```json\n{json.dumps({'turns': TURNS}, indent=1)}\n```",
    "float ids": LINES.replace('"id": 1', '"id": 1.0'),
    "commas": f"{ONE},\n{TWO},\n",
    "chat names": renamed(speaker="role", text="content", at="timestamp"),
    "capitals": renamed(speaker="Author", text="Message", at="createdAt", id="ID"),
    "written dates": LINES.replace("2026-03-02T10:00:00", "March 2, 2026 10:00 AM"),
    "unix times": LINES.replace('"2026-03-02T10:00:00"', str(int(AT.timestamp() * 1000))),
    "packed dates": LINES.replace('"2026-03-02T10:00:00"', "20260302100000"),
    "date and time": LINES.replace('"at": "2026-03-02T', '"date": "2026-03-02", "time": "'),
    "array": json.dumps(TURNS),
    "indented array": json.dumps(TURNS, indent=2),
    "array by lines": f"[\n{ONE},\n{TWO},\n]",
    "indented objects": "\n".join(json.dumps(turn, indent=2) for turn in TURNS),
    "holder": json.dumps({"title": "x", "messages": TURNS}),
    "indented holder": json.dumps({"turns": TURNS, "n": 12345}, indent=2),
    "holder by lines": f'{{"messages": [{ONE},\n{TWO}\n]}}',
    "conversations": json.dumps({"conversations": [{"messages": TURNS}]}, indent=1),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_turns(load, stored, form, monkeypatch):
    monkeypatch.setattr(json_records, "CHUNK_CHARS", 3)  # Values straddle chunks.
    for name in ("chat.jsonl", "chat.json", "chat.txt")[: 2 if "fenced" in form else 3]:
        report = load(FORMS[form], name)
        assert (report.added + report.repeated, report.problems) == (2, [])
    assert stored("turn_id", "speaker", "at", "content") == [
        (str(turn["id"]), turn["speaker"], AT, turn["text"]) for turn in TURNS
    ]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b'{"text": "cut sh', "not valid JSON"),
        (b"Exported on Monday", "not valid JSON"),
        (b'{"text": " "}', "text: is blank"),
        (b'{"speaker": "Bo"}', "text: is missing"),
        (b'{"text": "x", "at": "soon"}', "'soon' is not a time"),
        (b'{"text": "caf\xe9"}', "0xE9 is not in the encoding"),
        (b"42", "must be an object"),
        (b'{"a":' + b"[" * 100_000 + b"}", "nested too deeply"),
        (b'{"text": "' + b"x" * limits.TEXT_CHARS + b'x"}', "the limit is 1,000,000"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_line_is_named_and_the_good_ones_are_kept(load, bad, cause):
    report = load(b"\n".join([bad, ONE.encode(), b"", bad, TWO.encode()]))
    assert (report.added, report.failed) == (2, 2)
    assert [problem.line for problem in report.problems] == [1, 4]
    assert all(cause in p.cause and p.file.endswith("chat.jsonl") for p in report.problems)


def test_a_record_past_the_limit(load, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 200)
    monkeypatch.setattr(json_records, "CHUNK_CHARS", 16)
    long = json.dumps({"text": "x" * 999})
    report = load(f"{ONE}\n{long}\n{TWO}")
    assert (report.added, [problem.line for problem in report.problems]) == (2, [2])
    tricky = json.dumps({"text": '\\"]}x' * 200, "more": [{}]})
    (problem,) = (report := load(f"[\n{ONE},\n{tricky},{TWO}]", "b.json")).problems
    assert report.added == 2
    assert (problem.line, "limit of 200" in problem.cause) == (3, True)


def test_a_document_keeps_what_came_before_a_break(load):
    report = load(f'{{"messages": [\n{ONE},\n{{"text": ""}},\n{TWO},\n{{"text": "cu', "chat.json")
    assert (report.added, [problem.line for problem in report.problems]) == (2, [3, 5])
    assert "the rest of the file was not read" in report.problems[1].cause


@pytest.mark.parametrize(
    ("other", "day_first", "month"),
    [("25/04/2027", None, 4), ("04/25/2027", None, 3), ("1/1/2027", True, 4), ("1/1/27", False, 3)],
)
@pytest.mark.parametrize("at", ["03/04/2026 10:00", "10:00, 03-04-2026", "Fri 3/4/26 10:00"])
def test_the_order_of_day_and_month_is_never_guessed(load, stored, at, other, day_first, month):
    line = json.dumps({"text": "x", "at": at}) + "\n"
    assert "--day-first" in load(line).problems[0].cause
    load(line + json.dumps({"text": "y", "at": other}), day_first=day_first)
    assert stored("at")[0] == datetime(2026, month, 7 - month, 10, tzinfo=UTC)


def test_nul_and_lone_surrogates_are_replaced(load, stored):
    assert load(r'{"text": "a\u0000b\ud83d"}').failed == 0
    assert stored("content") == ["a\ufffdb\ufffd"]


def test_turns_take_their_conversation_s_id_and_time(load, stored):
    blocks = [{"type": "text", "text": "Hi"}, {"type": "image"}]
    held = {"messages": [{"role": "user", "content": blocks}], "id": "c1", "date": AT.isoformat()}
    load(json.dumps(held, indent=1), "chat.json")
    assert stored("content", "session", "at") == [("Hi", "c1", AT)]


def test_conversations_without_names_stay_apart(load, stored):
    same = '{"id": 1, "text": "Hello"}'
    load(same, "a/chat.jsonl")
    load(same, "b/chat.jsonl")
    load(same, session="mine")
    load(f'{{"messages": [{same}]}}\n' * 2, "many.jsonl")
    assert stored("session") == ["a/chat", "b/chat", "mine", "in/many#1", "in/many#2"]


def test_a_bad_turn_in_a_conversation_is_placed(load):
    (problem,) = load(f'{ONE}\n{{"messages": [{TWO}, {{}}]}}').problems
    assert (problem.line, problem.cause) == (2, "item 2: text: is missing")


@pytest.mark.parametrize("form", ["clean", "indented array"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_json_as_powershell_saves_it(read, form, encoding):
    assert read(FORMS[form].encode(encoding), "chat.json", "text") == [one["text"] for one in TURNS]


def test_a_name_comes_before_a_role_and_doubles_no_turn_stored_by_its_role(load, stored):
    load('{"role": "user", "content": "Hi"}')
    lines = [("user", "Ana", "Hi"), ("user", "Bo", "Hey"), ("tool", "search", "None found")]
    chat = "\n".join(json.dumps({"role": r, "name": n, "content": c}) for r, n, c in lines)
    assert [load(chat).added for _ in range(2)] == [2, 0]
    assert stored("speaker") == ["user", "Bo", "tool"]
