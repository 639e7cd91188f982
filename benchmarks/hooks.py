"""Time hooks as whole processes against a warm daemon, and size the capture of a long transcript.

The floor is a Python process that does nothing.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from benchmarks import harness
from lorehouse.agents import connecting, link
from lorehouse.agents.addresses import StoreAddress
from lorehouse.agents.projects import Stores
from lorehouse.paths import home_folder
from tests.support.transcripts import Transcript

# A person reads and types between hooks, and the daemon captures and embeds meanwhile.
_PAUSE_SECONDS = 0.1
_PEAK = """import sys
from benchmarks.harness import peak_megabytes
from lorehouse.__main__ import main
assert main(sys.argv[1:]) == 0
print(peak_megabytes())"""


def run(command: list[str], stdin: str = "") -> tuple[float, str]:
    time.sleep(_PAUSE_SECONDS)
    started = time.perf_counter()
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=True)
    return time.perf_counter() - started, done.stdout


def fire(talk: Transcript, event: str, **fields: str) -> tuple[float, str]:
    payload = {
        "session_id": talk.session,
        "transcript_path": str(talk.path),
        "cwd": str(talk.project),
    }
    command = [*connecting.executable(), "hook", talk.client]
    seconds, output = run(command, json.dumps(payload | fields | {"hook_event_name": event}))
    if "systemMessage" in output:
        raise SystemExit(output)
    return seconds, output


def fill_home(project: Path, turns: int, data: Path | None) -> None:
    """The project's folder keeps a copy of the filled home, since each run adds to the store."""
    kept = project / f"home-{turns}"
    if kept.exists():
        shutil.copytree(kept, home_folder())
        return
    address = StoreAddress(str(project))
    with Stores() as stores:
        workspace = stores.open(address).whoami().id
    harness.fill(address.resolve().db, turns, data=data, workspace=workspace)
    shutil.copytree(home_folder(), kept)


def time_hooks(folder: Path, project: Path, turns: int, prompts: int, data: Path | None) -> None:
    fill_home(project, turns, data)
    talk = Transcript("claude-code", folder / "talk.jsonl", project)
    corpus = harness.corpus(data)
    # Every other prompt is a stored sentence, since a prompt that gets memories costs the most.
    pairs = zip(corpus.questions, (text for _, text in corpus.texts[::-7]), strict=False)
    questions = [prompt for pair in pairs for prompt in pair]
    cold, _ = fire(talk, "UserPromptSubmit", prompt=questions[-1])
    samples: dict[str, list[float]] = {"Python alone": [], "Prompt hook": [], "Capture hook": []}
    injected = 0
    for question in islice(cycle(questions), prompts):
        samples["Python alone"].append(run([sys.executable, "-c", ""])[0])
        seconds, output = fire(talk, "UserPromptSubmit", prompt=question)
        samples["Prompt hook"].append(seconds)
        injected += bool(output)
        talk.say(question, "I have looked into that.")
        samples["Capture hook"].append(fire(talk, "Stop")[0])
    timings = {name: harness.Timing.of(seconds) for name, seconds in samples.items()}
    floor = timings["Python alone"].p50
    print(f"{turns:,} of {corpus.name}; {harness.machine()}")
    print(
        f"{injected} of {prompts} prompts got memories. With no daemon yet, one took {cold:.1f} s."
    )
    harness.print_table(
        ["Process", "p50 ms", "p95 ms", "p50 / floor"],
        ([n, f"{t.p50:.0f}", f"{t.p95:.0f}", f"{t.p50 / floor:.1f}"] for n, t in timings.items()),
    )


def size_import(folder: Path, megabytes: int) -> None:
    """As in real transcripts, most of the bytes are the output of tools."""
    talk = Transcript("claude-code", folder / "long.jsonl", folder)
    output = [{"type": "tool_result", "content": "a line of a file\n" * 1_200}]

    def peak() -> float:
        store = str(folder / "imported.db")
        command = [
            sys.executable,
            "-c",
            _PEAK,
            "--db",
            store,
            "import",
            "--no-wait",
            str(talk.path),
        ]
        return float(run(command)[1].split()[-1])

    turns = harness.corpus().turns(sys.maxsize)
    talk.say(next(turns)["text"])
    least = peak()
    while talk.path.stat().st_size < megabytes * 1_000_000:
        talk.write(talk.message("user", next(turns)["text"]), talk.message("user", output))
    print(
        f"\nImporting {megabytes} MB of transcript peaks at {peak():.0f} MB; a turn, {least:.0f}."
    )


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--turns", type=int, default=100_000)
    parser.add_argument("--prompts", type=int, default=100)
    parser.add_argument("--transcript-mb", type=int, default=200, help="0 leaves the import out")
    parser.add_argument("--keep", type=Path, help="a folder to fill once and use again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        project = (arguments.keep or folder).resolve()
        project.mkdir(parents=True, exist_ok=True)
        os.environ["LOREHOUSE_HOME"] = str(folder / "home")
        os.environ["LOREHOUSE_HOOKS__TIMEOUT_SECONDS"] = "25"
        os.environ.pop("LOREHOUSE_DB", None)
        try:
            time_hooks(folder, project, arguments.turns, arguments.prompts, arguments.data)
        finally:
            link.stop()
        if arguments.transcript_mb:
            size_import(folder, arguments.transcript_mb)


if __name__ == "__main__":
    main()
