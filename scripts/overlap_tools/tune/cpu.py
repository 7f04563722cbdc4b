"""The governor, the energy preference and turbo, through sysfs."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from ..errors import Failure
from .knob import Knob, Missing

CPU_FOLDER = "devices/system/cpu"


def _text(path: Path) -> str | None:
    """None for a file that is absent, or that belongs to an offline CPU."""
    try:
        return path.read_text().strip()
    except OSError:
        return None


def _file_knob(cpus: Path, name: str, kind: str, device: str, wanted: str,
               spelling: Mapping[str, str]) -> Knob:
    """`spelling` gives the file's text for each value that it does not hold as it is."""
    path = cpus / name

    def read() -> str | None:
        text = _text(path)
        return next((value for value, spelt in spelling.items() if spelt == text), text)

    def write(value: str) -> None:
        try:
            path.write_text(spelling.get(value, value) + "\n")
        except PermissionError:
            raise Failure("permission denied; this needs root, and firmware that allows it") \
                from None
        except OSError as error:
            raise Failure(f"the kernel refused it: {error.strerror}") from None
        if read() != value:
            raise Failure(f"it still reads {read()}")

    return Knob(name, kind, device, wanted, read, write)


def _cpus_with(cpus: Path, name: str) -> list[str]:
    found = [cpu.name for cpu in cpus.glob("cpu[0-9]*") if _text(cpu / name) is not None]
    return sorted(found, key=lambda cpu: (len(cpu), cpu))


def _governors(cpus: Path) -> Iterator[Knob | Missing]:
    names = _cpus_with(cpus, "cpufreq/scaling_governor")
    if not names:
        yield Missing("governor", "no cpufreq driver, as is usual in a virtual machine")
    for cpu in names:
        offered = _text(cpus / cpu / "cpufreq/scaling_available_governors")
        if offered is None or "performance" in offered.split():
            # The performance governor forces the preference, and amd-pstate does not put it back.
            # It can be written only under another governor, so it is set first and restored last.
            if _text(cpus / (name := f"{cpu}/cpufreq/energy_performance_preference")) is not None:
                yield _file_knob(cpus, name, "energy preference", cpu, "performance", {})
            yield _file_knob(cpus, f"{cpu}/cpufreq/scaling_governor", "governor", cpu,
                             "performance", {})
        else:
            yield Missing("governor", f"performance is not among those offered ({offered})")


def _turbo(cpus: Path) -> Iterator[Knob | Missing]:
    boost = {"on": "1", "off": "0"}
    if _text(cpus / "intel_pstate/no_turbo") is not None:
        yield _file_knob(cpus, "intel_pstate/no_turbo", "turbo", "all", "off",
                         {"on": "0", "off": "1"})
    elif _text(cpus / "cpufreq/boost") is not None:
        yield _file_knob(cpus, "cpufreq/boost", "turbo", "all", "off", boost)
    elif names := _cpus_with(cpus, "cpufreq/boost"):
        for cpu in names:
            yield _file_knob(cpus, f"{cpu}/cpufreq/boost", "turbo", cpu, "off", boost)
    else:
        yield Missing("turbo", "neither intel_pstate/no_turbo nor cpufreq/boost exists")


def cpu_knobs(sysfs: Path) -> Iterator[Knob | Missing]:
    yield from _governors(sysfs / CPU_FOLDER)
    yield from _turbo(sysfs / CPU_FOLDER)
