from textwrap import dedent

import pytest

import lorehouse
from lorehouse.workflows import run_workflow


@pytest.fixture
def write(tmp_path):
    def write(text, name="flow.yaml"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    return write


@pytest.fixture
def memory(tmp_path):
    with lorehouse.open(tmp_path / "memory.db", worker=False) as opened:
        yield opened


@pytest.fixture
def run(write, memory):
    """Run a workflow's text. `echo` gives its arguments back, and `fail` raises."""

    def fail():
        raise ValueError("on purpose")

    def run(text, input=None, **functions):
        functions |= {"echo": lambda **arguments: arguments, "fail": fail}
        return run_workflow(memory, write(text), input, functions=functions)

    return run


@pytest.fixture
def examples(request):
    return request.config.rootpath / "examples" / "workflows"
