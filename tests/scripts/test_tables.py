from overlap_tools.tables import Table

HOSTILE = r"[x] a_b & 50% $y$ #1 {z} \input{nothing} ~^ <i>|*b* --op [l](u)"
TABLE = Table("Time (µs)\u00d7", ["Case", "Total (µs)"], [[HOSTILE, "-1.5"], ["*", "2 [1, 3]"]])


def test_markdown_keeps_labels_as_text():
    assert TABLE.markdown().splitlines()[4].startswith(
        r"| [x] a_b \& 50% \$y\$ \#1 {z} \\input{nothing} \~^ \<i\>\|\*b\* --op [l]\(u) |")


def test_html_keeps_labels_as_text():
    assert "a_b &amp; 50% $y$ #1 {z} \\input{nothing} ~^ &lt;i&gt;" in TABLE.html()


def test_text_is_aligned_and_numbers_keep_their_digits():
    table = Table("Times", ["Case", "Total"], [["007", "1.50"], ["a", "1e3"]])
    assert table.text() == "Times\nCase      Total\n007        1.50\na           1e3\n"
    assert Table("None", ["Case", "Total"], []).text().split() == ["None", "Case", "Total"]
