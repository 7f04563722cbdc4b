"""Reads the text files that users hand in."""

import json
import os
from pathlib import Path
from typing import Any

import charset_normalizer

from .errors import UsageError

MIB = 1 << 20
FORMAT_VERSION = 1
_MAX_JSON_BYTES = 64 * MIB
# Ours nest four deep, and code that walks a value needs a bound.
_MAX_JSON_DEPTH = 32


def read_text(path: Path, limit_bytes: int) -> str:
    """A file's text, whichever encoding and line ends it was saved with."""
    try:
        with path.open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > limit_bytes
            data = b"" if too_large else file.read(limit_bytes + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if too_large or len(data) > limit_bytes:
        raise UsageError(f"{path} is larger than the limit of {limit_bytes // MIB} MiB")
    # Left to choose among all code pages, it reads a Windows "µ" or "ö" as another letter. At the
    # default threshold, terminal colour codes count as noise.
    match = charset_normalizer.from_bytes(data, threshold=1.0, cp_isolation=[
        "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]).best()
    if match is None or "\0" in (text := str(match)):
        raise UsageError(f"{path} is not text, or is damaged. If it is compressed, unpack it; if "
                         "it is a spreadsheet, save it as CSV")
    if not text or text.isspace():
        raise UsageError(f"{path} is empty")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def check_version(path: Path, version: object) -> None:
    if isinstance(version, bool) or not isinstance(version, (int, float)) or not version >= 1:
        raise UsageError(f"{path} has no valid format_version (found {version!r})")
    if version > FORMAT_VERSION:
        raise UsageError(f"{path} has format_version {version}, but this release reads up to "
                         f"{FORMAT_VERSION}; use a newer Overlap")


def _is_too_deep(content: Any) -> bool:
    level = [content]
    for _ in range(_MAX_JSON_DEPTH):
        level = [inner for outer in level
                 for inner in (outer.values() if isinstance(outer, dict) else outer)
                 if type(inner) in (dict, list)]
    return bool(level)


def parse_json(path: Path, text: str) -> dict[str, Any]:
    too_deep = UsageError(f"{path} nests deeper than the limit of {_MAX_JSON_DEPTH} levels")
    try:
        content = json.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise UsageError(f"{path} is truncated or is not JSON: {error}") from None
    if not isinstance(content, dict):
        raise UsageError(f"{path} does not hold a JSON object")
    if _is_too_deep(content):
        raise too_deep
    return content


def read_json(path: Path) -> dict[str, Any]:
    return parse_json(path, read_text(path, _MAX_JSON_BYTES))


def read_versioned_json(path: Path) -> dict[str, Any]:
    content = read_json(path)
    check_version(path, content.get("format_version"))
    return content
