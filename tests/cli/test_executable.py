"""What only a real process shows: imports, pipes, encodings and terminals."""

import contextlib
import os
import pty
import subprocess
import sys
from pathlib import Path

import lorehouse

LOREHOUSE = str(Path(sys.executable).with_name("lorehouse"))


def imported_by(code):
    script = f"import sys; from lorehouse.__main__ import main; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_version():
    printed = subprocess.check_output([LOREHOUSE, "--version"], text=True)
    assert printed == f"lorehouse {lorehouse.__version__}\n"


def test_help_imports_nothing_heavy():
    loaded = imported_by("main(['--help']); main(['import', '-h']); main(['recall', '-h'])")
    assert "typer" in loaded
    assert not loaded & {"rich", "sqlalchemy", "numpy", "lorehouse.client"}


def test_a_direct_command_runs_without_typer():
    loaded = imported_by(
        "from lorehouse.cli.table import *; Command.load = lambda self: len; "
        "COMMANDS['quick'] = Command('', '', direct=True); "
        "assert main(['--db', 'list', 'quick', 'x']) == 4"
    )
    assert not loaded & {"typer", "pydantic"}


def test_a_closed_pipe_is_quiet_and_any_locale_gets_utf8(cli):
    cli("remember", "上海机房", "--no-wait")
    environment = os.environ | {"PYTHONIOENCODING": "ascii", "PYTHONUNBUFFERED": ""}
    assert "上海机房".encode() in subprocess.check_output([LOREHOUSE, "export"], env=environment)
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run(
        [LOREHOUSE, "export"], stdout=writer, stderr=subprocess.PIPE, env=environment
    )
    os.close(writer)
    assert ended.stderr == b""


def test_progress_goes_to_a_terminal_and_not_to_stdout(example):
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [LOREHOUSE, "import", example],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
    ) as process:
        os.close(terminal)
        drawn = b""
        with contextlib.suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := os.read(screen, 4096):
                drawn += chunk
        os.close(screen)
        assert process.stdout.read() == b"Imported 16 memories from 1 file.\n"
    assert b"Importing" in drawn


def test_an_exit_handler_from_before_the_command_still_runs():
    script = (
        "import atexit, sys; atexit.register(print, 'spans sent');"
        "from lorehouse.__main__ import main; sys.exit(main())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, "--version"], text=True)
    assert printed.endswith("spans sent\n")


def test_a_command_needs_no_standard_output():
    done = subprocess.run(["sh", "-c", '"$0" --version >&-', LOREHOUSE], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
