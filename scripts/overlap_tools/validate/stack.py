"""The steps that libexec/overlap/stack_probe carries out."""

import re
from pathlib import Path

from ..errors import Failure
from ..installation import Installation
from .step import Context, Facts, Skipped, Step

# The first whose name is in the MPI's version string applies.
_GPU_SWITCHES = {
    "cray": "set MPICH_GPU_SUPPORT_ENABLED=1, and link the GTL library by loading the "
            "craype-accel module before you build",
    "mvapich": "set MV2_USE_{vendor}=1 (MVAPICH2) or MVP_ENABLE_GPU=1",
    "intel": "set I_MPI_OFFLOAD=1",
    "open mpi": "use an Open MPI and a UCX built for {vendor}, with OMPI_MCA_pml=ucx; "
                "conda-forge's also needs OMPI_MCA_opal_cuda_support=true",
    "mpich": "use an MPICH built for {vendor}, with MPIR_CVAR_ENABLE_GPU=1",
    "": "see how this MPI turns on support for {vendor}",
}


def probe_program(installation: Installation) -> Path:
    return installation.program("stack_probe", "libexec/overlap")


def _probe(context: Context, check: str, ranks: int = 2) -> Facts:
    output = context.launch(ranks, [probe_program(context.settings.installation), check])
    facts = {name: " ".join(value.split())
             for name, value in re.findall(r"\bfact (\w+) (.*)", output)}
    # The probe says this last, once every rank has passed.
    if "ranks" not in facts:
        raise Failure("the launcher returned, but stack_probe did not run to its end")
    if facts.pop("ranks") != str(ranks):
        raise Failure(f"{ranks} ranks did not join one job; is the launcher another MPI's?")
    return facts


def gpu_hint(facts: Facts) -> str:
    hint = next(text for name, text in _GPU_SWITCHES.items() if name in facts["mpi"].lower())
    return "hint: " + hint.format(vendor=facts["gpu_vendor"].upper())


def _versions(context: Context) -> str:
    facts = context.facts
    facts.update(_probe(context, "versions"))
    parts = [facts["mpi"], f"UCX {facts.get('ucx', 'not loaded')}"]
    if "gpu_vendor" not in facts:
        return "; ".join([*parts, "0 GPUs"])
    return "; ".join([*parts, facts.get("gpu_runtime", "GPU runtime of unknown version"),
                      facts.get("collective_library", "no NCCL or RCCL"),
                      f"{facts['gpu_count']} x {facts['gpu_model']}"])


def _thread_levels(context: Context) -> str:
    level = _probe(context, "thread-serialized")["thread_level"]
    if level not in ("serialized", "multiple"):
        raise Failure(f"this MPI gives only {level}, and libprogress needs serialized")
    if _probe(context, "thread-multiple")["thread_level"] == "multiple":
        return "serialized and multiple work"
    return "serialized works; multiple is not offered"


def _unaligned(context: Context) -> str:
    try:
        _probe(context, "rma-unaligned")
    except Failure as error:
        if "wrong data" not in str(error):
            raise
        raise Failure(f"{error}; this is the MPI's fault, and spares programs that align their "
                      "windows, as Overlap's do") from None
    return "windows that are not 16-byte aligned read correctly"


def _gpu_query(context: Context) -> str:
    vendor = context.gpu_vendor()
    aware = _probe(context, "versions")["gpu_aware"]
    if aware == "unknown":
        raise Skipped("this MPI has no query; gpu-transfer decides")
    if aware == "no":
        raise Failure(f"the MPI says that it takes no {vendor} memory; {gpu_hint(context.facts)}")
    return f"the MPI says that it takes {vendor} memory"


def _gpu_transfer(context: Context) -> str:
    context.gpu_vendor()
    try:
        _probe(context, "gpu-transfer")
    except Failure as error:
        raise Failure(f"{error}; {gpu_hint(context.facts)}") from None
    return "messages between device buffers arrive intact"


VERSIONS = Step("versions", "MPI, UCX, CUDA or ROCm, NCCL or RCCL, and the GPUs", _versions)
STEPS = [
    VERSIONS,
    Step("thread-levels", "messages from a second thread, at each level", _thread_levels),
    Step("rma-unaligned", "MPI_Get from windows that are not 16-byte aligned", _unaligned),
    Step("gpu-query", "whether the MPI says that it is GPU-aware", _gpu_query),
    Step("gpu-transfer", "whether it really is", _gpu_transfer),
]
