"""Times overlap_bind, for docs/bind.md: time_bind.py BUILD_TREE"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROUNDS = 31

root = Path(sys.argv[1])
bind = str(root / "bin/overlap_bind")
launch = [json.loads((root / "share/overlap/build.json").read_text())["mpiexec"], "-n", "2"]
plan = [bind, "--plan", "--topology", "pack:2 numa:4 l3:4 core:8 pu:2",
        "--gpu-numa", "3,1,0,2,7,5,4,6"]
commands = {
    "launch": [*launch, "true"],
    "launch through overlap_bind": [*launch, bind, "true"],
    "plan 256 ranks": [*plan, "--ranks", "256"],
    "refuse 256 ranks": [*plan, "--ranks", "256", "--threads", "8"],
}
seconds = {name: [] for name in commands}
for _ in range(ROUNDS):
    for name, command in commands.items():
        start = time.perf_counter()
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        seconds[name].append(time.perf_counter() - start)
        assert done.returncode == name.startswith("refuse"), done.stderr
for name, times in seconds.items():
    print(f"{name}: {1000 * statistics.median(times):.1f} ms")
