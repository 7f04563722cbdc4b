"""Keeps secrets out of the files that people share.

A variable's value is kept only if support/harmless_variables.json knows it to be harmless. Pass
what is to be recorded or shown through `environment` or `command`. Results that `results.load`
opens have been through `metadata` already.
"""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

WITHHELD = "<withheld>"

# The source tree and share/overlap both hold support/ beside the package's folder.
_TABLE = json.loads(
    (Path(__file__).resolve().parents[2] / "support/harmless_variables.json").read_bytes())
_FLAGS = re.IGNORECASE | re.ASCII
_SECRET_NAME = re.compile(_TABLE["secret_names"], _FLAGS)
_RULES = [(re.compile("|".join(rule["names"]), _FLAGS), re.compile(rule["values"], _FLAGS))
          for rule in _TABLE["rules"]]
# Options that take a name and a value as two words, and what goes before that name in the
# environment.
_PAIR_OPTIONS = {"env": "", "genv": "", "setenv": "", "mca": "OMPI_MCA_", "gmca": "OMPI_MCA_",
                 "omca": "OMPI_MCA_", "gomca": "OMPI_MCA_", "prtemca": "PRTE_MCA_",
                 "pmixmca": "PMIX_MCA_", "gpmixmca": "PMIX_MCA_"}
# Their values have the form NAME=VALUE, and are not variables.
_OTHER_ASSIGNMENTS = ("--modes", "--map-by", "-map-by", "--gres", "--gpu-bind", "--cpu-bind")
_URL_LOGIN = re.compile(r"(?<=://)[^/\s]+(?=@)")


def is_harmless(name: str, value: str) -> bool:
    return (max(len(name), len(value)) <= _TABLE["longest_value"]
            and not _SECRET_NAME.fullmatch(name)
            and any(names.fullmatch(name) and values.fullmatch(value) for names, values in _RULES))


def environment(variables: Mapping[str, Any]) -> dict[str, str | None]:
    """Every name, with None in place of a value that is not known to be harmless."""
    return {name: str(value) if value is not None and is_harmless(name, str(value)) else None
            for name, value in variables.items()}


def _assignment(word: str) -> str:
    name, equals, value = word.partition("=")
    return word if not equals or is_harmless(name, value) else f"{name}={WITHHELD}"


def _argument(option: str, word: str) -> str:
    """A word that is not an option, given the word before it."""
    if option in _OTHER_ASSIGNMENTS:
        return word
    if option.startswith("-") and _SECRET_NAME.fullmatch(option):
        return WITHHELD
    if option == "--export":  # Slurm's list, in which only a name and = begin a new item.
        return ",".join(map(_assignment, re.split(r",(?=\w+=)", word)))
    if re.fullmatch(r"-\w*c|-S|--wrap", option) and re.search(r"\s", word):  # As in sh -c.
        return command_text(word)
    return _assignment(_URL_LOGIN.sub(WITHHELD, word))


def command(words: Sequence[str]) -> list[str]:
    """A command line, with WITHHELD for each variable's value that is not known to be harmless.

    Any word NAME=VALUE counts as a variable, whichever launcher or wrapper it is meant for.
    """
    kept: list[str] = []
    for index, word in enumerate(words):
        earlier, before = ["", "", *words[max(index - 2, 0):index]][-2:]
        prefix = _PAIR_OPTIONS.get(earlier.lstrip("-")) if earlier.startswith("-") else None
        if prefix is not None and "=" not in before:
            kept.append(word if is_harmless(prefix + before, word) else WITHHELD)
        elif not word.startswith("-"):
            kept.append(_argument("" if "=" in before else before, word))
        elif joined := re.fullmatch(r"(-x|-E|-e(?!nv|xport))(\w+=.*)", word, re.DOTALL):
            kept.append(joined[1] + _assignment(joined[2]))
        else:
            option, equals, value = word.partition("=")
            kept.append(option + equals + _argument(option, value) if equals else word)
    return kept


def command_text(text: str) -> str:
    """The same for a command as a shell takes it. It is unchanged if nothing is withheld."""
    try:
        words = shlex.split(text)
    except ValueError:
        return WITHHELD
    return text if (kept := command(words)) == words else shlex.join(kept)


def metadata(meta: Mapping[str, Any]) -> dict[str, Any]:
    """A meta.json's content. Files of earlier releases hold values that are now withheld."""
    kept = dict(meta)
    if isinstance(meta.get("environment"), dict):
        kept["environment"] = environment(meta["environment"])
    for key in ("command", "launcher"):
        if isinstance(meta.get(key), list):
            kept[key] = command(list(map(str, meta[key])))
        elif isinstance(meta.get(key), str):
            kept[key] = command_text(meta[key])
    return kept
