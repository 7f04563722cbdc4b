"""The one rule for outputs: we replace only what we wrote.

An earlier output of the same kind may be replaced, and keeps its mode. A stream (a pipe, a
terminal, /dev/stdout) is written to. Anything else is refused, before the work starts:

    check(path, KINDS["tex"], inputs)       # For every output, first.
    write(path, signed(text, "tex"))        # Likewise "md", "html" and "svg".

    check(path, KINDS["png"], inputs)       # Likewise "pdf".
    figure.savefig(image, format="png", metadata=IMAGE_METADATA["png"])
    write(path, image.getvalue())

    check(path, json_with("runs", "rows"))  # JSON and CSV are known by their keys and header.
    write_json(path, content)
    check(path, csv_with("run", "repeat"))

A folder may hold the user's files beside ours, so each file in it is checked by itself; `check`
also covers the folders above it, which `write` makes. Any function from a Path to a bool is a kind,
for a file that only its neighbours can vouch for. A folder that is to hold nothing but one
measurement is made by `new_folder`.
"""

import fcntl
import json
import os
import re
import stat
import sys
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from .errors import UsageError
from .files import FORMAT_VERSION, MIB, read_versioned_json

Kind = Callable[[Path], bool]

_CREATOR = "Overlap, with Matplotlib"
# With no date, the same results give the same bytes.
IMAGE_METADATA: dict[str, dict[str, str | None]] = {
    "pdf": {"Creator": _CREATOR, "CreationDate": None}, "png": {"Software": _CREATOR},
    "svg": {"Date": None}}
# The checksum tells our file from one that the user has since edited.
_SIGNATURE = "Written by Overlap, checksum "
_COMMENTS = {"tex": "% {}\n", "md": "\n<!-- {} -->\n", "html": "<!-- {} -->\n",
             "svg": "<!-- {} -->\n"}
_CAPTION = r"(?:Times|Total time|Overlap|(?:Mean l|L)atency|(?:Bus b|B)andwidth) \([^\n]*\n"
# The whole of a file from a release that signed nothing.
_UNSIGNED = {
    "tex": rf"% {_CAPTION}\\begin\{{tabular\}}\{{[lr]+\}}\n\\toprule\n(?:.*\\\\\n|\\midrule\n)+"
           r"\\bottomrule\n\\end\{tabular\}\n",
    "md": rf"Table: {_CAPTION}\n(?:\|.*\|\n)+",
    "html": r"(?s)<!doctype html>\n.{0,3000}<title>Overlap report: .*</main>\n</html>\n",
    "svg": r"(?s)<\?xml .{0,1000}Matplotlib.*px 'DejaVu Sans', Verdana, sans-serif.*",
}
_LARGEST_BYTES = 256 * MIB


def signed(text: str, form: str) -> str:
    """The text with a closing comment by which we know it again."""
    checksum = zlib.crc32(text.encode(errors="replace"))
    return text + _COMMENTS[form].format(f"{_SIGNATURE}{checksum:08x}")


def _is_our_text(form: str, path: Path) -> bool:
    text = path.read_text(encoding="utf-8", errors="replace")
    if _SIGNATURE not in text:
        return bool(re.fullmatch(_UNSIGNED[form], text))
    return text == signed(text[:-len(signed("", form))], form)


def _is_our_image(path: Path) -> bool:
    """An unsigned one looks like anyone's Matplotlib figure, but has our table or SVG beside it."""
    data = path.read_bytes()
    beside = ((form, path.with_suffix(f".{form}")) for form in ("tex", "md", "svg"))
    return _CREATOR.encode() in data or b"Matplotlib" in data and any(
        other.is_file() and re.fullmatch(_UNSIGNED[form], text := other.read_text(errors="replace"))
        and _SIGNATURE not in text for form, other in beside)


KINDS: dict[str, Kind] = {"png": _is_our_image, "pdf": _is_our_image,
                          **{form: partial(_is_our_text, form) for form in _COMMENTS}}


def json_with(*keys: str) -> Kind:
    """A JSON file that has a format_version and these keys."""
    def is_ours(path: Path) -> bool:
        with suppress(UsageError):
            return set(keys) <= set(read_versioned_json(path))
        return False

    return is_ours


def csv_with(*columns: str) -> Kind:
    """A CSV file whose header begins with these columns."""
    def is_ours(path: Path) -> bool:
        with path.open(errors="replace") as file:
            return file.readline(MIB).rstrip("\n").split(",")[:len(columns)] == list(columns)

    return is_ours


def _standard_descriptor(path: Path) -> int | None:
    """Opening /dev/stdout again would give a job's log a second, clashing, file offset."""
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", str(path))
    for descriptor in [int(numbered[1])] if numbered else [1, 2]:
        with suppress(OSError):
            if (os.path.samestat(path.stat(), os.fstat(descriptor))
                    and fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY):
                return descriptor
    return None


def is_stream(path: Path) -> bool:
    return path.is_fifo() or path.is_char_device() or _standard_descriptor(path) is not None


def _check_folder(folder: Path) -> None:
    """That it exists or can be made, and can be written to."""
    found = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not found.is_dir():
        raise UsageError(f"cannot write into {found}, which is not a folder")
    if not os.access(found, os.W_OK | os.X_OK):
        raise UsageError(f"cannot write into {found}: permission denied")


def check(path: Path, is_ours: Kind, inputs: Iterable[Path] = ()) -> None:
    """Refuses a path at which `write` would destroy something, or fail."""
    if path.is_file() and any(each.exists() and each.samefile(path) for each in inputs):
        raise UsageError(f"{path} is an input of this command; name another output")
    if is_stream(path):
        return
    _check_folder(Path(os.path.realpath(path)).parent)
    if not path.exists():
        return
    size = path.stat().st_size
    if not path.is_file() or size and not (size < _LARGEST_BYTES and is_ours(path)):
        raise UsageError(f"{path} exists, and is not an earlier output of this command as Overlap "
                         "left it; move it away, or name another output")
    if not os.access(path, os.W_OK):
        raise UsageError(f"{path} is write-protected; name another output")


def new_folder(folder: Path) -> None:
    """Makes a folder, or accepts an empty one."""
    _check_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise UsageError(f"{folder} is not empty; name a new folder")


def _replace(target: Path, data: bytes) -> None:
    """In one step, so that an interruption leaves the old file."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".overlap-{os.urandom(6).hex()}")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            file.write(data)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, content: str | bytes) -> None:
    """Writes to a path that has passed `check`, or that lies in a folder of our own."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    try:
        if is_stream(path):
            sys.stdout.flush()
            descriptor = _standard_descriptor(path)
            with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
                stream.write(data)
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def write_json(path: Path, content: dict[str, Any]) -> None:
    write(path, json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1) + "\n")
