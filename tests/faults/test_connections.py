"""One fault at a time, at a chosen byte. `test_replicas.py` has them at random, several at once."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import httpx
import psycopg
import pytest

import lorehouse
from lorehouse.client import open_core
from lorehouse.core.worker import JobKind, Worker
from lorehouse.errors import MAY_BE_KEPT
from lorehouse.memories.forgetting import forget
from lorehouse.memories.remembering import remember
from lorehouse.settings import load_settings
from lorehouse.store import jobs, namespaces
from lorehouse.store.connecting import connect
from lorehouse.store.database import patiently
from tests.faults.cluster import Cluster
from tests.faults.proxy import Fault, Proxy, ends_commit, is_in_transaction, once
from tests.support import free_port, wait_for
from tests.support.server import serving


@pytest.fixture
def behind(postgres):
    """A new store's address; the same through a proxy; and that proxy."""
    url = postgres.new_database()
    with closing(Proxy(lambda: postgres.port)) as proxy:
        yield url, url.replace(f":{postgres.port}/", f":{proxy.port}/"), proxy


@contextmanager
def in_front(server, chunk=500):
    with (
        closing(Proxy(lambda: httpx.URL(server.url).port, chunk)) as proxy,
        lorehouse.open(f"http://127.0.0.1:{proxy.port}", token=server.token) as memory,
    ):
        yield proxy, memory


def test_a_silent_database_is_given_up_on_except_by_work_on_the_whole_store(postgres):
    with closing(connect(postgres.url(), timeout=0.2)) as database:
        with patiently(), database.connect() as connection:
            connection.exec_driver_sql("SELECT pg_sleep(0.5)")
        with (
            pytest.raises(lorehouse.UnavailableError, match=r"no answer for 0\.2 s"),
            database.connect() as connection,
        ):
            connection.exec_driver_sql("SELECT pg_sleep(30)")


@pytest.mark.parametrize("where", ["between statements", "within one"])
def test_a_writer_that_stalls_for_ever_does_not_keep_its_namespace(behind, where):
    url, proxied, proxy = behind
    with (
        lorehouse.open(url, worker=False) as memory,
        closing(connect(proxied, timeout=6)) as stalling,
        closing(connect(url, timeout=6)) as waiting,
        ThreadPoolExecutor(1) as thread,
    ):

        def stall():
            with stalling.write() as tx:
                namespaces.lock_one(tx, 1)
                if where == "within one":  # After its Parse message, and before its Sync.
                    proxy.choose = once(Fault("stall", after=200), lambda *_: True)
                else:
                    proxy.choose = once(Fault("stall"), is_in_transaction)
                tx.exec_driver_sql("SELECT %s", ("x" * 1000,))

        def lock():
            with waiting.write() as tx:
                namespaces.lock_one(tx, 1)

        stalled = thread.submit(stall)
        wait_for(lambda: proxy.stalls or (stalled.done() and stalled.result()), "the stall")
        if where == "within one":
            with pytest.raises(lorehouse.UnavailableError, match="was undone"):
                lock()
        lock()
        assert memory.remember("Written after all.")
        assert MAY_BE_KEPT not in str(stalled.exception())


def test_a_commit_whose_answer_is_lost_says_so_and_its_retry_is_done_once(behind):
    _, proxied, proxy = behind
    with serving(proxied, worker=False) as server, server.open() as memory:
        for client in (memory, server.owner):
            server.core.audit.flush()
            proxy.choose = once(Fault("cut"), ends_commit)
            if client is memory:
                assert client.add_turns([{"text": "Retried."}]).added == 1
            else:
                with pytest.raises(lorehouse.UnavailableError, match=MAY_BE_KEPT):
                    client.add_turns([{"text": "Not retried."}])
        assert sorted(hit.content for hit in memory.list()) == ["Not retried.", "Retried."]


def test_with_several_hosts_the_cause_may_be_any_ones(postgres):
    hosts = f"127.0.0.1:{postgres.port},127.0.0.1:{free_port()}"
    with pytest.raises(lorehouse.StoreError, match='"nowhere" does not exist') as refused:
        lorehouse.open(f"postgresql://lorehouse@{hosts}/nowhere")
    assert refused.type is lorehouse.StoreError


def test_a_commit_waits_for_the_disk_whatever_the_servers_default(postgres):
    url = f"{postgres.url()}?options=-csynchronous_commit%3D"
    for default, used in [("off", "on"), ("remote_apply", "remote_apply")]:
        with closing(connect(url + default)) as database, database.write() as tx:
            assert tx.exec_driver_sql("SHOW synchronous_commit").scalar() == used


def test_a_retry_that_races_its_request_gets_the_same_answer(postgres):
    url = postgres.new_database()
    blocked = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with (
        lorehouse.open(url, worker=False) as memory,
        closing(connect(url)) as database,
        psycopg.connect(url, autocommit=True) as watching,
        ThreadPoolExecutor(2) as threads,
    ):
        correction = {"content": "Blue.", "supersedes": memory.remember("Red.").id}
        doomed = {"id": memory.remember("Green.").id}
        for key, operation, arguments in [("a", remember, correction), ("b", forget, doomed)]:
            with database.write() as tx:
                tx.exec_driver_sql("LOCK TABLE namespaces IN EXCLUSIVE MODE")
                both = [
                    threads.submit(memory.transport.run, operation, arguments, key) for _ in "12"
                ]
                wait_for(lambda: watching.execute(blocked).fetchone() == (2,), "both requests")
            assert both[0].result() == both[1].result()


@pytest.mark.filterwarnings("ignore::lorehouse.LorehouseWarning")
def test_what_a_failover_loses_was_never_acknowledged_and_no_cache_keeps_it(postgres):
    def unconfirmed(call, *arguments, **options):
        with pytest.raises(lorehouse.UnavailableError, match=f"did not confirm.*{MAY_BE_KEPT}"):
            call(*arguments, **options)

    with (
        Cluster() as cluster,
        lorehouse.open(cluster.url, worker=False) as reader,
        lorehouse.open(cluster.url, worker=False) as writer,
    ):
        writer.remember("Kept.")
        token = writer.issue_token("default")
        with lorehouse.open(cluster.url, token=token.token, worker=False) as holder:
            with ExitStack() as failover:
                failover.enter_context(cluster.losing_commits())
                for _ in range(2):  # The second finds the first's answer.
                    lost = {"content": "Lost.", "session": "lost"}
                    unconfirmed(writer.transport.run, remember, lost, "key")
                unconfirmed(writer.add_workspace, "lost")
                assert reader.recall("lost", session="lost") and holder.whoami()

                # A third finds that answer too, just before the failover loses it.
                core, read_memory = writer.transport.core, writer.transport.core.read_memory
                core.read_memory = lambda *which: (read_memory(*which), failover.close())[0]
                with pytest.raises(lorehouse.UnavailableError, match="failed over"):
                    writer.transport.run(remember, lost, "key")
            # These take the same row, version and access version. A standby is now named first.
            writer.remember("Found.", session="found")
            writer.revoke_token(token.id)
            assert [hit.content for hit in reader.recall("found", session="found")] == ["Found."]
            assert not reader.recall("lost", session="lost")
            with pytest.raises(lorehouse.AuthenticationError, match="revoked"):
                holder.whoami()
        with pytest.raises(lorehouse.UnavailableError, match="standby"):
            lorehouse.open(f"postgresql://lorehouse@127.0.0.1:{cluster.proxies[0].port}/postgres")


def unreachable(run):
    raise lorehouse.UnavailableError("the database is unavailable")


def test_an_outage_does_not_use_up_a_jobs_attempts(tmp_path):
    with closing(open_core(tmp_path / "store.db", load_settings(), worker=False)) as core:
        with core.database.write() as tx:
            jobs.enqueue(tx, "paid", "key", None)
        worker = Worker(core, {"paid": JobKind(f"{__name__}:unreachable", 1)}, background=False)
        assert [worker.run_one(jobs.Filter("drainable"))[1] for _ in range(2)] == ["failed"] * 2


def test_a_stalled_request_is_sent_again_and_done_once(server, monkeypatch):
    server.owner.add_turns([{"text": "Warm."}])
    monkeypatch.setenv("LOREHOUSE_TIMEOUT_SECONDS", "6")
    with in_front(server) as (proxy, memory):
        proxy.choose = once(Fault("stall", after=20), lambda _, is_answer: is_answer)
        assert memory.add_turns([{"text": "Once."}]).added == 1
    assert proxy.stalls and len(server.owner.list()) == 2


def test_headers_that_trickle_in_do_not_put_the_timeout_off(server, monkeypatch):
    """Each piece comes well within the timeout, and the last of them long after it."""
    monkeypatch.setenv("LOREHOUSE_TIMEOUT_SECONDS", "1")
    passed = bytearray()

    def trickle(chunk, is_answer):
        passed.extend(chunk * is_answer)
        return Fault("delay", seconds=0.1) if is_answer else None

    with in_front(server, chunk=4) as (proxy, memory):
        proxy.choose = trickle
        with pytest.raises(lorehouse.UnavailableError, match=r"timed out.*timeout_seconds"):
            memory.whoami()
        assert b"\r\n\r\n" not in passed


def test_no_call_outlasts_its_timeout(server, monkeypatch):
    server.owner.remember("Long. " * 10_000)
    monkeypatch.setenv("LOREHOUSE_TIMEOUT_SECONDS", "1")

    def trickle(chunk, is_answer):
        time.sleep(0.2 * is_answer)

    with in_front(server) as (proxy, memory):
        proxy.choose = trickle
        with pytest.raises(lorehouse.UnavailableError, match="timed out") as read:
            memory.list()
        proxy.choose = lambda *_: Fault("stall")
        with pytest.raises(lorehouse.UnavailableError, match="timed out"):
            memory.drain(timeout=0)
        with pytest.raises(lorehouse.UnavailableError, match=f"timed out.*{MAY_BE_KEPT}"):
            memory.remember("Perhaps.")
    assert MAY_BE_KEPT not in str(read.value)
