import os
from pathlib import Path

import pytest

from overlap_tools import outputs
from overlap_tools.errors import UsageError
from overlap_tools.outputs import KINDS, check, signed, write

UNSIGNED_TEX = ("% Latency (\\textmu{}s), median: pt2pt\n\\begin{tabular}{lr}\n\\toprule\n"
                "Size & none \\\\\n\\midrule\n8 B & 1.00 \\\\\n\\bottomrule\n\\end{tabular}\n")


@pytest.mark.parametrize("form", ["tex", "md", "html", "svg"])
def test_ours_is_replaced_until_the_user_edits_it(tmp_path, form):
    path = tmp_path / "new" / "folder" / "file"
    check(path, KINDS[form])
    write(path, signed("1 µs\n", form))
    path.chmod(0o640)
    check(path, KINDS[form])
    write(path, signed("2 µs\n", form))
    assert path.stat().st_mode & 0o777 == 0o640 and os.listdir(path.parent) == ["file"]
    for text in (path.read_text().replace("2 µs", "3 µs"), path.read_text() + "more", "mine\n"):
        path.write_text(text)
        with pytest.raises(UsageError, match="not an earlier output"):
            check(path, KINDS[form])


def test_unsigned_outputs_of_earlier_releases(tmp_path):
    table, image = tmp_path / "a.tex", tmp_path / "a.png"
    image.write_bytes(b"\x89PNG Software\0Matplotlib version3.6")
    assert not KINDS["png"](image)
    table.write_text(UNSIGNED_TEX)
    assert KINDS["tex"](table) and KINDS["png"](image)
    for mine in ("\\section{A}\n" + UNSIGNED_TEX, UNSIGNED_TEX.replace("Latency", "My table")):
        table.write_text(mine)
        assert not KINDS["tex"](table) and not KINDS["png"](image)


def test_json_and_csv_are_known_by_their_keys(tmp_path):
    path = tmp_path / "file"
    outputs.write_json(path, {"runs": []})
    assert outputs.json_with("runs")(path) and not outputs.json_with("steps")(path)
    write(path, "run,repeat,label\n")
    assert outputs.csv_with("run", "repeat")(path)
    assert not outputs.csv_with("benchmark")(path) and not outputs.json_with("runs")(path)


def test_inputs_folders_and_files_in_the_way_are_refused(tmp_path):
    page, link = tmp_path / "page", tmp_path / "link"
    write(page, signed("", "html"))
    link.symlink_to(page)
    for path, message in ((link, "is an input"), (tmp_path, "not an earlier output"),
                          (page / "below" / "file", "not a folder")):
        with pytest.raises(UsageError, match=message):
            check(path, KINDS["html"], [page])
    write(link, "through")
    assert link.is_symlink() and page.read_text() == "through"
    with pytest.raises(UsageError, match="not empty"):
        outputs.new_folder(tmp_path)


def test_streams_are_written_to(tmp_path, capfd):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    os.write(1, b"the job's log\n")  # Into a regular file, as under a scheduler.
    for path in (pipe, Path("/dev/stdout")):
        check(path, KINDS["html"])
        write(path, "page\n")
    os.write(1, b"its end\n")
    assert pipe.is_fifo() and os.read(reader, 100) == b"page\n"
    assert capfd.readouterr().out == "the job's log\npage\nits end\n"
    os.close(reader)
