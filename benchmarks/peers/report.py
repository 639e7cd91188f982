"""Turn a run's results into the tables of docs/comparison.md."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from benchmarks import told
from benchmarks.harness import Timing, machine, print_table
from benchmarks.peers import chart, install, texts
from benchmarks.peers.phases import Run
from benchmarks.peers.systems import System
from benchmarks.quality import with_interval


@dataclass(frozen=True)
class Measured:
    system: System
    name: str
    recalls: np.ndarray
    timed: dict | None

    def latency(self, clock: str) -> Timing:
        return Timing.of([one[clock] for one in self.timed["asked"]])


def report(run: Run, systems: Sequence[System], count: int, chart_path: Path | None) -> None:
    times = run.read("times")
    if times is None:
        raise SystemExit("Nothing was timed yet: run the phase `time`.")
    modes = [one for system in systems for one in _measured(run, system, count, times["modes"])]
    loads = times["loads"]
    print(f"{len(run.workload.turns):,} turns; {len(loads)} questions timed")
    print(f"{machine()}; load average {min(loads):.1f} to {max(loads):.1f} while timing\n")
    heading = ["recall@10", "p50, ms", "p95, ms", "First answer, s", "Peak memory, MB"]
    print_table(["Asking (CPU time in brackets)", "Questions", *heading], map(_asking, modes))
    print()
    heading = ["Turns a CPU second", "Peak memory, MB", "Installed, MB"]
    stored = [system for system in systems if run.read(f"{system.name}.ingest")]
    print_table(["Ingesting", *heading], (_ingesting(run, system) for system in stored))
    ours = [one for one in modes if one.system.package == "lorehouse"]
    peers = [one for one in modes if one.system.package != "lorehouse"]
    if ours and peers:
        _print_margins(ours[0], peers)
    if chart_path:
        points = [_point(one, count) for one in modes if one.timed]
        chart_path.write_text(chart.draw(points, len(run.workload.turns)))


def _point(one: Measured, count: int) -> chart.Point:
    label = one.name if len(one.recalls) == count else f"{one.name} ({len(one.recalls)} questions)"
    return chart.Point(one.system.title, label, one.latency("wall").p50, one.recalls.mean())


def print_told(run: Run, systems: Sequence[System], haystacks: list[dict]) -> None:
    rows = []
    for name, group in groupby(haystacks, lambda haystack: haystack["set"]):
        of_set = list(group)
        for system in systems:
            for mode in system.told_modes:
                answers = run.read(f"{system.name}.{mode}.told") or {}
                if all(haystack["id"] in answers for haystack in of_set):
                    rows.append([name, system.label(mode), *_told(of_set, answers)])
    heading = ["Found", "Misled", "Old without new", "Characters"]
    print_table(["Set", "Told by", "Questions", *heading], rows)


def _told(haystacks: list[dict], answers: dict) -> list[str]:
    scores = []
    for haystack in haystacks:
        for question, answer in zip(haystack["questions"], answers[haystack["id"]], strict=True):
            text = answer if isinstance(answer, str) else texts.from_passages(*answer)
            alone = told.figures(text, question | {"strict": False}).get("misled")
            scores.append(told.figures(text, question) | {"alone": alone})
    changed = [one for one in scores if "misled" in one]
    return [
        str(len(scores)),
        with_interval([one["found"] for one in scores]),
        *(f"{sum(one[key] for one in changed)} of {len(changed)}" for key in ("misled", "alone")),
        f"{np.mean([one['chars'] for one in scores]):,.0f}",
    ]


def _measured(run: Run, system: System, count: int, times: dict) -> Iterator[Measured]:
    questions = run.workload.questions[:count]
    for mode in system.modes:
        name = f"{system.name}.{mode}"
        hits = run.read(f"{name}.hits") or []
        if not hits:
            print(f"{name} is not measured: run the phases `ingest` and `score`.")
            continue
        recalls = [
            len(set(found) & set(question["evidence"])) / len(question["evidence"])
            for found, question in zip(hits, questions, strict=False)
        ]
        yield Measured(system, system.label(mode), np.array(recalls), times.get(name))


def _asking(one: Measured) -> list[str]:
    def both(wall: float, cpu: float) -> str:
        return " (".join(f"{value:,.{value < 20:d}f}" for value in (wall, cpu)) + ")"

    cells = [one.name, str(len(one.recalls)), with_interval(one.recalls)]
    if one.timed is None:
        return [*cells, "not timed", "", "", ""]
    wall, cpu, first = one.latency("wall"), one.latency("cpu"), one.timed["first"]
    return [
        *cells,
        both(wall.p50, cpu.p50),
        both(wall.p95, cpu.p95),
        both(first["wall"], first["cpu"]),
        f"{one.timed['megabytes']:,.0f}",
    ]


def _ingesting(run: Run, system: System) -> list[str]:
    ingest, turns = run.read(f"{system.name}.ingest"), len(run.workload.turns)
    figures = turns / ingest["cpu"], ingest["megabytes"]
    return [system.title, *(f"{n:,.0f}" for n in (*figures, install.megabytes(system.package)))]


def _print_margins(ours: Measured, peers: Sequence[Measured]) -> None:
    print("\nLead in recall, on the same questions, over:")
    for peer in sorted(peers, key=lambda one: -one.recalls.mean()):
        leads = [our - their for our, their in zip(ours.recalls, peer.recalls, strict=False)]
        same = ours.recalls[: len(leads)].mean()
        print(f"  {peer.name}: {with_interval(leads)}; Lorehouse has {same:.3f} on them")
    for clock in ("wall", "cpu"):
        p50, name = min((one.latency(clock).p50, one.name) for one in peers if one.timed)
        print(f"Times as fast as {name}, by {clock} p50: {p50 / ours.latency(clock).p50:.1f}")
