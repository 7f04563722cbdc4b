# This recipe is untested: it has never been run under Spack. It is written for Spack 1.0.
# flake8: noqa: F403, F405
# mypy: ignore-errors

from pathlib import Path

from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage
from spack_repo.builtin.build_systems.rocm import ROCmPackage

from spack.package import *


class Overlap(CMakePackage, CudaPackage, ROCmPackage):
    """Asynchronous progress for MPI, and benchmarks that measure overlap."""

    # The checkout that this recipe is in.
    git = Path(__file__).resolve().parents[5].as_uri()

    version("main", branch="main")

    # The base classes add the variants cuda, cuda_arch, rocm and amdgpu_target.
    variant("plots", default=True, description="Draw figures and reports with matplotlib")
    variant("extra_mpis", default="none", values=str, multi=True,
            description="C compiler wrappers of further MPIs that progress_run serves")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("cli11", type="build")
    depends_on("nlohmann-json", type="build")
    depends_on("mpi@3:")
    depends_on("hwloc@2.1:")
    depends_on("numactl")
    depends_on("fmt")
    depends_on("hip", when="+rocm")  # The base class brings only a compiler for the language.
    depends_on("python@3.11:", type=("build", "run"))
    depends_on("py-charset-normalizer@3:", type="run")
    depends_on("py-psutil", type="run")
    depends_on("py-tabulate@0.8.9:", type="run")
    depends_on("py-matplotlib@3.6:", type="run", when="+plots")

    conflicts("platform=darwin", msg="Overlap needs Linux")

    def cmake_args(self):
        spec = self.spec
        args = [
            self.define("BUILD_TESTING", False),
            self.define("MPI_C_COMPILER", spec["mpi"].mpicc),
            self.define("MPI_CXX_COMPILER", spec["mpi"].mpicxx),
            self.define("OVERLAP_PYTHON", spec["python"].command.path),
            self.define("OVERLAP_EXTRA_MPIS",
                        [path for path in spec.variants["extra_mpis"].value if path != "none"]),
        ]
        for variant_name, language, package, compiler, targets in (
            ("cuda", "CUDA", "cuda", "nvcc", "cuda_arch"),
            ("rocm", "HIP", "hip", "hipcc", "amdgpu_target"),
        ):
            args.append(self.define_from_variant(f"OVERLAP_{language}", variant_name))
            if spec.satisfies(f"+{variant_name}"):
                chosen = [name for name in spec.variants[targets].value if name != "none"]
                args += [
                    self.define(f"OVERLAP_{language}_COMPILER",
                                join_path(spec[package].prefix.bin, compiler)),
                    self.define(f"OVERLAP_{language}_ARCHITECTURES", chosen),
                ]
        return args
