"""Slack, WhatsApp and Telegram."""

import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from lorehouse.importing.importer import Importer
from lorehouse.importing.sources import Upload
from tests.importing.test_chat_exports import zipped


def message(second, text, user="U1", **more):
    return {
        "type": "message",
        "user": user,
        "text": text,
        "ts": f"17724456{second:02}.000100",
    } | more


SLACK = {
    "users.json": [
        {"id": "U1", "name": "ana", "profile": {"real_name": "Ana Ruiz"}},
        {"id": "U2", "name": "ana2", "real_name": "Ana Ruiz"},
        {"id": "U3", "name": "deploy", "is_bot": True},
    ],
    "channels.json": [{"id": "C1", "name": "büro"}],
    "dms.json": [{"id": "D1", "members": ["U1", "U2"]}],
    "büro/2026-03-02.json": [
        message(0, "<@U1> has joined the channel", subtype="channel_join"),
        message(1, "<!here> ask <@U2> in <#C1>: <https://a.example|docs> &amp;lt; 1 &lt; 2"),
        message(2, "Done.", "U2", thread_ts="1772445601.000100"),
        message(3, "", files=[{"name": "cat.png"}]),
        message(4, "", "U3", bot_id="B1", attachments=[{"title": "Build 7", "text": "passed"}]),
        message(5, "Hi.", None, subtype="bot_message", username="CI"),
        message(6, "Hello.", "W9", user_profile={"real_name": "Guest"}),
        message(7, "This message was deleted.", "USLACKBOT", subtype="tombstone"),
    ],
    "D1/2026-03-03.json": [message(8, "Lunch?")],
}


def test_slack_as_a_zip_and_as_a_folder(load, stored, tmp_path):
    report = load(zipped(SLACK), "../slack.zip")
    assert (report.added, report.left_out, report.failed) == (6, 3, 0)
    assert report.by_file[0].format == "Slack export in a ZIP"
    assert stored("speaker", "content") == [
        ("Ana Ruiz", "@here ask @Ana Ruiz (U2) in #büro: docs (https://a.example) &lt; 1 < 2"),
        ("Ana Ruiz (U2)", "Done."),
        ("deploy (bot)", "Build 7\npassed"),
        ("CI (bot)", "Hi."),
        ("Guest", "Hello."),
        ("Ana Ruiz", "Lunch?"),
    ]
    assert stored("session")[-2:] == ["slack/büro (C1)", "slack/Ana Ruiz, Ana Ruiz (U2) (D1)"]
    assert stored("metadata")[1] == {"thread": stored("turn_id")[0]}
    for name, value in SLACK.items():  # A later export, in which the channel has a new name.
        path = tmp_path / "in" / name.replace("büro", "office")
        path.parent.mkdir(exist_ok=True)
        path.write_text(
            json.dumps(value).replace("#C1", "#C1|b\\u00fcro").replace('"b\\u00fcro"', '"office"')
        )
    report = load.folder()
    assert (report.added, report.repeated, report.failed) == (0, 6, 0)


STARTS = [
    "[25/03/2026, 14:05:00] ",
    "[3/25/26, 2:05:00\u202fPM] ",
    "[25.03.26, 14:05:00] ",
    "[25.3.2026 klo 14.05.00] ",
    "[2026/3/25 下午2:05:00] ",
    "[25/3/2569 14:05:00] ",
    "3/25/26, 2:05\u202fPM - ",
    "25/03/2026 14:05 - ",
    "25/3/2026, 2:05 p.\xa0m. - ",
    "25-03-2026 14:05 - ",
    "25/03/2026 à 14:05 - ",
    "25/03/26 14.05 - ",
    "25.03.26, 2:05 nachm. - ",
    "2026-03-25 14:05 - ",
    "2026. 3. 25. 오후 2:05 - ",
    "٢٥\u200f/٣\u200f/٢٠٢٦، ٢:٠٥ م - ",
    "25.03.26 14:05:00: ",
]


def whatsapp(start):
    said = ["Ana: Plan: one\n\n2026-04-01 10:30:00\ntwo", "~\u202fBo: ok", "~\u202fBo: ok"]
    if start[0] == "[":
        notices = ["Trip: \u200eMessages are encrypted.", "Bo: \u200eBild weggelassen"]
        said += [
            "Ana: Look \u200e<attached: 01-PHOTO.jpg>",
            "Ana: Sure \u200e<This message was edited>",
        ]
    else:
        notices = ['Ana changed the subject to "Trip: Rome"', "Bo: <Medien ausgeschlossen>"]
        said += [
            "Ana: IMG-20260325-WA0001.jpg (file attached)\nLook",
            "Ana: Sure <This message was edited>",
        ]
    return "".join("\u200e" * ("attached:" in one) + f"{start}{one}\r\n" for one in notices + said)


@pytest.mark.parametrize("start", STARTS)
def test_whatsapp_in_any_locale(read, start):
    assert read(whatsapp(start), "chat.txt", "speaker", "text") == [
        ("Ana", "Plan: one\n\n2026-04-01 10:30:00\ntwo"),
        *[("Bo", "ok")] * 2,
        ("Ana", "Look"),
        ("Ana", "Sure"),
    ]
    assert set(read(whatsapp(start), "chat.txt", "at")) == {
        datetime(2026, 3, 25, 14, 5).astimezone()
    }


@pytest.mark.parametrize("text", ["plan.pdf (final version)", "Write <your name>", "a: b: c"])
def test_words_that_look_like_whatsapps_own_are_kept(read, text):
    assert read(f"{STARTS[6]}Ana: {text}", "chat.txt", "text") == [text]


def test_whatsapps_times_are_in_the_users_zone_and_another_zone_doubles_nothing(load, stored):
    chat = "25/03/2026, 00:30 - Ana: Winter.\n25/07/2026, 00:30 - Bo: Summer."
    load(chat, "chat.txt", zone=ZoneInfo("Europe/Berlin"))
    assert [f"{at:%d %H:%M}" for at in stored("at")] == ["24 23:30", "24 22:30"]
    assert load(chat, "chat.txt", zone=ZoneInfo("Asia/Tokyo")).repeated == 2


def test_a_later_whatsapp_export_adds_only_what_is_new(load, memory, stored):
    chat = whatsapp(STARTS[1])
    load(zipped({"_chat.txt": chat, "01-PHOTO.jpg": "\0"}), "WhatsApp Chat - Trip.zip")
    memory.forget(phrase="Sure")
    longer = zipped({"_chat.txt": chat + "[3/26/26, 12:10:00 AM] Bo: Late."})
    report = Importer(memory).run([Upload("WhatsApp Chat - Trip (1).zip", longer)])
    assert (report.added, report.repeated, report.forgotten) == (1, 4, 1)
    assert stored("session", "at")[-1] == (
        "WhatsApp Chat - Trip",
        datetime(2026, 3, 26, 0, 10).astimezone(),
    )


def test_whatsapps_order_of_day_and_month_is_never_guessed(load, stored):
    chat = "03/04/2026, 10:00 - Ana: One.\n"
    assert "--day-first" in load(chat, "chat.txt").problems[0].cause
    load(chat + "01/05/2026, 10:00 - Ana: Two.\n", "chat.txt")
    load(chat, "other.txt", day_first=False)
    assert [(at.month, at.day) for at in stored("at")] == [(3, 4), (4, 3), (5, 1)]


@pytest.mark.parametrize("line", ["2026-03-02 10:00 - Met Ana.", "[2026-03-02 10:00:00] INFO: up"])
def test_a_diary_or_a_log_is_no_chat(read, line):
    assert read(line, "days.txt", "kind", "text") == [("fact", line)]


def posted(id, text, name="Ana", **more):
    times = {"date": "2026-03-02T11:00:00", "date_unixtime": str(1772445600 + id)}
    return (
        {"id": id, "type": "message", "from": name, "from_id": "user1", "text": text} | times | more
    )


TELEGRAM = {
    "name": "Trip",
    "type": "private_group",
    "id": 42,
    "messages": [
        {"id": 1, "type": "service", "actor": "Ana", "action": "create_group", "text": ""},
        posted(
            2, ["See ", {"type": "text_link", "text": "this", "href": "https://a.example"}, "."]
        ),
        posted(3, "", photo="(File not included.)"),
        posted(4, "Hi.", from_id="user2"),
        posted(5, "Bye.", None, from_id="user3"),
        posted(6, "I moved.", forwarded_from="Bo"),
    ],
}


def test_telegram_of_one_chat_and_of_an_account(load, stored):
    report = load(json.dumps(TELEGRAM), "result.json")
    assert (report.left_out, report.problems) == (2, [])
    assert stored("speaker", "content") == [
        ("Ana", "See this (https://a.example)."),
        ("Ana (user2)", "Hi."),
        ("user3", "Bye."),
        ("Bo (forwarded)", "I moved."),
    ]
    assert stored("at", "tags")[0] == (datetime(2026, 3, 2, 10, 0, 2, tzinfo=UTC), ["Trip"])
    left = {"type": "saved_messages", "id": 7, "messages": [posted(9, "Milk.")]}
    account = {"contacts": {"list": [{"first_name": "Bo"}]}, "chats": {"list": [TELEGRAM]}}
    account |= {"left_chats": {"about": "", "list": [left]}}
    report = load(json.dumps(account, indent=1, sort_keys=True), "all/result.json")
    assert (report.added, report.repeated, report.failed) == (1, 4, 0)
    assert stored("session")[-2:] == ["telegram/42", "telegram/7"]


@pytest.mark.parametrize(
    "start",
    [
        "15:04, {day}/03/2024 - ",
        "[3:04 pm, {day}/03/2024] ",
        "2024-03-{day} 15 h 04 - ",
        "[{day}/3/2567 BE, 15:04:00] ",
        "24. 3. {day}. 오후 3:04 - ",
    ],
)
def test_whatsapp_with_the_time_or_the_year_first(read, start):
    notices = ["< Média vynechána >", "<মিডিয়া বাদ দেওয়া>", "a.pdf • 9 pages document omitted"]
    said = [("02", "One"), ("15", "Two"), *(("15", notice) for notice in notices)]
    chat = "\n".join(f"{start.format(day=day)}Ana: {text}" for day, text in said)
    found = read(chat, "WhatsApp_Chat_with_Ana.txt", "at", "text", "session")
    assert [(f"{at:%F %R}", text) for at, text, _ in found] == [
        ("2024-03-02 15:04", "One"),
        ("2024-03-15 15:04", "Two"),
    ]
    assert found[0][2] == "WhatsApp Chat with Ana"


@pytest.mark.parametrize(
    ("time", "cause"), [("1402/12/5, 15:04", "calendar"), ("25 Mar 2014 15:04", "known form")]
)
def test_whatsapp_with_dates_that_cannot_be_read_is_refused(load, time, cause):
    report = load(f"{time} - Ana: Hello", "_chat.txt")
    assert report.added == 0 and cause in report.problems[0].cause


def test_a_message_forwarded_in_slack_is_its_authors(read):
    shared = [{"is_share": True, "author_name": "Bo", "text": "I moved to Porto"}]
    day = json.dumps([message(1, "", attachments=shared)])
    assert read(day, "2026-03-02.json", "speaker", "text") == [
        ("Bo (forwarded)", shared[0]["text"])
    ]


def test_telegram_is_read_past_its_own_escape_for_a_control_character(read):
    chat = {"type": "personal_chat", "id": 1, "messages": [posted(1, "a\vb"), posted(2, "\\x0B")]}
    written = json.dumps(chat, indent=1).replace("\\u000b", "\\x0B")
    assert read(written, "result.json", "text") == ["a\vb", "\\x0B"]


def test_a_later_export_replaces_an_edited_message(client):
    def load(text, dry_run=False, **more):
        said = {"id": 5, "type": "message", "date_unixtime": "1731874961", "from": "Bo"}
        chat = {"type": "personal_chat", "id": 4, "messages": [said | {"text": text} | more]}
        file = Upload("result.json", json.dumps(chat).encode())
        report = Importer(client, dry_run=dry_run).run([file])
        return report.added, report.updated, report.repeated

    assert load("I land at 9.") == (1, 0, 0)
    edits = [load("I land at 11.", dry_run, edited="2024-11-18") for dry_run in (1, 0, 0)]
    assert edits == [(0, 1, 0), (0, 1, 0), (0, 0, 1)] and load("I land at 9.") == (0, 0, 1)
    (current,) = client.list()
    assert [one.content for one in client.history(current.id)] == ["I land at 9.", "I land at 11."]
