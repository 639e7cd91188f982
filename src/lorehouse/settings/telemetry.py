"""Settings for spans and metrics."""

from pydantic import HttpUrl

from lorehouse.settings.section import Section


class TelemetrySettings(Section):
    otlp_endpoint: HttpUrl | None = None
    """A collector that takes OTLP over HTTP, such as http://localhost:4318."""
    query_text: bool = False
    metrics: bool = False
