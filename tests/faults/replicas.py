"""Three servers and two workers on a replicated PostgreSQL, under network faults and failovers.

The long form: python -m tests.faults.replicas --faults 2000 --failovers 20 [--seed N]

The seed fixes the dice, but not the order in which threads and processes reach them.
"""

import argparse
import os
import random
import tempfile
import threading
import time
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from unittest.mock import patch

import lorehouse
from lorehouse.errors import MAY_BE_KEPT
from tests.faults.cluster import Cluster
from tests.faults.model import Model, Owner
from tests.faults.proxy import Fault, Proxy, ends_commit, is_in_transaction, no_fault
from tests.support import free_port, wait_for
from tests.support.server import running

_CALLERS = 8
_KEPT_AN_OWNER = 12
_WORKSPACES = ("ant", "bee")
# For each chunk of bytes. A call is two on the way to its server, and dozens to the database.
_CHANCES = {"client": 0.2, "commit": 0.2, "transaction": 0.015, "database": 0.007}
_KINDS = ("cut", "stall", "delay")
_SLACK_SECONDS = 0.5
"""How far a call may pass its timeout, apart from time for which the harness was not run."""
# Another process's pauses cannot be seen from here. What hangs there does so for ever.
_SERVER_SLACK_SECONDS = 10
_TICK_SECONDS = 0.05


class Pauses:
    """Notes when a loaded machine is late to wake a thread, which is no fault of a call's."""

    def __init__(self):
        self._late, self._awake_at, self._done = [], time.monotonic(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self._watch, daemon=True).start()

    def __exit__(self, *_):
        self._done.set()

    def since(self, started):
        """The longest one, which may not be over yet."""
        ended = [seconds for at, seconds in self._late if at > started]
        return max([time.monotonic() - self._awake_at - _TICK_SECONDS, 0, *ended])

    def _watch(self):
        while not self._done.wait(_TICK_SECONDS):
            now = time.monotonic()
            if (late := now - self._awake_at - _TICK_SECONDS) > _TICK_SECONDS:
                self._late.append((now, late))
            self._awake_at = now


class Replicas:
    def __init__(self, seed=0, timeout=4):
        """`timeout` is a client's. The database's is half of it."""
        self.timeout, self.pauses = timeout, Pauses()
        self.chance, self.model = random.Random(seed), Model()
        self.faults, self.calls, self.slowest = Counter(), Counter(), 0.0
        self.owners, self._all_owners = [], set()
        self._held, self._may_read = ExitStack(), True
        self._counting, self._last_error = threading.Lock(), None

    def __enter__(self):
        with ExitStack() as held:
            held.enter_context(self.pauses)
            self.cluster = held.enter_context(Cluster())
            with lorehouse.open(self.cluster.primary.url(), worker=False) as owner:
                self.tokens = {
                    name: owner.add_workspace(name, parent="default").token for name in _WORKSPACES
                }
            url = self.cluster.url
            self.ports = [free_port() for _ in range(3)]
            commands = [("serve", "--port", str(port)) for port in self.ports] + [("worker",)] * 2
            env = {"LOREHOUSE_DATABASE_TIMEOUT_SECONDS": str(self.timeout / 2)}
            self.processes = [held.enter_context(running(url, *one, env=env)) for one in commands]
            # A load balancer: a retry on a new connection may reach another server.
            self.front = held.enter_context(closing(Proxy(lambda: self.chance.choice(self.ports))))
            self.direct = [self._open(held, port) for port in self.ports]
            self.balanced = self._open(held, self.front.port)
            self._held = held.pop_all()
        return self

    def __exit__(self, *error):
        for process in self.processes:
            process.kill()
        self._held.__exit__(*error)

    def run(self, faults, failovers, told=lambda: None):
        """Each round has network faults, then a failover, then a check through every server."""
        with warnings.catch_warnings(action="ignore", category=lorehouse.LorehouseWarning):
            self._next_owners("first")
            self._settle()
            for round in range(1, failovers + 1):
                with self._calling():
                    self._disturb(faults * round // failovers)
                self._check_stalls()
                self._settle()
                self._fail_over(f"user{round}")
                self._settle()
                told()
                self._assert_held()
            self._check_store()
        self._assert_held()

    def _open(self, held, port):
        clients = {}

        def opened(name):
            try:
                with patch.dict(os.environ, LOREHOUSE_TIMEOUT_SECONDS=str(self.timeout)):
                    client = lorehouse.open(f"http://127.0.0.1:{port}", token=self.tokens[name])
                held.enter_context(client).forget(session="none")  # The first loads modules.
            except lorehouse.UnavailableError:
                assert all(one.poll() is None for one in self.processes), self._logs()
                return False
            clients[name] = client
            return True

        for name in _WORKSPACES:
            wait_for(partial(opened, name), "a server")
        return clients

    def _next_owners(self, user):
        """Both workspaces have a user of the same id. The last round's stay for one more."""
        users = {None, user, self.owners[-1].user if self.owners else None}
        ordered = sorted(users, key=lambda one: (one == user, one or ""))
        self.owners = [Owner(name, one) for one in ordered for name in _WORKSPACES]
        self._all_owners.update(self.owners)

    def _disturb(self, until):
        """A fault counts when it has struck bytes that were on their way."""

        def choose(link, chunk, is_answer):
            if link == "database" and ends_commit(chunk, is_answer):
                link = "commit"
            elif link == "database" and is_in_transaction(chunk, is_answer):
                link = "transaction"
            if self.chance.random() >= _CHANCES[link]:
                return None
            kind = self.chance.choice(_KINDS)
            with self._counting:
                self.faults[link, kind] += 1
            after = self.chance.choice([0, self.chance.randrange(len(chunk))])
            if (link, kind) == ("client", "stall"):
                # It is cut in the end, or a client that hangs would hang the harness.
                return Fault(kind, after, 3 * self.timeout)
            # Some delays outlast a timeout, so that a request arrives after its own retry.
            return Fault(
                kind, after, self.chance.choice([0.05, 0.2, 0.5, self.timeout]) * (kind == "delay")
            )

        self.front.choose = partial(choose, "client")
        self.cluster.choose_faults(partial(choose, "database"))
        while self.network_faults < until and not self.model.violations:
            time.sleep(0.05)
        self.front.choose = no_fault
        self.cluster.choose_faults(no_fault)

    @property
    def network_faults(self):
        with self._counting:
            return sum(count for (link, _), count in self.faults.items() if link != "standby")

    def _fail_over(self, user):
        """Have every server index writes that the failover loses, and give their rows to others."""
        self._next_owners(user)
        watched = self.owners[0]
        with ExitStack() as callers, self.cluster.losing_commits() as cancelled:
            callers.enter_context(self._calling())
            self._write(watched, self.balanced)
            wait_for(lambda: cancelled, "a commit that waits for the standby")
            for clients in self.direct:
                self._recall(watched, clients)
            self._may_read = False  # Or a server would see the versions go back.
        self.faults["standby", "cancelled wait"] += len(cancelled)
        self.faults["standby", "promotion"] += 1
        with self._calling():
            for _ in range(4):
                self._until_answered(self._write, watched, self.balanced)
        self._may_read = True
        for clients in self.direct:
            for write in self.model.kept(watched)[-4:]:
                self._until_answered(self._recall, watched, clients, write.session)

    @contextmanager
    def _calling(self):
        done = threading.Event()

        def call():
            while not done.is_set():
                owner, roll = self.chance.choice(self.owners), self.chance.random()
                has_room = len(self.model.kept(owner)) < _KEPT_AN_OWNER
                if (roll < 0.4 and has_room) or not self._may_read:
                    self._write(owner, self.balanced)
                elif roll < 0.6:
                    self._forget(owner)
                elif roll < 0.7:
                    self._list(owner, self.balanced)
                else:
                    recent = [None, *(one.session for one in self.model.of(owner)[-2:])]
                    self._recall(owner, self.balanced, self.chance.choice(recent))

        with ThreadPoolExecutor(_CALLERS) as threads:
            callers = [threads.submit(call) for _ in range(_CALLERS)]
            try:
                yield
            finally:
                done.set()
        for caller in callers:
            caller.result()

    def _call(self, name, owner, clients, *arguments, **options):
        client, started = clients[owner.workspace], time.monotonic()
        memory = client.for_user(owner.user) if owner.user else client
        outcome = "answered"
        try:
            return getattr(memory, name)(*arguments, **options)
        except lorehouse.LorehouseError as error:
            outcome, self._last_error = "unavailable", error
            if not isinstance(error, lorehouse.UnavailableError):
                self.model.report("wrong error", f"{name}: {error!r}")
            raise
        finally:
            took = time.monotonic() - started
            with self._counting:
                self.calls[outcome] += 1
                self.slowest = max(self.slowest, took)
            if took - self.pauses.since(started) > self.timeout + _SLACK_SECONDS:
                self.model.report("hung", f"{name} took {took:.1f} s")

    def _write(self, owner, clients):
        """Turns have no id and no time, so only the idempotency key tells a retry from a repeat."""
        write = self.model.new_write(owner, self.chance.choice([1, 2, 2]))
        call = partial(self._call, session=write.session)
        try:
            if len(write.texts) == 1:
                write.ids = [call("remember", owner, clients, write.texts[0]).id]
            else:
                turns = [{"text": text} for text in write.texts]
                write.ids = call("add_turns", owner, clients, turns).ids
        except lorehouse.LorehouseError as error:
            write.refused = MAY_BE_KEPT not in str(error)
        return bool(write.ids)

    def _forget(self, owner):
        if not (write := self.model.take_to_forget(owner)):
            return
        which = {"id": write.ids[0]} if len(write.ids) == 1 else {"session": write.session}
        try:
            gone = self._call("forget", owner, self.balanced, **which)
        except lorehouse.LorehouseError:
            return
        write.forgotten = True
        if gone.count != len(write.ids):
            self.model.report("miscounted", f"{gone.count} forgotten of {write.session}")

    def _recall(self, owner, clients, session=None):
        read = partial(self._call, "recall", owner, clients, session or "part0", session=session)
        return self._read(owner, read, session, whole=session is not None)

    def _list(self, owner, clients):
        def read():
            page = self._call("list", owner, clients, limit=1000)
            assert page.next_cursor is None, "an owner has outgrown one page"
            return page

        return self._read(owner, read)

    def _read(self, *arguments, **options):
        try:
            self.model.check_read(*arguments, **options)
        except lorehouse.LorehouseError:
            return False
        return True

    def _until_answered(self, call, owner, *arguments):
        deadline = time.monotonic() + 60 + 5 * self.timeout
        while not call(owner, *arguments):
            if time.monotonic() > deadline:
                self.model.report("stuck", f"{call.__name__} for {owner}: {self._last_error}")
            self._assert_held()

    def _settle(self):
        """Stalled connections stay stalled, and yet everyone can write, and reads what is kept."""

        def settle(number, owner):
            self._forget(owner)  # It takes so many statements that few get through the faults.
            self._until_answered(self._write, owner, self.direct[number % 3])
            self._until_answered(self._list, owner, self.direct[(number + 1) % 3])
            session = self.model.kept(owner)[-1].session
            self._until_answered(self._recall, owner, self.direct[(number + 2) % 3], session)

        with ThreadPoolExecutor(3) as threads:
            list(threads.map(settle, range(len(self.owners)), self.owners))

    def _check_stalls(self):
        """A client's timeout would hide a server or a worker that waits for ever."""
        limit = self.timeout / 2 + _SERVER_SLACK_SECONDS
        for proxy in self.cluster.proxies:
            while proxy.stalls:
                stall = proxy.stalls.pop()
                while not stall.abandoned and time.monotonic() < stall.began + limit:
                    time.sleep(0.05)
                if (stall.abandoned or time.monotonic()) > stall.began + limit:
                    self.model.report("hung", f"a process waited on for the database: {stall}")

    def _check_store(self):
        """The workers finish every job by themselves, and no row is left over."""
        left = "SELECT 1 FROM namespaces WHERE stated_number < last_number"
        wait_for(lambda: not self.cluster.ask(left), "the jobs")
        listed = []
        with lorehouse.open(self.cluster.primary.url(), worker=False) as store:
            for name in _WORKSPACES:
                client = lorehouse.client.as_workspace(store, name)
                for owner in (one for one in self._all_owners if one.workspace == name):
                    page = (client.for_user(owner.user) if owner.user else client).list(limit=1000)
                    self.model.check_read(owner, lambda page=page: page)
                    listed += page
        for table in ("memories", "vectors"):
            if (rows := self.cluster.ask(f"SELECT count(*) FROM {table}")) != [(len(listed),)]:
                self.model.report("miscounted", f"{rows} {table} for {len(listed)} memories")

    def _assert_held(self):
        if any(one.poll() is not None for one in self.processes) or "Traceback" in self._logs():
            self.model.report("crashed", self._logs()[self._logs().find("Traceback") :][:8000])
        assert not self.model.violations, "\n".join(self.model.violations[:20])

    def _logs(self):
        return "".join(process.log() for process in self.processes)

    def summary(self):
        writes = self.model.writes
        return (
            f"{self.network_faults:,} network faults; {sum(bool(one.ids) for one in writes):,} "
            f"writes and {sum(one.forgotten for one in writes):,} forgets acknowledged; "
            f"calls {dict(self.calls)}, the slowest {self.slowest:.1f} s"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=2000)
    parser.add_argument("--failovers", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--timeout", type=float, default=4, help="raise it on a loaded machine")
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("LOREHOUSE_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as home:
        os.environ["LOREHOUSE_HOME"] = home
        with Replicas(options.seed, options.timeout) as replicas:
            told = lambda: print(replicas.summary(), flush=True)  # noqa: E731
            replicas.run(options.faults, options.failovers, told)
    for (link, kind), count in sorted(replicas.faults.items()):
        print(f"{link:12}{kind:15}{count:6,}")
    print("Every promise held.")


if __name__ == "__main__":
    main()
