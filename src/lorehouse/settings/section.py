"""A table of `config.toml`. `[llm] model` is also `LOREHOUSE_LLM__MODEL`."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
