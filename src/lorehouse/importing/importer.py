"""Run an import: choose each file's format and destination, and report what became of it."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from lorehouse.client import Client
from lorehouse.errors import InvalidInputError
from lorehouse.importing.formats import notes, recognise, transcripts
from lorehouse.importing.formats.base import Document, Entry, Format
from lorehouse.importing.report import FileReport, ImportReport
from lorehouse.importing.sources import Problem, Source, Upload, find_sources
from lorehouse.importing.writer import Writer
from lorehouse.limits import PAGE_ITEMS
from lorehouse.memories.file_names import Names, without_number
from lorehouse.paths import OPT_OUT, has_opted_out, user_path
from lorehouse.people.memory_files import known_name
from lorehouse.records import Turn, checked
from lorehouse.records.fields import storable
from lorehouse.records.results import pages

_OPTED_OUT = f"its project has opted out of memory ({OPT_OUT})"
_KNOWN = "; give JSON, CSV, Markdown or text, or the ZIP of a chat export"

Opener = Callable[[], Client | None]


@dataclass
class Importer:
    """`scope` is for turns and notes; an export's records keep their own.

    For a store that does not exist yet, `memory` is a function that makes it, which is called only
    once there is something to store; on a dry run it gives None. `sync` retires the notes of files
    that are gone from the given folders. `encoding` is the code page of files not in Unicode.

    `memory_for` sorts the transcripts in a coding agent's history folder. Given where a
    conversation was held, it gives that project's memory, or None to leave the file out. On a dry
    run, None is a project that has no memory yet.
    """

    memory: Client | Opener
    scope: str | None = None
    session: str | None = None
    day_first: bool | None = None
    encoding: str | None = None
    zone: tzinfo | None = None
    dry_run: bool = False
    sync: bool = False
    memory_for: Callable[[transcripts.Origin], Client | None] | None = None
    is_opted_out: Callable[[Path], bool] = has_opted_out
    is_off_record: Callable[[Turn], bool] = lambda turn: False
    on_problem: Callable[[Problem], object] = lambda problem: None
    on_progress: Callable[[ImportReport], object] = lambda report: None
    report: ImportReport = field(default_factory=ImportReport)

    def run(self, paths: Iterable[str | Path | Upload]) -> ImportReport:
        """Bad input is reported and passed over. A store that refuses or fails raises."""
        # A wrong option is then one error, not one for every file.
        checked(Turn, {"text": "-", "session": self.session})
        try:
            b"-".decode(self.encoding or "ascii", "replace")
        except (LookupError, ValueError):
            raise InvalidInputError(
                f"{self.encoding!r} is no encoding; name one like cp1250"
            ) from None
        if self.scope is not None and isinstance(self.memory, Client):
            self.memory.add_turns([], scope=self.scope, dry_run=True)
        given = [(path, list(find_sources(path))) for path in paths]
        every = [one for _, some in given for one in some if isinstance(one, Source)]
        self.report.dry_run, self.report.total_files = self.dry_run, len(every)
        self._bytes, self._bytes_done = sum(map(_size, every)) or 1, 0
        shared: dict[str, Any] = {"session": self.session, "day_first": self.day_first}
        shared |= {"names": self._names, "run_cache": {}, "code_page": self.encoding}
        shared |= {"zone": self.zone}
        for path, found in given:
            top = None if isinstance(path, Upload) else user_path(path)
            in_history = cache(partial(transcripts.is_history, top or Path()))
            for one in found:
                if isinstance(one, Problem):
                    self._fail(self._begin(one.file), one)
                else:
                    self._take(replace(one, code_pages_read=set(), **shared), in_history)
        if self.sync:
            named = (user_path(path) for path, _ in given if path and not isinstance(path, Upload))
            self._retire_deleted([path.resolve() for path in named if path.is_dir()])
        return self.report

    @cached_property
    def _own(self) -> Client | None:
        return self.memory if isinstance(self.memory, Client) else self.memory()

    @cached_property
    def _names(self) -> Names:
        return Names(read_only=self.dry_run)

    @cached_property
    def _project_kept_in(self) -> Callable[[Path], Path | None]:
        return cache(transcripts.project_kept_in)

    def _take(self, source: Source, in_history: Callable[[], bool]) -> None:
        file = self._begin(source.name)
        try:
            route = self._route(source, in_history)
        except (OSError, UnicodeError, InvalidInputError) as error:
            self._fail(file, source.problem(None, error))
        else:
            if not isinstance(route, str):
                self.report.files += 1
                file.format = route[0].name
                self._import(source, self._read(source, route[0]), route[1], file)
                file.encoding = ", ".join(sorted(source.code_pages_read)) or None
            elif source.found_in_folder:
                file.skipped = route
                self.report.skipped_files += 1
                self.report.opted_out += route == _OPTED_OUT
            else:
                self._fail(file, source.problem(None, route))
        self._bytes_done += _size(source)
        self._advance(0)

    def _route(self, source: Source, in_history: Callable[[], bool]) -> tuple[Format, Opener] | str:
        """How to read the file and where to store it, or else why it is left out."""
        if not source.is_upload:
            real = source.path.resolve()
            projects = filter(None, map(self._project_kept_in, real.parents[:3]))
            given = Path(os.path.abspath(source.path))  # noqa: PTH100 - with links as they are
            if any(map(self.is_opted_out, (given.parent, real.parent, *projects))):
                return _OPTED_OUT
        format = recognise(source)
        if format in transcripts.FORMATS and format:
            origin = transcripts.origin_of(source, format.name)
            if origin and self.is_opted_out(origin.folder):
                return _OPTED_OUT
            if origin and source.found_in_folder and self.memory_for:
                memory = self.memory_for(origin)
                return (format, lambda: memory) if memory or self.dry_run else _OPTED_OUT
        elif source.is_on_disk and (
            transcripts.is_prompt_log(source.path)
            or (source.found_in_folder and transcripts.is_bookkeeping(source.path) and in_history())
        ):
            return "the file is a coding agent's own log; import its transcripts instead"
        if format is None:
            return "the file is of no known format" + _KNOWN * (not source.found_in_folder)
        return format, lambda: self._own

    def _read(self, source: Source, format: Format) -> Iterator[Entry | Problem | Format]:
        is_empty = not source.found_in_folder
        try:
            for found in format.read(source):
                item = found.item if isinstance(found, Entry) else found
                is_blank = isinstance(item, Document) and not item.notes
                is_empty &= is_blank or isinstance(item, Format)
                # An emptied note retires its sections, of which a new store has none.
                if not is_blank or isinstance(self.memory, Client):
                    yield found
        except (OSError, UnicodeError, InvalidInputError) as error:
            yield source.problem(None, error)
        else:
            if is_empty:
                yield source.problem(None, "the file holds nothing to import")

    def _import(
        self,
        source: Source,
        found: Iterable[Entry | Problem | Format],
        memory: Opener,
        file: FileReport,
    ) -> None:
        writer = Writer(
            memory,
            source.label,
            self._names,
            file,
            self.report,
            scope=self.scope,
            on_batch=lambda: self._advance(source.bytes_read()),
        )
        container = file.format
        try:
            for one in found:
                if isinstance(one, Format):
                    file.format = f"{one.name} in a {container}"
                elif isinstance(one, Problem):
                    self._fail(file, one)
                elif isinstance(one.item, Turn) and self.is_off_record(one.item):
                    writer.count(off_record=1)
                elif one.item is None:
                    writer.count(left_out=int(one.line is not None))
                elif refusal := writer.refusal(one):
                    self._fail(file, source.problem(one.line, refusal))
                else:
                    writer.add(one)
            writer.flush()
        except InvalidInputError as error:
            cause = f"{error}; the file was not imported from here on"
            self._fail(file, source.problem(writer.first_line, cause))

    def _retire_deleted(self, folders: list[Path]) -> None:
        """Only a file that was imported on this machine, from one of the folders, and is gone."""
        if not folders or (memory := self._own) is None:
            return
        tried = set[tuple[str | None, str]]()
        for session, label in _documents(memory, self.scope or "LOCAL"):
            is_session = bool(session and session.endswith(label))
            name = str(session) if is_session else label
            name = name if self._names.path_of(name) else without_number(name)
            session, label = (name, label) if is_session else (session, name)
            if (session, label) in tried:
                continue
            tried.add((session, label))
            path = self._names.path_of(name)
            if not path or not any(map(path.is_relative_to, folders)) or not _is_gone(path):
                continue
            if not self.is_opted_out(path.parent):
                file = FileReport(name=storable(str(path)), format="deleted note")
                gone = Entry(Document([], session, is_whole=True, file=name), None)
                self._import(Source(path, str(path), label), [gone], lambda: memory, file)
                self.report.by_file += [file] if file.retired or file.failed else []

    def _begin(self, name: str) -> FileReport:
        self.report.by_file.append(FileReport(name=storable(name)))
        return self.report.by_file[-1]

    def _advance(self, in_file: int) -> None:
        read = min(1.0, (self._bytes_done + in_file) / self._bytes)
        self.report.fraction = max(self.report.fraction, read)
        self.on_progress(self.report)

    def _fail(self, file: FileReport, problem: Problem) -> None:
        problem = replace(problem, file=storable(problem.file), cause=storable(problem.cause))
        file.fail(problem)
        self.report.fail(problem)
        self.on_problem(problem)


def _documents(memory: Client, scope: str) -> list[tuple[str | None, str]]:
    """The session and the source of each note or memory file that has a current section."""
    facts = pages(partial(memory.list, kind="fact", scope=scope, limit=PAGE_ITEMS))
    found = {(one.session, one.source) for page in facts for one in page if one.source}
    return [
        (session, source)
        for session, source in sorted(found, key=str)
        if (session and source.lower().endswith(notes.SUFFIXES)) or known_name(Path(source).name)
    ]


def _is_gone(path: Path) -> bool:
    """Whether the file was deleted. One in a folder that may not be read was not."""
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _size(source: Source) -> int:
    try:
        return source.size
    except OSError:  # Reading it reports that.
        return 0
