"""Settings for the optional LLM."""

from typing import Literal, Self

from pydantic import Field, SecretStr, model_validator

from lorehouse.settings.section import Section

EXTRACTING = "LOREHOUSE_EXTRACTING"
"""Set to 1 for the children of an LLM command, so that Lorehouse does nothing inside it."""


class LlmSettings(Section):
    provider: Literal["openai", "anthropic", "claude-cli"] | None = None
    """None: no LLM is used. "openai" is any server with OpenAI's chat completions API."""
    model: str | None = None
    base_url: str | None = Field(default=None, pattern=r"^https?://")
    api_key: SecretStr | None = None
    command: str = "claude"
    """The program that "claude-cli" runs."""
    extract: bool = False
    """Whether conversations are distilled into facts. `ask` needs only a provider."""
    idle_seconds: int = Field(default=600, ge=0, le=30 * 86_400)
    timeout_seconds: float = Field(default=120, gt=0, le=3_600)
    concurrency: int = Field(default=2, ge=1, le=1_000)
    daily_tokens: int = Field(default=500_000, ge=1)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.extract and self.provider is None:
            raise ValueError("extract needs a provider: openai, anthropic or claude-cli")
        if self.provider in ("openai", "anthropic") and not self.model:
            raise ValueError(f"the provider {self.provider} needs a model")
        if self.provider == "claude-cli" and (self.base_url or self.api_key):
            raise ValueError("claude-cli signs in by itself, and takes no base_url or api_key")
        return self
