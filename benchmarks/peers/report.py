"""Turn a run's results into the tables of docs/peers.md."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.harness import Timing, machine, print_table
from benchmarks.peers import chart, install
from benchmarks.peers.phases import Run
from benchmarks.peers.systems import System
from benchmarks.quality import with_interval


@dataclass(frozen=True)
class Measured:
    system: System
    label: str
    recalls: np.ndarray
    wall: Timing
    cpu: Timing
    first: dict
    megabytes: float


def report(run: Run, systems: Sequence[System], count: int, chart_path: Path | None) -> None:
    times = run.read("times")
    if times is None:
        raise SystemExit("Nothing was timed yet: run the phase `time`.")
    modes = [one for system in systems for one in _measured(run, system, count, times["modes"])]
    loads = times["loads"]
    print(f"{len(run.workload.turns):,} turns, {count} questions scored and {len(loads)} timed")
    print(f"{machine()}; load average {min(loads):.1f} to {max(loads):.1f} while timing\n")
    heading = ["recall@10", "p50, ms", "p95, ms", "First answer, s", "Peak memory, MB"]
    print_table(["Asking (CPU time in brackets)", *heading], map(_asking, modes))
    print()
    heading = ["Turns a second", "Turns a CPU second", "Peak memory, MB", "Installed, MB"]
    print_table(["Ingesting", *heading], (_ingesting(run, system) for system in systems))
    ours = [one for one in modes if one.system.package == "lorehouse"]
    peers = [one for one in modes if one.system.package != "lorehouse"]
    if ours and peers:
        _print_margins(ours[0], peers)
    if chart_path:
        points = [
            chart.Point(one.system.title, one.label, one.cpu.p50, one.recalls.mean())
            for one in modes
        ]
        chart_path.write_text(chart.draw(points, len(run.workload.turns)))


def _measured(run: Run, system: System, count: int, times: dict) -> Iterator[Measured]:
    questions = run.workload.questions[:count]
    for mode, label in system.modes.items():
        name = f"{system.name}.{mode}"
        hits = run.read(f"{name}.hits") or []
        if len(hits) < len(questions) or name not in times:
            raise SystemExit(f"{name} is not fully measured: run the phases `score` and `time`.")
        recalls = [
            len(set(found) & set(question["evidence"])) / len(question["evidence"])
            for found, question in zip(hits[:count], questions, strict=True)
        ]
        timed = times[name]
        wall, cpu = (Timing.of([one[kind] for one in timed["asked"]]) for kind in ("wall", "cpu"))
        yield Measured(
            system, label, np.array(recalls), wall, cpu, timed["first"], timed["megabytes"]
        )


def _name(one: Measured) -> str:
    return f"{one.system.title}, {one.label}" if one.label else one.system.title


def _asking(one: Measured) -> list[str]:
    def both(wall: float, cpu: float) -> str:
        return " (".join(f"{value:,.{value < 20:d}f}" for value in (wall, cpu)) + ")"

    return [
        _name(one),
        with_interval(one.recalls),
        both(one.wall.p50, one.cpu.p50),
        both(one.wall.p95, one.cpu.p95),
        both(one.first["wall"], one.first["cpu"]),
        f"{one.megabytes:,.0f}",
    ]


def _ingesting(run: Run, system: System) -> list[str]:
    ingest, turns = run.read(f"{system.name}.ingest"), len(run.workload.turns)
    figures = turns / ingest["wall"], turns / ingest["cpu"], ingest["megabytes"]
    return [system.title, *(f"{n:,.0f}" for n in (*figures, install.megabytes(system.package)))]


def _print_margins(ours: Measured, peers: Sequence[Measured]) -> None:
    best = max(peers, key=lambda one: statistics.mean(one.recalls))
    print(f"\nLead in recall over {_name(best)}: {with_interval(ours.recalls - best.recalls)}")
    for kind in ("wall", "cpu"):
        fastest = min(peers, key=lambda one: getattr(one, kind).p50)
        ratio = getattr(fastest, kind).p50 / getattr(ours, kind).p50
        print(f"Times as fast as {_name(fastest)}, by {kind} p50: {ratio:.1f}")
