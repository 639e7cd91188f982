"""Replaces secrets with `[REDACTED:<LABEL>]` before anything is stored."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from lorehouse.text.private import without_private
from lorehouse.text.secrets import (
    MARK_START,
    Secret,
    by_name,
    compiled,
    other_languages,
    positional,
    shapes,
    values,
)
from lorehouse.text.secrets.names import Name, Needs, classify

# Where two find the same secret, the first gives the label.
_FINDERS = (
    shapes.key_blocks,
    positional.in_headers,
    positional.in_urls,
    by_name.named_secrets,
    shapes.provider_keys,
    positional.in_commands,
    other_languages.in_sentences,
    positional.in_environment,
    positional.in_columns,
    positional.in_inserts,
)
_PASSES = 4
# Inside an object that has a secret's name, these describe the secret.
_DESCRIPTIONS = frozenset(
    "id name user username login email host url type kind title label description provider scope "  # noqa: SIM905
    "scopes format method source path file env status at expires length count".split()
)
_OF_A_TEXT = frozenset(("logprob", "logprobs", "log_probability", "token_id", "offset", "pos"))


def redact(text: str) -> str:
    """Return `text` without its secrets."""
    # A mark can make the value around it look like a secret, so this repeats, and redacting the
    # result changes nothing. The bound keeps the time linear where secrets are nested deeper.
    for _ in range(_PASSES):
        before, text = text, _one_pass(text)
        if text == before:
            break
    return text


def secrets_in(text: str) -> set[str]:
    return {text[secret.start : secret.end] for secret in _find(text)}


def redact_label(label: str) -> str:
    """Redact an id or a name. Two that differed only in their secrets still differ."""
    # The hash of one that is already redacted could pass for a password.
    stem = compiled(r" #[0-9a-f]{8}$").sub("", label) if MARK_START in label else label
    if (redacted := redact(stem)) == stem:
        return label
    return f"{redacted} #{hashlib.sha256(label.encode()).hexdigest()[:8]}"


def redact_json(value: Any) -> Any:
    """Redact every name and string in it, and each value whose name says that it is a secret."""
    return _redact_field(value, None)


def is_secret_name(name: str) -> bool:
    """Whether a field of this name ("password", "githubToken") holds a secret, whatever it is."""
    found = classify(name)
    if found is None or found.needs is Needs.ANYTHING:
        return found is not None
    is_whole = name.lower().endswith((found.word, "credentials"))
    return is_whole and found.word in ("token", "secret", "authorization", "cookie", "credential")


def _redact_field(value: Any, name: Name | None) -> Any:
    if isinstance(value, Mapping):
        fields = {redact_label(key): item for key, item in value.items()}
        return {
            key: _redact_field(item, _field_name(key, fields, name)) for key, item in fields.items()
        }
    if isinstance(value, list | tuple):
        # In a command's arguments, or a header as a pair, the name is the item before.
        names = [name, *(name or _names_next(item, len(value)) for item in value)]
        return [_redact_field(item, one) for item, one in zip(value, names, strict=False)]
    if isinstance(value, str):
        return _mark("SECRET") if name and name.accepts(value) else _redact_string(value)
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if is_number and name and name.accepts(str(value)):
        is_secret = name.label in ("PASSWORD", "PIN") or len(str(value)) >= 6
        return _mark("SECRET") if is_secret and len(str(value)) >= 3 else value
    return value


def _redact_string(text: str) -> str:
    """One that is JSON, as a tool call's arguments are, stays so when it loses a number."""
    if (clean := redact(text)) == text or not text.lstrip().startswith(("{", "[")):
        return clean
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return clean
    parts = compiled(r'"(?:[^"\\]|\\.)*+"?|(\[REDACTED:\w+\])')
    return parts.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], clean)


def _field_name(key: str, fields: Mapping[str, Any], outer: Name | None) -> Name | None:
    if MARK_START in key:  # A mark's label is no name.
        return outer
    if key.lower() == "value":  # {"name": "DB_PASSWORD", "value": ...}
        given = (fields.get(one) for one in ("name", "key", "Name", "Key"))
        key = next((one for one in given if isinstance(one, str) and classify(one)), key)
    if other_languages.is_password(key):
        return classify("password")
    # Programs keep their own ids under "key", and count in "tokens".
    if (name := classify(key)) and key.lower() not in ("key", "keys"):
        if name.word == "token" and key.lower().endswith("tokens") and not outer:
            return name._replace(needs=Needs.GENERATED)
        if key.lower() == "token" and not outer and _is_plain_word(fields.get(key)):
            return None  # A piece of text, as in a model's logprobs or a lexer's output.
        if key.lower() == "token" and not _OF_A_TEXT.isdisjoint(fields):
            return name._replace(needs=Needs.GENERATED)
        if name.word == "cookie" and str(fields.get(key)).replace(" ", "").isalpha():
            return None
        is_login = key.lower() in ("pass", "pw") and not {"user", "username", "host"}.isdisjoint(
            fields
        )
        return name._replace(needs=Needs.ANYTHING) if is_login or is_secret_name(key) else name
    words = values.parts(key)
    if outer is None or (words and words[-1].lower() in _DESCRIPTIONS):
        return None
    return (
        outer if key.lower() == "value" else outer._replace(needs=max(outer.needs, Needs.NO_WORD))
    )


def _is_plain_word(value: Any) -> bool:
    return isinstance(value, str) and len(value) < 12 and not values.looks_chosen(value)


def _names_next(item: Any, length: int) -> Name | None:
    if not isinstance(item, str) or not item.replace("-", "").replace("_", "").isalnum():
        return None
    if (name := classify(item)) is None or item.startswith("--"):
        return name
    return name._replace(needs=max(name.needs, Needs.NO_WORD)) if length == 2 else None


def _one_pass(text: str) -> str:
    if "<" in text:
        text = without_private(text, _mark("PRIVATE"))
    pieces, done = [], 0
    for secret in _find(text):
        if secret.start >= done:
            pieces += [text[done : secret.start], _mark(secret.label)]
        done = max(done, secret.end)
    return "".join([*pieces, text[done:]])


def _find(text: str) -> list[Secret]:
    # Of all letters, only İ becomes two in lower case. Places must be the same in both texts.
    lowered = text.replace("İ", "I").lower()
    found = (secret for finder in _FINDERS for secret in finder(text, lowered))
    return sorted(found, key=lambda secret: secret.start)


def _mark(label: str) -> str:
    return f"{MARK_START}{label}]"
