"""Run a system's adapter, and its PostgreSQL if it has one, with an empty home and no network."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.peers.install import CHROMA_MODELS
from benchmarks.peers.systems import CHECKOUT, MODELS, POSTGRES, System, environment

# The user id is mapped because PostgreSQL refuses to run as root.
_CONFINED = ["unshare", "--net", "--map-user=1000", "--map-group=1000"]
_SETTINGS = {
    "PATH": os.defpath,
    "LANG": "C.UTF-8",
    "USER": "benchmark",
    "PYTHONPATH": str(CHECKOUT),
    "HF_HUB_CACHE": str(MODELS),
    "FASTEMBED_CACHE_PATH": str(MODELS),
    "HF_HUB_OFFLINE": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "ANONYMIZED_TELEMETRY": "False",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MEM0_TELEMETRY": "False",
    "ORT_DISABLE_TELEMETRY": "1",
    "TRUEMEMORY_TELEMETRY": "off",
    "MEMPALACE_EMBEDDING_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
}


@dataclass
class Running:
    adapter: subprocess.Popen
    database: psutil.Process | None
    log: Path
    started: float

    def call(self, method: str, argument: object) -> dict:
        """The adapter's reply, with the database's CPU seconds added to its own."""
        before = self._database_cpu()
        print(json.dumps({"do": method, "with": argument}), file=self.adapter.stdin, flush=True)
        line = self.adapter.stdout.readline()
        if not line:
            raise SystemExit(f"The adapter ended during `{method}`. See {self.log}.")
        reply = json.loads(line)
        reply["cpu"] += self._database_cpu() - before
        return reply

    def since_start(self) -> dict:
        wall = time.perf_counter() - self.started
        return {"wall": wall, "cpu": sum(psutil.Process(self.adapter.pid).cpu_times()[:4])}

    def megabytes(self) -> float:
        """The adapter's peak, and what the database holds now, counting shared pages once."""
        status = Path(f"/proc/{self.adapter.pid}/status").read_text()
        peak = int(status.partition("VmHWM:")[2].split()[0]) * 1024
        return (peak + sum(self._of_database(lambda one: one.memory_full_info().pss))) / 2**20

    def _database_cpu(self) -> float:
        if self.database is None:
            return 0
        ended = sum(self.database.cpu_times()[2:4])
        return ended + sum(self._of_database(_cpu_seconds))

    def _of_database(self, measure) -> Iterator[float]:
        for one in [self.database, *self.database.children()] if self.database else []:
            try:
                yield measure(one)
            except (psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError):
                continue  # A connection closed meanwhile.


def _cpu_seconds(process: psutil.Process) -> float:
    # psutil counts in ticks of 10 ms, which is as long as some questions take.
    return int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e9


@contextmanager
def running(system: System, mode: str, store: Path, log: Path) -> Iterator[Running]:
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (home / ".cache").mkdir()
        (home / ".cache" / "chroma").symlink_to(CHROMA_MODELS)
        settings = _SETTINGS | {"HOME": str(home)}
        options = {"env": settings, "cwd": home, "stderr": stack.enter_context(log.open("a"))}
        database = None
        if system.postgres:
            database = stack.enter_context(_postgres(store / "postgres", home, options))
            settings["DATABASE_URL"] = f"postgresql://benchmark@/postgres?host={home}"
        python = environment(system.package) / "bin" / "python"
        module = f"benchmarks.peers.adapters.{system.package}"
        started = time.perf_counter()
        # Leaving the block closes the adapter's input, at which it closes its store and ends.
        with subprocess.Popen(
            [*_CONFINED, python, "-m", module, store, mode],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            **options,
        ) as adapter:
            yield Running(adapter, database, log, started)


@contextmanager
def _postgres(data: Path, sockets: Path, options: dict) -> Iterator[psutil.Process]:
    def run(program: str, *arguments: str) -> None:
        command = [*_CONFINED, POSTGRES / "bin" / program, "-D", data, *arguments]
        subprocess.run(command, check=True, stdout=options["stderr"], **options)

    if not data.exists():
        run("initdb", "--username=benchmark", "--auth=trust", "--encoding=UTF8")
    run("pg_ctl", "start", "-o", f"-c listen_addresses= -k {sockets}")
    try:
        yield psutil.Process(int((data / "postmaster.pid").read_text().split()[0]))
    finally:
        run("pg_ctl", "stop")
