"""Configuration: `LOREHOUSE_*` variables, then `config.toml` in the home folder."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, SecretStr, ValidationError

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


class Settings(BaseModel, extra="forbid"):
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

    @property
    def store(self) -> str:
        return self.db or _default_store()


def load_settings(variables: Mapping[str, str] = os.environ) -> Settings:
    path = home_folder() / "config.toml"
    written = _read(path)
    own = written.get("db") or _default_store()
    # The file is read from every folder, and each would get a new, empty store.
    if isinstance(named := written.get("db"), str) and named and not _holds_anywhere(named):
        raise InvalidInputError(f"bad setting in {path}: db: give a full path, or one under ~")
    token = written.pop("token", None)
    chosen = _with_variables(written, variables)
    # The file's token belongs to the file's store, and is sent to no other.
    if (chosen.get("db") or own) == own:
        chosen.setdefault("token", token)
    try:
        return Settings.model_validate(chosen)
    except ValidationError as error:
        faults = "; ".join(map(_describe, error.errors()))
        raise InvalidInputError(f"bad setting in {path} or LOREHOUSE_*: {faults}") from None


def _with_variables(written: dict[str, Any], variables: Mapping[str, str]) -> dict[str, Any]:
    """`LOREHOUSE_LLM__MODEL` outranks `model` under `[llm]`. An empty variable is no setting."""
    for variable, value in sorted(variables.items()):
        prefix, _, path = variable.lower().partition("_")
        name, is_nested, key = path.partition("__")
        if prefix != "lorehouse" or not value or name not in Settings.model_fields:
            continue
        if not is_nested:
            written[name] = value
        elif isinstance(Settings.model_fields[name].default, Section):
            section = written.setdefault(name, {})
            if isinstance(section, dict):  # If not, that is the fault to report.
                section[key] = value
    return written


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
