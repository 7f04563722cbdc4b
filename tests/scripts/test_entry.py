import sys

from support.build import run


def test_version_is_the_builds(build):
    assert run([build.program("overlap"), "--version"]).stdout == (
        f"overlap {build.info['version']}\n")


def test_bad_usage_is_status_2_without_a_traceback(build):
    env = {"OVERLAP_PYTHON": sys.executable}
    assert "usage: overlap" in run([build.program("overlap")], env, status=2).stderr
    error = run([build.program("overlap"), "plto"], env, status=2).stderr
    assert "unknown command 'plto'" in error and "Traceback" not in error


def test_the_python_on_record_is_used_whatever_is_first_on_path(build, tmp_path):
    first = tmp_path / "python3"
    first.write_text("#!/bin/sh\nexit 9\n")
    first.chmod(0o755)
    (tmp_path / "argparse.py").write_text("raise SystemExit(8)")
    link = tmp_path / "a link"
    link.symlink_to(build.program("overlap"))
    env = {"PATH": f"{tmp_path}:/usr/bin:/bin", "OVERLAP_PYTHON": ""}
    assert "--between" in run([link, "compare", "--help"], env, cwd=tmp_path).stdout
    run([link, "--help"], env | {"OVERLAP_PYTHON": first}, status=9)


def test_a_missing_library_is_named(build, tmp_path):
    bare = tmp_path / "python3"
    bare.write_text(f'#!/bin/sh\nexec "{sys.executable}" -I -S "$@"\n')
    bare.chmod(0o755)
    done = run([build.program("overlap"), "compare", "a", "b"], {"OVERLAP_PYTHON": bare}, status=1)
    assert "(Debian: python3-charset-normalizer)" in done.stderr
