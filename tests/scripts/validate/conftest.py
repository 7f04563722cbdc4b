import json
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from overlap_tools import installation, jobs
from support.build import ENVIRONMENT
from support.tools import overlap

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
def validate(build, tmp_path, monkeypatch):
    """Runs overlap validate, and gives its output, its folder and its steps by name."""
    def validate(*words, status=0, prefix=build.root, env=None):
        monkeypatch.setattr(installation, "_OWN_PREFIX", prefix)
        for name, value in {**ENVIRONMENT, **(env or {})}.items():
            monkeypatch.setenv(name, str(value))
        done = overlap("validate", "-o", tmp_path / "out", *words, status=status)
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
def fake_launcher(tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "_GRACE_S", 0.1)  # It has no other nodes to clear.

    def fake_launcher(case="", gpu=False, aware="no", mpi="Some MPI"):
        path = tmp_path / "launcher"
        path.write_text(LAUNCHER.format(case=case, gpu=GPU.format(aware) if gpu else "", mpi=mpi))
        path.chmod(0o755)
        return ["--launcher", path]
    return fake_launcher
