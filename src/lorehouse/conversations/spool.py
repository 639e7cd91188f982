"""Records that wait on disk until a store has them.

Each process appends to a file of its own, and holds that file's lock while it lives. So a file
whose lock is free was left by a process that has ended, and any other may send what is in it.
"""

import json
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from lorehouse.errors import PermissionDeniedError, StoreError

Record = dict[str, Any]
Send = Callable[[list[Record]], None]

_BATCH_RECORDS = 100
_BATCH_BYTES = 500_000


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
        with self._explaining():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._ownership.acquire()
            self._file = _create(self._path)

    def append(self, records: Sequence[Record]) -> None:
        """Add all of them or none. They are on disk when this returns."""
        lines = _encode(records)
        with self._guard, self._explaining():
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
        if not self.waiting:
            return
        with self._explaining():
            for records, end in self._batches(self._path, self._sent, self._size):
                send(records)
                with self._guard:
                    self._sent = end
                    self.waiting -= len(records)
                    # Not synced: if a crash undoes this, the records are merely sent again.
                    if not self.waiting and not self._file.closed:
                        self._file.truncate(0)
                        self._size = self._sent = 0

    def send_orphans(self, send: Send) -> None:
        """Send what other processes left behind. One that may not be sent holds up no other."""
        denied = None
        with self._explaining():
            for path in sorted(set(self.folder.glob("*.jsonl")) - {self._path}):
                try:
                    with _lock_of(path):
                        if path.exists():
                            for records, _ in self._batches(path, 0, path.stat().st_size):
                                send(records)
                            path.unlink()
                except Timeout:
                    continue  # Its writer is alive, or another process is sending it.
                except PermissionDeniedError as error:
                    denied = error
                    continue
                path.with_suffix(".lock").unlink(missing_ok=True)
        if denied:
            raise denied

    def set_aside(self, line: Record | bytes) -> Path:
        """Keep what can never be sent, where it holds nothing else up."""
        path = self.folder / "refused.txt"
        with self._explaining(), _create(path) as file:
            _write(file, line if isinstance(line, bytes) else _encode([line]))
        return path

    def close(self) -> None:
        """What is unsent stays, for the next process."""
        with self._guard, self._explaining():
            self._file.close()
            if not self.waiting:
                self._path.unlink(missing_ok=True)
            self._ownership.release()
            if not self.waiting:
                self._path.with_suffix(".lock").unlink(missing_ok=True)

    def _batches(self, path: Path, start: int, end: int) -> Iterator[tuple[list[Record], int]]:
        """The records between two offsets, each batch with the offset that follows it."""
        records: list[Record] = []
        position = start
        with path.open("rb") as file:
            file.seek(start)
            while position < end and (line := file.readline()):
                position += len(line)
                try:
                    records.append(json.loads(line))
                except ValueError:  # A crash cut it short, before `append` had returned.
                    self.set_aside(line.rstrip(b"\n") + b"\n")
                if len(records) >= _BATCH_RECORDS or position - start >= _BATCH_BYTES:
                    yield records, position
                    records, start = [], position
        if records:
            yield records, position

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"cannot use the spool in {self.folder}: {error}") from error


def _lock_of(path: Path) -> FileLock:
    return FileLock(path.with_suffix(".lock"), timeout=0, thread_local=False)


def _encode(records: Sequence[Record]) -> bytes:
    return "".join(json.dumps(record) + "\n" for record in records).encode()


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
