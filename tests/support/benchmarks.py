"""Runs a benchmark briefly, and reads what it found."""

import json
from typing import NamedTuple

# The budget keeps a run short on a loaded machine, and costs only samples.
BRIEF = ("-i", 2, "-x", 1, "--max-time", 1)
ONE_CELL = "--compute 100 --modes progress"
COLLECTIVES = ["allreduce", "bcast", "reduce", "gather", "scatter", "allgather", "alltoall",
               "reduce_scatter", "sendrecv"]
MPI_COLLECTIVES = [*COLLECTIVES, "neighbor_alltoall"]


class Found(NamedTuple):
    rows: list
    meta: dict

    def cells(self, *columns):
        return [tuple(row[column] for column in columns) for row in self.rows]

    def skipped(self):
        return {each["case"]: each["reason"] for each in self.meta["skipped"]}


def launch(build, program, flags, ranks=2, **options):
    return build.mpirun(ranks, program, *BRIEF, *flags.split(), **options)


def measure(build, program, flags, **options):
    document = json.loads(launch(build, program, f"--format json {flags}", **options).stdout)
    assert document["meta"]["completed"]
    return Found(document["results"], document["meta"])


def refusal(build, program, flags, **options):
    """The one message of a run that is refused as bad usage."""
    result = launch(build, program, flags, status=2, **options)
    messages = [line for line in result.stderr.splitlines() if line.startswith("overlap_")]
    assert len(messages) == 1, result.stderr
    assert "overlap_" not in result.stdout
    return messages[0]


def corrupting(build, call):
    """The variables that make one MPI call deliver a wrong byte."""
    return {"LD_PRELOAD": build.root / "tests/lib/libcorrupting_mpi.so", "CORRUPT": call}
