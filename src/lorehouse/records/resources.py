"""A buffer resource: the limits and rules that all its keys share, in Compozy's format."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from lorehouse.records.fields import AnyCase, Label, Metadata, storable
from lorehouse.records.patterns import compile_pattern

MODEL_WINDOW = 128_000
_DEFAULT_MESSAGES = 100
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3_600, "d": 86_400}
_SPAN = r"([0-9]{1,9}(?:\.[0-9]{1,9})?)(ms|s|m|h|d)"
_LONGEST_SECONDS = 100 * 365 * 86_400


def seconds(duration: str) -> float:
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_SPAN, duration))


def _duration(value: object) -> str:
    text = str(value).strip()
    if not re.fullmatch(f"0|(?:{_SPAN}){{1,5}}", text) or seconds(text) > _LONGEST_SECONDS:
        raise ValueError("must be a duration with its unit, such as 90s, 1h30m or 7d")
    return text


def _resource_id(value: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,99}", value, re.ASCII):
        raise ValueError("must be 1 to 100 letters, digits, underscores or hyphens")
    return value


def _pattern(value: str) -> str:
    compile_pattern(value)
    return value


def _fraction(value: float) -> float:
    return value / 100 if value > 1 else value


def _remark(value: object) -> object:
    return storable(str(value)) if isinstance(value, str | int | float) else value


Duration = Annotated[str, BeforeValidator(_duration)]
ResourceId = Annotated[str, AfterValidator(_resource_id)]
Remark = Annotated[str, Field(max_length=10_000), BeforeValidator(_remark)]
Ratio = Annotated[float, Field(gt=0, le=1)]
Role = Annotated[Literal["user", "assistant", "system", "tool"], AnyCase]
Strategy = Annotated[
    Literal["simple_fifo", "fifo", "lru", "token_aware_lru", "hybrid_summary"], AnyCase
]


class Options(BaseModel):
    """Options that people write in YAML: a misspelt one is a fault, and an empty one is absent."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_is_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = {field.alias or name for name, field in cls.model_fields.items()}
        return {name: one for name, one in data.items() if one is not None or name not in known}


class Flushing(Options):
    type: Strategy = "simple_fifo"
    summarize_threshold: Ratio = 0.8
    summary_tokens: int = Field(default=200, ge=1, le=100_000)
    summarize_oldest_percent: Annotated[float, Field(gt=0, le=100), AfterValidator(_fraction)] = 0.3
    archive: bool = True
    """Whether flushed messages move to long-term memory."""


class Persistence(Options):
    type: Annotated[Literal["store", "redis", "in_memory"], AnyCase] = "store"
    ttl: Duration | None = None
    circuit_breaker: Metadata | None = Field(default=None, exclude=True)


class PrivacyPolicy(Options):
    redact_patterns: list[Annotated[str, AfterValidator(_pattern)]] = Field(
        default=[], max_length=64
    )
    non_persistable_message_types: list[Annotated[Label, AfterValidator(str.lower)]] = Field(
        default=[], max_length=64
    )
    default_redaction_string: Label = "[REDACTED]"


class BufferResource(Options):
    resource: Annotated[Literal["memory"], AnyCase] = "memory"
    id: ResourceId
    description: Remark | None = None
    version: Remark | None = None
    type: Annotated[Literal["token_based", "message_count_based", "buffer"], AnyCase] = "buffer"
    max_tokens: int | None = Field(default=None, ge=1, le=10_000_000)
    max_messages: int | None = Field(default=None, ge=1, le=100_000)
    max_context_ratio: Ratio | None = None
    flushing: Flushing = Field(default_factory=Flushing)
    persistence: Persistence = Field(default_factory=Persistence)
    privacy_policy: PrivacyPolicy = Field(default_factory=PrivacyPolicy)

    # Compozy's files may have these. They change nothing here, and one can hold an API key, so
    # they are neither stored nor sent.
    key: Any = Field(default=None, exclude=True, repr=False)
    default_key_template: Any = Field(default=None, exclude=True, repr=False)
    flushing_strategy: Any = Field(default=None, exclude=True, repr=False)
    locking: Any = Field(default=None, exclude=True, repr=False)
    token_allocation: Any = Field(default=None, exclude=True, repr=False)
    token_provider: Any = Field(default=None, exclude=True, repr=False)

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.type == "token_based" and not (self.token_limit or self.max_messages):
            raise ValueError("token_based needs max_tokens, max_messages or max_context_ratio")
        return self

    @property
    def token_limit(self) -> int | None:
        if self.max_tokens is None and self.max_context_ratio is not None:
            return max(1, int(self.max_context_ratio * MODEL_WINDOW))
        return self.max_tokens

    @property
    def message_limit(self) -> int | None:
        """Every buffer is bounded, so one that states no limit gets this one."""
        if self.max_messages is None and (
            self.type == "message_count_based" or self.token_limit is None
        ):
            return _DEFAULT_MESSAGES
        return self.max_messages

    @property
    def life(self) -> int | None:
        """Microseconds from a key's last write to its expiry."""
        return int(seconds(self.persistence.ttl or "0") * 1_000_000) or None
