"""Turn the bytes of a user's file into text: UTF-8, or else what chardet takes them for."""

import io
import re
from typing import IO

from lorehouse.errors import InvalidInputError

UTF_8 = "utf-8-sig"
_SAMPLE_BYTES = 1 << 13
_WESTERN = (UTF_8, "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_OTHERS = ("gb18030", "big5hkscs", *(f"cp{n}" for n in (874, 932, 949, *range(1250, 1258))))
# Given every page, chardet often takes "£5" or "naïve" for Polish. So the others need a sign: a
# word in another script, or a letter followed by what is rare there in Windows-1252, such as ³.
_NOT_WESTERN = re.compile(
    rb"[\x80-\xff]{4}|[A-Za-z][\x9a\x9c\x9e\x9f\xb3\xb9\xbe\xbf\xf0\xf5\xfb\xfd\xfe]"
)


def encoding_of(file: IO[bytes]) -> str:
    chunks = iter(lambda: file.read(_SAMPLE_BYTES), b"")
    sample = next((one for one in chunks if not one.isascii() or b"\0" in one), b"")
    sample += next(chunks, b"")
    text = sample.decode(errors="replace")
    # UTF-8 with a damaged byte is still UTF-8, and reading it reports the byte.
    is_utf_16 = text.isascii() and is_binary(text)
    if not is_utf_16 and text.count("\ufffd") * 2 <= sum(one > "\x7f" for one in text):
        return UTF_8
    import chardet

    pages = _WESTERN + _OTHERS if _NOT_WESTERN.search(sample) else _WESTERN
    return chardet.detect(sample, include_encodings=pages, compat_names=False)["encoding"] or UTF_8


def decode(data: bytes) -> str:
    encoding = encoding_of(io.BytesIO(data))
    if is_binary(data.decode(encoding, "replace")):
        raise InvalidInputError("the file is not text")
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInputError(f"line {line}: {_stray(error.object[error.start])}") from None


def require_decoded(text: str) -> None:
    """For text that was read with `surrogateescape`."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InvalidInputError(_stray(ord(text[error.start]) & 0xFF)) from None


def is_binary(text: str) -> bool:
    return text.count("\0") > max(3, len(text) // 100)


def _stray(byte: int) -> str:
    return f"byte 0x{byte:02X} is not in the encoding of the rest; save the file as UTF-8"
