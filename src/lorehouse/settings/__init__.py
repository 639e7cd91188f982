"""Configuration: `LOREHOUSE_*` variables, then `config.toml` in the home folder."""

import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from lorehouse.errors import InvalidInputError
from lorehouse.home import home_folder
from lorehouse.settings.buffers import BufferSettings
from lorehouse.settings.hooks import HookSettings
from lorehouse.settings.llm import LlmSettings
from lorehouse.settings.server import ServerSettings
from lorehouse.settings.telemetry import TelemetrySettings


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="LOREHOUSE_", env_nested_delimiter="__", env_ignore_empty=True, extra="forbid"
    )

    db: str | None = None
    token: SecretStr | None = None
    embedder: str | None = None
    embedder_api_key: SecretStr | None = None
    index_budget_mb: int = Field(default=1024, ge=1)
    audit_retention_days: int = Field(default=90, ge=1)
    server: ServerSettings = ServerSettings()
    telemetry: TelemetrySettings = TelemetrySettings()
    hooks: HookSettings = HookSettings()
    llm: LlmSettings = LlmSettings()
    buffers: BufferSettings = BufferSettings()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # `load_settings` passes the file's values as arguments, and the environment outranks them.
        return env_settings, init_settings

    @property
    def store(self) -> str:
        return self.db or str(home_folder() / "lorehouse.db")


def load_settings() -> Settings:
    path = home_folder() / "config.toml"
    try:
        written = _read(path)
        own = written.get("db") or str(home_folder() / "lorehouse.db")
        # The file's token belongs to the file's store, and is sent to no other.
        if (os.environ.get("LOREHOUSE_DB") or own) != own:
            written.pop("token", None)
        return Settings(**written)
    except ValidationError as error:
        faults = "; ".join(
            f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()
        )
        raise InvalidInputError(f"bad setting in {path} or LOREHOUSE_*: {faults}") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"cannot read {path}: {error}") from error
