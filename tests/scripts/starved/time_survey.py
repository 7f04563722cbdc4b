"""Times overlap survey on copies of one job's log, for docs/survey.md.

    time_survey.py LOG [COPIES]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

OVERLAP = Path(__file__).resolve().parents[3] / "scripts" / "overlap"


def main(log, copies=100_000):
    text = Path(log).read_text()
    start_s = int(json.loads(text)["start_s"])
    with tempfile.TemporaryDirectory() as folder:
        for second in range(start_s, start_s + int(copies)):
            Path(folder, f"{second}-copy.json").write_text(text.replace(str(start_s), str(second)))
        begin = time.monotonic()
        subprocess.run([OVERLAP, "survey", folder, "--format", "csv"], check=True,
                       stdout=subprocess.DEVNULL)
        print(f"{copies} logs of {len(text)} bytes: {time.monotonic() - begin:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
