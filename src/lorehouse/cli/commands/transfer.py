"""import and export."""

import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lorehouse.cli import other_workspaces, output
from lorehouse.cli.invocation import Invocation, finish_write, invocation
from lorehouse.cli.options import Everywhere, NoWait, Scope, option
from lorehouse.errors import NotFoundError
from lorehouse.paths import OPT_OUT

if TYPE_CHECKING:
    from lorehouse import Client, Page
    from lorehouse.importing.report import Counts, ImportReport

_LOG_SECONDS = 15


def import_files(
    ctx: typer.Context,
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH", help='Files, folders, or "-" for stdin.')
    ],
    scope: Scope = None,
    session: Annotated[
        str | None, option("--session", "NAME", "The conversation of turns that name none.")
    ] = None,
    day_first: Annotated[
        bool | None, option("--day-first/--month-first", None, "How to read 03/04/2026.")
    ] = None,
    encoding: Annotated[
        str | None, option("--encoding", "NAME", "Of files that are not Unicode, such as cp1250.")
    ] = None,
    sync: Annotated[
        bool, option("--sync", None, "Also retire the notes of files deleted from these folders.")
    ] = False,
    dry_run: Annotated[
        bool, option("--dry-run", None, "Say what each file is, and what would be stored.")
    ] = False,
    no_wait: NoWait = False,
) -> None:
    """Take in conversations, chats, notes, tables or an export. Safe to repeat.

    A coding agent's history folder is sorted into projects.
    """
    from lorehouse.agents import files, off_record
    from lorehouse.agents.history_import import ProjectFinder
    from lorehouse.agents.projects import Stores
    from lorehouse.importing.importer import Importer

    run = invocation(ctx)
    is_directed = (scope, run.workspace, run.token, run.user) != (None, None, None, None)
    with ExitStack() as stack:
        stores, opened = stack.enter_context(Stores()), list["Client"]()

        def open_store() -> "Client":
            opened[:] = opened or [stack.enter_context(run.open())]
            return opened[0]

        # A new store is made only once there is something to put in it.
        is_new = _would_make_store(run, scope)
        sorter = ProjectFinder(stores, *run.environment(), dry_run=dry_run)
        with _progress() as on_progress:
            report = Importer(
                ((lambda: None) if dry_run else open_store) if is_new else open_store(),
                scope=scope,
                session=session,
                day_first=day_first,
                encoding=encoding,
                dry_run=dry_run,
                sync=sync and not is_new,
                memory_for=None if is_directed else sorter.memory_for,
                is_opted_out=cache(files.is_opted_out),
                is_off_record=off_record.hider(),
                on_problem=output.note,
                on_progress=on_progress,
            ).run(paths)
        lines = [*(_by_file(report) if dry_run else ()), _summary(report)]
        run.report(report, "\n".join([*lines, *(() if encoding else _code_pages(report))]))
        for folder, name in sorter.without_repository().items():
            output.warning(
                f"{folder} is gone, and of no known repository; "
                f"its conversations are in a project of their own: --as {shlex.quote(name)}"
            )
        if sorter.projects and not run.json:
            projects = output.count(len(sorter.projects), "project")
            output.print_text(f"Sorted into {projects}; recall inside of one, or with --all.")
        if report.users and run.user is None and not (run.json or dry_run):
            output.print_text("Each user_id has a memory of its own; recall with --user ID.")
        for written in (*opened, *stores.embedded()):
            finish_write(written, no_wait or dry_run)
    is_idle = not (report.files or report.retired)
    if is_idle and not report.failed:
        why = f" outside of projects with {OPT_OUT}" if report.opted_out else ""
        output.error(f"found no file of a known format{why}")
    if report.failed or is_idle:
        raise typer.Exit(1)


def _would_make_store(run: Invocation, scope: str | None) -> bool:
    from lorehouse.client import is_server
    from lorehouse.settings import load_settings
    from lorehouse.store.connecting import require_store

    db, token = run.environment()
    address = db or load_settings().store
    if run.project() or is_server(address):
        return False
    try:
        require_store(address)
    except NotFoundError:
        # A new store has no tokens, and no workspace but the default one.
        writable = ("LOCAL", "TEAM", "GLOBAL") if run.user is None else ("LOCAL",)
        is_plain = (scope or "LOCAL").upper() in writable
        if token or run.workspace not in (None, "default") or not is_plain:
            raise
        return True
    return False


@contextmanager
def _progress() -> Iterator[Callable[["ImportReport"], None]]:
    """A bar on a terminal. Elsewhere, as in a log, a line now and then."""
    last = time.monotonic()

    def show(report: "ImportReport") -> None:
        nonlocal last
        advance_to(percent := int(100 * report.fraction))
        if not output.is_watched() and time.monotonic() - last > _LOG_SECONDS:
            last = time.monotonic()
            files = f"file {len(report.by_file):,} of {report.total_files:,}"
            output.note(f"Importing: {percent}%, {files}, {output.memories(report.added)} new")

    with output.progress("Importing (%)", 100) as advance_to:
        yield show


def _by_file(report: "ImportReport") -> Iterator[str]:
    for file in report.by_file:
        if file.format:
            page = f", in {file.encoding}" if file.encoding else ""
            yield f"{file.name}: {file.format}{page}; {file.added:,} new{_details(file)}"
            yield from (f"    {sample}" for sample in file.samples)
        else:
            yield f"{file.name}: {f'skipped; {file.skipped}' if file.skipped else 'failed'}"


def _code_pages(report: "ImportReport") -> Iterator[str]:
    for page in sorted({file.encoding for file in report.by_file if file.encoding}):
        first, *others = (file.name for file in report.by_file if file.encoding == page)
        names = f"{first} and {len(others):,} more" if others else first
        yield f"Read {names} as {page}. If letters are wrong, give --encoding, such as cp1250."


def _summary(report: "ImportReport") -> str:
    skipped = {
        "of other formats skipped": report.skipped_files - report.opted_out,
        "skipped as their project has opted out": report.opted_out,
    }
    verb, files = (
        "Would import" if report.dry_run else "Imported",
        output.count(report.files, "file"),
    )
    users = f" for {output.count(len(report.users), 'user')}" if report.users else ""
    return f"{verb} {output.memories(report.added)}{users} from {files}{_details(report, skipped)}."


def _details(counts: "Counts", more: dict[str, int] | None = None) -> str:
    numbers = {
        "updated": counts.updated,
        "retired": counts.retired,
        "already there": counts.repeated,
        "left out as forgotten or expired": counts.forgotten,
        "left out as off the record": counts.off_record,
        "left out as notices, attachments or deleted": counts.left_out,
        **(more or {}),
        "failed": counts.failed,
    }
    return "".join(f"; {number:,} {what}" for what, number in numbers.items() if number)


def export(ctx: typer.Context, scope: Scope = None, all: Everywhere = False) -> None:
    """Write memories, their history and tombstones to stdout as JSON Lines, for `import`."""
    run = invocation(ctx)
    with run.open() as memory:
        other_workspaces.left_out(run, memory, "not exported")
        write_export(partial(memory.export, scope=scope, all=all))


def write_export(read_page: Callable[..., "Page[dict[str, Any]]"]) -> None:
    from lorehouse.records.results import pages

    written = 0
    with output.progress("Exporting") as advance_to:
        for page in pages(read_page):
            sys.stdout.write("".join(output.to_json(record) + "\n" for record in page))
            advance_to(written := written + len(page))
