"""Getting the library into a program, and what it says when that cannot work."""

import os
import re
import shutil

import pytest

from support.build import run

# Apart from the lists in rules.cmake, so that a slip there fails this test.
UNWRAPPED = (r"T_.*|Pcontrol|Wtime|Wtick|Aint_.*|Status_[cf].*2.*|Query_.*_support|Abi_.*"
             "|GPU_query_support|Comm_rank|Comm_size|Is_thread_main|.*_f2c|Type_size(_c)?"
             "|Get_(address|count(_c)?|processor_name|version|library_version)|Error_(class|string)"
             "|Initialized|Finalized|.*_fn.*")


def functions(library):
    lines = run(["nm", "-D", "--defined-only", library]).stdout.splitlines()
    return {name for _, kind, name in map(str.split, lines) if kind in "TWi"}


def test_every_entry_point_leads_to_us_under_both_names(preloaded, tmp_path):
    names = {name for name in functions(preloaded.mpi_library)
             if re.fullmatch(r"P?MPIX?_[A-Z].*[a-z].*", name)}
    (tmp_path / "names").write_text("\n".join(names))
    missed = preloaded("habits", "unwrapped", tmp_path / "names", ranks=1).stdout.split()
    assert len(names) > 800 and "MPI_Wtime" in missed
    assert [name for name in missed if not re.fullmatch(f"P?MPIX?_({UNWRAPPED})", name)] == []


def test_it_defines_none_of_mpis_names(preloaded):
    assert functions(preloaded.library) == {"__gmon_start__", "dl_iterate_phdr",
                                            "progress_private_preload"}


def test_a_shell_that_inherits_it_loads_no_mpi_and_says_nothing(preloaded):
    done = run(["sh", "-c", "cat /proc/$$/maps"], env={"LD_PRELOAD": preloaded.library})
    assert "libprogress_preload" in done.stdout and done.stderr == ""
    assert not re.search(r"libmpi|libhwloc|libstdc|libprogress\.so", done.stdout)


def test_a_launcher_may_inherit_it(preloaded, build):
    done = build.mpirun(2, "preload_starved", "nonblocking", env={"LD_PRELOAD": preloaded.library})
    assert (done.stdout, done.stderr) == ("done\n", "")


def test_warns_once_under_the_launcher_of_the_other_mpi(build):
    other = "mpich" if build.family == "openmpi" else "openmpi"
    if not shutil.which(f"mpirun.{other}"):
        pytest.skip(f"{other} is not installed")
    launcher, program = [f"mpirun.{other}", "-np", 2], [build.program("preload_habits"), "level"]
    if run([*launcher, *program], status=None).returncode != 0:
        pytest.skip("this MPI refuses that launcher by itself")
    done = run([*launcher, build.program("progress_run"), *program])
    assert done.stderr.count("did not join one job") == 1


def test_the_mpi_may_be_preloaded_ahead_of_it(preloaded, build):
    order = f"LD_PRELOAD={preloaded.mpi_library}:{preloaded.library}"
    done = build.mpirun(2, "/usr/bin/env", order, build.program("preload_starved"), "nonblocking")
    assert (done.stdout, done.stderr) == ("done\n", "")


@pytest.mark.parametrize("env", [
    {"PROGRESS_MODE": "yes"}, {"PROGRESS_THREAD_LEVEL": "3"}, {"PROGRESS_CPUS": "4095"},
    {"PROGRESS_LEND": "yes"}], ids=str)
def test_bad_variable_is_named_once(preloaded, env):
    done = preloaded("starved", "nonblocking", env=env, status=2)
    assert done.stdout == ""
    assert done.stderr.count(next(iter(env))) == 1


def test_off_reads_no_other_variable(preloaded, tmp_path):
    env = {"PROGRESS_MODE": "off", "PROGRESS_WAIT": "never", "PROGRESS_REPORT": "/missing/report",
           "PROGRESS_LOG": tmp_path}
    assert preloaded("habits", "late", env=env).stderr == ""
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("arguments, cause", [
    ([], "no program"), (["--fast"], "unknown option '--fast'"), (["absent"], "'absent'")])
def test_bad_usage(build, arguments, cause):
    assert cause in run([build.program("progress_run"), *arguments], status=2).stderr


def test_help_and_version(build):
    assert "PROGRESS_REPORT" in run([build.program("progress_run"), "--help"]).stdout
    assert build.info["version"] in run([build.program("progress_run"), "--version"]).stdout


def test_arguments_and_status_pass_through(build):
    words = ["a b", "$HOME", "'\"", "", "--help"]
    script = 'printf "[%s]" "$@"; exit 9'
    done = run([build.program("progress_run"), "sh", "-c", script, "sh", *words], status=9)
    assert done.stdout == "".join(f"[{word}]" for word in words)


def test_static_program_runs_as_without_it(build, tmp_path):
    (tmp_path / "a.c").write_text("int main(void) { return 5; }\n")
    run(["cc", "-static", "a.c"], cwd=tmp_path)
    done = run([build.program("progress_run"), tmp_path / "a.out"], status=5)
    assert done.stderr.count("statically linked") == 1


def test_finds_a_program_on_the_path_and_then_in_the_current_folder(build, tmp_path):
    (tmp_path / "bin").mkdir()
    for name, text in (("bin/both", "echo path"), ("both", "echo here"), ("only", "echo here"),
                       ("orphan", "#!/absent/shell")):
        (tmp_path / name).write_text(text + "\n")
        (tmp_path / name).chmod(0o755)

    def launch(name, status=0):
        return run([build.program("progress_run"), "--", name], cwd=tmp_path, status=status,
                   env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"})

    assert [launch(name).stdout for name in ("both", "only")] == ["path\n", "here\n"]
    assert "its interpreter is missing" in launch("orphan", status=2).stderr
    (tmp_path / "only").chmod(0o4755)
    done = launch("only")
    assert done.stdout == "here\n" and "set-user-ID" in done.stderr
