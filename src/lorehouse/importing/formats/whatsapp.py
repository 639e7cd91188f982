"""WhatsApp's "Export chat", whose lines are written in the phone's own language and date format.

[02/03/2026, 10:00:05] Ana: on an iPhone
3/2/26, 10:00 AM - Ana: on Android
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice, pairwise
from typing import Literal

from lorehouse.errors import InvalidInputError
from lorehouse.importing.formats import notes
from lorehouse.importing.formats.base import Entry, Format, entry
from lorehouse.importing.sources import Problem, Source, ambiguous_date
from lorehouse.records import Turn
from lorehouse.text.encodings import require_decoded

_DIRECTION = "\u200e\u200f\u061c\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufeff"
_MARKS = re.compile(f"[{_DIRECTION}]")
_GAP = rf"[\s{_DIRECTION}]*+"
_START = re.compile(
    rf"{_GAP}(?P<bracket>\[)?{_GAP}"
    rf"(?P<date>(?P<a>\d{{1,4}}){_GAP}(?P<separator>[/.-]){_GAP}(?P<b>\d{{1,2}}){_GAP}[/.-]{_GAP}"
    r"(?P<c>\d{1,4}))(?P<before>[^\d\[\]]{1,16})"
    r"(?P<hour>\d{1,2})(?:[:.]|\s?h\s?)(?P<minute>\d\d)(?:[:.](?P<second>\d\d))?"
    r"(?P<after>[^\d\[\]:]{0,24}?)"
    r"(?(bracket)\]\s|(?:\s[-–]\s|(?<=\d\d[:.]\d\d[:.]\d\d):\s|(?<=[AP]M):\s))(?P<rest>.*)",
    re.S,
)
# Vietnamese phones, and a copy from WhatsApp Web, put the time before the date.
_TIME_FIRST = re.compile(
    rf"^({_GAP}\[?)(\d\d?:\d\d(?::\d\d)?(?:\s[^\W\d]{{2}})?),? (\d\d?[/.]\d\d?[/.]\d{{2,4}})"
)
# Quotes show a notice such as: Ana changed the subject to "Trip: Rome"
_SAID = re.compile(r'(?P<speaker>(?:[^:"“„«]|:(?=\S)|"[^":]*"){1,80}?):(?:\s(?P<text>.*)|$)', re.S)
_LOG_LEVELS = {"INFO", "DEBUG", "WARN", "WARNING", "ERROR", "TRACE"}
# Without spaces and dots. A word for the night is on either side of midnight.
_HALVES = {
    **dict.fromkeys(("am", "vorm", "morgens", "vormittags", "ص", "πμ", "öö", "fm", "ap"), "am"),
    **dict.fromkeys(
        ("上午", "凌晨", "清晨", "早上", "午前", "오전", "damanhã", "damadrugada"), "am"
    ),
    **dict.fromkeys(("inthemorning", "pg", "sa", "дп", "पूर्वाह्न"), "am"),
    **dict.fromkeys(("pm", "nachm", "nachmittags", "abends", "م", "μμ", "ös", "em", "ip"), "pm"),
    **dict.fromkeys(("下午", "傍晚", "午後", "오후", "datarde", "ptg", "ch", "пп", "अपराह्न"), "pm"),
    **dict.fromkeys(("intheafternoon", "intheevening", "noon"), "pm"),
    **dict.fromkeys(("中午", "mittags", "meio-dia"), "noon"),
    **dict.fromkeys(("晚上", "午夜", "nachts", "danoite", "atnight", "midnight"), "night"),
}
_FILLERS = re.compile(r"[\s.,،]|\b(?:klo|kl|um|uhr|à|às|at|г|р|h|น|be)\b")
# An iPhone puts U+200E before whatever the app wrote. Android has brackets, or only English helps.
_NO_WORDS = re.compile(
    r"< ?[^\W\d][\w ‘’'-]* [\w’'-]+ ?>|<(?:\w+: [^<>]+\.\w{2,5}|[^!-~]+)>|null"
    r"|(?:This message was|You) deleted(?: this message)?\.?|Waiting for this message\.?"
    r"|Missed (?:voice|video) call|(?:image|video|audio|sticker|GIF|Contact card) omitted"
    r"|(?:.+\.\w{2,5}(?: • \d+ pages?)? )?document omitted|Dit bericht is verwijderd\.?"
    r"|Messages and calls are end-to-end encrypted\..*"
    r"|Diese Nachricht wurde gelöscht\.?|Se eliminó este mensaje\.?|Ce message a été supprimé\.?"
    r"|Mensagem apagada|Questo messaggio è stato eliminato\.?"
    r"|(?:Du hast diese Nachricht gelöscht|Eliminaste este mensaje|Vous avez supprimé ce message"
    r"|Você apagou esta mensagem|Hai eliminato questo messaggio|Je hebt dit bericht verwijderd"
    r"|Данное сообщение удалено|Вы удалили это сообщение)\.?"
)
_ATTACHED = re.compile(
    r"^(?:[A-Z]{3}-\d{8}-WA\d+\.\w{2,5}\s\([^()\n]+\)|[^\n]{1,200}\.\w{2,5}\s\((?:file attached"
    r"|Datei angehängt|archivo adjunto|fichier joint|arquivo anexado|file allegato)\))(?:\n|$)"
)
_EDITED = re.compile(
    r"\s(?:\u200e<[^<>:]{1,60}>|<(?=[^<>]*(?:edit[eaó]|bearbeitet|bewerkt|modifi))(?:\w+\s){1,5}\w+\.?>)$"
)
_SAMPLED_LINES = 50
_BUDDHIST_ERA = 543
_FIRST_YEAR = 2009

_Order = Literal["dmy", "mdy", "ymd"]


def _recognises(source: Source) -> bool:
    if source.suffix not in (".txt", ".text", ""):
        return False
    lines = [line for line in islice(source.head.split("\n"), _SAMPLED_LINES) if line.strip()]
    starts = [found for found in map(_start, lines) if found]
    speakers = [found["speaker"] for one in starts if (found := _SAID.match(one["rest"]))]
    if re.search(r"(?i)whatsapp|^_chat", source.path.name) or _chat_name(source):
        # Dates in a form that is not known are then refused, not stored as one undated note.
        return bool(starts or (lines and re.match(r".{0,30}\d:\d\d.{0,9}(?:\]| -) .+: ", lines[0])))
    # A diary or a log also has a time at the start of each line.
    is_talk = len(speakers) * 2 > len(starts) or "WhatsApp" in "".join(lines[:3])
    return bool(starts and _start(lines[0])) and is_talk and _LOG_LEVELS.isdisjoint(speakers)


def _read(source: Source) -> Iterator[Entry | Problem]:
    order = _order(source)
    session, released = source.session or _chat_name(source), notes.sections_by_line(source)
    seen: Counter[str] = Counter()
    for line, start, lines in _messages(source):
        try:
            require_decoded("".join(lines))
            if start is None:
                raise InvalidInputError(
                    "the line has no time in a known form, nor a message before it"
                )
            at = _time(start, order)
        except InvalidInputError as error:
            yield source.problem(line, error)
            continue
        said = _SAID.match("\n".join(map(str.rstrip, [start["rest"], *lines[1:]])))
        if not said or "\n" in said["speaker"] or not (text := _words(said["text"] or "", start)):
            yield Entry(None, line)
            continue
        speaker = " ".join(_MARKS.sub("", said["speaker"]).lstrip("~").split())
        # A bare _chat.txt is known by its first message.
        session = session or f"WhatsApp Chat from {speaker} on {at:%Y-%m-%d %H:%M}"
        # There are no ids, so equal messages of one minute are numbered.
        seen[same := f"{at}{speaker}{hash(text)}"] += 1
        turn = {
            "id": f"clock-{at:%Y%m%d-%H%M%S}-{seen[same]}",
            "session": session,
            "speaker": speaker,
        }
        # The times are the phone's, which is most likely where its owner imports them.
        at = at.replace(tzinfo=source.zone).astimezone(UTC)
        yield entry(Turn, turn | {"at": at, "text": text}, source, line, earlier=released(line))


def _chat_name(source: Source) -> str | None:
    """The name that WhatsApp gave the file or its ZIP, without the "(1)" of a second download."""
    names = (source.path.name, source.path.parent.name if source.path.stem == "_chat" else "")
    for name in names:
        plain = re.sub(r"(?i)(?: ?\(\d+\))?(?:\.txt|\.zip)?$", "", _MARKS.sub("", name))
        plain = plain if " " in plain else plain.replace("_", " ").strip()  # As uploads rename it.
        if re.search(r"(?i)whatsapp\W+(?!chat$|exports?$)\w|\w\W+whatsapp$", plain):
            return " ".join(plain.split())
    return None


def _start(line: str) -> re.Match[str] | None:
    return _START.match(_TIME_FIRST.sub(r"\1\3 \2", line))


def _messages(source: Source) -> Iterator[tuple[int, re.Match[str] | None, list[str]]]:
    """Each with its first line's number. A line with no time belongs to the message before it."""
    first, start, lines = 1, None, list[str]()
    for number, line in enumerate(source.lines(), 1):
        found = _start(line)
        # Messages that were copied into a message have brackets, even on Android.
        if found and (start is None or found["bracket"] == start["bracket"]):
            if "".join(lines).strip():
                yield first, start, lines
            first, start, lines = number, found, []
        lines.append(line)
    if "".join(lines).strip():
        yield first, start, lines


def _words(text: str, start: re.Match[str]) -> str:
    """What the person wrote, without the app's notes on attachments, edits and deletions."""
    text = _EDITED.sub("", text.strip())
    is_notice = text.startswith("\u200e") and start["bracket"]
    if is_notice and "\n" not in text and "://" not in text:  # A poll or a place is kept.
        return ""
    if start.string.startswith("\u200e") and "\u200e" in text:  # A caption, then its attachment.
        text = text.rpartition("\u200e")[0] or text
    text = _ATTACHED.sub("", _MARKS.sub("", text)).strip()
    head, _, caption = text.partition("\n")
    return caption.strip() if _NO_WORDS.fullmatch(head.strip()) else text


def _order(source: Source) -> _Order:
    """By the years; the option; a number over 12; dots, as in 03.04.26; or what runs forwards."""
    dates = list({start["date"]: start for _, start, _ in _messages(source) if start}.values())
    years = range(_FIRST_YEAR % 100, datetime.now(UTC).year % 100 + 2)
    is_no_year = any(int(one["c"]) <= 31 and int(one["c"]) not in years for one in dates)
    if is_no_year and all(int(one["a"]) in years and int(one["b"]) <= 12 for one in dates):
        return "ymd"
    unclear = [one for one in dates if len(one["a"]) < 4 and int(one["a"]) != int(one["b"])]
    if source.day_first is not None or not unclear:
        return "mdy" if source.day_first is False else "dmy"
    shown = Counter(int(one["a"]) > 12 for one in unclear if max(int(one["a"]), int(one["b"])) > 12)
    if shown:
        return "dmy" if shown.most_common(1)[0][0] else "mdy"
    if unclear[0]["separator"] == ".":
        return "dmy"
    orders: list[_Order] = ["dmy", "mdy"]
    fitting = [order for order in orders if _runs_forwards(dates, order)]
    if len(fitting) != 1:
        raise ambiguous_date(_MARKS.sub("", unclear[0]["date"]))
    return fitting[0]


def _runs_forwards(dates: Iterable[re.Match[str]], order: _Order) -> bool:
    return all(one <= later for one, later in pairwise(_day(each, order) for each in dates))


def _day(start: re.Match[str], order: _Order) -> tuple[int, int, int]:
    parts = dict(zip("ymd" if len(start["a"]) == 4 else order, "abc", strict=True))
    year, month, day = (int(start[parts[name]]) for name in "ymd")
    if year < 100:
        year += 2500 if year >= 52 else 2000  # WhatsApp began in 2009, which Thailand calls 2552.
    return year - _BUDDHIST_ERA * (year > 2500), month, day


def _time(start: re.Match[str], order: _Order) -> datetime:
    if not _FIRST_YEAR <= (day := _day(start, order))[0] < 3000:
        written = _MARKS.sub("", start["date"])
        raise InvalidInputError(f"{written} is in another calendar; export with the Gregorian one")
    hour = int(start["hour"])
    if word := _FILLERS.sub("", _MARKS.sub("", f"{start['before']} {start['after']}").lower()):
        if (half := _HALVES.get(word)) is None and 1 <= hour <= 12:
            raise InvalidInputError(f"{word!r} is no known word for a.m. or p.m.")
        is_late = {"pm": True, "noon": hour != 11, "night": 6 <= hour < 12}.get(half or "", False)
        hour = hour % 12 + 12 * is_late if hour <= 12 else hour
    try:
        clock = hour, int(start["minute"]), int(start["second"] or 0)
        return datetime(*day, *clock, tzinfo=UTC)
    except ValueError:
        written = _MARKS.sub("", start.string[: start.start("rest")]).strip(" -[]")
        raise InvalidInputError(f"{written!r} is not a time") from None


FORMAT = Format("WhatsApp chat", _recognises, _read)
