"""The `overlap` command line.

A subcommand is a module with `configure(parser)` and `run(args) -> exit status`, and one line in
COMMANDS. Its docstring heads its --help. Only the chosen module is imported, so that a machine
without matplotlib can still run a sweep.
"""

import argparse
import gc
import importlib
import os
import signal
import sys
from collections.abc import Callable
from types import FrameType

from .errors import Failure, notice, unknown
from .installation import version

# Name: module, and its line in --help.
COMMANDS: dict[str, tuple[str, str]] = {
    "tune": ("tune.command", "show, fix or restore the CPU and GPU clocks"),
    "validate": ("validate.command", "check the MPI and GPU stack, step by step"),
    "try": ("trial.command", "see whether progress speeds up your own program"),
    "where": ("starved.where", "show where a job starved, from its report or its log"),
    "survey": ("starved.survey", "list a site's logged jobs, the most starved first"),
    "sweep": ("sweep.command", "run a campaign of benchmarks, here or through Slurm"),
    "plot": ("paper.plot", "draw figures and tables for a paper"),
    "report": ("paper.report", "write one HTML page about a run or a sweep"),
    "compare": ("compare", "compare two result sets, and catch regressions"),
    "map": ("gain_map.command", "map where the preload gains and loses, on this machine"),
}


def _parser(name: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=name, description=description, allow_abbrev=False,
        formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--version", action="version", version=f"overlap {version()}")
    return parser


def _dispatch(words: list[str]) -> int:
    parser = _parser("overlap", "Tools around the Overlap benchmarks.")
    parser.usage = "overlap [--help] [--version] COMMAND ..."
    parser.epilog = "commands (each has its own --help):\n" + "\n".join(
        f"  {name:10}{summary}" for name, (_, summary) in COMMANDS.items())
    parser.add_argument("command", metavar="COMMAND", help=argparse.SUPPRESS)
    if not words:
        parser.print_help(sys.stderr)
        return 2
    name = parser.parse_args(words[:1]).command
    if name not in COMMANDS:
        raise unknown("command", name, COMMANDS)
    module = importlib.import_module(f".{COMMANDS[name][0]}", __package__)
    parser = _parser(f"overlap {name}", module.__doc__)
    module.configure(parser)
    return int(module.run(parser.parse_args(words[1:])))


def _interrupt(_number: int, _frame: FrameType | None) -> None:
    raise KeyboardInterrupt


def main(words: list[str], dispatch: Callable[[list[str]], int] = _dispatch) -> int:
    """Turns a failure or a signal into one message and a status."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # nohup must keep working.
            signal.signal(number, _interrupt)
    # Results are many small tuples with no cycles; frequent collections would double the time.
    gc.set_threshold(200_000, 20, 100)
    try:
        status = dispatch(words)
        sys.stdout.flush()
        return status
    except Failure as error:
        notice(str(error))
        return error.status
    except KeyboardInterrupt:
        notice("interrupted")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        notice(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0].replace("_", "-")
        notice(f"this command needs {library}, which {sys.executable} lacks; install it "
               f"(Debian: python3-{library}), or name another Python in OVERLAP_PYTHON")
    return 1
