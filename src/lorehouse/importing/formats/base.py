"""The interface of an import format, and the helpers that its readers share."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from lorehouse.errors import InvalidInputError
from lorehouse.importing.fields import whole_number
from lorehouse.importing.sources import Problem, Source
from lorehouse.records import Note, Turn, checked
from lorehouse.records.users import checked_user


class Document(NamedTuple):
    """The sections of one file. If it `is_whole`, they replace what the file held before."""

    notes: list[Note]
    session: str | None
    is_whole: bool
    subject: str | None = None
    file: str | None = None
    """The `own_label` of its file, if another file may hold a document of the same name."""
    match_by: str | None = None
    is_upload: bool = False
    """Then only its words tell it from another file of its name."""


class Entry(NamedTuple):
    """One thing to store, and the line it came from.

    A dict is a record of an export. None is what the format leaves out, such as a sticker;
    with no line, it is a whole file that only serves others, such as a list of users.
    """

    item: Turn | Note | Document | dict[str, Any] | None
    line: int | None
    user: str | None = None
    """Whose memory it goes to, if the file says."""
    source: str | None = None
    """In place of the file's label, for what is the same in a file of any name."""
    earlier: Turn | Note | None = None
    """What an earlier version stored for it, which may be there still, or have been forgotten."""


class Format(NamedTuple):
    """`recognises` looks only at a file's name and start. `read` streams, and stores nothing.

    An archive's `read` also yields the format of each member that it comes to.
    """

    name: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Iterator["Entry | Problem | Format"]]


def entry(
    model: type[Turn] | type[Note],
    fields: dict[str, Any],
    source: Source,
    line: int | None,
    /,
    place: str = "",
    **beside: Any,
) -> Entry | Problem:
    """Check one item on its own, so that a bad one costs no other. `beside` is for the `Entry`."""
    try:
        times = {name: source.unambiguous(fields.get(name)) for name in ("at", "expires_at")}
        user = user_id(fields.get("user_id"))
        return Entry(checked(model, fields | times), line, user, **beside)
    except InvalidInputError as error:
        return source.problem(line, f"{place}{error}")


def documents(found: Iterable[Entry | Problem], **options: Any) -> Iterator[Entry | Problem]:
    """Gather notes into one document for each user and source. After a fault, none is whole."""
    notes: dict[tuple[str | None, str | None], list[Note]] = defaultdict(list)
    for one in found:
        if isinstance(one, Entry) and isinstance(one.item, Note):
            notes[one.user, one.source].append(one.item)
        else:
            options["is_whole"] &= isinstance(one, Entry)
            yield one
    for (user, source), some in notes.items():
        yield Entry(Document(some, None, **options), 1, user, source)


def with_earlier_place(found: Entry | Problem) -> Entry | Problem:
    """Earlier versions ignored `user_id`, and put the turn in the workspace's own memory."""
    if isinstance(found, Entry) and found.user and isinstance(found.item, Turn):
        return found._replace(earlier=found.item)
    return found


def user_id(value: object) -> str | None:
    value = whole_number(value)
    if value is not None and type(value) not in (str, int):
        raise InvalidInputError(f"user_id: must be text, not {type(value).__name__}")
    return None if value in (None, "") else checked_user(str(value))


class Speakers:
    """Gives two people of one name a name each, or their words and profiles would be mixed."""

    def __init__(self) -> None:
        self._first: dict[str, object] = {}

    def name(self, name: str, id: object) -> str:
        name = " ".join(name.split())
        return name if self._first.setdefault(name.casefold(), id) == id else f"{name} ({id})"
