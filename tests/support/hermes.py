"""The real Hermes agent and the Honcho SDKs, from .tools, each run with an empty home."""

import json
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml
from huggingface_hub.constants import HF_HUB_CACHE

from tests.support.llm import ScriptedLlm

_TOOLS = Path(__file__).parents[2] / ".tools"


def tool_folder(name):
    if not (_TOOLS / name / "installed").exists():
        pytest.skip(f"{name} is not installed; run .ci/install/hermes.sh")
    return _TOOLS / name / "bin"


def run_apart(command, home, urls):
    """Run with none of this machine's settings, and with nothing to reach but `urls`."""
    environment = {
        "PATH": "/usr/bin:/bin",
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "DO_NOT_TRACK": "1",
        "PYTHONPATH": str(Path(__file__).with_name("fence")),
        "FENCE_PORTS": " ".join(str(urlsplit(url).port) for url in urls),
        "HF_HUB_CACHE": HF_HUB_CACHE,
        "HF_HUB_OFFLINE": "1",
    }
    project = Path(home, "project")
    project.mkdir(exist_ok=True)
    done = subprocess.run(
        [str(part) for part in command],
        env=environment,
        cwd=project,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Hermes:
    """`model.replies` scripts the model with `says` and `calls`; by default it says "Noted."."""

    def __init__(self, user_home):
        self._bin = tool_folder("hermes")
        self.model = ScriptedLlm(default=says("Noted."))
        self.urls = [self.model.url]
        self.user_home = user_home
        self.home = user_home / ".hermes"
        (self.home / "memories").mkdir(parents=True)
        (self.home / "models_dev_cache.json").write_text('{"x": {"models": {}}}')
        (self.home / "SOUL.md").write_text("You are a calm assistant who likes short answers.")
        self.configure()

    def configure(self, **more):
        model = {"provider": "custom", "default": "mock", "api_key": "dummy"}
        config = {
            "model": model | {"base_url": f"{self.model.url}/v1", "context_length": 128_000},
            "security": {"allow_lazy_installs": False, "tirith_enabled": False},
            "model_catalog": {"enabled": False},
            "auxiliary": {"title_generation": {"enabled": False}},
        }
        (self.home / "config.yaml").write_text(yaml.safe_dump(config | more))

    def run(self, prompt):
        """One whole run. Gives the model's last request."""
        run_apart([self._bin / "hermes", "-z", prompt, "-t", "memory"], self.user_home, self.urls)
        return self.model.requests[-1]

    def python(self, script):
        """Run a script in Hermes's environment. Gives its last line of output, as JSON."""
        printed = run_apart([self._bin / "python", "-c", script], self.user_home, self.urls)
        return json.loads(printed.splitlines()[-1])


def says(text):
    return _stream({"content": text}, "stop")


def calls(tool, **arguments):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    id = f"call_{abs(hash(function['arguments']))}"
    call = {"index": 0, "id": id, "type": "function", "function": function}
    return _stream({"tool_calls": [call]}, "tool_calls")


def _stream(delta, reason):
    head = {"id": "mock", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    choices = [{"delta": {"role": "assistant"} | delta}, {"delta": {}, "finish_reason": reason}]
    events = [json.dumps(head | {"choices": [{"index": 0} | one]}) for one in choices]
    return "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]).encode()
