"""Settings for coding agents' hooks."""

from pydantic import Field

from lorehouse.settings.section import Section


class HookSettings(Section):
    # Past about 2,500 tokens, the clients cut a hook's text or swap it for a file's path.
    prompt_tokens: int = Field(default=500, ge=0, le=2_000)
    start_tokens: int = Field(default=500, ge=0, le=2_000)
    min_confidence: float = Field(default=0.5, ge=0, le=1)
    timeout_seconds: float = Field(default=3, gt=0, le=25)
    idle_minutes: float = Field(default=30, gt=0)
