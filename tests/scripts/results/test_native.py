import codecs
import csv
import io
import json
import shutil

import pytest

from overlap_tools.results.load import MAX_RESULTS_BYTES, load
from support.tools import FORMAT_1, overlap, sweep_row, write_csv

CLEAN = FORMAT_1 / "sweep" / "results.csv"
HEADER = "benchmark;operation;mode;size_bytes;total_us\n"


def rewritten(change=lambda row: row, delimiter=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n", **dialect).writerows(
        map(change, csv.reader(io.StringIO(CLEAN.read_text()))))
    return text.getvalue()


def german(row):
    def number(cell):
        return f"{float(cell):,}".removesuffix(".0").translate(str.maketrans(".,", ",."))
    return [number(cell) if cell.lstrip("-").replace(".", "", 1).isdigit() else cell
            for cell in row]


SAVED_AS = {
    "byte-order mark": lambda: codecs.BOM_UTF8 + CLEAN.read_bytes(),
    "CRLF": lambda: rewritten().replace("\n", "\r\n"),
    "Unicode text": lambda: rewritten(delimiter="\t").encode("utf-16"),
    "UTF-16 with no mark": lambda: rewritten().encode("utf-16-be"),
    "UTF-32": lambda: rewritten().encode("utf-32"),
    "German": lambda: "sep=;\n" + rewritten(german, ";"),
    "quoted decimal commas": lambda: rewritten(german, quoting=csv.QUOTE_ALL),
    "reordered": lambda: rewritten(lambda row: ["", *row[::-1], "note"]),
    "title case": lambda: rewritten(lambda row: [cell.replace("_", " ").title() for cell in row]
                                    if "mode" in row else row),
    "colour codes": lambda: rewritten().replace("none", "\x1b[01;31m\x1b[Knone\x1b[m\x1b[K"),
    "padded": lambda: rewritten(lambda row: [f" {cell} " for cell in row]),
    "blank rows": lambda: rewritten().replace("\n", "\n,,,\n\n"),
    "title": lambda: ("Messung für März;;\n\n" + rewritten(delimiter=";")).encode("cp1252"),
    "short rows": lambda: "".join(line.rstrip(",") + "\n" for line in rewritten().splitlines()),
    "R": lambda: rewritten(lambda row: [cell or "NA" for cell in row]),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_resaved_file_reads_the_same(tmp_path, form):
    content = SAVED_AS[form]()
    (tmp_path / "saved.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    assert load(tmp_path / "saved.csv").cells == load(CLEAN).cells


@pytest.mark.parametrize("content, cause", [
    (HEADER + "overlap_rma;get;none;8;1.234\n", "line 2: '1.234' is ambiguous"),
    (HEADER + "overlap_rma;get;none;8;1,5\noverlap_rma;put;none;8;2.5\n", "line 3: total_us '2.5'"),
    (HEADER + "overlap_rma;get;none;8;01. Mai\n", "'01. Mai' is not a number"),
    (HEADER + "overlap_rma;get;none;1,05E+06;1,5\n", "lost digits"),
    (HEADER + "overlap_rma;get;none;8;-3\n", "is negative"),
    (HEADER + "overlap_rma;get;none;8;inf\n", "is not a finite number"),
    (HEADER + "overlap_rma;get;none;8;\n", "has no total_us"),
    (HEADER + "overlap_rma;get;no", "is truncated: line 2"),
    (HEADER.replace(";", ",") + "overlap_rma,get,none,8,1,5\n", "a decimal comma needs quotes"),
    (HEADER, "holds no results"),
    ("benchmark,operation,total_us\n", "no column 'mode'"),
    ("benchmark,operation,mode,total_us,Total_us\n", "two columns named 'total_us'"),
    ("PK\x03\x04\x14\0\0\0\x08\0\xff", "save it as CSV"),
    ("hello\n", "has no header"),
    ("", "is empty"),
])
def test_a_doubtful_file_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "bad.csv").write_text(content)
    assert cause in overlap("plot", tmp_path / "bad.csv", "-o", tmp_path / "out", status=2).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("label", ["Größe", "café", "5 µs", "“año” – €"])
def test_a_label_keeps_its_letters(tmp_path, encoding, label):
    file = write_csv(tmp_path / "r.csv", [sweep_row(200, label=label)])
    file.write_bytes(file.read_text(encoding="utf-8").encode(encoding))
    assert load(file).cells[0].case.label == label


def test_a_retyped_name_is_the_same_or_is_pointed_out(tmp_path):
    rows = [sweep_row(200, build=name, environment=environment) for name, environment in (
        ("caf\xe9", "default"), ("cafe\u0301", "DEFAULT"), ("Caf\xe9", "default"))]
    results = load(write_csv(tmp_path / "r.csv", rows))
    assert [cell.launches for cell in results.cells] == [2, 1]
    assert "build has 'Caf\xe9' and 'caf\xe9'" in results.cautions[-1]


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_RESULTS_BYTES + 1)
    assert "limit of 256 MiB" in overlap("report", tmp_path / "huge.csv", status=2).stderr


@pytest.mark.parametrize("name, damage, cause", [
    ("meta.json", lambda text: json.dumps(json.loads(text) | {"format_version": 2}), "newer"),
    *(("meta.json", lambda text, depth=depth: f'{{"hosts": {"[" * depth}{"]" * depth},{text[1:]}',
       "limit of 32 levels") for depth in (900, 100_000)),
    ("meta.json", lambda text: text[:200], "is truncated"),
    ("results.csv", lambda text: "".join(text.splitlines(True)[:-1]), "is truncated"),
])
def test_a_damaged_or_newer_folder_is_refused(tmp_path, name, damage, cause):
    folder = shutil.copytree(FORMAT_1 / "sweep", tmp_path / "sweep")
    (folder / name).write_text(damage((folder / name).read_text()))
    assert cause in overlap("report", folder, status=2).stderr


@pytest.mark.parametrize("totals, value, interval", [
    ([150, 100, 110], 110, (99, 151.5)),  # The hull of the launches' own intervals.
    ([109, 101, 102, 103, 104, 105, 106, 107, 500], 105, (102, 109)),
])
def test_launches_are_summarised(tmp_path, totals, value, interval):
    cell, = load(write_csv(tmp_path / "r.csv", [sweep_row(total) for total in totals])).cells
    assert cell.launches == len(totals)
    assert cell.estimate("total_us") == (value, pytest.approx(interval))


@pytest.mark.parametrize("overlaps, value, interval", [
    ([-20], -20, (-25, -12)), ([-20, 10, 40], 10, (-25, 48)),
    ([9, 1, 2, 3, 4, 5, 6, 7, 90], 5, (2, 9))])
def test_overlap_has_an_interval_too(tmp_path, overlaps, value, interval):
    cell, = load(write_csv(tmp_path / "r.csv", [
        sweep_row(200, overlap_pct=pct, overlap_ci_low_pct=pct - 5, overlap_ci_high_pct=pct + 8)
        for pct in overlaps])).cells
    assert cell._replace(withheld=False).estimate("overlap_pct") == (value, interval)


def test_format_1_leaves_the_newer_columns_empty():
    for cell in load(FORMAT_1 / "run").cells:
        assert cell.values.post_us is cell.values.overlap_ci_low_pct is None
