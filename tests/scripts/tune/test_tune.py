"""overlap tune on a fake sysfs. PATH holds only fake GPU tools, so nothing real can change."""

import json
import os
import re
import shutil
import sys
from ast import literal_eval
from pathlib import Path

import pytest

from overlap_tools.tune import knob
from support.build import run
from support.tools import RELEASE_2, overlap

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
        (self.tools / tool).write_text(f"#!{sys.executable} -SI\n{source}")
        (self.tools / tool).chmod(0o755)
        (self.tools / "gpu.py").write_text(repr(settings))

    def gpu(self):
        return literal_eval((self.tools / "gpu.py").read_text())

    def tune(self, *words, status=0, **env):
        # Root may write to any file unless it gives that power up.
        plain = [shutil.which("setpriv"), "--bounding-set=-dac_override"] * (os.geteuid() == 0)
        return run([*plain, self.overlap, "tune", "--sysfs", self.sysfs, *words], status=status,
                   env={"PATH": self.tools, "OVERLAP_PYTHON": sys.executable, **env})


@pytest.fixture
def machine(build, tmp_path):
    return Machine(build, tmp_path)


@pytest.fixture
def tune(machine, monkeypatch):
    """In this process, and with no patience for a clock that does not move."""
    monkeypatch.setenv("PATH", str(machine.tools))
    monkeypatch.setattr(knob, "_SETTLE_S", 0)

    def tune(*words, status=0, **env):
        with monkeypatch.context() as during:
            for name, value in env.items():
                during.setenv(name, value)
            return overlap("tune", "--sysfs", machine.sysfs, *words, status=status)
    return tune


@pytest.mark.parametrize("turbo, on, off", [
    ("intel_pstate/no_turbo", "0", "1"), ("cpufreq/boost", "1", "0"),
    ("cpu0/cpufreq/boost", "1", "0")])
def test_show_apply_twice_and_restore(machine, tune, turbo, on, off):
    before = {GOVERNOR.format(0): "powersave", GOVERNOR.format(1): "schedutil", turbo: on}
    machine.write(before)
    shown = tune().stdout
    assert "powersave: would set performance" in shown and "on: would set off" in shown
    assert machine.files() == before
    tune("--apply")
    assert [machine.files()[name] for name in before] == ["performance", "performance", off]
    machine.write({GOVERNOR.format(0): "ondemand"})
    tune("--apply")
    tune("--restore")
    assert machine.files() == before
    assert "nothing to restore" in tune("--restore").stderr


def test_the_energy_preference_survives_amd_pstate(machine, tune, monkeypatch):
    preference = "cpu0/cpufreq/energy_performance_preference"
    machine.write(before := {GOVERNOR.format(0): "powersave", preference: "balance_power"})
    write_text = Path.write_text

    def as_the_driver_does(path, text):
        write_text(path, text)
        if machine.files()[GOVERNOR.format(0)] == "performance":
            write_text(machine.cpus / preference, "performance\n")

    monkeypatch.setattr(Path, "write_text", as_the_driver_does)
    tune("--apply")
    tune("--apply")
    assert [machine.files()[name] for name in before] == ["performance", "performance"]
    tune("--restore")
    assert machine.files() == before


def test_a_read_only_memory_clock_is_left_alone(machine, tune):
    machine.add_gpu("rocm-smi", before := {**AMD, "fixed_memory": True})
    assert "mclk is read-only" in tune("--apply").stdout
    assert machine.gpu() == {**before, "level": "manual", "sclk": 2}
    tune("--restore")
    assert machine.gpu() == before and not machine.files()


def test_missing_knobs_are_reported(machine, tune):
    assert tune("--apply").stdout.count("not available") == 3
    before = {GOVERNOR.format(0): "powersave",
              "cpu0/cpufreq/scaling_available_governors": "powersave"}
    machine.write(before)
    assert "performance is not among" in tune("--apply").stdout
    assert machine.files() == before


def test_a_half_done_apply_or_restore_can_be_finished(machine):
    before = {GOVERNOR.format(cpu): "powersave" for cpu in range(3)}
    machine.write(before)
    (machine.cpus / GOVERNOR.format(1)).chmod(0o444)
    assert re.search("cpu1 +FAILED: cannot set performance: permission denied",
                     machine.tune("--apply", status=1).stdout)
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
    ("nvidia-smi", NVIDIA, {"persistence": "Enabled", "gpu": 1080, "memory": 1215}),
    ("rocm-smi", AMD, {"level": "manual", "sclk": 2, "mclk": 1}),
    ("rocm-smi", {"level": "manual", "sclk": 1, "mclk": 0},
     {"level": "manual", "sclk": 2, "mclk": 1})])
def test_gpu_clocks_lock_to_supported_values(machine, tune, tool, before, locked):
    machine.add_gpu(tool, before)
    assert "would set" in tune().stdout and machine.gpu() == before
    tune("--apply")
    tune("--apply")
    assert machine.gpu() == locked
    tune("--restore")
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


@pytest.mark.parametrize("tool, before, flag, reading", [
    ("nvidia-smi", NVIDIA, "--persistence-mode", "it still reads off"),
    ("nvidia-smi", NVIDIA, "--lock-gpu-clocks", "it still runs at 210 MHz"),
    ("nvidia-smi", NVIDIA, "--lock-memory-clocks", "it still runs at 405 MHz"),
    ("rocm-smi", AMD, "--setperflevel", "level at auto"),
    ("rocm-smi", AMD, "--setsclk", "left sclk at 500 MHz"),
    ("rocm-smi", AMD, "--setmclk", "left mclk at 400 MHz")])
def test_a_refusal_with_status_0_is_found(machine, tune, tool, before, flag, reading):
    machine.add_gpu(tool, before)
    failed, = [line for line in tune("--apply", status=1, IGNORE=flag).stdout.splitlines()
               if "FAILED" in line]
    assert reading in failed
    tune("--restore")
    assert machine.gpu() == before


@pytest.mark.parametrize("tool, before, flag", [
    ("nvidia-smi", NVIDIA, "--persistence-mode"), ("nvidia-smi", NVIDIA, "--reset-gpu-clocks"),
    ("rocm-smi", {"level": "manual", "sclk": 1, "mclk": 0}, "--setsclk")])
def test_a_restore_that_did_not_take_keeps_the_old_value(machine, tune, tool, before, flag):
    machine.add_gpu(tool, before)
    tune("--apply")
    assert "FAILED" in tune("--restore", status=1, IGNORE=flag).stdout
    tune("--restore")
    assert machine.gpu() == before


@pytest.mark.parametrize("tool, before, remark", [
    ("nvidia-smi", NVIDIA, "not read back: the GPU is idle at 210 MHz"),
    ("rocm-smi", AMD, "not read back: sclk is in deep sleep")])
def test_an_idle_gpu_is_locked_on_the_drivers_word_and_says_so(machine, tune, tool, before, remark):
    machine.add_gpu(tool, {**before, "asleep": True})
    assert remark in tune("--apply").stdout
    tune("--restore")
    assert "FAILED" in tune("--apply", status=1, IGNORE="--lock-gpu-clocks --setsclk").stdout


def test_a_lock_that_the_power_limit_overrides_fails_and_is_undone(machine, tune):
    machine.add_gpu("nvidia-smi", before := {**NVIDIA, "power_cap": 900})
    assert "it still runs at 900 MHz" in tune("--apply", status=1).stdout
    tune("--restore")
    assert machine.gpu() == before


@pytest.mark.parametrize("dropped", [[], ["compute_cap"]])
def test_hoppers_memory_clock_is_left_alone(machine, tune, dropped):
    machine.add_gpu("nvidia-smi", before := {**NVIDIA, "compute_cap": "9.0", "dropped": dropped})
    assert "not available: this GPU locks its memory clock only when" in tune("--apply").stdout
    assert machine.gpu() == {**before, "persistence": "Enabled", "gpu": 1080}
    tune("--restore")
    assert machine.gpu() == before and not machine.files()


@pytest.mark.parametrize("driver", [{"default": "[Requested functionality has been deprecated]"},
                                    {"dropped": ["clocks.default_applications.graphics"]}])
def test_a_driver_without_application_clocks(machine, tune, driver):
    machine.add_gpu("nvidia-smi", {**NVIDIA, **driver})
    assert "its highest is taken" in tune("--apply").stderr and machine.gpu()["gpu"] == 1410


def test_the_state_of_the_first_release_is_restored(machine, tune):
    machine.write({GOVERNOR.format(0): "performance"})
    machine.add_gpu("nvidia-smi", {"persistence": "Enabled", "gpu": 1080, "memory": None,
                                   "compute_cap": "9.0"})
    (machine.sysfs / "overlap-tune.json").write_text(json.dumps({"format_version": 1, "saved": {
        GOVERNOR.format(0): "powersave", "nvidia/GPU-ab/persistence": "off",
        "nvidia/GPU-ab/memory": "unlocked", "nvidia/GPU-ab/gpu": "unlocked"}}))
    tune("--restore")
    assert machine.gpu() == {**NVIDIA, "compute_cap": "9.0"}
    assert machine.files() == {GOVERNOR.format(0): "powersave"}


def test_the_state_of_the_second_release_is_restored(machine, tune):
    machine.write({GOVERNOR.format(0): "performance", "cpufreq/boost": "0"})
    machine.add_gpu("rocm-smi", {"level": "manual", "sclk": 2, "mclk": 1})
    shutil.copy(RELEASE_2 / "overlap-tune.json", machine.sysfs)
    tune("--restore")
    assert machine.gpu() == AMD
    assert machine.files() == {GOVERNOR.format(0): "powersave", "cpufreq/boost": "1"}


def test_bad_usage(machine, tune):
    assert "not allowed with" in tune("--apply", "--restore", status=2).stderr
    assert "has no devices" in tune("--sysfs", machine.tools, status=2).stderr
