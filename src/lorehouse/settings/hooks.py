"""Settings for coding agents' hooks."""

from lorehouse.settings.section import Section


class HookSettings(Section):
    pass
