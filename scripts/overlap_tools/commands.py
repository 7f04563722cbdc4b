"""Runs another program for its answer. jobs.py runs MPI jobs."""

import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from .errors import Failure


def ask(command: Sequence[str], timeout_s: float, *, if_missing: str = "", given: str = "",
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None) -> "subprocess.CompletedProcess[str]":
    """Whatever its status. With no terminal, a program that calls sudo fails instead of asking."""
    try:
        return subprocess.run(command, input=given, cwd=cwd, env=env, capture_output=True,
                              errors="replace", timeout=timeout_s, start_new_session=True)
    except subprocess.TimeoutExpired:
        raise Failure(f"{command[0]} gave no answer in {timeout_s} s") from None
    except OSError as error:
        said = if_missing if isinstance(error, FileNotFoundError) else ""
        raise Failure(said or f"cannot run {command[0]}: {error.strerror}") from None
