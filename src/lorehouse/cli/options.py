"""Declare commands' options, including the shared filters. The core checks the values."""

import functools
import inspect
import json
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from lorehouse import limits
from lorehouse.errors import InvalidInputError, LimitError
from lorehouse.records.memories import LabelFilters, Names, help_of
from lorehouse.text.encodings import decode


def option(flags: str, metavar: str | None, about: str, **settings: Any) -> Any:
    return typer.Option(*flags.split(), metavar=metavar, help=about, **settings)


Id = Annotated[str, typer.Argument(metavar="ID", help="An id, or its first 8 characters.")]
Words = Annotated[
    list[str] | None, typer.Argument(metavar="QUERY", help='Any words, or "-" for stdin.')
]
PageLimit = Annotated[int | None, option("--limit -n", "N", "Give a page of N. Default: all.")]
Cursor = Annotated[str | None, option("--cursor", "CURSOR", "Go on after an earlier page.")]
NoWait = Annotated[bool, option("--no-wait", None, "Exit without waiting for embedding.")]
Everywhere = Annotated[bool, option("--all", None, "Span every workspace (the owner only).")]
Scope = Annotated[str | None, option("--scope", "SCOPE", "LOCAL, TEAM, GLOBAL or a namespace.")]
AsOf = Annotated[str | None, option("--as-of", "TIME", "Give what was held true then.")]
Now = Annotated[str | None, option("--now", "TIME", 'When "yesterday" is counted from.')]

_FILTERS: dict[str, Any] = {
    **{
        name: Annotated[list[str] | None, option(f"--{name}", name.upper(), about)]
        for name, about in {
            "scope": "Only LOCAL, TEAM, GLOBAL or a namespace.",
            "tag": "Only with this tag.",
            **help_of(LabelFilters),
        }.items()
    },
    "since": Annotated[str | None, option("--since", "TIME", "Only from this time on.")],
    "until": Annotated[str | None, option("--until", "TIME", "Only before this time.")],
    "pinned": Annotated[
        bool | None, option("--pinned/--unpinned", None, "Only pinned ones, or only the rest.")
    ],
    "metadata": Annotated[
        list[str] | None,
        option("--metadata", "JSON", 'Only with such metadata, as {"team": "ops"}.'),
    ],
    "known_to": Annotated[
        str | None, option("--known-to", "PEER", "Only what this peer could know.")
    ],
    "users": Annotated[bool, option("--users", None, "Add the memories of all end users.")],
    "all": Everywhere,
}


def listing_group(about: str) -> typer.Typer:
    """A group of commands that runs its own `list` when none is named."""
    group = typer.Typer(help=f"{about} Alone, it lists.")

    @group.callback(invoke_without_command=True)
    def alone(ctx: typer.Context) -> None:
        if ctx.invoked_subcommand is None:
            (listing,) = (one for one in group.registered_commands if one.name == "list")
            assert listing.callback is not None
            listing.callback(ctx)

    return group


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for each filter; it gets those that were set, as `filters`."""
    return _with_options(command, "filters", _FILTERS)


def with_names(command: Callable[..., None]) -> Callable[..., None]:
    """Likewise for the names that a memory can be given, as `names`."""
    options = {
        name: Annotated[str | None, option(f"--{name}", "NAME", about)]
        for name, about in help_of(Names).items()
    }
    return _with_options(command, "names", options)


def _with_options(
    command: Callable[..., None], group: str, options: dict[str, Any]
) -> Callable[..., None]:
    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in options}
        given["metadata"] = _metadata_filter(given.get("metadata"))
        command(**arguments, **{group: {k: v for k, v in given.items() if v not in (None, [])}})

    own = [one for one in inspect.signature(command).parameters.values() if one.name != group]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if name in ("all", "users") else None,
            annotation=hint,
        )
        for name, hint in options.items()
    ]
    vars(wrapper)["__signature__"] = inspect.Signature([*own, *added])
    wrapper.__annotations__ = {one.name: one.annotation for one in (*own, *added)}
    return wrapper


def _metadata_filter(texts: list[str] | None) -> Any:
    """All that were given must hold."""
    parts = [json_from("--metadata", text) for text in texts or ()]
    if not all(isinstance(part, dict) for part in parts):  # `null` must not pass for no filter.
        raise InvalidInputError('--metadata must be a JSON object, such as {"team": "ops"}')
    return {"AND": parts} if len(parts) > 1 else next(iter(parts), None)


def text_from(words: list[str] | None) -> str:
    """The words as one text, so that quotes are optional; or standard input, for a lone "-"."""
    if words != ["-"]:
        return " ".join(words or [])
    most = 4 * limits.TEXT_CHARS + 8
    data = sys.stdin.buffer.read(most)
    if len(data) == most:
        raise LimitError(f"the text is longer than the limit of {limits.TEXT_CHARS:,} characters")
    try:
        return decode(data).replace("\r\n", "\n").rstrip("\n")
    except InvalidInputError as error:
        raise InvalidInputError(f"standard input: {error}") from None


def json_from(flag: str, text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{flag} is not valid JSON: {error}") from None
