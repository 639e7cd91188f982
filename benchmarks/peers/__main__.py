"""Compare Lorehouse with mem0, TrueMemory, Hindsight and MemPalace (see docs/comparison.md)."""

import argparse
from pathlib import Path

from benchmarks import told
from benchmarks.peers import install, report, texts, workload
from benchmarks.peers.phases import Run
from benchmarks.peers.systems import SYSTEMS, TOOLS

PHASES = ("install", "ingest", "score", "told", "time", "report")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, help="a folder with the sets")
    add("--turns", type=int, default=10_000, help="the size of the store")
    add("--questions", type=int, default=760, help="how many are scored for recall")
    add("--timed", type=int, default=120, help="how many of them are timed")
    add("--sets", nargs="+", choices=told.SETS, default=told.SETS, help="for the phase `told`")
    add("--phases", nargs="+", choices=PHASES, default=PHASES)
    add("--only", nargs="+", choices=[system.name for system in SYSTEMS], help="these systems")
    add("--again", action="store_true", help="first drop these systems' stores and results")
    add("--chart", type=Path, help="where to write the chart, as SVG")
    return parser.parse_args()


def main() -> None:
    options = arguments()
    systems = [one for one in SYSTEMS if not options.only or one.name in options.only]
    run = Run(TOOLS / "runs" / str(options.turns), workload.load(options.data, options.turns))
    haystacks = texts.load(options.data, options.sets)
    if "install" in options.phases:
        install.install_shared()
    for system in systems:
        # Lorehouse is installed afresh each time, so what it did before says nothing.
        if options.again or (system.package == "lorehouse" and "install" in options.phases):
            run.forget(system)
        if "install" in options.phases:
            install.install(system.package)
        if "ingest" in options.phases:
            run.ingest(system)
        if "score" in options.phases:
            run.score(system, options.questions)
        if "told" in options.phases:
            run.told(system, haystacks)
    if "time" in options.phases:
        run.time(systems, options.timed)
    if "report" in options.phases:
        report.print_told(run, systems, haystacks)
        report.report(run, systems, options.questions, options.chart)


if __name__ == "__main__":
    main()
