"""The types of arguments. Each states its limit and its clean-up once, for every surface."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime
from itertools import accumulate, count
from typing import Annotated, Any, Final, Literal, TypeVar
from uuid import UUID

from pydantic import BaseModel, BeforeValidator, Field, ValidationError
from pydantic_core import to_jsonable_python

from lorehouse import limits
from lorehouse.errors import InvalidInputError, LimitError
from lorehouse.records.metadata_filter import matcher
from lorehouse.times import parse_time

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
_REDACTION = re.compile(r"\[REDACTED:[A-Z0-9_]{1,40}\]| #[0-9a-f]{8}$")
_FAULTS_SHOWN = 5

ITEM: Final = "item"
"""The kind of a framework's value. See `memories/items.py`."""
UNOBSERVED = "unobserved"
"""The tag of a turn that goes into no profile, and that extraction does not read."""

Model = TypeVar("Model", bound=BaseModel)
Item = TypeVar("Item")


class _PastLimitError(ValueError):
    """Raised inside validation, so that pydantic adds the field's name."""


def within(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise _PastLimitError(f"has {size:,} {unit}; the limit is {limit:,}")


def as_json(value: object) -> Any:
    """A result as the dicts, lists and strings that JSON can hold."""
    return to_jsonable_python(value)


def storable(text: str) -> str:
    """Replace what no database can hold, NUL and lone surrogates, with U+FFFD."""
    return _UNSTORABLE.sub("\ufffd", text)


def is_blank(text: str) -> bool:
    # Real conversations have turns of one zero-width space, and those must not sink their batch.
    return not re.search("[^\\s\x00\ufeff]", text)


def _unredacted(text: str) -> int:
    """The shortest that `text` can have been before it was redacted."""
    return max(len(_REDACTION.sub("", text)), len(text) // 16)


def _text(value: object, size: Callable[[str], int] = len) -> object:
    if not isinstance(value, str):
        raise ValueError(f"must be text, not {type(value).__name__}")
    within(size(value), limits.TEXT_CHARS, "characters")
    if is_blank(value):
        raise ValueError("is blank")
    return storable(value)


def _query(value: object) -> object:
    if not isinstance(value, str):
        raise ValueError(f"must be text, not {type(value).__name__}")
    within(len(value), limits.QUERY_CHARS, "characters")
    return storable(value)


def _label(value: object, size: Callable[[str], int] = len) -> object:
    if isinstance(value, int | UUID) and not isinstance(value, bool):
        value = str(value)
    if not isinstance(value, str):
        raise ValueError(f"must be text, not {type(value).__name__}")
    # macOS and some keyboards write an accent as a character of its own. It is the same name.
    label = unicodedata.normalize("NFC", value.strip())
    within(size(label), limits.LABEL_CHARS, "characters")
    if not label:
        raise ValueError("is blank")
    if _CONTROL.search(label):
        raise ValueError("holds a control character or a lone surrogate")
    return label


def _time(value: object, keep_zone: bool = False) -> datetime:
    try:
        return parse_time(value, keep_zone=keep_zone)
    except InvalidInputError as error:
        raise ValueError(str(error)) from error


def _one_or_many(value: object) -> object:
    items = list(value) if isinstance(value, list | tuple | set | frozenset) else [value]
    within(len(items), limits.PAGE_ITEMS, "items")
    return items


def _tags(value: object) -> object:
    tags = list(value) if isinstance(value, list | tuple | set | frozenset) else [value]
    within(len(tags), limits.TAGS, "tags")
    return tags


def _metadata(value: object) -> object:
    return json_object(value, limits.METADATA_BYTES, limits.METADATA_DEPTH, storable)


def _metadata_filter(value: object) -> object:
    plain = _metadata(value)
    if plain:
        matcher(plain)
    return plain


def encodable(text: str) -> str:
    """Replace lone surrogates, which UTF-8 cannot hold, with U+FFFD. JSON has an escape for NUL."""
    return _SURROGATE.sub("\ufffd", text)


def json_object(
    given: object, most_bytes: int, most_levels: int, text: Callable[[str], str] = encodable
) -> object:
    """A mapping as plain JSON values, within these limits."""
    if not isinstance(given, Mapping):
        raise ValueError(f"must be a mapping, not {type(given).__name__}")
    seen = count(1)

    def plain(value: object, depth: int) -> object:
        if next(seen) > most_bytes:
            raise _PastLimitError(f"has over {most_bytes:,} bytes as JSON, the limit")
        if isinstance(value, Mapping | list | tuple):
            within(depth, most_levels, "levels of nesting")
            if isinstance(value, Mapping):
                return {text(str(key)): plain(item, depth + 1) for key, item in value.items()}
            return [plain(item, depth + 1) for item in value]
        if isinstance(value, str):
            return text(value)
        if isinstance(value, date):
            return value.isoformat()
        if value is None or isinstance(value, int | float):
            return value
        raise ValueError(f"holds a {type(value).__name__}, which JSON cannot")

    whole = plain(given, 1)
    size = len(json.dumps(whole, ensure_ascii=False, allow_nan=False).encode())
    within(size, most_bytes, "bytes as JSON")
    return whole


def batch(value: Any) -> object:
    """Refuse an oversized batch before its items are looked at."""
    if isinstance(value, str | bytes | Mapping | BaseModel) or not hasattr(value, "__iter__"):
        raise ValueError("must be a list")
    # One more than the limit is enough to refuse, and an endless generator ends there.
    items = [item for _, item in zip(range(limits.BATCH_ITEMS + 1), value, strict=False)]
    if len(items) > limits.BATCH_ITEMS:
        raise _PastLimitError(f"has more than {limits.BATCH_ITEMS:,} items, which is the limit")
    return items


def check_batch_size(texts: Iterable[str]) -> None:
    if (size := sum(map(len, texts))) > limits.BATCH_CHARS:
        raise LimitError(f"the batch has {size:,} characters; the limit is {limits.BATCH_CHARS:,}")


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(_lower)
Text = Annotated[str, BeforeValidator(_text)]
Query = Annotated[str, BeforeValidator(_query)]
Label = Annotated[str, BeforeValidator(_label)]
Labels = Annotated[list[Label] | Label, BeforeValidator(_one_or_many)]
Tags = Annotated[list[Label], Field(fail_fast=True), BeforeValidator(_tags)]
# Refused at its first faulty item, since a report on each would cost more than storing them.
Batch = Annotated[list[Item], Field(fail_fast=True), BeforeValidator(batch)]
Time = Annotated[datetime, BeforeValidator(_time)]
# When a question is asked. Its zone says where the asker's days begin.
LocalTime = Annotated[datetime, BeforeValidator(lambda value: _time(value, keep_zone=True))]
Metadata = Annotated[dict[str, Any], BeforeValidator(_metadata)]
MetadataFilter = Annotated[dict[str, Any], BeforeValidator(_metadata_filter)]
Kind = Annotated[Literal["fact", "turn", "summary", "checkpoint"], AnyCase]
StoredKind = Annotated[Literal["fact", "turn", "summary", "checkpoint", "item"], AnyCase]
Kinds = Annotated[list[StoredKind] | StoredKind, BeforeValidator(_one_or_many)]
PageSize = Annotated[int, Field(ge=1, le=limits.PAGE_ITEMS)]
Count = Annotated[int, Field(ge=0, le=2**53)]
Days = Annotated[float, Field(gt=0, le=365_000)]
WorkspaceId = Annotated[Label, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.:-]{0,127}$")]

# As an export holds them. Redaction can make each longer than its limit, and repeats add metadata.
StoredText = Annotated[str, BeforeValidator(lambda value: _text(value, _unredacted))]
StoredLabel = Annotated[str, BeforeValidator(lambda value: _label(value, _unredacted))]
StoredTags = Annotated[list[StoredLabel], BeforeValidator(_tags)]
StoredMetadata = Annotated[
    dict[str, Any],
    BeforeValidator(lambda value: json_object(value, limits.LINE_BYTES, limits.ITEM_DEPTH + 1)),
]


def checked(model: type[Model], data: object) -> Model:
    """Validate `data`, or raise an `InvalidInputError` that names each faulty field."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # `from None`, because pydantic's own message quotes the input, secrets and all.
        raise refusal(error) from None


def refusal(error: ValidationError) -> InvalidInputError:
    faults: list[str] = []
    named: set[str] = set()
    past_limit = False
    for fault in error.errors(include_input=False):
        # A union adds its members' names to the path, and one fault for each member.
        path = [str(part) for part in fault["loc"] if "[" not in str(part)]
        field = storable(".".join(path))[:100]
        if field in named:
            continue
        named.update(accumulate(field.split("."), "{}.{}".format))
        cause = fault.get("ctx", {}).get("error")
        past_limit |= isinstance(cause, _PastLimitError)
        message = _PLAINER.get(fault["type"]) or storable(str(cause or fault["msg"]))
        faults.append(f"{field}: {message}" if field else message)
    more = len(faults) - _FAULTS_SHOWN
    text = "; ".join(faults[:_FAULTS_SHOWN]) + (f"; and {more} more" if more > 0 else "")
    return LimitError(text) if past_limit else InvalidInputError(text)


_PLAINER = {
    "missing": "is missing",
    "extra_forbidden": "is not a known field",
    "model_type": "must be an object",
}
