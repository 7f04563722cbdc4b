"""The copy of a campaign file that stays with the results, and so is shared with them."""

import json
import shlex
from collections.abc import Iterator
from typing import Any

from .. import harmless
from .section import as_variable, as_words, parse_toml

_HEADING = ("# The campaign, without its comments, and without the values that are not known to be "
            "harmless.")


def _filtered(key: str, value: Any) -> Any:
    """The campaign has been checked, so each key's value has its proper type."""
    if key == "variables":
        return {name: each if harmless.is_harmless(name, as_variable(each)) else harmless.WITHHELD
                for name, each in value.items()}
    if key in ("launcher", "args", "options"):
        words = list(as_words(value))
        return value if (kept := harmless.command(words)) == words else shlex.join(kept)
    if key == "setup":
        return (harmless.command_text(str(value)) if not isinstance(value, list)
                else [harmless.command_text(str(line)) for line in value])
    if key in ("builds", "environments") and isinstance(value, dict):
        return {name: _filtered("", table) for name, table in value.items()}
    if isinstance(value, dict):
        return {name: _filtered(name.strip().lower(), each) for name, each in value.items()}
    return [_filtered("", each) for each in value] if isinstance(value, list) else value


def _value(value: Any) -> str:
    """JSON's strings, numbers and lists are TOML's too."""
    return json.dumps(value, ensure_ascii=False)


def _lines(table: dict[str, Any], path: str = "") -> Iterator[str]:
    below = {key: value for key, value in table.items() if isinstance(value, dict)
             or isinstance(value, list) and any(isinstance(each, dict) for each in value)}
    yield from (f"{_value(key)} = {_value(table[key])}" for key in table if key not in below)
    for key, value in below.items():
        name = path + _value(key)
        for each in value if isinstance(value, list) else [value]:
            yield f"\n[[{name}]]" if isinstance(value, list) else f"\n[{name}]"
            yield from _lines(each, f"{name}.")


def shared_copy(text: str) -> str:
    """The text itself, unless something in it must be withheld."""
    content = parse_toml(text)
    kept = _filtered("", content)
    return text if kept == content else "\n".join((_HEADING, *_lines(kept))) + "\n"
