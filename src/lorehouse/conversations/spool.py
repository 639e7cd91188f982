"""A spool: files of records that wait on disk until the store has them.

Each process appends to a file of its own, and holds that file's lock while it lives. So a file
whose lock is free was left by a process that has ended, and any other may send what is in it.
A record is redacted before it is written, and is blanked once it is sent or forgotten.
"""

import errno
import json
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from lorehouse.errors import PermissionDeniedError, StoreError
from lorehouse.text.redaction import redact, redact_json, redact_label

Record = dict[str, Any]
Send = Callable[[list[Record]], None]

_BATCH_RECORDS = 100
_BATCH_BYTES = 500_000
# Longer than one send can take.
_IN_USE_SECONDS = 120
_REFUSED = "refused.txt"
_TEXTS = ("text", "content", "old_text", "prompt", "reply")


class Spool:
    """`append` is safe from any thread. Only one thread at a time may send."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.waiting = 0
        """How many of this process's records are unsent."""
        # Names sort by age, so that what was said first is sent first.
        self._path = folder / f"{time.time_ns():020}-{uuid.uuid4().hex[:8]}.jsonl"
        self._ownership = _lock_of(self._path)
        self._guard = threading.Lock()
        self._size = self._sent = 0
        with explaining(self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._ownership.acquire()
            self._file = _create(self._path)

    def append(self, records: Sequence[Record]) -> None:
        """Add all of them or none. They are on disk when this returns."""
        lines = _encode(records)
        with self._guard, explaining(self.folder):
            if self._file.closed:
                raise StoreError("the conversation was shut down, so this was not saved")
            try:
                _write(self._file, lines)
            except OSError:
                self._file.truncate(self._size)  # Or half a line would spoil the next one.
                raise
            self._size += len(lines)
            self.waiting += len(records)

    def send_own(self, send: Send) -> None:
        with explaining(self.folder):
            end = self._size
            while self._sent < end:
                with _in_use(self._path):
                    lines = self._send_batch(self._path, self._sent, end, send)
                    with self._guard:
                        self._sent += sum(map(len, lines))
                        self.waiting -= len(lines)
                        if not self.waiting and not self._file.closed:
                            self._file.truncate(0)
                            self._size = self._sent = end = 0

    def send_orphans(self, send: Send) -> None:
        """Send what other processes left behind. One that may not be sent holds up no other."""
        denied = None
        with explaining(self.folder):
            for path in sorted(set(self.folder.glob("*.jsonl")) - {self._path}):
                try:
                    with _lock_of(path):
                        if path.exists():
                            self._send_whole(path, send)
                except Timeout:
                    continue  # Its writer is alive, or another process is sending it.
                except PermissionDeniedError as error:
                    denied = error
                    continue
                _remove_locks(path)
        if denied:
            raise denied

    def set_aside(self, line: Record | bytes) -> Path:
        """Keep what can never be sent, where it holds nothing else up."""
        path = self.folder / _REFUSED
        with explaining(self.folder), _create(path) as file:
            if isinstance(line, bytes):
                _write(file, redact(line.decode(errors="replace").rstrip("\n")).encode() + b"\n")
            else:
                _write(file, _encode([line]))
        return path

    def close(self) -> None:
        """What is unsent stays, for the next process."""
        with self._guard, explaining(self.folder):
            self._file.close()
            if not self.waiting:
                self._path.unlink(missing_ok=True)
            self._ownership.release()
            if not self.waiting:
                _remove_locks(self._path)

    def _send_whole(self, path: Path, send: Send) -> None:
        start, end = 0, path.stat().st_size
        while start < end:
            with _in_use(path):
                start += sum(map(len, self._send_batch(path, start, end, send)))
        path.unlink()

    def _send_batch(self, path: Path, start: int, end: int, send: Send) -> list[bytes]:
        """Send the first few lines between two offsets, blank them, and give them."""
        lines: list[bytes] = []
        with path.open("r+b") as file:
            file.seek(start)
            limit = min(end, start + _BATCH_BYTES)
            while file.tell() < limit and len(lines) < _BATCH_RECORDS:
                if not (line := file.readline()):
                    raise StoreError(f"{path} was cut short by another program")
                lines.append(line)
            records = []
            for line in filter(bytes.strip, lines):
                try:
                    records.append(json.loads(line))
                except ValueError:  # A crash cut it short, before `append` had returned.
                    self.set_aside(line)
            if records:
                send(records)
            # Forgetting the memory by its id must leave no copy here. This is not synced: if a
            # crash undoes it, the records are merely sent again.
            file.seek(start)
            file.writelines(map(_blank, lines))
        return lines


def erase(folder: Path, takes: Callable[[bytes], bool], *, dry_run: bool) -> int:
    """Blank the lines that are taken, and count them. In place, since their writer may live."""
    count = 0
    with explaining(folder):
        for path in (*sorted(folder.glob("*.jsonl")), *folder.glob(_REFUSED)):
            with _in_use(path), suppress(FileNotFoundError), path.open("r+b") as file:
                for line in iter(file.readline, b""):
                    if line.strip() and takes(line):
                        count += 1
                        if not dry_run:
                            file.seek(-len(line), os.SEEK_CUR)
                            file.write(_blank(line))
                file.flush()
                os.fsync(file.fileno())
            if not path.exists():  # It was sent meanwhile.
                path.with_suffix(".use").unlink(missing_ok=True)
    return count


def remove_if_blank(folder: Path) -> None:
    """Remove the folder, unless a record waits in it or a writer has it open."""
    with explaining(folder):
        for path in (*folder.glob("*.jsonl"), *folder.glob(_REFUSED)):
            try:
                with _lock_of(path), suppress(FileNotFoundError):
                    if not path.read_bytes().strip():
                        path.unlink()
            except Timeout:
                continue
            _remove_locks(path)
        try:
            folder.rmdir()
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.ENOENT):
                raise


def texts_in(record: Record) -> Iterator[str]:
    for name, value in record.items():
        if name in _TEXTS:
            yield str(value)
        elif isinstance(value, dict):
            yield from texts_in(value)


@contextmanager
def explaining(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"cannot use the spool in {folder}: {error}") from error


def _in_use(path: Path) -> FileLock:
    """Held to send or to erase, so that no line is erased here while it is on its way."""
    return FileLock(path.with_suffix(".use"), timeout=_IN_USE_SECONDS)


def _remove_locks(path: Path) -> None:
    for suffix in (".lock", ".use"):
        path.with_suffix(suffix).unlink(missing_ok=True)


def _blank(line: bytes) -> bytes:
    return b" " * (len(line) - 1) + (b"\n" if line.endswith(b"\n") else b" ")


def _redacted(record: Record) -> Record:
    """Texts and names as the store would redact them, so that it finds nothing more to do."""

    def clean(name: str, value: object) -> object:
        if isinstance(value, dict):
            return _redacted(value)
        if isinstance(value, str) and name not in _TEXTS:
            return redact_label(value)
        return redact_json(value)

    return {name: clean(name, value) for name, value in record.items()}


def _lock_of(path: Path) -> FileLock:
    return FileLock(path.with_suffix(".lock"), timeout=0, thread_local=False)


def _encode(records: Sequence[Record]) -> bytes:
    return "".join(json.dumps(_redacted(record)) + "\n" for record in records).encode()


def _create(path: Path) -> BinaryIO:
    path.touch(mode=0o600)
    if os.name == "posix":  # A new file's name is only safe once its folder is synced.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    return path.open("ab", buffering=0)


def _write(file: BinaryIO, data: bytes) -> None:
    while data:
        data = data[file.write(data) :]
    os.fsync(file.fileno())
