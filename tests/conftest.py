import os
from pathlib import Path

import pytest

from support.build import Build
from support.fabric import stack  # noqa: F401
from support.slurm import slurm  # noqa: F401


@pytest.fixture(scope="session")
def build():
    """The build tree under test. ctest names it; by hand, set OVERLAP_TEST_BUILD."""
    default = Path(__file__).parent.parent / "build" / "mpich"
    return Build(Path(os.environ.get("OVERLAP_TEST_BUILD", default)).resolve())
