"""Settings for `lorehouse serve`."""

from pydantic import Field

from lorehouse.settings.section import Section


class ServerSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(default=7437, ge=0, le=65535)
    allowed_hosts: list[str] = Field(default_factory=list)
    """Names under which a proxy offers the server to browsers."""
    max_body_mb: int = Field(default=64, ge=1)
    requests_per_minute: int = Field(default=120_000, ge=0)
    """For each token, in each process; 0 is no limit."""
