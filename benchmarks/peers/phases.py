"""The phases of a run. Each keeps its results on disk, so a run that was stopped can go on."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.peers.process import Running, running
from benchmarks.peers.systems import System
from benchmarks.peers.workload import Workload

_PROBE = "Who went to a support group?"
_WARM_UP = 3


@dataclass(frozen=True)
class Run:
    folder: Path
    workload: Workload

    def read(self, name: str) -> dict | list | None:
        path = self.folder / f"{name}.json"
        return json.loads(path.read_text()) if path.exists() else None

    def write(self, name: str, result: dict | list) -> None:
        draft = self.folder / f"{name}.draft"
        draft.write_text(json.dumps(result))
        draft.replace(self.folder / f"{name}.json")

    def forget(self, system: System) -> None:
        for path in self.folder.glob(f"{system.name}.*.json"):
            path.unlink()

    def ingest(self, system: System) -> None:
        if self.read(f"{system.name}.ingest"):
            return
        store, log = self.folder / system.name, self.folder / f"{system.name}.log"
        if store.exists():
            shutil.rmtree(store)
        store.mkdir(parents=True)
        with running(system, next(iter(system.modes)), store, log) as process:
            result = process.call("ingest", self.workload.turns)
            self._check(system, process)
            result["megabytes"] = process.megabytes()
        self.write(f"{system.name}.ingest", result)

    def score(self, system: System, count: int) -> None:
        """Keep each mode's hits for the first `count` questions."""
        for mode in system.modes:
            name = f"{system.name}.{mode}.hits"
            hits = self.read(name) or []
            if questions := self.workload.questions[len(hits) : count]:
                with self._reopened(system, mode) as process:
                    self._check(system, process)
                    for question in questions:
                        hits.append(process.call("ask", question["text"])["result"])
                        self.write(name, hits)

    def time(self, systems: Sequence[System], count: int) -> None:
        """Start every mode, then ask them in turn, so that the machine's load falls on all."""
        questions = [question["text"] for question in self.workload.questions]
        processes, shares, results, loads = {}, {}, {}, []
        with ExitStack() as stack:
            for system in systems:
                for mode in system.modes:
                    name = f"{system.name}.{mode}"
                    process = processes[name] = stack.enter_context(self._reopened(system, mode))
                    process.call("ask", _PROBE)
                    results[name] = {"first": process.since_start(), "asked": []}
                    shares[name] = system.share(mode, count)
                    for question in questions[-system.share(mode, _WARM_UP) :]:
                        process.call("ask", question)
            for number, question in enumerate(questions[:count]):
                for name, process in processes.items():
                    if number >= shares[name]:
                        continue
                    results[name]["asked"].append(process.call("ask", question))
                    results[name]["megabytes"] = process.megabytes()
                loads.append(psutil.getloadavg()[0])
                self.write("times", {"modes": results, "loads": loads})

    def _check(self, system: System, process: Running) -> None:
        """Peers drop to keyword search silently, so this is checked on reopening too."""
        vectors, turns = process.call("vectors", _PROBE)["result"], len(self.workload.turns)
        if vectors != turns:
            raise SystemExit(f"{system.title} has vectors for {vectors} of {turns} turns.")

    @contextmanager
    def _reopened(self, system: System, mode: str) -> Iterator[Running]:
        """On a copy, since some stores admit one process only, and some change when read."""
        if not self.read(f"{system.name}.ingest"):
            raise SystemExit(f"{system.title} has no store yet: run the phase `ingest`.")
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            store = shutil.copytree(self.folder / system.name, Path(folder, "store"))
            with running(system, mode, store, self.folder / f"{system.name}.log") as process:
                yield process
