"""Getting the library into a program, and what it says when that cannot work."""

import os
import re
import shutil

import pytest

from support.build import run

# Apart from the list in rules.cmake, so that a slip there fails this test.
UNWRAPPED = r"T_.*|Pcontrol|Wtime|Wtick|Aint_.*|Status_[cf].*2.*|Query_.*_support"
UNWRAPPED += "|GPU_query_support|Abi_.*"
HOOKS = {"poll", "__poll_chk", "epoll_wait", "ucp_init_version", "ucp_worker_create",
         "ucp_worker_destroy", "dlopen", "dlsym", "__asan_default_options"}


def functions(library):
    lines = run(["nm", "-D", "--defined-only", library]).stdout.splitlines()
    return {name for _, kind, name in map(str.split, lines) if kind in "TWi"}


def test_every_entry_point_is_wrapped_under_both_names(preloaded):
    ours = functions(preloaded.library)
    theirs = functions(preloaded.mpi_library)
    entry_points = {name for name in theirs if re.fullmatch(r"PMPIX?_[A-Z].*[a-z].*", name)}
    missing = {name for name in entry_points if not {name, name[1:]} <= ours}
    if preloaded.build.is_intel:
        missing = {name for name in missing if not name.startswith("PMPIX_")}
    assert len(entry_points) > 400
    assert {name for name in missing if not re.fullmatch(f"PMPIX?_({UNWRAPPED})", name)} == set()
    assert {name for name in ours if not re.match("P?MPIX?_", name)} == HOOKS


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


def test_says_so_if_mpi_was_initialised_behind_its_back(preloaded, build):
    order = f"LD_PRELOAD={preloaded.mpi_library}:{preloaded.library}"
    done = build.mpirun(2, "/usr/bin/env", order, build.program("preload_habits"), "late")
    assert done.stderr.count("so it gave no progress") == 1


@pytest.mark.parametrize("env", [
    {"PROGRESS_MODE": "yes"}, {"PROGRESS_THREAD_LEVEL": "3"}, {"PROGRESS_CPUS": "4095"},
    {"PROGRESS_WAIT": "never", "PROGRESS_MODE": "off"}], ids=str)
def test_bad_variable_is_named_once(preloaded, env):
    done = preloaded("starved", "nonblocking", env=env, status=2)
    assert done.stdout == ""
    assert done.stderr.count(next(iter(env))) == 1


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
