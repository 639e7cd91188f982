"""What callers were told, and so what a read may show. Safe to share between threads."""

import itertools
import threading
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple


class Owner(NamedTuple):
    workspace: str
    user: str | None


@dataclass
class Write:
    """One call's texts. Its `session` is a word that nothing else has."""

    owner: Owner
    session: str
    texts: list[str]
    ids: list[str] = field(default_factory=list)
    """Known once it is acknowledged."""
    forgetting: bool = False
    forgotten: bool = False
    refused: bool = False
    """Its caller was told that it failed, and not that it may have been kept."""


class Model:
    def __init__(self):
        self.writes, self.violations = [], []
        self._by_text, self._numbers, self._lock = {}, itertools.count(), threading.Lock()

    def new_write(self, owner, size):
        session = f"w{next(self._numbers)}"
        write = Write(owner, session, [f"{session} part{n}" for n in range(size)])
        self._by_text.update(dict.fromkeys(write.texts, write))
        self.writes.append(write)
        return write

    def of(self, owner):
        return [write for write in self.writes[:] if write.owner == owner]

    def kept(self, owner):
        return [write for write in self.of(owner) if write.ids and not write.forgetting]

    def take_to_forget(self, owner):
        """Each write is forgotten by one call only, so that call must find it."""
        with self._lock:
            for write in self.kept(owner)[:1]:
                write.forgetting = True
                return write
        return None

    def check_read(self, owner, read, session=None, *, whole=True):
        """`read()` gives the owner's memories, or one session's; all of them, if `whole`."""
        asked = [write for write in self.of(owner) if session in (None, write.session)]
        kept, gone = [one for one in asked if one.ids], [one for one in asked if one.forgotten]
        shown = Counter(hit.content for hit in read())
        for text, count in shown.items():
            write = self._by_text.get(text)
            if write is None or write.owner != owner:
                self.report("crossed", f"{owner} was shown {text!r} of {write and write.owner}")
            elif count > 1:
                self.report("doubled", text)
            elif write in gone:
                self.report("returned", text)
            elif write.refused:
                self.report("kept though refused", text)
            elif session not in (None, write.session):
                self.report("unasked", f"{text!r} for session {session}")
            elif whole and not shown.keys() >= set(write.texts):
                self.report("half a batch", text)
        for write in kept if whole else ():
            # A forget that began while the read ran may have come first.
            if not write.forgetting and write.texts[0] not in shown:
                self.report(
                    "lost", f"{write}, in a read of {session or 'all'} that gave {[*shown]}"
                )

    def report(self, kind, detail):
        self.violations.append(f"{kind}: {detail}")
