import json
import shutil
from html.parser import HTMLParser

from support.tools import FORMAT_1, overlap, sweep_row, write_csv

HOSTILE = '"><script>alert(1)</script>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_is_whole_and_self_contained(tmp_path):
    overlap("report", FORMAT_1 / "run", "-o", tmp_path / "page.html")
    page, meta = Page(tmp_path / "page.html"), json.loads((FORMAT_1 / "run/meta.json").read_text())
    for text in (*meta["verdict"], *meta["warnings"], meta["versions"]["compiler"]):
        assert text in page.text
    assert "img" in page.tags and all(link.startswith(("data:", "#")) for link in page.links)


def test_the_verdict_follows_the_intervals(tmp_path):
    write_csv(tmp_path / "results.csv", [
        sweep_row(200), sweep_row(125, mode="progress"), sweep_row(150, 0.5, mode="offloaded"),
        sweep_row(250, environment="thread"), sweep_row(150, environment="unlike", compute_us=50)])
    overlap("report", tmp_path)
    assert ("none takes 200 µs (0% overlap); progress is 1.60× faster (75% overlap); offloaded "
            "shows no clear difference (50% overlap); thread is 1.25× slower (-50% overlap); "
            "unlike takes 150 µs with a different amount of compute, 50.0 µs (50% overlap)."
            ) in Page(tmp_path / "report.html").text


def test_labels_hosts_and_paths_stay_text(tmp_path):
    folder = tmp_path / "<script>"
    folder.mkdir()
    write_csv(folder / "results.csv", [sweep_row(200, pct=pct, label=HOSTILE) for pct in (50, 100)])
    (folder / "meta.json").write_text(json.dumps({
        "format_version": 1, "hosts": [HOSTILE + "host"], "warnings": [HOSTILE + "warning"],
        "verdict": [HOSTILE + "verdict"], "environment": {HOSTILE + "name": "1"},
        "skipped": [{"case": "x", "reason": HOSTILE + "reason"}], "completed": False}))
    overlap("report", folder)
    page = Page(folder / "report.html")
    assert "script" not in page.tags and "did not complete" in page.text
    for end in (", 8 B", "host", "warning", "verdict", "name", "reason"):
        assert HOSTILE + end in page.text


def test_each_warning_names_its_runs(tmp_path):
    folder = shutil.copytree(FORMAT_1 / "sweep", tmp_path / "sweep")
    rma, coll = (sorted(folder.glob(f"runs/{name}-*")) for name in ("rma", "coll"))
    for run in (*rma, *coll):
        warnings = ["Loud."] if run in rma else ["Slow."]
        (run / "meta.json").write_text(json.dumps({"format_version": 1, "warnings": warnings}))
    overlap("report", folder, "--max-figures", 0)
    text = Page(folder / "report.html").text
    assert f"Loud. (Runs {rma[0].name[:-1]}{{1,2}})" in text
    assert f"Slow. (Run {coll[0].name})" in text
