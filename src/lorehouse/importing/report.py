"""What an import did, or on a dry run would do."""

from dataclasses import dataclass, field

from lorehouse.importing.sources import Problem

_PROBLEMS_KEPT = 1_000


@dataclass(kw_only=True)
class Counts:
    added: int = 0
    updated: int = 0
    """Sections and messages that took the place of an earlier version."""
    retired: int = 0
    """Sections that are no longer in their note, or whose note is gone."""
    repeated: int = 0
    forgotten: int = 0
    left_out: int = 0
    """What holds nobody's words, such as a sticker, or was deleted where it came from."""
    off_record: int = 0
    """Turns that were said during an opt-out."""
    failed: int = 0
    problems: list[Problem] = field(default_factory=list)
    """The first thousand of those that `failed` counts."""

    def fail(self, problem: Problem) -> None:
        self.failed += 1
        if len(self.problems) < _PROBLEMS_KEPT:
            self.problems.append(problem)


@dataclass(kw_only=True)
class FileReport(Counts):
    name: str
    format: str | None = None
    """What the file was taken for. None if it was not read."""
    encoding: str | None = None
    """The code page in which it was read. None for Unicode."""
    skipped: str | None = None
    """Why a file in a folder was passed over."""
    samples: list[str] = field(default_factory=list)
    """On a dry run, the start of its first few memories, redacted."""


@dataclass(kw_only=True)
class ImportReport(Counts):
    dry_run: bool = False
    files: int = 0
    skipped_files: int = 0
    """Files in folders that are of no known format, or of a project that has opted out."""
    opted_out: int = 0
    """How many of those are the latter."""
    total_files: int = 0
    fraction: float = 0.0
    """How much of the files' bytes has been read, from 0 to 1."""
    users: dict[str, int] = field(default_factory=dict)
    """How many memories each `user_id` got."""
    by_file: list[FileReport] = field(default_factory=list)
