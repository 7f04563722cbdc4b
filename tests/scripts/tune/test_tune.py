"""overlap tune on a fake sysfs. PATH holds only fake GPU tools, so nothing real can change."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from support.build import run

NVIDIA = {"persistence": "Disabled", "gpu": None, "memory": None}
AMD = {"level": "auto", "sclk": 0, "mclk": 0}
GOVERNOR = "cpu{}/cpufreq/scaling_governor"


class Machine:
    def __init__(self, build, root):
        self.overlap, self.sysfs, self.tools = build.program("overlap"), root / "sys", root / "bin"
        self.cpus = self.sysfs / "devices/system/cpu"
        self.cpus.mkdir(parents=True)
        self.tools.mkdir()
        for name in ("dirname", "readlink"):
            (self.tools / name).symlink_to(shutil.which(name))

    def write(self, files):
        for name, text in files.items():
            (self.cpus / name).parent.mkdir(parents=True, exist_ok=True)
            (self.cpus / name).write_text(f"{text}\n")

    def files(self):
        return {os.path.relpath(path, self.cpus): path.read_text().strip()
                for path in self.sysfs.rglob("*") if path.is_file()}

    def add_gpu(self, tool, settings):
        source = Path(__file__).with_name("fake_smi.py").read_text()
        (self.tools / tool).write_text(f"#!{sys.executable} -S\n{source}")
        (self.tools / tool).chmod(0o755)
        (self.tools / "gpu.json").write_text(json.dumps(settings))

    def gpu(self):
        return json.loads((self.tools / "gpu.json").read_text())

    def tune(self, *words, status=0, **env):
        # Root may write to any file unless it gives that power up.
        plain = [shutil.which("setpriv"), "--bounding-set=-dac_override"] * (os.geteuid() == 0)
        return run([*plain, self.overlap, "tune", "--sysfs", self.sysfs, *words], status=status,
                   env={"PATH": self.tools, "OVERLAP_PYTHON": sys.executable, **env})


@pytest.fixture
def machine(build, tmp_path):
    return Machine(build, tmp_path)


@pytest.mark.parametrize("turbo, on, off", [
    ("intel_pstate/no_turbo", "0", "1"), ("cpufreq/boost", "1", "0"),
    ("cpu0/cpufreq/boost", "1", "0")])
def test_show_apply_twice_and_restore(machine, turbo, on, off):
    before = {GOVERNOR.format(0): "powersave", GOVERNOR.format(1): "schedutil", turbo: on}
    machine.write(before)
    shown = machine.tune().stdout
    assert "powersave: would set performance" in shown and "on: would set off" in shown
    assert machine.files() == before
    machine.tune("--apply")
    assert [machine.files()[name] for name in before] == ["performance", "performance", off]
    machine.write({GOVERNOR.format(0): "ondemand"})
    machine.tune("--apply")
    machine.tune("--restore")
    assert machine.files() == before
    assert "nothing to restore" in machine.tune("--restore").stderr


def test_missing_knobs_are_reported(machine):
    assert machine.tune("--apply").stdout.count("not available") == 3
    before = {GOVERNOR.format(0): "powersave",
              "cpu0/cpufreq/scaling_available_governors": "powersave"}
    machine.write(before)
    assert "performance is not among" in machine.tune("--apply").stdout
    assert machine.files() == before


def test_a_half_done_apply_or_restore_can_be_finished(machine):
    before = {GOVERNOR.format(cpu): "powersave" for cpu in range(3)}
    machine.write(before)
    (machine.cpus / GOVERNOR.format(1)).chmod(0o444)
    assert "cpu1       FAILED: cannot set performance: permission denied" in machine.tune(
        "--apply", status=1).stdout
    assert [machine.files()[name] for name in before] == ["performance", "powersave", "performance"]
    (machine.cpus / GOVERNOR.format(2)).chmod(0o444)
    machine.tune("--restore", status=1)
    (machine.cpus / GOVERNOR.format(2)).chmod(0o644)
    machine.tune("--restore")
    assert machine.files() == before


def test_nothing_changes_unless_the_old_state_can_be_saved(machine):
    machine.write({GOVERNOR.format(0): "powersave"})
    machine.sysfs.chmod(0o555)
    assert "cannot save the old settings" in machine.tune("--apply", status=1).stdout
    machine.sysfs.chmod(0o755)
    (machine.sysfs / "overlap-tune.json").write_text("{")
    assert "nothing was changed" in machine.tune("--apply", status=1).stderr
    assert machine.files()[GOVERNOR.format(0)] == "powersave"


@pytest.mark.parametrize("tool, before, locked", [
    ("nvidia-smi", NVIDIA, {"persistence": "Enabled", "gpu": "1080,1080", "memory": "1215,1215"}),
    ("rocm-smi", AMD, {"level": "manual", "sclk": 2, "mclk": 1}),
    ("rocm-smi", {"level": "manual", "sclk": 1, "mclk": 0},
     {"level": "manual", "sclk": 2, "mclk": 1})])
def test_gpu_clocks_lock_to_supported_values(machine, tool, before, locked):
    machine.add_gpu(tool, before)
    assert "would set" in machine.tune().stdout and machine.gpu() == before
    machine.tune("--apply")
    machine.tune("--apply")
    assert machine.gpu() == locked
    machine.tune("--restore")
    assert machine.gpu() == before and not machine.files()


@pytest.mark.parametrize("tool, before, status, fault", [
    ("nvidia-smi", NVIDIA, 1, {"REFUSE": "--lock-gpu-clocks"}),
    ("nvidia-smi", NVIDIA, -9, {"KILL_AFTER": "--lock-gpu-clocks"}),
    ("rocm-smi", AMD, 1, {"REFUSE": "--setmclk"})])
def test_a_broken_gpu_apply_is_undone(machine, tool, before, status, fault):
    machine.add_gpu(tool, before)
    done = machine.tune("--apply", status=status, **fault)
    assert machine.gpu() != before and (status < 0 or "Insufficient Permissions" in done.stdout)
    machine.tune("--restore")
    assert machine.gpu() == before


def test_bad_usage(machine):
    assert "not allowed with" in machine.tune("--apply", "--restore", status=2).stderr
    assert "has no devices" in machine.tune("--sysfs", machine.tools, status=2).stderr
