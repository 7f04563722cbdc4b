"""Runs a build's programs under its own MPI, always with a timeout."""

import json
import os
import re
import signal
import subprocess
import time
from functools import cached_property

ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    # Otherwise Open MPI waits two seconds after a rank's non-zero status.
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    # Open MPI 5 would try the machine's other interfaces, and may hang on them.
    "OMPI_MCA_btl_tcp_if_include": "lo",
    # Looking for these fabrics is more than half of an Open MPI launch.
    "OMPI_MCA_mtl": "^psm,psm2,ofi",
    # Both MPIs leak at exit.
    "ASAN_OPTIONS": "detect_leaks=0",
}
LINKS = {True: [], "hosts": ["--nodes", 2], "slow hosts": ["--nodes", 2, "--rate", "200mbit"]}


def start(command, env=None, cwd=None):
    """Starts a command in a process group of its own."""
    return subprocess.Popen(
        [str(word) for word in command],
        env={**os.environ, **ENVIRONMENT, **{k: str(v) for k, v in (env or {}).items()}},
        cwd=cwd, text=True, start_new_session=True,
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def finish(process, timeout=60, status=0):
    """Waits for a started command and checks its status: a number, "failure" or None (any)."""
    try:
        out, err = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGTERM)  # A launcher passes this on to its ranks.
        try:
            out, err = process.communicate(timeout=5)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            out, err = "", ""
        raise AssertionError(f"{process.args} ran over {timeout} s\n{out}\n{err}") from None
    # Open MPI's launcher races with the agent that it starts for a second host.
    err = re.sub(r"(?m)^.* plm:[rs]sh: Warning: setpgid.*\n", "", err)
    code = process.returncode
    expected = code != 0 if status == "failure" else status in (None, code)
    assert expected, f"{process.args} gave status {code}, not {status}\n{out}\n{err}"
    return subprocess.CompletedProcess(process.args, code, out, err)


def run(command, env=None, cwd=None, timeout=60, status=0):
    return finish(start(command, env, cwd), timeout, status)


def wait_for(condition):
    """Waits for what must come true, for far longer than a loaded machine needs."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "waited for 60 s"
        time.sleep(0.02)


class Build:
    def __init__(self, root):
        self.root = root
        self.info = json.loads((root / "share/overlap/build.json").read_text())
        self.family = self.info["mpi_family"]

    @cached_property
    def banner(self):
        return run([self.info["mpiexec"], "--version"]).stdout

    @property
    def mpi_version(self):
        """For MVAPICH, that of the MPICH within it."""
        return tuple(map(int, re.search(r"(\d+)\.(\d+)", self.banner).groups()))

    @property
    def is_intel(self):
        """Such a build has MPICH's headers."""
        return "Intel" in self.banner

    def program(self, name):
        """An installed program, or one of the tests' own."""
        for folder in ("bin", "tests/bin"):
            if (self.root / folder / name).exists():
                return self.root / folder / name
        raise FileNotFoundError(f"{name} is not built in {self.root}")

    def launcher(self, ranks, link=False, bind=None):
        """The words before the program. Two ranks or fewer get a core each by default. `link` is
        true for one emulated link, "hosts" for two emulated hosts, or "slow hosts". `bind` may be
        "unset", to leave it to the launcher."""
        bind = bind or ("core" if ranks <= 2 else "none")
        binding = ["--bind-to", bind]
        if bind == "unset":
            binding = []
        elif self.is_intel:
            binding = ["-genv", *(("I_MPI_PIN", 0) if bind == "none" else ("I_MPI_PIN_DOMAIN", bind))]
        words = [self.info["mpiexec"], *binding, "-np", ranks]
        return [self.program("overlap_link"), *LINKS[link], *words] if link else words

    def mpirun(self, ranks, program, *args, link=False, bind=None, **options):
        """Runs a program (a name in this build, or a path); options are those of run()."""
        path = program if "/" in str(program) else self.program(program)
        return run([*self.launcher(ranks, link, bind), path, *args], **options)
