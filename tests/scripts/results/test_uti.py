"""The layout is McKernel's; the numbers are made up."""

import json

import pytest

from overlap_tools.errors import UsageError
from overlap_tools.results.load import load
from support.tools import overlap, sweep_row, write_csv

UTI = "ndoubles=1,nproc=2\n#threads=1\nt_comm_ave: 100 usec\n" \
      "calc,no prog,prog and no uti, prog and uti\n" + "".join(
          f"{pct},{100 + pct},{max(100, pct)},0\n" for pct in range(0, 151, 10))


def read(tmp_path, text):
    (tmp_path / "old.txt").write_text(text, newline="\r\n")
    return load(tmp_path / "old.txt").cells


def test_uti(tmp_path):
    cells = read(tmp_path, UTI)
    assert len(cells) == 32 and {(c.case.ranks, c.case.size_bytes) for c in cells} == {(2, 8)}
    assert [(c.case.mode, c.values.total_us, c.values.overlap_pct) for c in cells
            if c.case.compute_pct == 50] == [("none", 150, 0), ("progress", 100, 100)]


@pytest.mark.parametrize("change", [
    lambda cells: ",".join(f'"{cell}"' for cell in cells),
    lambda cells: "\t".join(["note", *cells[::-1]]).upper(),
    lambda cells: ";".join(cell + ",0" if cell.isdigit() else cell for cell in cells)])
def test_uti_from_a_spreadsheet(tmp_path, change):
    saved = "".join(change(line.split(",")) + "\n" for line in UTI.splitlines())
    assert read(tmp_path, saved) == read(tmp_path, UTI)


@pytest.mark.parametrize("prefix", ["0: ", "[1,0]<stdout>:", "Jan  5 10:00:00\t", "  ", "note,"])
def test_uti_behind_a_prefix(tmp_path, prefix):
    assert read(tmp_path, "".join(prefix + line for line in UTI.splitlines(True))) == read(
        tmp_path, UTI)


def test_uti_with_grouped_thousands(tmp_path):
    saved = UTI.replace(",", ";").replace("150;250", "150;1.250")
    assert read(tmp_path, saved)[-2].values.total_us == 1250


@pytest.mark.parametrize("text, cause", [
    (UTI.replace("prog and uti", "offloaded"), "unknown column 'offloaded'"),
    (UTI[:-7], "truncated"),
    (UTI.replace("50,150", "50,#REF!"), "'50,#REF!,100,0' is not a number"),
    (UTI.replace("\n50,150", "\n,150"), "row 6 of the uti table has no compute time"),
    (UTI[:UTI.index("70,")], "not 7")])
def test_a_damaged_file_is_refused(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        read(tmp_path, text)


def test_old_results_stand_beside_ours(tmp_path):
    old = tmp_path / "old.txt"
    old.write_text(UTI)
    ours = write_csv(tmp_path / "ours.csv", [
        sweep_row(50 + pct, pct=pct, operation="get_accumulate", window="create", ops_per_target=5)
        for pct in (50, 100)])
    compared = json.loads(overlap("compare", old, ours, "--format", "json").stdout)
    assert [cell["ratio"] for cell in compared["cells"]] == [100 / 150, 150 / 200]
    overlap("plot", old, ours, "-o", tmp_path / "out", "--format", "md")
    table, = (tmp_path / "out").glob("time-*.md")
    assert [cell.strip() for cell in table.read_text().splitlines()[2].split("|")[2:-1]] == [
        "old, none", "old, progress", "ours, none"]
