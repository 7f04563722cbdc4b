import argparse
import importlib
import re

import pytest

from overlap_tools.cli import COMMANDS
from support.tools import overlap


def number_flags():
    """Every flag of every command that turns "3" or "0.5" into a number."""
    def is_number(kind, text):
        try:
            return isinstance(kind(text), (int, float))
        except (argparse.ArgumentTypeError, ValueError):
            return False

    for command, (module, _) in COMMANDS.items():
        parser = argparse.ArgumentParser()
        importlib.import_module(f"overlap_tools.{module}").configure(parser)
        for action in parser._actions:
            if action.type and (is_number(action.type, "3") or is_number(action.type, "0.5")):
                yield command, action.option_strings[-1]


@pytest.mark.parametrize("value", [2 ** 64 + 3, "9" * 5000, "1e999", "nan"], ids=lambda _: "")
def test_a_number_too_large_is_refused_with_the_limit(value):
    flags = list(number_flags())
    assert ("try", "--timeout") in flags and ("validate", "--ranks") in flags
    for command, flag in flags:
        error = overlap(command, flag, value, status=2).stderr
        assert re.search(rf"{flag}: needs a (whole )?number from [\d.]+ to [\d.]+, not", error)
