"""Runs one rank, and stops it again and again, so that the times which it prints grow.

  pauser.py START RUN_S PAUSE_S END RANK_VARIABLE,... PROGRAM ...

It is started on every node, and so imports nothing of the package. START and END are times of day.
All ranks count their periods from START: ranks that ran in turn would pass one message a period.
"""

import os
import signal
import sys
import time


def _sleep_until(moment: float) -> None:
    time.sleep(max(moment - time.time(), 0))


def _pause(group: int, rank: int, start: float, run_s: float, pause_s: float, end: float) -> None:
    while time.time() < end:
        period = int((time.time() - start) // (run_s + pause_s))
        stop = start + period * (run_s + pause_s) + run_s
        # Half of the ranks go on early and spin for the rest, so that CPU times and waits grow too.
        resume = stop + (pause_s if (period + rank) % 2 else pause_s / 2)
        if time.time() < resume:
            _sleep_until(stop)
            os.killpg(group, signal.SIGSTOP)
            _sleep_until(resume)
            os.killpg(group, signal.SIGCONT)
        _sleep_until(stop + pause_s)


def main(words: list[str]) -> None:
    schedule, variables, program = map(float, words[:4]), words[4].split(","), words[5:]
    rank = next((int(text) for name in variables
                 if (text := os.environ.get(name, "")).isdecimal()), 0)
    group = os.getpid()  # A group takes in whatever a wrapper script starts.
    if os.getpgrp() != group:
        os.setpgid(0, 0)
    # The rank keeps this process id, and has no child and no open pipe that it does not know of.
    if (child := os.fork()) == 0:
        try:
            os.setsid()
            if os.fork() == 0:
                for descriptor in os.listdir("/proc/self/fd"):
                    os.closerange(int(descriptor), int(descriptor) + 1)
                _pause(group, rank, *schedule)
        finally:  # Usually because the rank has ended.
            os._exit(0)
    os.waitpid(child, 0)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvp(program[0], program)


if __name__ == "__main__":
    main(sys.argv[1:])
