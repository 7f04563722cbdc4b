import os

import pytest

from overlap_tools.installation import Installation
from overlap_tools.launchers import rank_count_flag

OPEN_MPI = ("--allow-run-as-root " * (os.geteuid() == 0)
            + "--oversubscribe --bind-to core:overload-allowed")


@pytest.mark.parametrize("name, version, family, words", [
    ("mpiexec", "HYDRA build details:", "other", "--bind-to core"),
    ("mpirun", "Intel(R) MPI Library for Linux* OS, Version 2021.17", "mpich",
     "-genv I_MPI_PIN_DOMAIN core"),
    ("mpiexec", "mpiexec version 1.8.0 revision 1", "mpich", "--cpu-bind core"),
    ("mpiexec.openmpi", "mpiexec.openmpi (OpenRTE) 4.1.4", "openmpi", OPEN_MPI),
    ("mpiexec", "mpiexec (Open MPI) 5.0.11", "other", OPEN_MPI),
    ("mpiexec", "a site's wrapper", "mpich", "--bind-to core"),
    ("mpiexec", "a site's wrapper", "other", ""),
    ("srun", "slurm 22.05.8", "mpich", "")])
def test_each_launcher_binds_with_its_own_words(tmp_path, name, version, family, words):
    (tmp_path / name).write_text(f'#!/bin/sh\n[ "$*" = --version ] && echo "{version}"\n')
    (tmp_path / name).chmod(0o755)
    installation = Installation(tmp_path, "0", family, str(tmp_path / name))
    assert installation.launcher(2)[1:] == [*words.split(), "-n", "2"]


@pytest.mark.parametrize("launcher, flag", [
    ("mpirun -np 4", "-np"), ("/opt/mpiexec.hydra -n 4", "-n"), ("srun -n4", "-n"),
    ("srun --ntasks=4", "--ntasks"), ("srun -N 2 --ntasks-per-node 4", ""), ("prterun -n 2", "-n"),
    ("nice -n 5 mpirun -npernode 2", "")])
def test_a_rank_count_is_found_in_a_launcher(launcher, flag):
    assert rank_count_flag(launcher.split()) == flag
