"""A workflow's input: its JSON Schema, the defaults in that, and the check."""

import copy
import json
import re
from collections.abc import Iterator, Mapping, Sized
from functools import partial
from typing import Any

from lorehouse.errors import InvalidInputError, LimitError
from lorehouse.records import as_json
from lorehouse.records.fields import storable
from lorehouse.records.patterns import compile_pattern
from lorehouse.text.redaction import redact
from lorehouse.workflows.yaml_files import Where, YamlDocument, hint

INPUT_CHARS = 1_000_000
_SUBSCHEMAS = 2_000
_SCHEMA_DEPTH = 30
# jsonschema takes quadratic time over these two.
_UNEVALUATED: dict[str, type[Sized]] = {"unevaluatedItems": list, "unevaluatedProperties": dict}
_UNEVALUATED_ENTRIES = 5_000
_NAMED = re.compile(r"""local::schemas\.#\(id==?["']?([^"')]+)["']?\)""")
_BY_NAME = ("properties", "dependentSchemas")
_IN_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")
_SINGLE = (
    *("items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else"),
    *_UNEVALUATED,
)
# The first would be matched by an engine that backtracks; the others could leave the file.
_UNSUPPORTED = ("patternProperties", "$dynamicRef", "$recursiveRef")
_REMARKS = ("title", "description", "default", "examples", "$defs", "definitions", "$comment")


class _SchemaError(Exception):
    """Its arguments are where, and why."""


def load_schema(document: YamlDocument, schema: Any, named: list[dict[str, Any]]) -> Any:
    """`config.input` with each reference written out, so that checking an input is bounded."""
    from jsonschema import Draft202012Validator

    where: Where = ("config", "input")
    try:
        given = {"$ref": schema} if isinstance(schema, str) else schema
        whole = _Expander(named).expand(given, where, given, 0)
    except _SchemaError as error:
        document.fault(*error.args)
        return {}
    for fault in Draft202012Validator(Draft202012Validator.META_SCHEMA).iter_errors(whole):
        document.fault((*where, *fault.path), f"is not a JSON Schema: {fault.message}")
    return whole


class _Expander:
    def __init__(self, named: list[dict[str, Any]]) -> None:
        self._named = {str(one.get("id")): (n, one) for n, one in enumerate(named)}
        self._count = 0

    def expand(self, schema: Any, where: Where, root: Any, depth: int) -> Any:
        self._count += 1
        if depth > _SCHEMA_DEPTH or self._count > _SUBSCHEMAS:
            raise _SchemaError(where, "the schema is too large, too deep, or refers to itself")
        if not isinstance(schema, dict):
            return schema
        # Without `$schema`, no part can ask for a validator that has Python's own patterns.
        whole = {name: one for name, one in schema.items() if name not in ("$ref", "$schema", "id")}
        for name, part in whole.items():
            here = (*where, name)
            _check_keyword(name, part, here)
            if name in _BY_NAME and isinstance(part, dict):
                whole[name] = {
                    k: self.expand(v, (*here, k), root, depth + 1) for k, v in part.items()
                }
            elif name in _IN_LISTS:
                whole[name] = [
                    self.expand(v, (*here, n), root, depth + 1) for n, v in enumerate(part)
                ]
            elif name in _SINGLE:
                whole[name] = self.expand(part, here, root, depth + 1)
        if "$ref" not in schema:
            return whole
        target = self.expand(*self._follow(str(schema["$ref"]), where, root), depth + 1)
        return whole | {"allOf": [target, *whole.get("allOf", [])]}

    def _follow(self, reference: str, where: Where, root: Any) -> tuple[Any, Where, Any]:
        name = found[1] if (found := _NAMED.fullmatch(reference)) else reference
        if name in self._named:
            number, schema = self._named[name]
            return schema, ("schemas", number), schema
        target = root if reference.startswith("#") else None
        for part in reference.split("/")[1:]:
            target = target.get(part) if isinstance(target, dict) else None
        if target is None:
            raise _SchemaError(where, f"this file has no schema {name!r}{hint(name, self._named)}")
        return target, where, root


def _check_keyword(name: str, value: Any, where: Where) -> None:
    from jsonschema import Draft202012Validator

    known = {*Draft202012Validator.VALIDATORS, *_REMARKS, "then", "else", "$id"}
    if name in _UNSUPPORTED:
        raise _SchemaError(where, "is not supported")
    if name not in known and (close := hint(name, known)):
        raise _SchemaError(where, f"is not a keyword of JSON Schema{close}")
    if name in _IN_LISTS and not isinstance(value, list):
        raise _SchemaError(where, "must be a list")
    if name == "pattern" and isinstance(value, str):
        try:
            compile_pattern(value)
        except ValueError as error:
            raise _SchemaError(where, error) from None


def plain(value: Any, what: str) -> Any:
    """A copy that JSON can hold, so that it is the same on both runners."""
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, default=as_json)
        if len(text) > INPUT_CHARS:
            raise LimitError(f"{what} has {len(text):,} characters; the limit is {INPUT_CHARS:,}")
        return json.loads(storable(text))
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInputError(f"{what} is not JSON: {error}") from None


def complete(schema: Any, given: Any) -> dict[str, Any]:
    """The input with its defaults, or an error that says what is wrong with it."""
    if not isinstance(given, Mapping):
        raise InvalidInputError("the input must be a JSON object")
    filled: dict[str, Any] = plain(dict(given), "the input")
    _fill(schema, filled)
    faults = [
        f"{'.'.join(['input', *map(str, fault.absolute_path)])}: {redact(fault.message)[-300:]}"
        for fault, _ in zip(_validator(schema).iter_errors(filled), range(5), strict=False)
    ]
    if faults:
        raise InvalidInputError("; ".join(faults))
    return filled


def _fill(schema: Any, value: dict[str, Any]) -> None:
    """As in Compozy, only the top level gets defaults: one further in is often a mere example."""
    for part in _parts(schema):
        for name, inner in part.get("properties", {}).items():
            for one in _parts(inner):
                if "default" in one:
                    value.setdefault(name, copy.deepcopy(one["default"]))


def _parts(schema: Any) -> Iterator[dict[str, Any]]:
    if isinstance(schema, dict):
        yield schema
        for part in schema.get("allOf", ()):
            yield from _parts(part)


def _validator(schema: Any) -> Any:
    from jsonschema import Draft202012Validator, ValidationError, validators

    def pattern(validator: Any, wanted: str, value: Any, schema: Any) -> Iterator[ValidationError]:
        if isinstance(value, str) and not compile_pattern(wanted).search(value):
            yield ValidationError(f"does not match {wanted!r}")

    # jsonschema's own check compares every pair of objects.
    def unique(validator: Any, wanted: bool, value: Any, schema: Any) -> Iterator[ValidationError]:
        first: dict[str, int] = {}
        for number, item in enumerate(value) if wanted and isinstance(value, list) else ():
            if (earlier := first.setdefault(_canonical(item), number)) != number:
                yield ValidationError(f"has non-unique elements: {earlier} and {number} are equal")
                return

    def bounded(name: str, validator: Any, wanted: Any, value: Any, schema: Any) -> Any:
        if isinstance(value, _UNEVALUATED[name]) and len(value) > _UNEVALUATED_ENTRIES:
            raise LimitError(
                f"the input has {len(value):,} entries under `{name}`, whose limit is "
                f"{_UNEVALUATED_ENTRIES:,}; `items` and `additionalProperties` have none"
            )
        return Draft202012Validator.VALIDATORS[name](validator, wanted, value, schema)

    own = {name: partial(bounded, name) for name in _UNEVALUATED}
    extend: Any = validators.extend
    return extend(Draft202012Validator, {"pattern": pattern, "uniqueItems": unique, **own})(schema)


def _canonical(value: Any) -> str:
    """The same text for values that JSON Schema holds equal: 1 and 1.0, but not 1 and true."""
    return json.dumps(json.loads(json.dumps(value), parse_float=_number), sort_keys=True)


def _number(written: str) -> int | float:
    return int(number) if (number := float(written)).is_integer() else number
