"""Drive real processes through faults, and check the promises against their ledgers.

The long form: python -m tests.faults.harness --kills 200 [--db URL] [--seed N]
"""

import argparse
import itertools
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import httpx
from sqlalchemy import func, select

import lorehouse
from lorehouse.store.database import is_sqlite
from lorehouse.store.schema.memory import memories, vectors
from tests.support import free_port, wait_for

PROJECT = Path(__file__).parents[2]


class Harness:
    def __init__(self, target, folder, seed=0):
        self.target, self.folder, self.chance = str(target), Path(folder), random.Random(seed)
        self.numbers = itertools.count()
        self.processes, self.imports, self.kills = [], [], Counter()
        self.port = free_port()
        with lorehouse.open(target, worker=False) as owner:
            self.tokens = {
                name: owner.add_workspace(name, parent="default").token for name in ("ant", "bee")
            }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop_all()

    def start(self, role, *command):
        log = self.folder / f"{role}{next(self.numbers)}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", *command], cwd=PROJECT, stdout=output, stderr=output
            )
        process.role, process.log = role, log
        self.processes.append(process)
        return process

    def writer(self, *, remote=False):
        workspace = self.chance.choice(list(self.tokens))
        name = f"{workspace} run{next(self.numbers)}"
        ledger = self.folder / f"{name}.ledger"
        ledger.touch()
        address = f"http://127.0.0.1:{self.port}" if remote else self.target
        arguments = address, self.tokens[workspace], name, ledger
        process = self.start("writer", "tests.faults.writer", *arguments)
        process.ledger = ledger
        return process

    def importer(self):
        path = self.folder / f"bee file{next(self.numbers)}.jsonl"
        texts = (f"{path.stem} item{n}" for n in range(150))
        path.write_text("\n".join(json.dumps({"text": one, "session": path.stem}) for one in texts))
        self.imports.append(path)
        return self.lorehouse("importer", "--as", "bee", "import", path)

    def lorehouse(self, role, *arguments):
        return self.start(role, "lorehouse", "--db", self.target, *arguments)

    def server(self):
        process = self.lorehouse("server", "serve", "--port", str(self.port))
        wait_for(lambda: self._answers() or process.poll() is not None, "the server")
        return process

    def _answers(self):
        try:
            return httpx.get(f"http://127.0.0.1:{self.port}/healthz", trust_env=False).is_success
        except httpx.TransportError:
            return False

    def await_progress(self, *writers, entry="done"):
        for writer in writers:

            def count(writer=writer):
                assert writer.poll() is None, writer.log.read_text()
                return writer.ledger.read_text().count(f'["{entry}"')

            before = count()
            wait_for(lambda before=before: count() > before, f"a writer's {entry!r}")

    def await_rows(self, process):
        """Until the importer's first batch is in, so that a kill meets it at work."""
        session = self.imports[-1].stem
        with lorehouse.open(self.target, workspace="bee", worker=False) as bee:
            wait_for(lambda: process.poll() is not None or bee.list(session=session), "an import")

    def kill(self, process):
        time.sleep(self.chance.random() / 5)
        if process.poll() is None:
            self.kills[process.role] += 1
        else:
            assert process.role == "importer" and not process.returncode, process.log.read_text()
        process.kill()
        process.wait()
        self.processes.remove(process)

    def stop_all(self):
        crashed = [one for one in self.processes if one.poll()]
        for process in self.processes:
            process.kill()
            process.wait()
        self.processes.clear()
        assert not crashed, crashed[0].log.read_text()

    def kill_many(self, count):
        server, remote = self.server(), self.writer(remote=True)
        roles = itertools.cycle(["writer", "server", "importer", "worker"])
        while self.kills.total() < count:
            role = next(roles)
            if role == "writer":
                self.await_progress(process := self.writer())
            elif role == "importer":
                process = self.importer()
                # Some die before their batch commits, and the others while they embed it.
                if self.chance.random() < 0.5:
                    self.await_rows(process)
                else:
                    time.sleep(self.chance.random())
            elif role == "worker":
                process = self.lorehouse("worker", "worker")
                wait_for(process.log.read_bytes, "the worker")
                time.sleep(self.chance.random())
            else:
                self.await_progress(remote)
                process = server
            self.kill(process)
            if role == "server":
                server = self.server()
        self.stop_all()
        if self.imports:
            again = self.lorehouse("importer", "--as", "bee", "import", "--no-wait", *self.imports)
            assert again.wait() == 0, again.log.read_text()

    def ledger(self):
        lines = [
            line for path in self.folder.glob("*.ledger") for line in path.read_text().splitlines()
        ]
        return [json.loads(line) for line in lines]

    def check(self):
        """Assert the promises, and give the numbers of acknowledged writes and forgets."""
        self.stop_all()
        ledger = self.ledger()

        def texts(*wanted):
            return {text for *entry, about in ledger if tuple(entry) == wanted for text in about}

        imported = {f"{path.stem} item{n}" for path in self.imports for n in range(150)}
        acknowledged, forgotten = texts("done", "write") | imported, texts("done", "forget")
        perhaps_forgotten = texts("tried", "forget")
        stored = Counter()
        for name, token in self.tokens.items():
            with lorehouse.open(self.target, token=token, worker=False) as memory:
                assert not memory.drain().failed
                own = contents(memory)
                assert all(text.startswith(name) for text in own), "crossed workspaces"
                stored.update(own)
                for text in sorted(forgotten | acknowledged)[::50]:
                    found = text in [hit.content for hit in memory.recall(text, limit=50)]
                    assert found == (text in own), f"recall disagrees with list on {text}"
        assert not acknowledged - perhaps_forgotten - stored.keys(), "lost"
        assert max(stored.values()) == 1, "doubled"
        assert not forgotten & stored.keys(), "returned"
        assert stored.keys() <= texts("tried", "write") | imported, "invented"
        for *entry, batch in ledger:
            if entry == ["tried", "write"]:
                present = {text in stored for text in set(batch) - perhaps_forgotten}
                assert len(present) < 2, "half a batch"
        self._check_rows(stored.total())
        return len(acknowledged), len(forgotten)

    def _check_rows(self, expected):
        with lorehouse.open(self.target, worker=False) as owner:
            assert sum(one.memories for one in owner.status(all=True).namespaces) == expected
            with owner.transport.core.database.connect() as connection:
                for table in (memories, vectors):
                    assert connection.scalar(select(func.count()).select_from(table)) == expected
                if is_sqlite(connection):
                    assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"


def contents(memory):
    page = memory.list(limit=1000)
    found = [hit.content for hit in page]
    while page.next_cursor:
        page = memory.list(limit=1000, cursor=page.next_cursor)
        found += [hit.content for hit in page]
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--db", help="an empty PostgreSQL database; default: a new SQLite file")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Harness(options.db or Path(folder, "store.db"), folder, options.seed) as harness,
    ):
        harness.kill_many(options.kills)
        writes, forgets = harness.check()
    print(f"Killed {dict(harness.kills)}. {writes:,} writes and {forgets:,} forgets all held.")


if __name__ == "__main__":
    main()
