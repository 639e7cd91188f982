"""Settings for the optional LLM."""

from lorehouse.settings.section import Section


class LlmSettings(Section):
    pass
