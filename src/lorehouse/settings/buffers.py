"""Settings for buffers."""

from lorehouse.settings.section import Section


class BufferSettings(Section):
    pass
