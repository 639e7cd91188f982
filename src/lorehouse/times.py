"""Times: how callers spell them, and how the store keeps them (whole microseconds, UTC)."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo

from lorehouse.errors import InvalidInputError

SECOND = 1_000_000
DAY = 86_400 * SECOND
LATEST = 253_402_300_799 * SECOND  # The end of the year 9999, and of `datetime`.

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_LONGEST_SPELLING = 100
# 20260302 or 20260302100000, which as Unix times would be in 1970 and 2612.
_PACKED_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{6})?")
# A weekday that dateutil cannot read, or a zone's name that only repeats the offset before it.
_ASIDE = re.compile(
    r"\((?:[月火水木金土日월화수목금토일]|(?:周|週|星期).)\)"
    r"|(?P<offset>:\d\d\D*[+-][\d:]+) *\(.*?\)"
)
_ZONE_HOURS = {
    "UTC": 0,
    "UT": 0,
    "GMT": 0,
    "Z": 0,
    "BST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
}
_CALLERS_ZONE: ContextVar[timezone | None] = ContextVar("callers_zone", default=None)


def now() -> int:
    return time.time_ns() // 1000


def local(moment: datetime | None = None) -> datetime:
    """The asker's time: `moment` in its own zone, or else the present in the caller's."""
    return moment or from_micros(now()).astimezone(_CALLERS_ZONE.get())


def utc_offset(moment: datetime | None = None) -> int:
    """How far the asker's clock is ahead of UTC."""
    return (local(moment).utcoffset() or timedelta()) // _MICROSECOND


def zone(moment: datetime | None = None) -> tzinfo | None:
    """The asker's zone. None is the machine's, which alone knows when summer time was.

    A caller sends only its present offset. If that is the machine's, so is its zone.
    """
    given = local(moment)
    is_machines = moment is None and given.utcoffset() == given.astimezone().utcoffset()
    return None if is_machines else given.tzinfo


@contextmanager
def callers_zone(offset: str | None) -> Iterator[None]:
    """Answer a caller whose clock is at this offset from UTC; with none, the machine's."""
    token = _CALLERS_ZONE.set(None if offset is None else _zone(offset))
    try:
        yield
    finally:
        _CALLERS_ZONE.reset(token)


def _zone(offset: str) -> timezone:
    if not (match := re.fullmatch(r"([+-])([01]\d|2[0-3]):?([0-5]\d)", offset)):
        raise InvalidInputError(f"{offset[:20]!r} is not an offset from UTC; write it like +02:00")
    ahead = timedelta(hours=int(match[2]), minutes=int(match[3]))
    return timezone(ahead if match[1] == "+" else -ahead)


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


def optional_micros(moment: datetime | None) -> int | None:
    return None if moment is None else to_micros(moment)


def optional_time(micros: int | None) -> datetime | None:
    return None if micros is None else from_micros(micros)


def parse_time(value: object, *, keep_zone: bool = False) -> datetime:
    """Read a datetime, a date, a Unix time or a written date. No zone means UTC.

    `03/04/2026` is March the 4th, and `03.04.2026` is the 3rd of April.
    """
    try:
        moment = _read(value)
        if (offset := moment.utcoffset()) is None:
            return moment.replace(tzinfo=UTC)
        # A zone is kept to the minute, as JSON spells it.
        zone = timezone(offset - offset % timedelta(minutes=1)) if keep_zone else UTC
        return moment.astimezone(UTC).astimezone(zone)
    except (ValueError, ArithmeticError) as error:
        raise InvalidInputError(
            f"{str(value)[:_LONGEST_SPELLING]!r} is not a time; write it like 2026-03-02T10:00:00Z"
        ) from error


def _read(value: object) -> datetime:
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day, tzinfo=UTC)
    if isinstance(value, int) and _PACKED_DATE.fullmatch(str(value)):
        value = str(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _from_unix(value)
    if not isinstance(value, str) or len(value) > _LONGEST_SPELLING:
        raise ValueError("neither a number nor a short text")
    text = value.strip()
    if re.fullmatch(r"\d{9,}(\.\d+)?", text) and not re.fullmatch(r"(19|20)\d{12}", text):
        return _from_unix(float(text) if "." in text else int(text))
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _from_writing(text)


def _from_unix(number: float) -> datetime:
    # Seconds, milliseconds, microseconds and nanoseconds do not overlap between 1973 and 5138.
    # A smaller number is a year, a spreadsheet's day or a place in a recording, and no Unix time.
    if 0 < number < 1e8:
        raise ValueError("too small")
    for per_second in (1, 1_000, 1_000_000, 1_000_000_000):
        if abs(number) < 1e11 * per_second:
            return from_micros(int(round(number * SECOND) // per_second))
    raise ValueError("out of range")


def _from_writing(text: str) -> datetime:
    from dateutil import parser

    text = re.sub(r"[()]", " ", _ASIDE.sub(r"\g<offset> ", text.replace("\u2212", "-")))
    text = re.sub(r"(?:GMT|UTC) *([+-]) *(?=\d)", r" \1", text)  # dateutil reads GMT+2 as -2
    text = re.sub(r"(\d+)\s*[年년]\s*(\d+)\s*[月월]\s*(\d+)\s*[日일]", r"\1-\2-\3 ", text)
    dotted = re.search(r"(\d+)\.\s?\d{1,2}\.", text)
    day_first = dotted is not None and len(dotted[1]) <= 2
    # dateutil fills what is missing from a default. Two defaults show whether the year was.
    first, second = (
        parser.parse(text, default=default, dayfirst=day_first, tzinfos=_zone_offset)
        for default in (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 1, 1, tzinfo=UTC))
    )
    if first != second:
        raise ValueError("no year")
    return first


def _zone_offset(name: str | None, offset: int | None) -> int:
    if offset is not None:
        return offset
    if name is not None and name not in _ZONE_HOURS:
        raise ValueError(f"unknown zone {name}")
    return _ZONE_HOURS[name or "UTC"] * 3600
