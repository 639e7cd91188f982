"""Every function that a template can call. They have Sprig's names and order of arguments."""

import json
import operator
import re
from collections.abc import Callable
from typing import Any

from lorehouse.times import parse_time

TEXT_CHARS = 1_000_000

_LAYOUT: dict[str, Callable[[Any], str]] = {
    "2006": lambda at: f"{at.year:04}",
    "January": lambda at: f"{at:%B}",
    "Jan": lambda at: f"{at:%b}",
    "Monday": lambda at: f"{at:%A}",
    "Mon": lambda at: f"{at:%a}",
    "MST": lambda at: "UTC",
    "Z07:00": lambda at: "Z",
    "Z0700": lambda at: "Z",
    "-07:00": lambda at: "+00:00",
    "-0700": lambda at: "+0000",
    ".000000": lambda at: f".{at.microsecond:06}",
    ".000": lambda at: f".{at.microsecond // 1000:03}",
    "01": lambda at: f"{at:%m}",
    "02": lambda at: f"{at:%d}",
    "03": lambda at: f"{at:%I}",
    "04": lambda at: f"{at:%M}",
    "05": lambda at: f"{at:%S}",
    "06": lambda at: f"{at:%y}",
    "15": lambda at: f"{at:%H}",
    "PM": lambda at: "PM" if at.hour >= 12 else "AM",
    "pm": lambda at: "pm" if at.hour >= 12 else "am",
    "_2": lambda at: f"{at.day:2}",
    "1": lambda at: str(at.month),
    "2": lambda at: str(at.day),
    "3": lambda at: str(at.hour % 12 or 12),
    "4": lambda at: str(at.minute),
    "5": lambda at: str(at.second),
}
_LAYOUT_PART = re.compile("|".join(map(re.escape, _LAYOUT)))


class Structure(str):
    """Text that the template's author wrote or asked for as JSON. Only such text is ever parsed."""


def to_json(value: Any) -> Structure:
    return Structure(json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":")))


def to_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return "<no value>"  # As in Go. No key can hold it, so a null never becomes part of one.
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return to_json(value)


def kind_of(value: Any) -> str:
    kinds = {bool: "a boolean", str: "text", list: "a list", dict: "a mapping", type(None): "null"}
    return next((name for kind, name in kinds.items() if isinstance(value, kind)), "a number")


def _index(value: Any, *keys: Any) -> Any:
    for key in keys:
        if isinstance(value, list) and type(key) is int:
            if not 0 <= key < len(value):
                raise ValueError(f"{key} is outside a list of {len(value)}")
            value = value[key]
        elif isinstance(value, dict):
            value = value.get(to_text(key))
        elif value is not None:
            raise ValueError(f"cannot look into {kind_of(value)} with {kind_of(key)}")
    return value


def _equal(left: Any, right: Any) -> bool:
    if None not in (left, right) and kind_of(left) != kind_of(right):
        raise ValueError(f"cannot compare {kind_of(left)} with {kind_of(right)}")
    return bool(left == right)


def _ordering(holds: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def compare(left: Any, right: Any) -> bool:
        if kind_of(left) != kind_of(right) or kind_of(left) not in ("text", "a number"):
            raise ValueError(f"cannot order {kind_of(left)} and {kind_of(right)}")
        return holds(left, right)

    return compare


def _date(layout: Any, time: Any) -> str:
    at = parse_time(time)
    return _LAYOUT_PART.sub(lambda part: _LAYOUT[part[0]](at), to_text(layout))


def _join(separator: Any, items: Any) -> str:
    texts = [to_text(item) for item in (items if isinstance(items, list) else [items])]
    if len(to_text(separator)) * len(texts) > TEXT_CHARS:
        raise ValueError(f"would give more than {TEXT_CHARS:,} characters")
    return to_text(separator).join(texts)


def _sized(value: Any) -> Any:
    if not isinstance(value, str | list | dict):
        raise ValueError(f"{kind_of(value)} has no length")
    return value


def _listed(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError(f"needs a list, not {kind_of(value)}")
    return value


def _whole(value: Any) -> int:
    if not re.fullmatch(r"-?[0-9]{1,18}", text := to_text(value)):
        raise ValueError("needs whole numbers")
    return int(text)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "index": _index,
    "len": lambda value: len(_sized(value)),
    "default": lambda fallback, value=None: value or fallback,
    "empty": lambda value: not value,
    "not": lambda value: not value,
    "eq": lambda left, right, *more: any(_equal(left, one) for one in (right, *more)),
    "ne": lambda left, right: not _equal(left, right),
    **{name: _ordering(getattr(operator, name)) for name in ("lt", "le", "gt", "ge")},
    "add": lambda first, *more: sum(map(_whole, (first, *more))),
    "sub": lambda left, right: _whole(left) - _whole(right),
    "toJson": to_json,
    "toString": to_text,
    "quote": lambda value: str(to_json(to_text(value))),
    "upper": lambda value: to_text(value).upper(),
    "lower": lambda value: to_text(value).lower(),
    "trim": lambda value: to_text(value).strip(),
    "contains": lambda part, whole: to_text(part) in to_text(whole),
    "join": _join,
    "first": lambda items: next(iter(_listed(items)), None),
    "last": lambda items: next(reversed(_listed(items)), None),
    "date": _date,
}

# The renderer does these itself: one needs the run's clock, and two stop at the deciding argument.
SIGNATURES: dict[str, Callable[..., Any]] = {
    **FUNCTIONS,
    "now": lambda: None,
    "and": lambda first, *more: None,
    "or": lambda first, *more: None,
}
