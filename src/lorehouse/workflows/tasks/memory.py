"""`memory`: one of the eight buffer operations, or `remember` or `recall`."""

from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from lorehouse.buffers import clearing, reading, writing
from lorehouse.buffers.messages import hide_within
from lorehouse.core.operation import Operation
from lorehouse.errors import InvalidInputError
from lorehouse.memories import remembering
from lorehouse.records import as_json
from lorehouse.records.buffers import BufferHealth, BufferRead, BufferStats, check_key
from lorehouse.records.fields import (
    AnyCase,
    Count,
    Kind,
    Kinds,
    Label,
    Labels,
    PageSize,
    Tags,
    Time,
)
from lorehouse.records.resources import Options, Ratio, ResourceId, Strategy
from lorehouse.statements import recalling
from lorehouse.store.buffer_archive import SOURCE, session_of
from lorehouse.workflows.tasks.base import Checker, OrTemplate, Step, Task, TaskContext, TaskError
from lorehouse.workflows.templates import TemplateError, is_template, parse
from lorehouse.workflows.templates.library import Structure, to_json, to_text

Flag = Annotated[bool, OrTemplate]

_ROLES = ("user", "assistant", "system", "tool")
_INERT = {"force", "threshold", "max_keys", "check_connectivity", "group_by"}
_SHAPING = ("include_stats", "include_content")


class FlushConfig(Options):
    strategy: Annotated[Strategy | None, OrTemplate] = None
    keep: Annotated[Count | None, OrTemplate] = None
    dry_run: Flag = False
    force: Flag = False
    threshold: Annotated[Ratio | Literal[0], OrTemplate] = 0
    max_keys: Annotated[int, Field(ge=0, le=10_000), OrTemplate] = 0


class HealthConfig(Options):
    include_stats: Flag = False
    check_connectivity: Flag = False


class ClearConfig(Options):
    confirm: Flag = False
    backup: Flag = False


class StatsConfig(Options):
    include_content: Flag = False
    group_by: str = ""


class RememberConfig(Options):
    scope: Label | None = None
    kind: Annotated[Kind | None, OrTemplate] = None
    key: Label | None = None
    subject: Label | None = None
    tags: Tags | None = None
    metadata: Any = None
    pinned: Flag = False
    expires_at: Annotated[Time | None, OrTemplate] = None


class RecallConfig(Options):
    limit: Annotated[PageSize, OrTemplate] = 10
    scope: Labels | None = None
    kind: Annotated[Kinds | None, OrTemplate] = None
    subject: Labels | None = None
    tag: Labels | None = None
    known_to: Label | None = None


class _Verb(NamedTuple):
    operation: Operation[..., Any]
    report: str
    takes: str = ""
    """The operation's argument that the payload becomes."""


_VERBS = {
    "read": _Verb(reading.buffer_read, "read {count} from {key}"),
    "write": _Verb(writing.buffer_write, "wrote {count} to {key}", "messages"),
    "append": _Verb(writing.buffer_append, "appended {appended} to {key}", "messages"),
    "delete": _Verb(clearing.buffer_delete, "deleted {messages_cleared} from {key}"),
    "flush": _Verb(writing.buffer_flush, "flushed {flushed} from {key} (dry run: {dry_run})"),
    "health": _Verb(reading.buffer_health, "{key} is healthy: {healthy}"),
    "clear": _Verb(clearing.buffer_clear, "cleared {messages_cleared} from {key}"),
    "stats": _Verb(reading.buffer_stats, "{key} holds {message_count}, of {token_count} tokens"),
    "remember": _Verb(remembering.remember, "remembered {id}", "content"),
    "recall": _Verb(recalling.recall, "recalled {count}", "query"),
}
_LONG_TERM = ("remember", "recall")


class MemoryTask(Task):
    refused: ClassVar[dict[str, str]] = dict.fromkeys(
        ("agent", "tool", "action"), "is not allowed in a memory task"
    )

    operation: Annotated[Literal[tuple(_VERBS)], AnyCase]  # type: ignore[valid-type]
    memory_ref: ResourceId | None = None
    key_template: str | None = None
    payload: Any = None
    query: str | None = None
    flush_config: FlushConfig | None = None
    health_config: HealthConfig | None = None
    clear_config: ClearConfig | None = None
    stats_config: StatsConfig | None = None
    remember_config: RememberConfig | None = None
    recall_config: RecallConfig | None = None
    batch_size: int = Field(default=100, ge=0)
    max_keys: int = Field(default=1_000, ge=0)

    def check(self, checker: Checker) -> None:
        operation, given = self.operation, self.model_fields_set
        wanted = {"messages": "payload", "content": "payload", "query": "query"}
        needed = {wanted.get(_VERBS[operation].takes)} - {None}
        if operation not in _LONG_TERM or {"memory_ref", "key_template"} & given:
            needed |= {"memory_ref", "key_template"}
        for name in sorted(map(str, needed - given)):
            checker.fault((name,), f"is missing, and {operation} needs it")
        for name in sorted(given - needed - {f"{operation}_config"}):
            if name in wanted.values() or name.endswith("_config"):
                checker.fault((name,), f"does not go with the operation {operation}")
        if operation == "clear" and not (self.clear_config and self.clear_config.confirm):
            checker.fault(("clear_config", "confirm"), "must be true for a clear")
        if self.memory_ref and operation == "remember":
            for name in sorted({"scope", "subject"} & self._config().keys()):
                checker.fault(("remember_config", name), "follows from the key, so leave it out")
        if self.memory_ref:
            checker.uses_resource(("memory_ref",), self.memory_ref)
        self._check_key(checker)
        if self.payload is not None and _VERBS[operation].takes == "messages":
            sample = {"resource": "any", "key": "any", "messages": _messages(_sample(self.payload))}
            try:
                writing.buffer_append.validate(sample)
            except InvalidInputError as error:
                checker.fault(("payload",), error)

    async def run(self, step: Step) -> Any:
        renderer, verb = step.renderer, _VERBS[self.operation]
        arguments: dict[str, Any] = renderer.value(self._config())
        if verb.takes == "messages":
            payload = renderer.value(self.payload, text_fields=("content",))
            arguments["messages"] = _messages(payload)
        elif verb.takes == "content":
            payload = renderer.value(self.payload, text_fields=("content",))
            is_message = isinstance(payload, dict) and "content" in payload
            arguments["content"] = _text(payload["content"] if is_message else payload)
        elif verb.takes == "query":
            arguments["query"] = renderer.text(self.query)
            if arguments.get("known_to", "anyone") in (None, ""):
                raise TaskError("known_to names nobody, which would recall everyone's memories")
        key = None if self.key_template is None else self._key(renderer.pieces(self.key_template))
        return await step.perform({"key": key, "arguments": arguments})

    def perform(self, context: TaskContext, request: dict[str, Any]) -> Any:
        key, arguments = request["key"], dict(request["arguments"])
        shaping = {name: arguments.pop(name, False) in (True, "true") for name in _SHAPING}
        if self.operation not in _LONG_TERM:
            arguments |= {"resource": self.memory_ref, "key": key}
        elif key is not None:
            # It joins what the key has flushed: recalled under that key alone, and cleared with it.
            arguments["session"] = session = session_of(str(self.memory_ref), key)
            if self.operation == "remember":
                # A fact repeats within its subject, and two keys must never share one memory.
                arguments |= {"source": SOURCE, "subject": session}
                policy = context.client.buffers(self.memory_ref, limit=1)[
                    0
                ].definition.privacy_policy
                for name in arguments.keys() & {"content", "metadata", "tags"}:
                    arguments[name] = hide_within(policy, arguments[name])
        operation = _VERBS[self.operation].operation
        result = context.client.transport.run(operation, arguments, context.idempotency_key)
        if self.operation == "remember":
            return {"key": key, "success": True, "id": result.id, "content": result.content}
        if self.operation == "recall":
            hits = as_json(result)
            for hit in hits if key is not None else ():
                # Under one key a speaker is known by its role, as in the key's messages.
                hit["speaker"] = hit["speaker"] and hit["speaker"].partition("@")[0]
            return {"key": key, "hits": hits, "count": len(hits)}
        return output_of(result, **shaping)

    def report(self, output: Any) -> str:
        return _VERBS[self.operation].report.format_map(output)

    def _config(self) -> dict[str, Any]:
        config = getattr(self, f"{self.operation}_config", None)
        names = sorted(config.model_fields_set - _INERT) if config else []
        return {name: as_json(getattr(config, name)) for name in names}

    def _check_key(self, checker: Checker) -> None:
        if self.key_template is None:
            return
        try:
            check_key("".join(n if isinstance(n, str) else "x" for n in parse(self.key_template)))
        except ValueError as error:
            checker.fault(("key_template",), f"the key {error}")
        except TemplateError:
            return  # The check of all templates reports it.

    def _key(self, pieces: list[str]) -> str:
        key = "".join(pieces)
        try:
            check_key(key)
        except ValueError as error:
            raise TaskError(f"the key {error}") from None
        values = [piece for piece in pieces if not isinstance(piece, Structure)]
        if self.operation in ("clear", "stats") and "*" in key:
            if any("*" in value for value in values):
                raise TaskError("a value in the key holds a *, which would match other keys too")
            if "" in values:
                raise TaskError("a value in the key is empty, so its * would match other keys too")
        return key


def _messages(payload: Any) -> list[Any]:
    return [_message(item) for item in (payload if isinstance(payload, list) else [payload])]


def _message(item: Any) -> dict[str, Any]:
    if not isinstance(item, dict):
        return {"content": _text(item)}
    if "content" not in item:
        role = item["role"] if item.get("role") in _ROLES else "user"
        return {"role": role, "content": str(to_json(item))}
    message = {"role": item.get("role") or "user", "content": _text(item["content"])}
    return message | ({"metadata": item["metadata"]} if type(item.get("metadata")) is dict else {})


def _text(value: Any) -> str:
    return "" if value is None else str(to_text(value))


def _sample(payload: Any) -> Any:
    """The payload with each template replaced by a word that is both a role and a content."""
    if isinstance(payload, dict):
        return {name: _sample(item) for name, item in payload.items()}
    if isinstance(payload, list):
        return [_sample(item) for item in payload]
    return "user" if is_template(payload) else payload


def output_of(
    result: object, *, include_stats: bool = False, include_content: bool = False
) -> dict[str, Any]:
    """A buffer operation's result as Compozy's tasks and routes show it."""
    output: dict[str, Any] = as_json(result)
    if isinstance(result, BufferRead):
        output["messages"] = [{"role": one.role, "content": one.content} for one in result.messages]
    if isinstance(result, BufferHealth | BufferStats):
        output["flush_strategy"] = result.actual_strategy  # Compozy's older name for it.
    if isinstance(result, BufferHealth) and include_stats and result.token_count:
        output["current_tokens"] = result.token_count
    if isinstance(result, BufferStats) and not (include_content and result.message_count):
        del output["avg_tokens_per_message"]
    return output
