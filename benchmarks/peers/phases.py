"""The phases of a run. Each keeps its results on disk, so a run that was stopped can go on."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.peers import texts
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
        if (stores := self.folder / f"{system.name}.told").exists():
            shutil.rmtree(stores)

    def ingest(self, system: System) -> None:
        if self.read(f"{system.name}.ingest"):
            return
        store, log = self.folder / system.name, self.folder / f"{system.name}.log"
        _empty(store)
        with running(system, next(iter(system.modes)), store, log) as process:
            result = process.call("ingest", self.workload.turns)
            _check(system, process, self.workload.turns, _PROBE)
            result["megabytes"] = process.megabytes()
        self.write(f"{system.name}.ingest", result)

    def score(self, system: System, count: int) -> None:
        """Keep each mode's hits for its share of the first `count` questions."""
        for mode in system.modes:
            name = f"{system.name}.{mode}.hits"
            hits = self.read(name) or []
            if questions := self.workload.questions[len(hits) : system.share(mode, count)]:
                with self._reopened(system, mode) as process:
                    _check(system, process, self.workload.turns, _PROBE)
                    for question in questions:
                        hits.append(process.call("ask", question["text"])["result"])
                        self.write(name, hits)

    def told(self, system: System, haystacks: list[dict]) -> None:
        """Give each haystack a store of its own, and keep what each mode says to its questions."""
        stores, log = self.folder / f"{system.name}.told", self.folder / f"{system.name}.log"
        stores.mkdir(parents=True, exist_ok=True)
        for number, mode in enumerate(system.told_modes):
            name = f"{system.name}.{mode}.told"
            answers = self.read(name) or {}
            if not (left := [one for one in haystacks if one["id"] not in answers]):
                continue
            with running(system, mode, stores, log) as process:
                for haystack in left:
                    store, turns = stores / haystack["id"], haystack["turns"]
                    if number == 0:
                        _empty(store)
                    process.call("open", str(store))
                    if number == 0:
                        process.call("ingest", turns)
                    _check(system, process, turns, turns[0]["text"][:100])
                    answers[haystack["id"]] = _answers(system, process, haystack)
                    self.write(name, answers)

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

    @contextmanager
    def _reopened(self, system: System, mode: str) -> Iterator[Running]:
        """On a copy, since some stores admit one process only, and some change when read."""
        if not self.read(f"{system.name}.ingest"):
            raise SystemExit(f"{system.title} has no store yet: run the phase `ingest`.")
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            store = shutil.copytree(self.folder / system.name, Path(folder, system.name))
            with running(system, mode, store, self.folder / f"{system.name}.log") as process:
                yield process


def _empty(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)


def _check(system: System, process: Running, turns: list[dict], probe: str) -> None:
    """Peers drop to keyword search silently, so this is checked on reopening too."""
    vectors = process.call("vectors", probe)["result"]
    if vectors < len(turns):
        raise SystemExit(f"{system.title} has vectors for {vectors} of {len(turns)} turns.")


def _answers(system: System, process: Running, haystack: dict) -> list:
    """For each question, Lorehouse's text, or a peer's passages for the opening and for it."""
    hooks = texts.through_hooks(haystack)

    def call(method: str, text: str) -> str | list:
        asked = {"text": text, "now": haystack["turns"][-1]["at"], "hooks": hooks}
        return process.call(method, asked)["result"]

    questions = [question["text"] for question in haystack["questions"]]
    if system.package == "lorehouse":
        return [call("told", question) for question in questions]
    opening = call("passages", texts.OPENING) if hooks else []
    return [(opening, call("passages", question)) for question in questions]
