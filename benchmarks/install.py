"""Install the wheel, and the checkout's git URL, as a new user would; use each, and weigh it."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urljoin

import httpx

from benchmarks import harness

PROJECT = Path(__file__).parents[1].resolve()
MOST_BYTES = 450_000_000


def run(*command: object, **options: object) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def try_out(folder: Path, requirement: str) -> str:
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--quiet", requirement)
    program = folder / "bin/lorehouse"
    # Nothing may lead back to the checkout, or to a real store.
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("LOREHOUSE_", "PYTHON"))}
    elsewhere = {"cwd": folder, "env": inherited | {"LOREHOUSE_HOME": str(folder / "home")}}
    run(program, "import", PROJECT / "examples/conversation.jsonl", **elsewhere)
    hits = json.loads(run(program, "recall", "when do we deploy?", "--json", **elsewhere))
    assert "deploy" in hits[0]["content"], hits
    assert not json.loads(run(program, "status", "--json", **elsewhere))["unembedded"]
    command = [program, "ui", "--no-browser", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **elsewhere) as inspector:
        try:
            url = json.loads(inspector.stdout.readline())["url"]
            with httpx.Client(trust_env=False, timeout=60) as http:
                page = http.get(url).raise_for_status().text
                files = re.findall(r'(?:src|href)="([^"#:]+)"', page)
                assert files, page
                for file in files:
                    http.get(urljoin(url, file)).raise_for_status()
        finally:
            inspector.terminate()
    size = sum(path.lstat().st_size for path in (folder / "lib").rglob("*"))
    assert size < MOST_BYTES, f"the base install takes {size:,} bytes"
    return f"{size / 1e6:.0f} MB"


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, PROJECT)
        (wheel,) = folder.glob("*.whl")
        sources = {"wheel": str(wheel), "git URL": f"git+{PROJECT.as_uri()}"}
        rows = ((name, try_out(folder / name[:3], source)) for name, source in sources.items())
        harness.print_table(["Installed from", "Size, with pip and bytecode"], rows)


if __name__ == "__main__":
    main()
