"""The real coding agents, in a network with nothing but loopback and a scripted model on it.

Run as a module, this is that model. It holds the network open, and logs each request's body.
"""

import json
import shutil
import subprocess
import sys
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support import llm

ROOT = Path(__file__).parents[2]
PROGRAMS = ROOT / ".tools" / "coding-agents" / "node_modules" / ".bin"
REPLY = "Understood."
EXTRACTED = "The orchard service runs on Postgres 16."
DELEGATE = "Delegate this."
DELEGATED = "Find the database that orchard uses."
_PORT = 8080
_URL = f"http://127.0.0.1:{_PORT}"

ENVIRONMENT = {
    "ANTHROPIC_BASE_URL": _URL,
    "ANTHROPIC_API_KEY": "dummy",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_TELEMETRY": "1",
    "DISABLE_AUTOUPDATER": "1",
    "MOCK_KEY": "dummy",
    "GEMINI_API_KEY": "dummy",
    "GOOGLE_GEMINI_BASE_URL": _URL,
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "GEMINI_CLI_NO_RELAUNCH": "true",
}
SETTINGS = {
    ".codex/config.toml": f"""model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.mock]
name = "mock"
base_url = "{_URL}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"

# So that Codex waits for the server, whose command `connect` fills in.
[mcp_servers.lorehouse]
command = "unset"
required = true
startup_timeout_sec = 60
""",
    ".gemini/settings.json": json.dumps(
        {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
        }
    ),
}
COMMANDS = {
    "claude-code": ["claude", "-p"],
    "codex": ["codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust"],
    "gemini": ["gemini", "-m", "gemini-2.5-flash", "-p"],
}
_STREAMING = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
_ISOLATED = ["unshare", "--map-root-user", "--net"]


def what_is_missing():
    if not (PROGRAMS / "claude").exists():
        return "the coding agents are not installed: run .ci/install/coding-agents.sh"
    if absent := [name for name in ("node", "unshare", "nsenter", "ip") if not shutil.which(name)]:
        return f"{absent[0]} is not installed"
    if subprocess.run([*_ISOLATED, "true"], capture_output=True).returncode:
        return "this system allows no network namespace"
    return None


class Network:
    def __init__(self, pid, log):
        self._enter = [shutil.which("nsenter"), f"-t{pid}", "-U", "-n", "--preserve-credentials"]
        self._log, self._read = log, 0

    def run(self, command, folder, environment, prompts=()):
        """`prompts` go to Claude Code as a stream, each once the one before it is answered."""
        with subprocess.Popen(
            [*self._enter, PROGRAMS / command[0], *command[1:], *(_STREAMING if prompts else ())],
            cwd=folder,
            env=ENVIRONMENT | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            try:
                for prompt in prompts:
                    line = {"type": "user", "message": {"role": "user", "content": prompt}}
                    print(json.dumps(line), file=process.stdin, flush=True)
                    assert any('"type":"result"' in line for line in process.stdout)
                output, _ = process.communicate(timeout=180)
            finally:
                process.kill()
        assert process.returncode == 0, output

    def requests(self):
        """The bodies that the model has received since the last call."""
        lines = self._log.read_text(encoding="utf-8").split("\n")[:-1]
        new, self._read = lines[self._read :], len(lines)
        return new


@contextmanager
def network(folder):
    log = folder / "requests.jsonl"
    log.touch()
    command = [*_ISOLATED, sys.executable, "-m", __name__, log]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as model:
        try:
            assert model.stdout.readline()
            yield Network(model.pid, log)
        finally:
            model.kill()


class _Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.dumps(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        with Path(sys.argv[1]).open("ab", buffering=0) as log:
            log.write(body.encode() + b"\n")
        if self.path.startswith("/v1/messages"):
            facts = {"facts": [{"text": EXTRACTED, "turns": [1]}]}
            answer = llm._events(llm.Ended(json.dumps(facts) if "New turns:" in body else REPLY))
            answer = answer.replace(b"msg_scripted", f"msg_{uuid.uuid4().hex}".encode())
        elif self.path.endswith((":generateContent", ":countTokens")):  # For Gemini's /compress.
            answer = json.dumps(_gemini()[0] | {"totalTokens": 1}).encode()
        else:
            events = _responses(body) if self.path.startswith("/v1/responses") else _gemini()
            answer = "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


def _responses(body):
    id, content = uuid.uuid4().hex, [{"type": "output_text", "text": REPLY}]
    item = {"type": "message", "id": f"msg_{id}", "role": "assistant", "content": content}
    if call := _delegation(json.loads(body)["input"]):
        item = {"type": "function_call", "call_id": id, "namespace": "multi_agent_v1"}
        item |= {"name": call[0], "arguments": json.dumps(call[1])}
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    return [
        {"type": "response.created", "response": {"id": id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": id, "usage": usage}},
    ]


def _delegation(items):
    """Asked to delegate, Codex's model starts a sub-agent, and then waits for it."""
    outputs = [one["output"] for one in items if one.get("type") == "function_call_output"]
    if DELEGATE not in json.dumps(items) or len(outputs) > 1:
        return None
    if not outputs:
        return "spawn_agent", {"message": DELEGATED}
    return "wait_agent", {"targets": [json.loads(outputs[0])["agent_id"]], "timeout_ms": 120_000}


def _gemini():
    candidate = {"content": {"role": "model", "parts": [{"text": REPLY}]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 50_000, "candidatesTokenCount": 5, "totalTokenCount": 50_005}
    return [{"candidates": [candidate], "usageMetadata": usage}]


if __name__ == "__main__":
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", _PORT), _Model)
    print("ready", flush=True)
    server.serve_forever()
