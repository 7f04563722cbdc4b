"""Imitates nvidia-smi or rocm-smi for one GPU, whose settings are in gpu.py beside the tool.

Variables name flags: REFUSE one that fails, IGNORE those that fail with status 0, and KILL_AFTER
one after which the caller is killed. The wording follows nvidia-smi's manual and published output,
and rocm-smi's source. It is no evidence about a real GPU.
"""

import os
import sys

PAIRS = [(1215, 1410), (1215, 1110), (1215, 1080), (405, 1500)]
STEPS = {"mclk": [400, 1600], "sclk": [500, 900, 1700], "socclk": [2000]}


def nvidia_query(gpu, names):
    is_idle = gpu.get("asleep") or not gpu["gpu"]
    fields = {"index": 0, "uuid": "GPU-ab", "persistence_mode": gpu["persistence"],
              "clocks.gr": 210 if is_idle else min(gpu["gpu"], gpu.get("power_cap", 9999)),
              "clocks.mem": gpu["memory"] or 405, "compute_cap": gpu.get("compute_cap", "8.0"),
              "clocks.default_applications.graphics": gpu.get("default", 1095),
              "clocks_throttle_reasons.gpu_idle": "Active" if is_idle else "Not Active"}
    for name in names:
        if name not in fields or name in gpu.get("dropped", []):
            print(f'Field "{name}" is not a valid field to query.')
            sys.exit(2)
    print(*(fields[name] for name in names), sep=", ")


def nvidia_lock(gpu, clock, rates):
    if clock == "memory" and gpu.get("compute_cap") == "9.0":
        print("This option is not supported. Please use --lock-memory-clocks-deferred instead.")
        return
    gpu[clock] = int(rates.split(",")[0]) if rates else None
    if rates:
        title, name = {"gpu": ("GPU", "gpuClk"), "memory": ("Memory", "memClk")}[clock]
        print(f'{title} clocks set to "({name}Min {gpu[clock]}, {name}Max {gpu[clock]})" '
              "for GPU 00000000:01:00.0")
    print("All done.")


def nvidia(gpu, words):
    flag, _, value = next(word for word in words if word.startswith("--")).partition("=")
    if flag == "--query-gpu":
        nvidia_query(gpu, value.split(","))
    elif flag == "--query-supported-clocks":
        print(*(f"{memory}, {graphics}" for memory, graphics in PAIRS), sep="\n")
    elif flag == "--persistence-mode":
        gpu["persistence"] = ["Disabled", "Enabled"][int(value)]
        print("All done.")
    else:
        clock, _ = flag.split("-")[3:]  # A deferred lock, which nothing could undo, fails here.
        nvidia_lock(gpu, clock, value)


def amd(gpu, words):
    if "--showperflevel" in words:
        print(f"GPU[0]\t\t: Performance Level: {gpu['level']}")
    elif "--showclkfrq" in words:
        for clock, steps in STEPS.items():
            print(f"GPU[0]\t\t: Supported {clock} frequencies on GPU0")
            if asleep := clock == "sclk" and gpu.get("asleep"):
                print("GPU[0]\t\t: S: 95Mhz *")
            for step, mhz in enumerate(steps):
                print(f"GPU[0]\t\t: {step}: {mhz}Mhz"
                      + " *" * (step == gpu.get(clock) and not asleep))
    elif words[-2] == "--setmclk" and gpu.get("fixed_memory"):
        print("ERROR: 4 GPU[0]:RSMI_STATUS_PERMISSION: The user ID of the calling process does not "
              "have sufficient permission to execute a command.", file=sys.stderr)
        sys.exit(4)
    elif words[-2] != "--setperflevel":
        clock = words[-2].removeprefix("--set")
        gpu[clock] = int(words[-1])
        print(f"GPU[0]\t\t: Successfully set {clock} bitmask to: {1 << gpu[clock]:#x}")
    else:
        gpu["level"] = words[-1]
        if gpu["level"] == "auto":
            gpu.update(sclk=0, mclk=0)
        print(f"GPU[0]\t\t: Performance level set to {gpu['level']}")


def main():
    folder, tool = os.path.split(sys.argv[0])
    with open(f"{folder}/gpu.py") as file:
        gpu = eval(file.read())  # Importing json would double the time of each call.
    flags = {word.partition("=")[0] for word in sys.argv}
    if os.environ.get("REFUSE") in flags:
        sys.exit("Insufficient Permissions")
    if flags & set(os.environ.get("IGNORE", "").split()):
        print("Unable to change the setting", file=sys.stderr)
        return
    (nvidia if "nvidia" in tool else amd)(gpu, sys.argv[1:])
    with open(f"{folder}/gpu.py", "w") as file:
        file.write(repr(gpu))
    if os.environ.get("KILL_AFTER") in flags:
        os.kill(os.getppid(), 9)


main()
