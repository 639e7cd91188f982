"""Configuration: `LOREHOUSE_*` variables, then `config.toml` in the home folder."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from lorehouse.errors import InvalidInputError
from lorehouse.paths import home_folder, user_path
from lorehouse.settings.sections import (
    BufferSettings,
    HookSettings,
    LlmSettings,
    Section,
    ServerSettings,
    TelemetrySettings,
)
from lorehouse.text.encodings import decode


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="LOREHOUSE_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        enable_decoding=False,  # Or a variable for a list would have to be JSON.
        extra="forbid",
    )

    db: str | None = None
    token: SecretStr | None = None
    embedder: str | None = None
    embedder_api_key: SecretStr | None = None
    index_budget_mb: int = Field(default=1024, ge=1)
    timeout_seconds: float = Field(default=90, gt=0, le=86_400)
    database_timeout_seconds: float = Field(default=60, gt=0, le=86_400)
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
        return self.db or _default_store()


def load_settings() -> Settings:
    path = home_folder() / "config.toml"
    written = _read(path)
    own = written.get("db") or _default_store()
    # The file is read from every folder, and each would get a new, empty store.
    if isinstance(named := written.get("db"), str) and named and not _holds_anywhere(named):
        raise InvalidInputError(f"bad setting in {path}: db: give a full path, or one under ~")
    # The file's token belongs to the file's store, and is sent to no other.
    if (os.environ.get("LOREHOUSE_DB") or own) != own:
        written.pop("token", None)
    try:
        return Settings(**written)
    except ValidationError as error:
        faults = "; ".join(map(_describe, error.errors()))
        raise InvalidInputError(f"bad setting in {path} or LOREHOUSE_*: {faults}") from None


def _default_store() -> str:
    return str(home_folder() / "lorehouse.db")


def _holds_anywhere(store: str) -> bool:
    return "://" in store or user_path(store).is_absolute()


def _describe(fault: Mapping[str, Any]) -> str:
    name = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        return f"{name}: is not a setting{_suggestion(name)}"
    if fault["type"] == "model_type":
        return f"{name}: is a section; write [{name}], or LOREHOUSE_{name.upper()}__KEY"
    return f"{name}: {fault['msg'].removeprefix('Value error, ')}"


def _suggestion(name: str) -> str:
    """By the key alone, since the usual slip is a key under the wrong heading, or under none."""
    from difflib import get_close_matches

    places: dict[str, list[str]] = {}
    for key, field in Settings.model_fields.items():
        if not isinstance(field.default, Section):
            places.setdefault(key, []).append(f"{key}, above the first section")
        else:
            places.setdefault(key, []).append(f"[{key}]")
            for inner in type(field.default).model_fields:
                places.setdefault(inner, []).append(f"{inner} under [{key}]")
    close = get_close_matches(name.rpartition(".")[2], places, n=1)
    return f" (did you mean {' or '.join(places[close[0]])}?)" if close else ""


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(decode(path.read_bytes())) if path.exists() else {}
    except (OSError, ValueError, InvalidInputError) as error:
        raise InvalidInputError(f"cannot read {path}: {error}") from error
