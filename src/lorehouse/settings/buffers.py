"""Settings for buffers."""

from pydantic import Field, SecretStr

from lorehouse.settings.section import Section


class BufferSettings(Section):
    redis_url: SecretStr | None = None
    """Where resources with `persistence.type: redis` keep their messages."""
    rate_limit: int | None = Field(default=None, ge=1)
    """Buffer operations a minute, for each workspace, in each process."""
