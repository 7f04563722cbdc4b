import json


def test_every_benchmark_reports(build):
    result = build.mpirun(2, "library_benchmarks", "--benchmark_min_time=0.001",
                          "--benchmark_format=json")
    report = json.loads(result.stdout)
    names = [each["name"].split("/")[0] for each in report["benchmarks"]]
    assert names == ["start_stop_pair"] * 2 + ["ndelay_us"] * 5
    assert int(report["context"]["resident KiB on rank 1"].split()[0]) > 0
