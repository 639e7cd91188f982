"""Settings for `lorehouse serve`."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

from lorehouse.settings.section import Section


def _names(value: object) -> object:
    """A variable is text: `a.example, b.example`, or the list as the file would have it."""
    if not isinstance(value, str):
        return value
    return re.findall(r"""[^\s,"'\[\]]+""", value)


class ServerSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(default=7437, ge=0, le=65535)
    allowed_hosts: Annotated[list[str], BeforeValidator(_names)] = Field(default_factory=list)
    """Names under which a proxy offers the server to browsers."""
    max_body_mb: int = Field(default=64, ge=1)
    requests_per_minute: int = Field(default=120_000, ge=0)
    """For each token, in each process; 0 is no limit."""
