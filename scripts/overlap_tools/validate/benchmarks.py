"""The steps that run Overlap's own benchmarks, which verify the data of every sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..errors import Failure
from ..files import read_versioned_json
from ..results.load import load
from ..results.model import Cell
from .step import Context, NoGpu, Skipped, Step

_COLLECTIVES = ("bcast", "reduce", "gather", "scatter", "allgather", "alltoall")
_ALL_COLLECTIVES = ",".join([*_COLLECTIVES, "allreduce", "reduce_scatter"])
_RMA_OPERATIONS = "put,get,accumulate,get_accumulate,rput,rget,rget_accumulate"


@dataclass(frozen=True)
class Run:
    cells: list[Cell]
    left_out: str  # A remark on the cases that the benchmark skipped, if any.

    def figure(self, column: str, pick: Callable[[list[int]], int]) -> str:
        """A column's value at the smallest or the largest size."""
        values = {cell.case.size_bytes or 0: value for cell in self.cells
                  if (value := getattr(cell.values, column))}
        size = pick(list(values))
        unit = "us" if column.endswith("_us") else "MB/s"
        return f"{values[size]:,.2f} {unit} at {_size_text(size)}"


def _size_text(size: int) -> str:
    return next(f"{size // scale} {unit}" for scale, unit in (
        (1 << 20, "MiB"), (1 << 10, "KiB"), (1, "B")) if size % scale == 0)


def _sizes(context: Context, largest: str) -> list[str]:
    return ["-m", f"8:{'256K' if context.settings.quick else largest}"]


def measure(context: Context, program: str, ranks: int, *words: str, samples: int = 20,
            wrapper: Sequence[str | Path] = ()) -> Run:
    settings = context.settings
    parent = context.folder / context.name
    folder = parent / str(len(list(parent.glob("*"))) + 1)
    count = min(samples, 5) if settings.quick else samples
    context.launch(ranks, [*wrapper, settings.installation.program(program), *words, "-i",
                           str(count), "-x", "1", "--max-time", f"{settings.timeout_s / 2:g}",
                           "-o", folder])
    if not (folder / "meta.json").exists():
        raise Failure(f"{program} left no results in {folder}, which rank 0's node must share")
    meta = read_versioned_json(folder / "meta.json")
    if not meta["completed"] or meta["ranks"] != ranks:
        raise Failure(f"{program} did not complete its cases on {ranks} rank(s)")
    skipped = meta["skipped"]
    return Run(load(folder).cells,
               f"; {len(skipped)} case(s) skipped: {skipped[0]['reason']}" if skipped else "")


def _memory(context: Context, kind: str, transfer: str = "direct") -> list[str]:
    """The flags that hand the MPI itself `host`, `device` or `managed` buffers.

    Left to choose, a benchmark would stage them through the host, and pass on any MPI.
    """
    if kind == "host":
        return []
    vendor = context.gpu_vendor()
    if context.facts["gpu_aware"] == "no":
        raise NoGpu("the MPI is not GPU-aware (see gpu-query)")
    if kind == "managed" and context.facts["managed_memory"] != "yes":
        raise Skipped("this GPU has no managed memory")
    return ["-d", vendor if kind == "device" else kind, "--transfer", transfer]


def _progress(context: Context) -> str:
    run = measure(context, "overlap_waits", 2, "--modes", "none,progress", "--compute",
                  "3ms" if context.settings.quick else "10ms", samples=3)
    alone, helped = ([cell.needs_partner for cell in run.cells if cell.case.mode == mode]
                     for mode in ("none", "progress"))
    if not alone or len(alone) != len(helped) or None in alone + helped:
        raise Failure("overlap_waits gave no answer for one of its modes")
    return (f"this MPI completes {alone.count(False)} of {len(alone)} waits without the partner, "
            f"and {helped.count(False)} with libprogress{run.left_out}")


def _verified(run: Run) -> str:
    operations = {cell.case.operation for cell in run.cells}
    largest = _size_text(max(cell.case.size_bytes or 0 for cell in run.cells))
    return f"{len(operations)} operation(s) verified up to {largest}{run.left_out}"


def _pt2pt(kind: str, context: Context) -> str:
    return _verified(measure(context, "overlap_pt2pt", 2, "--op", "latency,bandwidth,bibandwidth",
                             *_memory(context, kind), *_sizes(context, "4M"), samples=3))


def _collectives(kind: str, context: Context) -> str:
    return _verified(measure(
        context, "overlap_coll", context.settings.ranks, "--blocking", "--op", _ALL_COLLECTIVES,
        *_memory(context, kind), *_sizes(context, "1M"), samples=3))


def _rma(kind: str, context: Context) -> str:
    # RMA is never staged: `auto` leaves out what a GPU-aware MPI is known not to support.
    transfer = "auto" if context.facts.get("gpu_aware") == "yes" else "direct"
    return _verified(measure(
        context, "overlap_rma", context.settings.ranks, "--op", _RMA_OPERATIONS, "--modes", "none",
        "--compute", "0", "--ops-per-target", "1", *_memory(context, kind, transfer),
        *_sizes(context, "1M"), samples=3))


def _pair(operation: str, sender: str, receiver: str, context: Context) -> str:
    memory = [*_memory(context, "device"), sender, receiver] if "D" in sender + receiver else []
    run = measure(context, "overlap_pt2pt", 2, "--op", operation, *_sizes(context, "4M"), *memory)
    if operation == "latency":
        return run.figure("latency_us", min) + run.left_out
    return run.figure("bandwidth_mbps", max) + run.left_out


def _timed_collective(operation: str, context: Context) -> str:
    findings = []
    takes_device = context.facts.get("gpu_aware", "no") != "no"
    for kind in ("host", "device") if takes_device else ("host",):
        run = measure(context, "overlap_coll", context.settings.ranks, "--blocking", "--op",
                      operation, *_memory(context, kind), *_sizes(context, "32M"))
        findings.append(f"{kind}: {run.figure('latency_us', min)}, "
                        f"{run.figure('latency_us', max)}{run.left_out}")
    return "; ".join(findings)


def _vendor_collectives(context: Context) -> str:
    library = "nccl" if context.gpu_vendor() == "cuda" else "rccl"
    if "collective_library" not in context.facts:
        raise Skipped(context.facts["no_collective_library"])
    words = ["--library", library, "--blocking", "--op", _ALL_COLLECTIVES, *_sizes(context, "32M")]
    ranks, gpus = context.settings.ranks, int(context.facts["gpu_count"])
    try:
        run = measure(context, "overlap_coll", ranks, *words)
    except Failure as error:
        # Only the job can tell how the launcher spreads ranks over nodes.
        if "needs a GPU for each rank" not in str(error) or gpus >= ranks:
            raise
        ranks = gpus
        run = measure(context, "overlap_coll", ranks, *words)
    return f"on {ranks} GPU(s), {_verified(run)}"


def _transfer_matrix(context: Context) -> str:
    run = measure(context, "overlap_transfer", 1, "-d", context.gpu_vendor(),
                  "-m", "4M" if context.settings.quick else "64M")
    rates = [cell.values.bandwidth_mbps or 0 for cell in run.cells]
    return f"{len(rates)} transfer(s), {min(rates):,.0f} to {max(rates):,.0f} MB/s{run.left_out}"


STEPS = [
    Step("progress", "which waits the MPI completes alone, and which with libprogress", _progress),
    *(Step(f"{name}-{kind}", f"{what} on {kind} memory", partial(check, kind))
      for name, what, check in (("pt2pt", "correct messages", _pt2pt),
                                ("coll", "correct collectives", _collectives),
                                ("rma", "correct one-sided operations", _rma))
      for kind in ("host", "device", "managed")),
    *(Step(f"{operation}-{sender}-{receiver}".lower(), f"{operation} from {sender} to {receiver}",
           partial(_pair, operation, sender, receiver))
      for operation in ("latency", "bandwidth")
      for sender in "DH" for receiver in "DH"),
    *(Step(operation, f"{operation} up to 32 MiB", partial(_timed_collective, operation))
      for operation in _COLLECTIVES),
    Step("nccl-rccl", "the vendor's collectives up to 32 MiB", _vendor_collectives),
    Step("transfer-matrix", "copies between every NUMA node and GPU", _transfer_matrix),
]
