import re
import shutil

import pytest

from overlap_tools.paper import latex
from overlap_tools.tables import Table
from support.build import run
from support.tools import FORMAT_1, overlap, sweep_row, write_csv

HOSTILE = r"[x] a_b & 50% $y$ #1 {z} \input{nothing} ~^ <i>|*b* --op " + "W" * 60
SMALL = Table("", ["Size", "none", "mine"], [["8 B", "-8 [-44, 29]", "1 [0, 2]"]])
# Far wider than a column, and longer than a page.
LARGE = Table(
    "", ["Case", "Mode", *(f"series {column}, {HOSTILE[:20 * column]}" for column in range(6))],
    [[f"case {row} {HOSTILE}" * (row % 5 == 0), HOSTILE * (row == 3) or "progress (shared)",
      *(f"{row}.{column}00 [-123456, 123456]" for column in range(6))] for row in range(60)],
    2, grouped=True)


def test_a_small_table_has_one_line_for_a_row_and_its_units_below():
    text, = latex.parts(SMALL, "Overlap (%).", 3.4)
    assert r"8 B & $-$8 [$-$44, 29] & 1 [0, 2] \\" in text
    assert text.endswith("Overlap (\\%). \\\\\n\\end{tabular}}%\n")


def test_labels_stay_text():
    text, = latex.parts(Table("", ["Case"], [[HOSTILE]]), "", 20)
    assert (r"{}[x] a\_b \& 50\% $\$$y$\$$ \#1 \{z\} \textbackslash{}input\{nothing\} "
            r"\textasciitilde{}\textasciicircum{} \textless{}i\textgreater{}\textbar{}*b* "
            "-{}-op W") in text


def test_a_large_table_is_split_and_loses_no_number():
    parts = latex.parts(LARGE, "Times.", 3.4)
    assert sorted(re.findall(r"\d+\.\d00", "".join(parts))) == sorted(
        f"{row}.{column}00" for row in range(60) for column in range(6))
    assert all(f"Part {number} of {len(parts)}." in text for number, text in enumerate(parts, 1))
    assert 1 < len(latex.parts(LARGE, "Times.", 7)) < len(parts)


@pytest.mark.parametrize("width, has_details", [(3.4, False), (7, True)])
def test_the_summary_of_three_modes_is_one_table(tmp_path, width, has_details):
    rows = [sweep_row(total, 0.1, mode=mode, placement=placement, comm_us=1e5, compute_us=1e5,
                      overlap_pct=-100, overlap_ci_low_pct=-120, overlap_ci_high_pct=-80,
                      post_us=1, wait_us=2, thread_cpu_us=3, wakeups=4)
            for mode, placement, total in (("none", "", 3e5), ("progress", "shared", 2e5),
                                           ("offloaded", "contended", 2e5))]
    overlap("plot", write_csv(tmp_path / "r.csv", rows), "-o", tmp_path, "--format", "tex",
            "--width", width)
    text = (tmp_path / "summary.tex").read_text()
    assert text.count(r"\toprule") == 1 and ("Comm." in text) == has_details
    assert all(part in text for part in ("(contended)", "[$-$120, $-$80]", "1.50", "[270000, "))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX with booktabs")
def test_every_table_fits_a_two_column_article(tmp_path):
    overlap("plot", FORMAT_1 / "sweep", "-o", tmp_path, "--format", "tex")
    texts = [*latex.parts(LARGE, HOSTILE, 3.4), *(path.read_text() for path in tmp_path.iterdir())]
    for sides in ([FORMAT_1 / "sweep"], ["--between", "environment=default,mpich-thread"]):
        compared = overlap("compare", FORMAT_1 / "sweep", *sides, "--format", "tex")
        texts += compared.stdout.split("\n\n")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}" + "".join(
            f"\\begin{{table}}\\centering\\caption{{A}}\n{text}\n\\end{{table}}\\clearpage\n"
            for text in texts) + r"\end{document}")
    log = run(["pdflatex", "-draftmode", "-halt-on-error", "paper.tex"], cwd=tmp_path).stdout
    assert "Overfull" not in log and "too large" not in log
