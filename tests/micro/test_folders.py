"""micro/'s includes follow the flow of a run, and never point back."""

import re
from pathlib import Path

ORDER = ["cli", "job", "ops", "measure", "report", "programs"]
MICRO = Path(__file__).parents[2] / "micro"


def test_a_folder_includes_only_those_before_it():
    arrows = {(path.relative_to(MICRO).parts[0], folder) for path in MICRO.rglob("*pp")
              for folder in re.findall(r'#include "micro/(\w+)/', path.read_text())}
    assert ("programs", "report") in arrows
    assert [(a, b) for a, b in arrows if ORDER.index(b) > ORDER.index(a)] == []
