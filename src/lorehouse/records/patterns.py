"""Users' regular expressions. RE2 has Go's syntax, and no pattern can make it backtrack."""

from functools import lru_cache
from typing import Any

PATTERN_CHARS = 1_000
_PROGRAM_SIZE = 5_000


@lru_cache(maxsize=1024)
def compile_pattern(pattern: str) -> Any:
    """Raises a `ValueError` that says what is wrong with it."""
    import re2

    if len(pattern) > PATTERN_CHARS:
        raise ValueError(f"has {len(pattern):,} characters; the limit is {PATTERN_CHARS:,}")
    options = re2.Options()
    options.log_errors = False
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ValueError(f"is not a regular expression in Go's syntax: {cause}") from None
    if compiled.programsize > _PROGRAM_SIZE:
        raise ValueError("repeats too much to be matched quickly; use smaller counts in {}")
    return compiled
