"""Conversations written as Claude Code, Codex and Gemini write them, with their bookkeeping."""

import json
import uuid
from datetime import UTC, datetime

CLIENTS = ("claude-code", "codex", "gemini")
# Everything that is not the person's or the agent's own words holds this.
NOISE = "NOT-SAID"


class Transcript:
    def __init__(self, client, path, project, session=None):
        self.client, self.path, self.project = client, path, project
        self.session = session or str(uuid.uuid4())

    def write(self, *lines):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        opening = [] if self.path.exists() else self._opening()
        with self.path.open("a", encoding="utf-8") as file:
            for line in (*opening, *lines):
                file.write(json.dumps(line, ensure_ascii=False) + "\n")

    def say(self, prompt, reply=None):
        self.write(self.message("user", prompt))
        if reply is not None:
            self.write(*self.bookkeeping(), self.message("assistant", reply))

    def message(self, role, text, **more):
        id, at = str(uuid.uuid4()), datetime.now(UTC).isoformat()
        if self.client == "claude-code":
            content = text if role == "user" else [{"type": "text", "text": text}]
            return {
                "parentUuid": None,
                "isSidechain": False,
                "type": role,
                "uuid": id,
                "timestamp": at,
                "cwd": str(self.project),
                "sessionId": self.session,
                "message": {"role": role, "content": content},
            } | more
        if self.client == "codex":
            block = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
            payload = {"type": "message", "id": id, "role": role, "content": [block]}
            return {"timestamp": at, "type": "response_item", "payload": payload | more}
        kind, content = ("user", [{"text": text}]) if role == "user" else ("gemini", text)
        return {"id": id, "timestamp": at, "type": kind, "content": content} | more

    def bookkeeping(self):
        user, agent = (
            lambda text=NOISE, role=role, **more: self.message(role, text, **more)
            for role in ("user", "assistant")
        )
        if self.client == "claude-code":
            return [
                user(type="api-request-blob"),
                user(type="attachment", attachment={"type": "hook_success", "content": NOISE}),
                user([{"type": "tool_result", "content": NOISE}]),
                user(isMeta=True),
                user(isSidechain=True),
                user(isCompactSummary=True),
                user(origin={"kind": "task-notification"}),
                user(f"<command-name>/{NOISE}</command-name>"),
                user(f"<local-command-stdout>{NOISE}</local-command-stdout>"),
                user(f"<system-reminder>{NOISE}</system-reminder>"),
                agent(message={"content": [{"type": "thinking", "thinking": NOISE}]}),
                agent(isApiErrorMessage=True),
            ]
        if self.client == "codex":
            kinds = {"content_item_kinds": ["agents_md.instructions"]}
            return [
                self.message("developer", NOISE),
                user(f"<environment_context>{NOISE}</environment_context>"),
                user(internal_chat_message_metadata_passthrough=kinds),
                agent(type="reasoning"),
                agent() | {"type": "event_msg"},
            ]
        return [
            user(f"<session_context>{NOISE}</session_context>"),
            user(f"<hook_context>&lt;memories&gt;{NOISE}</hook_context>"),
            user(content=[{"functionResponse": {"response": {"output": NOISE}}}]),
            agent("", thoughts=[{"description": NOISE}]),
            agent(type="info"),
            {"$set": {"summary": NOISE}},
        ]

    def _opening(self):
        if self.client == "claude-code":
            return [{"type": "queue-operation", "sessionId": self.session, "content": NOISE}]
        if self.client == "codex":
            meta = {"id": self.session, "cwd": str(self.project), "base_instructions": NOISE}
            return [{"type": "session_meta", "payload": meta}]
        return [{"sessionId": self.session, "projectHash": "0" * 64, "kind": "main"}]
