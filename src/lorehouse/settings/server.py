"""Settings for `lorehouse serve`."""

from lorehouse.settings.section import Section


class ServerSettings(Section):
    pass
