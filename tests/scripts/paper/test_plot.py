import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

from overlap_tools.paper import bars, charts, grids, lines, looks
from overlap_tools.paper.series import Names
from overlap_tools.results.load import load
from support.tools import FORMAT_1, overlap, sweep_row, write_csv

HOSTILE = r"_a $\nosuch$ <b>&"


def texts(svg):
    return [each.text for each in ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")]


def planned(tmp_path, rows, kind, renames=()):
    found, _ = charts.plan(load(write_csv(tmp_path / "r.csv", rows)).cells, 60, Names(renames))
    return [chart for chart in found if kind in (chart.kind.name, None)]


def drawn(tmp_path, rows, kind, draw):
    chart, = planned(tmp_path, rows, kind)
    figure = Figure(figsize=(3.4, 3.4))
    draw(figure, chart)
    return figure.axes[0]


def test_format_1_gives_every_kind_of_figure(tmp_path):
    kinds = {kind.name for kind in charts.KINDS} - {"scaling", "cost", "waits"}  # It lacks those.
    overlap("plot", FORMAT_1 / "sweep", "-o", tmp_path, "--format", "svg,md",
            "--max-figures", len(kinds) + 1)  # Speed-up has two.
    for kind in kinds:
        figure = next(tmp_path.glob(f"{kind}-*.svg"))
        assert len(texts(figure)) > 5 and figure.with_suffix(".md").exists()


def test_a_title_says_that_a_link_is_emulated_and_the_file_keeps_its_name(tmp_path):
    overlap("plot", FORMAT_1 / "run", "-o", tmp_path, "--format", "md")
    table, = tmp_path.glob("time-*-2-ranks-2gbit-link.md")
    assert "2 ranks, emulated 2gbit link" in table.read_text()


def test_format_1_keeps_its_values():
    cells = {(cell.case.environment, cell.case.mode): cell.values
             for cell in load(FORMAT_1 / "sweep", ["benchmark=overlap_passive"]).cells}
    assert cells["mpich-thread", "none"].slowdown == 2.0566
    assert cells["default", "progress"].latency_mean_us == 572.3077


def test_a_single_run_gives_every_format_at_column_width(tmp_path):
    overlap("plot", FORMAT_1 / "run", "-o", tmp_path, "--max-figures", 1)
    pdf, = tmp_path.glob("*.pdf")
    assert re.search(rb"/MediaBox \[ 0 0 244.8 ", pdf.read_bytes())
    assert b"/Type3" not in pdf.read_bytes()
    assert imread(pdf.with_suffix(".png")).shape[1] == 1020
    assert {"none", "progress (shared)", "offloaded (contended)", "ideal", "serial"} < set(
        texts(pdf.with_suffix(".svg")))
    assert r"\toprule" in (tmp_path / "summary.tex").read_text()


def test_the_time_figure_shows_the_data_and_the_bounds(tmp_path):
    rows = [sweep_row(total, 0.5, pct) for pct, total in ((150, 200), (0, 100), (50, 120))]
    axes = drawn(tmp_path, rows, "time", lines.draw_time)
    assert [line.get_xydata().tolist() for line in axes.lines] == [
        [[0, 100], [50, 120], [150, 200]],
        [[0, 100], [100, 200], [150, 250]],
        [[0, 100], [100, 100], [150, 150]]]
    assert axes.collections[0].get_segments()[1].tolist() == [[50, 60], [50, 180]]


def test_scaling_follows_the_ranks_across_nodes_with_intervals(tmp_path):
    rows = [sweep_row(total, ranks=ranks, nodes=nodes, mode="offloaded", placement=placement,
                      overlap_ci_low_pct=195 - total, overlap_ci_high_pct=210 - total)
            for ranks, nodes, total, placement in ((16, 2, 170, "contended"),
                                                   (2, 1, 110, "dedicated"))]
    axes = drawn(tmp_path, rows, "scaling", lines.draw_scaling)
    assert axes.lines[-1].get_xydata().tolist() == [[2, 90], [16, 30]]
    assert axes.collections[0].get_segments()[1].tolist() == [[16, 25], [16, 40]]
    assert axes.get_legend().get_texts()[0].get_text() == "offloaded (contended/dedicated)"


def test_builds_stand_side_by_side(tmp_path):
    rows = [sweep_row(total, build=build, mode=mode) for build, mode, total in (
        ("b", "test", 130), ("a", "test", 120), ("a", "none", 200), ("b", "none", 190))]
    axes = drawn(tmp_path, rows, "variants", bars.draw_variants)
    assert [(label.get_text(), bar.get_width(), text.get_text()) for label, bar, text
            in zip(axes.get_yticklabels(), axes.patches, axes.texts)] == [
        ("a, none", 200, "0%"), ("a, test", 120, "80%"), ("b, none", 190, "10%"),
        ("b, test", 130, "70%")]


@pytest.mark.parametrize("compute, said", [(104, False), (400, True)])
def test_unequal_work_is_said_in_the_figure_and_its_table(tmp_path, compute, said):
    rows = [sweep_row(200), sweep_row(500, environment="thread", compute_us=compute)]
    done = overlap("plot", write_csv(tmp_path / "r.csv", rows), "-o", tmp_path / "out",
                   "--format", "svg,md", "--no-title")
    files = sorted((tmp_path / "out").iterdir())
    assert ["nequal work" in text for text in (done.stderr, *map(Path.read_text, files))] == (
        4 * [said])


def test_fixed_times_give_the_same_figures(tmp_path):
    rows = [sweep_row(100 + time, compute_pct="", compute_asked_us=time, compute_us=time,
                      size_bytes=size, post_us=7, wait_us=3, overlap_pct=0)
            for time in (90, 2000) for size in (8, 16)]
    overlap("plot", write_csv(tmp_path / "r.csv", rows), "-o", tmp_path / "out", "--format", "md")
    assert sorted(file.name.split("-")[0] for file in (tmp_path / "out").iterdir()) == [
        "heat", "overlap", "overlap", "summary.md", "time", "time"]
    summary = (tmp_path / "out/summary.md").read_text()
    assert "8 B, 2 ranks, 90 µs compute" in summary and "7.00" in summary and "2 ms" not in summary


def test_a_bar_says_how_much_faster_it_is_only_if_that_is_clear(tmp_path):
    rows = [sweep_row(total, mode=mode) for mode, total in (
        ("none", 200), ("test", 199), ("progress", 125), ("mine", 250))]
    axes = drawn(tmp_path, rows, "variants", bars.draw_variants)
    assert {(text.xy[1], text.get_text()) for text in axes.texts if "×" in text.get_text()} == {
        (2, "1.60× faster"), (3, "1.25× slower")}


def test_several_mpis_share_one_matrix_of_waits(tmp_path):
    def wait(name, mode, us, **columns):
        return sweep_row(1e4, compute_pct="", overlap_pct="", benchmark="overlap_waits", mode=mode,
                         operation=name, latency_us=us, needs_partner="yes" if us > 5e3 else "no",
                         **columns)

    first = [wait("ssend", "none", 9001), wait("ssend", "mine", 12),
             wait("get_flush", "none", 9002, window="create"),
             wait("get_flush", "mine", 9003, window="create")]
    files = [write_csv(tmp_path / "a.csv", first),
             write_csv(tmp_path / "b.csv", [wait("ssend", "none", 14)])]
    overlap("plot", *files, "-o", tmp_path / "out", "--format", "svg,md")
    table, figure = sorted((tmp_path / "out").iterdir())
    assert [[cell.strip().replace("\\", "") for cell in line.split("|")[1:-1]]
            for line in table.read_text().splitlines()[4:7]] == [
        ["get_flush", "100", "9002*", "9003*", "", ""],
        ["ssend", "100", "9001*", "12.0", "100", "14.0"],
        ["Without the partner", "", "0 of 2", "1 of 2", "", "1 of 1"]]
    assert {"a", "b", "mine", "1 of 2", "9,003", "14"} < set(texts(figure))
    overlap("report", files[0])
    assert "mine completes 1 of 2 waits" in (tmp_path / "report.html").read_text()


def test_the_matrix_has_sources_in_rows(tmp_path):
    rates = {("gpu2", "gpu10"): 1000, ("gpu10", "gpu2"): 2000, ("gpu10", "gpu10"): 3000}
    rows = [sweep_row(1, compute_pct="", source=source, destination=to, bandwidth_mbps=rate)
            for (source, to), rate in rates.items()]
    axes = drawn(tmp_path, rows, "matrix", grids.draw_matrix)
    assert [label.get_text() for label in axes.get_yticklabels()] == ["gpu2", "gpu10"]
    assert axes.collections[0].get_array().ravel().tolist() == [None, 1, 2, 3]
    assert axes.collections[0].get_clim() == (0, 2)


def test_series_differ_in_colour_and_marker_and_keep_them_in_every_figure(tmp_path):
    rows = [sweep_row(200, pct=pct, mode=mode, environment=name) for pct in (50, 100)
            for mode in ("none", "progress", "mine") for name in ("default", "a", "b")]
    found = planned(tmp_path, rows, None)
    assert [len(chart.series) for chart in found if chart.kind.name != "speedup"] == [8, 1, 9]
    assert len({chart.name for chart in found}) == len(found)
    used = {(series.label, looks.fill(series), looks.LOOKS[series.look]["marker"])
            for chart in found for series in chart.series}
    assert [len(set(column)) for column in zip(*used)] == [9, 9, 9] and len(used) == 9


def test_speed_up_is_over_no_progress_and_only_for_equal_work(tmp_path):
    rows = [sweep_row(total, 0.25, size_bytes=size, **others) for size, total, others in (
        (8, 200, {}), (8, 100, {"mode": "mine"}), (8, 400, {"environment": "thread"}),
        (16, 200, {}), (16, 160, {"mode": "mine"}),
        (16, 100, {"environment": "thread", "compute_us": 10}))]
    axes = drawn(tmp_path, rows, "speedup", lines.draw_speedup)
    assert [line.get_xydata().tolist() for line in axes.lines[1:]] == [
        [[8, 2], [16, 1.25]], [[8, 0.5]]]
    assert axes.collections[0].get_segments()[0].tolist() == [[8, 150 / 125], [8, 250 / 75]]
    assert "Unequal work" in planned(tmp_path, rows, "speedup")[0].caveat


def test_overlap_stands_against_both_costs(tmp_path):
    rows = [sweep_row(200, thread_cpu_us=0, wakeups=0),
            sweep_row(125, mode="mine", thread_cpu_us=25, wakeups=7)]
    panels = drawn(tmp_path, rows, "cost", lines.draw_cost).figure.axes[:2]
    assert [[line.get_xydata().tolist() for line in axes.lines[-2:]] for axes in panels] == [
        [[[0, 0]], [[20, 75]]], [[[0, 0]], [[7, 75]]]]


@pytest.mark.parametrize("renames, labels", [
    (["progress=Ours", "a=A"], ["none", "Ours", "offloaded (contended)", "A, test"]),
    (["offloaded=Spare", "a, test=B"], ["none", "progress (shared)", "Spare (contended)", "B"]),
    (["offloaded (contended)=x=1"], ["none", "progress (shared)", "x=1", "a, test"])])
def test_series_can_be_renamed(tmp_path, renames, labels):
    rows = [sweep_row(200, mode=mode, environment=name, placement=placement)
            for name, mode, placement in (
                ("default", "none", ""), ("default", "progress", "shared"),
                ("default", "offloaded", "contended"), ("a", "test", ""))]
    chart, = planned(tmp_path, rows, "variants", renames)
    assert [series.label for series in chart.series] == labels


def test_only_our_own_files_are_replaced(tmp_path):
    plot = ("plot", FORMAT_1 / "run", "-o", tmp_path, "--max-figures", 1)
    overlap(*plot)
    (tmp_path / "summary.tex").chmod(0o600)
    overlap(*plot)
    assert (tmp_path / "summary.tex").stat().st_mode & 0o777 == 0o600
    for path in sorted(tmp_path.iterdir()):
        path.write_text("precious")
        others = {each: each.stat().st_ino for each in tmp_path.iterdir()}
        assert f"{path} exists" in overlap(*plot, status=2).stderr
        assert path.read_text() == "precious"
        assert others == {each: each.stat().st_ino for each in tmp_path.iterdir()}
        path.unlink()


def test_labels_stay_text(tmp_path):
    rows = [sweep_row(200, pct=pct, label="../" + HOSTILE, environment=name)
            for pct in (50, 100) for name in ("default", HOSTILE)]
    overlap("plot", write_csv(tmp_path / "r.csv", rows), "-o", tmp_path / "out", "--format", "svg")
    figure, = (tmp_path / "out").glob("time-*")
    assert {HOSTILE, f"rma get, ../{HOSTILE}, 8 B, 2 ranks"} < set(texts(figure))


def test_figures_beyond_the_limit_are_counted(tmp_path):
    rows = [sweep_row(200, pct=pct, ranks=ranks) for pct in (50, 100) for ranks in range(2, 9)]
    done = overlap("plot", write_csv(tmp_path / "r.csv", rows), "-o", tmp_path / "out",
                   "--format", "tex", "--max-figures", 3)
    assert "5 more figures" in done.stderr and len(list(tmp_path.glob("out/time-*"))) == 2


@pytest.mark.parametrize("words, cause", [
    (["--format", "pgn"], "the nearest is 'png'"), (["--only", "size=8"], "'size_bytes'"),
    (["--only", "mode=nnoe"], "where mode is none"), (["--width", "nan"], "needs a number"),
    (["--rename", "progres=Ours"], "the nearest is 'progress'"), (["--rename", "a"], "OLD=NEW"),
    (["--rename", "progress=none"], "would both be called 'none'"),
    (["--label", "a", "--label", "b"], "one --label for each")])
def test_bad_flags(tmp_path, words, cause):
    assert cause in overlap("plot", FORMAT_1 / "run", "-o", tmp_path, *words, status=2).stderr
