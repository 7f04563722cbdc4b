"""A real one-node Slurm, private to the test session. Ask for the `slurm` fixture.

The daemons live in their own network, host-name, mount and process namespaces, so they meet no
Slurm of this machine, and all end when the namespaces' first process does.
"""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from support.build import run

NODE = "slurmnode"
SEARCH_PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
TOOLS = "unshare nsenter setpriv ip munged slurmctld slurmd sbatch srun squeue sinfo".split()
UNSHARE = "unshare --net --uts --pid --mount-proc --fork --kill-child".split()
PMI = {"mpich": "pmi2", "openmpi": "pmix", "other": "pmi2"}  # The standard ABI is MPICH's.

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={node}
SlurmUser=root
AuthInfo=socket={root}/munge.socket
StateSaveLocation={root}/state
SlurmdSpoolDir={root}/spool
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/slurmd.pid
TmpFS={root}
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
ReturnToService=2
KillWait=2
EnforcePartLimits=ALL
{hardware}
PartitionName=test Nodes={node} Default=YES State=UP
PartitionName=short Nodes={node} MaxTime=5 State=UP
"""

# Slurm's name look-ups fail unless an interface other than the loopback has an address.
BOOT = f"""\
set -e
hostname {NODE}
ip link set lo up
ip link add veth0 type veth peer name veth1
ip address add 192.0.2.1/24 dev veth0
ip link set veth0 up
ip link set veth1 up
printf '127.0.0.1 localhost\\n192.0.2.1 {NODE}\\n' >hosts
mount --bind hosts /etc/hosts
munged --foreground --force --socket="$PWD/munge.socket" --key-file="$PWD/munge.key" \\
  --pid-file="$PWD/munge.pid" --seed-file="$PWD/munge.seed" &
until [ -S munge.socket ]; do kill -0 $!; sleep 0.05; done
slurmctld -D &
slurmd -D &
touch booted
wait
"""


class Slurm:
    def __init__(self, root):
        self.root = root
        self.env = {"SLURM_CONF": str(root / "slurm.conf")}
        for folder in ("state", "spool"):
            (root / folder).mkdir()
        (root / "munge.key").write_bytes(os.urandom(128))
        (root / "munge.key").chmod(0o600)
        found = run(["slurmd", "-C"], {"PATH": SEARCH_PATH}).stdout.splitlines()[0].split()
        hardware = [word for word in found[1:] if not word.startswith("RealMemory")]
        (root / "slurm.conf").write_text(CONFIGURATION.format(
            node=NODE, root=root, hardware=" ".join([f"NodeName={NODE}", *hardware])))
        with (root / "daemons.log").open("w") as log:
            self.process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *UNSHARE, "sh", "-c", BOOT], cwd=root,
                env={**self.env, "PATH": SEARCH_PATH}, start_new_session=True,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def command(self, words, cwd=None):
        """The same command, run on the cluster's node."""
        spaces = Path("/proc", str(self.process.pid), "ns")
        return ["nsenter", f"--net={spaces}/net", f"--uts={spaces}/uts", f"--mount={spaces}/mnt",
                f"--pid={spaces}/pid_for_children", "env", f"--chdir={cwd or os.getcwd()}",
                f"SLURM_CONF={self.env['SLURM_CONF']}", *words]

    def run(self, words, cwd=None, **options):
        """Options are those of support.build.run."""
        return run(self.command(words, cwd), **options)

    @staticmethod
    def srun(build, ranks):
        """The words before an MPI program of this build."""
        return ["srun", f"--mpi={PMI[build.family]}", "-n", ranks]

    def wait_until_idle(self):
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and self.process.poll() is None:
            if (self.root / "booted").exists() and self.run(
                    ["sinfo", "--noheader", "--format=%T"], status=None).stdout.strip() == "idle":
                return
            time.sleep(0.1)
        pytest.fail("Slurm did not come up:\n" + (self.root / "daemons.log").read_text())

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="session")
def slurm():
    missing = [tool for tool in TOOLS if not shutil.which(tool, path=SEARCH_PATH)]
    if missing:
        pytest.skip(f"a private Slurm needs {', '.join(missing)}")
    if os.geteuid() != 0 or run([*UNSHARE, "true"], status=None).returncode != 0:
        pytest.skip("a private Slurm needs root, and the right to make namespaces")
    # Not under pytest's folder, whose path can be too long for a socket.
    root = Path(tempfile.mkdtemp(prefix="slurm-"))
    cluster = Slurm(root)
    try:
        cluster.wait_until_idle()
        yield cluster
    finally:
        cluster.stop()
        shutil.rmtree(root, ignore_errors=True)
