"""Whose day "yesterday" is, on every kind of client."""

import time
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import httpx
import pytest

import lorehouse
from lorehouse import times
from lorehouse.client import wire
from lorehouse.recall.query import parse

TEXTS = "We fixed the boiler.", "We planted the tulips.", "We painted the fence."


def fill(client, moments):
    client.add_turns(
        {"id": text, "session": text, "speaker": "Ana", "at": at, "text": text}
        for text, at in zip(TEXTS, moments, strict=True)
    )


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ("2026-03-04T20:00:00-08:00", TEXTS[1]),
        (datetime(2026, 3, 4, 20, tzinfo=ZoneInfo("America/Los_Angeles")), TEXTS[1]),
        ("2026-03-04T07:00:00+13:00", TEXTS[0]),
        ("2026-03-04T20:00:00", TEXTS[0]),
        ("2026-03-05T04:00:00Z", TEXTS[1]),
    ],
)
def test_yesterday_is_by_the_zone_of_now(client, now, expected):
    fill(client, ["2026-03-03T05:00:00Z", "2026-03-04T05:00:00Z", "2026-03-05T03:00:00Z"])
    assert client.recall("what happened yesterday?", now=now)[0].content == expected


def around_yesterday(hours):
    """A minute before yesterday, its last minute, and the first of today, in that zone."""
    present = datetime.now(timezone(timedelta(hours=hours)))
    midnight, minute = present.replace(hour=0, minute=0, second=0), timedelta(minutes=1)
    return [midnight - timedelta(days=1) - minute, midnight - minute, midnight]


@pytest.fixture(params=[13, -11])
def machine_hours(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", f"XXX{-request.param:+}")
        time.tzset()
        yield request.param
    time.tzset()


def test_with_no_now_it_is_by_the_machine(client, machine_hours):
    fill(client, around_yesterday(machine_hours))
    told = client.context("what happened yesterday?")
    assert [text for text in TEXTS if text in told] == [TEXTS[1]]


@pytest.mark.parametrize("hours", [13, -11])
def test_a_server_goes_by_its_callers_zone(server, hours):
    zone = f"{hours:+03}:00"  # Only in this thread, and so not in the server.
    with lorehouse.open(server.url, token=server.token) as client, times.callers_zone(zone):
        fill(client, around_yesterday(hours))
        told = client.context("what happened yesterday?")
    assert [text for text in TEXTS if text in told] == [TEXTS[1]]


def test_a_zone_that_is_none(server):
    headers = {wire.ZONE_HEADER: "Paris", "Authorization": f"Bearer {server.token}"}
    answer = httpx.post(f"{server.url}{wire.API}/recall", json={}, headers=headers, trust_env=False)
    assert answer.is_client_error
    assert "write it like +02:00" in answer.json()["error"]


def test_other_times_are_kept_in_utc():
    assert times.parse_time("2026-03-04T20:00:00-08:00").tzinfo is UTC


@pytest.mark.parametrize("vector", [True, False])
@pytest.mark.parametrize(
    "query",
    [
        "what happened yesterday?",
        "What did we do on 30 June?",
        "What did we talk about on Tuesday?",
        "Remind me what I worked on yesterday",
        "Give me a summary of June 30th, 2026",
        "2026-06-30",
    ],
)
def test_a_question_that_names_only_a_day(busy, query, vector):
    busy.say("Ana", "Guess what happened yesterday! We talked about work.", "a", at="2026-03-09")
    busy.say("Ana", "I did a lot, and we worked on the summary.", "b", at="2026-06-29T23:00")
    busy.say("Ana", "So much has happened, we must talk.", "c", at="2026-07-01T00:00")
    rows = {busy.say("Ben", text, "d", at="2026-06-30T12:00") for text in TEXTS}
    assert set(busy.rows(query, vector=vector)[:3]) == rows
    assert busy.relevant(query, vector=vector) == set(TEXTS)


@pytest.mark.parametrize(
    "query",
    [
        "Great work today!",
        "What happened before 3 March?",
        "What did we eat yesterday?",
        "Tuesday?",
    ],
)
def test_a_query_that_asks_something_else(query):
    assert not parse(query, times.now()).only_dates


def test_a_memorys_today_is_the_askers_too(memory):
    memory.add_turns([{"text": "I sold the piano today.", "at": "2026-03-03T20:00:00-08:00"}])
    now = "2026-03-10T09:00:00-08:00"
    assert "piano" in memory.context("What happened on 3 March?", now=now)
    assert memory.context("What happened on 4 March?", now=now) == ""


def test_a_date_with_no_time_is_that_day_in_every_zone(memory):
    fill(memory, ["2026-03-01", "2026-03-02", "2026-03-03"])
    told = memory.context("what happened yesterday?", now="2026-03-03T10:00:00-08:00")
    assert [text for text in TEXTS if text in told] == [TEXTS[1]] and "2026-03-02" in told


def test_a_heading_has_the_day_by_the_clocks_of_that_season(memory, monkeypatch):
    said = {"2026-07-03": "2026-07-02T22:30:00Z", "2026-01-02": "2026-01-02T22:30:00Z"}
    said |= {"0001-01-01": "0001-01-01T05:00:00Z", "9999-12-31": "9999-12-31T05:00:00Z"}
    memory.add_turns(
        [{"text": f"The boiler, {n}.", "at": at} for n, at in enumerate(said.values())]
    )
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
            time.tzset()
            told = memory.context()
    finally:
        time.tzset()
    assert [day for day in said if f"- {day} " not in told] == []
