import json
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from support.build import run

# Stands in for a launcher and for stack_probe. A case from the test comes first.
LAUNCHER = """#!/bin/sh
shift 2
case "$*" in
  {case}
  */stack_probe*) printf 'fact %s\\n' 'mpi {mpi}' 'thread_level multiple' {gpu} 'ranks 2' ;;
  *) exec "$@" ;;
esac
"""
GPU = ("'gpu_vendor rocm' 'gpu_count 4' 'gpu_model Some GPU/64' 'managed_memory yes' "
       "'collective_library RCCL 2' 'gpu_aware {}'")


@pytest.fixture
def validate(build, tmp_path):
    """Runs overlap validate, and gives its output, its folder and its steps by name."""
    def validate(*words, status=0, prefix=build.root, env=None):
        done = run([prefix / "bin/overlap", "validate", "-o", tmp_path / "out", *words],
                   {"OVERLAP_PYTHON": sys.executable, **(env or {})}, timeout=240, status=status)
        if done.returncode == 2:
            return done
        folder = max((tmp_path / "out").iterdir())
        record = json.loads((folder / "validate.json").read_text())
        return SimpleNamespace(
            done=done, folder=folder, record=record,
            junit=ElementTree.parse(folder / "junit.xml").getroot(),
            statuses={step["name"]: step["status"] for step in record["steps"]},
            reasons={step["name"]: step["reason"] for step in record["steps"]})
    return validate


@pytest.fixture
def fake_launcher(tmp_path):
    def fake_launcher(case="", gpu=False, aware="no", mpi="Some MPI"):
        path = tmp_path / "launcher"
        path.write_text(LAUNCHER.format(case=case, gpu=GPU.format(aware) if gpu else "", mpi=mpi))
        path.chmod(0o755)
        return ["--launcher", path]
    return fake_launcher
