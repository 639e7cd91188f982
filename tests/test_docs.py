"""The docs' links lead somewhere, and their examples run, each page in a new folder and store.

A `python` or `sh` block is run unless `<!-- not run -->` stands before it. `console` blocks, which
need a third-party program or never end, are only shown.
"""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.server import serving

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
EXAMPLE_SERVER = "http://127.0.0.1:7437"


def examples(page, language):
    blocks = re.findall(
        r"(<!-- not run -->\s*)?^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S
    )
    return "\n".join(code for skipped, name, code in blocks if name == language and not skipped)


@pytest.mark.parametrize(
    ("page", "language"),
    [
        pytest.param(page, language, id=f"{page.name}-{language}")
        for page in PAGES
        for language in ("python", "sh")
        if examples(page, language)
    ],
)
def test_a_pages_examples_run(page, language, tmp_path, home):
    code = examples(page, language)
    # An example must never touch the user's home, start a server or a browser, or run the tests.
    assert not re.search(
        r"lorehouse .*\b(connect|disconnect|doctor|ui|serve)\b|~/|pip install|\bmake \w+$",
        code,
        re.M,
    )
    shutil.copytree(PROJECT / "examples", tmp_path / "examples")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with ExitStack() as held:
        if EXAMPLE_SERVER in code:
            server = held.enter_context(serving(home / "lorehouse.db"))
            code, env["LOREHOUSE_TOKEN"] = code.replace(EXAMPLE_SERVER, server.url), server.token
        runner = (
            [sys.executable, "-c"] if language == "python" else ["bash", "-euo", "pipefail", "-c"]
        )
        ended = subprocess.run(
            [*runner, code],
            cwd=tmp_path,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
    assert ended.returncode == 0, ended.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_the_readme_links_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
