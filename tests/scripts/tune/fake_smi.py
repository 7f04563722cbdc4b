"""Imitates nvidia-smi or rocm-smi for one GPU, whose settings are in gpu.json beside the tool.

The variable REFUSE names a flag that fails, and KILL_AFTER one after which the caller is killed.
"""

import json
import os
import sys
from pathlib import Path

PAIRS = [(1215, 1410), (1215, 1110), (1215, 1080), (405, 1500)]
STEPS = {"mclk": [400, 1600], "sclk": [500, 900, 1700], "socclk": [2000]}


def nvidia(gpu, words):
    flag, _, value = next(word for word in words if word.startswith("--")).partition("=")
    if flag == "--query-gpu":
        print(gpu["persistence"] if value == "persistence_mode" else "0, GPU-ab, 210, 405, 1095")
    elif flag == "--query-supported-clocks":
        print(*(f"{memory}, {graphics}" for memory, graphics in PAIRS), sep="\n")
    elif flag == "--persistence-mode":
        gpu["persistence"] = ["Disabled", "Enabled"][int(value)]
    else:
        gpu[flag.split("-")[3]] = value or None


def amd(gpu, words):
    if "--showperflevel" in words:
        print(f"GPU[0]\t\t: Performance Level: {gpu['level']}")
    elif "--showclkfrq" in words:
        for clock, steps in STEPS.items():
            print(f"GPU[0]\t\t: Supported {clock} frequencies on GPU0")
            for step, mhz in enumerate(steps):
                print(f"GPU[0]\t\t: {step}: {mhz}Mhz" + " *" * (step == gpu.get(clock)))
    elif words[-2] != "--setperflevel":
        gpu[words[-2].removeprefix("--set")] = int(words[-1])
    elif words[-1] == "auto":
        gpu.update(level="auto", sclk=0, mclk=0)
    else:
        gpu["level"] = words[-1]


def main():
    path = Path(sys.argv[0]).with_name("gpu.json")
    gpu = json.loads(path.read_text())
    flags = [word.partition("=")[0] for word in sys.argv]
    if os.environ.get("REFUSE") in flags:
        sys.exit("Insufficient Permissions")
    (nvidia if "nvidia" in Path(sys.argv[0]).name else amd)(gpu, sys.argv[1:])
    path.write_text(json.dumps(gpu))
    if os.environ.get("KILL_AFTER") in flags:
        os.kill(os.getppid(), 9)


main()
