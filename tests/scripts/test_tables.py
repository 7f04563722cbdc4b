import shutil

import pytest

from overlap_tools.tables import Table
from support.build import run

HOSTILE = r"[x] a_b & 50% $y$ #1 {z} \input{nothing} ~^ <i>|*b* --op [l](u)"
TABLE = Table("Time (µs)\u00d7", ["Case", "Total (µs)"], [[HOSTILE, "-1.5"], ["*", "2 [1, 3]"]])
GROUPED = Table("", ["Case", "Mode", "Total"], [["a_b", "x", "1"], ["", "y", "2"]], 2, True)


def test_markdown_keeps_labels_as_text():
    assert TABLE.markdown().splitlines()[4].startswith(
        r"| [x] a_b \& 50% \$y\$ \#1 {z} \\input{nothing} \~^ \<i\>\|\*b\* --op [l]\(u) |")


def test_html_keeps_labels_as_text():
    assert "a_b &amp; 50% $y$ #1 {z} \\input{nothing} ~^ &lt;i&gt;" in TABLE.html()


def test_latex_keeps_labels_as_text():
    assert TABLE.latex().splitlines()[5].startswith(
        r"{}[x] a\_b \& 50\% \$y\$ \#1 \{z\} \textbackslash{}input\{nothing\} \textasciitilde{}"
        r"\textasciicircum{} \textless{}i\textgreater{}\textbar{}*b* -{}-op [l](u) &")


def test_latex_sets_minus_signs():
    assert "$-$8 [$-$44, 29]" in Table("", ["Overlap"], [["-8 [-44, 29]"]]).latex()


def test_latex_puts_a_groups_name_above_its_rows():
    lines = GROUPED.latex().splitlines()
    assert lines[1] == r"\begin{tabular}{lr}"
    assert lines[5:8] == [r"\addlinespace\multicolumn{2}{l}{\emph{a\_b}} \\",
                          r"x      &       1 \\", r"y      &       2 \\"]


def test_text_is_aligned_and_numbers_keep_their_digits():
    table = Table("Times", ["Case", "Total"], [["007", "1.50"], ["a", "1e3"]])
    assert table.text() == "Times\nCase      Total\n007        1.50\na           1e3\n"
    assert Table("None", ["Case", "Total"], []).text().split() == ["None", "Case", "Total"]


@pytest.mark.skipif(not shutil.which("latex"), reason="needs LaTeX with booktabs")
def test_latex_compiles(tmp_path):
    (tmp_path / "t.tex").write_text(r"\documentclass{article}\usepackage{booktabs}"
                                    "\\begin{document}\n" + TABLE.latex() + GROUPED.latex()
                                    + r"\end{document}")
    run(["latex", "-halt-on-error", "t.tex"], cwd=tmp_path)
