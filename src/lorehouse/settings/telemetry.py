"""Settings for spans and metrics."""

from lorehouse.settings.section import Section


class TelemetrySettings(Section):
    pass
