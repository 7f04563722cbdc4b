"""A correct program ends as it does without us. Where that is not sure, the thread stays off."""

import sys
from pathlib import Path

import pytest

from support.build import run

NO_THREADS = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
int pthread_create(void* a, void* b, void* c, void* d) {
  Dl_info caller;
  dladdr(__builtin_return_address(0), &caller);
  if (strstr(caller.dli_fname, "libprogress")) return EAGAIN;
  return ((int (*)(void*, void*, void*, void*))dlsym(RTLD_NEXT, "pthread_create"))(a, b, c, d);
}
"""
# membarrier works at the start, and no longer when the thread needs it.
LATE_REFUSAL = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/syscall.h>
long syscall(long number, long a, long b, long c, long d, long e, long f) {
  static int fences;
  if (number == SYS_membarrier && ++fences > %d) return -1;
  return ((long (*)(long, ...))dlsym(RTLD_NEXT, "syscall"))(number, a, b, c, d, e, f);
}
"""
DEVICE = """
static __thread long own;
static __thread int is_program;
static _Atomic long elsewhere;
void choose(long device) { own = device, is_program = 1; }
long chosen_by_other_threads(void) { return elsewhere; }
static int set(long device) { return own = device, elsewhere = is_program ? elsewhere : device, 0; }
int cuCtxGetCurrent(long* context) { return *context = own, 0; }
int cuCtxSetCurrent(long context) { return set(context); }
int hipGetDevice(int* device) { return *device = own, 0; }
int hipSetDevice(int device) { return set(device); }
"""
# Passes for the MPI, and has a call that no header has. That call gives the real thread level.
NEWER_MPI = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
double PMPI_Wtime(void) { return 0; }
int MPI_Init(int* argc, char*** argv) { return PMPI_Init(argc, argv); }
int PMPI_Future_call(void) {
  int level;
  ((int (*)(int*))dlsym(RTLD_NEXT, "PMPI_Query_thread"))(&level);
  return level == MPI_THREAD_MULTIPLE;
}
int MPI_Future_call(void) { return PMPI_Future_call(); }
#if defined(MPI_ABI_VERSION)
int MPI_Abi_get_version(int* major, int* minor) { return *major = 1, *minor = 0; }
#elif defined(MPICH_VERSION)
int MPIR_Dup_fn(MPI_Comm c, int k, void* e, void* in, void* out, int* f) { return *f = 0; }
#endif
"""
NEWER_PROGRAM = """
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
int MPI_Future_call(void);
int main(int argc, char** argv) {
  MPI_Init(0, 0);
#ifdef LATE
  int multiple = ((int (*)(void))dlsym(dlopen(argv[1], RTLD_LAZY), "late_call"))();
#else
  int multiple = MPI_Future_call();
#endif
  MPI_Barrier(MPI_COMM_WORLD);
  printf("%d\\n", multiple);
  return MPI_Finalize();
}
"""
UCX_USER = """
#include <mpi.h>
#include <stdio.h>
#include <ucp/api/ucp.h>
int main(void) {
  MPI_Init(0, 0);
  ucp_params_t wishes = {UCP_PARAM_FIELD_FEATURES, UCP_FEATURE_TAG};
  ucp_worker_params_t asked = {UCP_WORKER_PARAM_FIELD_THREAD_MODE, UCS_THREAD_MODE_SINGLE};
  ucp_worker_attr_t given = {UCP_WORKER_ATTR_FIELD_THREAD_MODE};
  ucp_context_h context;
  ucp_worker_h worker;
  if (ucp_init(&wishes, 0, &context) || ucp_worker_create(context, &asked, &worker)) return 1;
  ucp_worker_query(worker, &given);
  printf("%d %d", asked.thread_mode == UCS_THREAD_MODE_SINGLE,
         given.thread_mode == UCS_THREAD_MODE_SERIALIZED);
  ucp_worker_destroy(worker);
  ucp_cleanup(context);
  return MPI_Finalize();
}
"""


@pytest.fixture
def compiled(build, tmp_path):
    def compile_c(name, source, *flags, mpi=False):
        (tmp_path / "source.c").write_text(source)
        shared = ["-shared", "-fPIC"] if ".so" in name else []
        run([build.info["mpicc"] if mpi else "cc", "source.c", *shared, *flags, "-o", name],
            cwd=tmp_path)
        return tmp_path / name
    return compile_c


def notices(done):
    return [line for line in done.stderr.splitlines() if line.startswith("libprogress")]


def coupled(build, first, second, **options):
    """Two ranks count themselves, each behind its own words."""
    count = [build.program("preload_safety"), "count"]
    done = build.mpirun(1, "/usr/bin/env", *first, *count, ":", "-np", 1, "/usr/bin/env", *second,
                        *count, bind="none", timeout=30, **options)
    assert done.stdout == "done\n"
    return done


@pytest.mark.parametrize("other", ["plain", "PROGRESS_MODE=off", "PROGRESS_MODE=observe",
                                   "PROGRESS_LOCAL=1", "PROGRESS_WAKE=timer"])
def test_any_ranks_may_have_the_preload_with_any_settings(build, other):
    preload = [build.program("progress_run")]
    done = coupled(build, preload, [] if other == "plain" else [other, *preload])
    assert len(notices(done)) == ("observe" in other)  # Its report.


def test_one_rank_may_have_it_across_hosts(build):
    assert not notices(coupled(build, [], [build.program("progress_run")], link="hosts"))


def test_one_rank_may_be_linked_to_the_library(build):
    linked = [f"LD_PRELOAD={build.root}/lib/libprogress.so", "PROGRESS_REPORT=1"]
    assert len(notices(coupled(build, linked, []))) == 1


def test_a_bad_setting_on_one_rank_ends_the_job_and_is_named(build):
    count = [build.program("progress_run"), build.program("preload_safety"), "count"]
    done = build.mpirun(1, count[1], count[2], ":", "-np", 1, "/usr/bin/env", "PROGRESS_WAKE=soon",
                        *count, bind="none", timeout=30, status="failure")
    assert done.stderr.count("PROGRESS_WAKE is 'soon'") == 1


def test_one_rank_may_fail_to_start_its_thread(build, compiled):
    preload = [build.program("progress_run")]
    done = coupled(build, [f"LD_PRELOAD={compiled('refuse.so', NO_THREADS)}", *preload], preload)
    (notice,) = notices(done)
    assert "the thread stays off: it cannot be started" in notice


def test_without_membarrier_the_baton_has_fences(preloaded, compiled):
    env = {"LD_PRELOAD": compiled("m.so", LATE_REFUSAL % 0)}
    done = preloaded("starved", "nonblocking", env=env)
    assert (done.stdout, done.stderr) == ("done\n", "")


def test_the_thread_stays_off_once_membarrier_fails(build, compiled):
    done = build.mpirun(2, "/usr/bin/env", f"LD_PRELOAD={compiled('m.so', LATE_REFUSAL % 2)}",
                        build.program("progress_run"), build.program("preload_habits"), "stall")
    (notice,) = notices(done)
    assert "refuses membarrier" in notice


def test_a_function_that_is_looked_up_by_handle(preloaded):
    done = preloaded("safety", "handle", preloaded.mpi_library)
    (notice,) = notices(done)
    assert done.stdout == "done\n" and "looks MPI_Sendrecv up itself" in notice


@pytest.mark.parametrize("bound", ["MPI_Sendrecv", "0"])
def test_a_plug_in_that_binds_its_own_symbols_stops_the_thread_if_it_uses_mpi(
        preloaded, compiled, bound):
    source = f"#include <mpi.h>\nvoid* bound_sendrecv(void) {{ return {bound}; }}\n"
    done = preloaded("safety", "plug_in", compiled("plug.so", source, mpi=True))
    assert done.stdout == "done\n"
    assert ["RTLD_DEEPBIND" in notice for notice in notices(done)] == [True] * (bound != "0")


@pytest.mark.parametrize("late", [False, True])
def test_a_call_that_is_newer_than_the_build(preloaded, compiled, late):
    mpi = compiled("libmpi_newer.so", NEWER_MPI, "-Wl,--no-as-needed", mpi=True)
    plug_in = compiled("plug.so", "int MPI_Future_call(void);\n"
                       "int late_call(void) { return MPI_Future_call(); }\n", mpi)
    program = compiled("a", NEWER_PROGRAM, *["-DLATE"] * late, "-Wl,--no-as-needed", mpi, mpi=True)
    done = preloaded(program, plug_in)
    # Open MPI 4.1 loses one-sided operations over TCP at MPI_THREAD_MULTIPLE.
    if late or preloaded.needy:
        (notice,) = notices(done)
        assert done.stdout == "0\n0\n" and "MPI_Future_call is newer" in notice
    else:
        assert (done.stdout, notices(done)) == ("1\n1\n", [])


@pytest.mark.parametrize("case", ["loader", "modes", "destructor", "poll"])
def test_the_programs_own_state(preloaded, case):
    done = preloaded("safety", case)
    assert (done.stdout, done.stderr) == ("done\n", "")


@pytest.mark.parametrize("library", ["libcuda.so.1", "libamdhip64.so"])
def test_the_thread_takes_a_device_that_is_chosen_late(preloaded, compiled, library):
    """Against a stand-in, which shows the calls and nothing about a real GPU."""
    assert preloaded("safety", "devices", compiled(library, DEVICE), ranks=1).stdout == "done\n"


@pytest.mark.parametrize("level", ["auto", "multiple"])
def test_a_file_is_written_in_the_background(preloaded, tmp_path, level):
    done = preloaded("safety", "file", tmp_path / "data", env={"PROGRESS_THREAD_LEVEL": level})
    assert done.stdout == "done\n"
    assert (tmp_path / "data").read_bytes() == (b"a" * 1024 + b"b" * 1024) * 512


def test_several_file_accesses_may_be_outstanding(preloaded, tmp_path):
    assert preloaded("safety", "files", tmp_path / "data", timeout=30).stdout == "done\n"
    one, two = (value.to_bytes(4, sys.byteorder) * 2**14 for value in (1, 2))
    assert (tmp_path / "data").read_bytes() == (one + two) * 3


@pytest.mark.parametrize("level", ["auto", "multiple"])
def test_a_second_file_access_never_waits_for_a_blocked_rank(preloaded, tmp_path, level):
    done = preloaded("safety", "file_and_receive", tmp_path / "data", timeout=30,
                     env={"PROGRESS_THREAD_LEVEL": level})
    assert done.stdout == "done\n"
    one, two = (value.to_bytes(4, sys.byteorder) * 2**14 for value in (1, 2))
    assert [(tmp_path / f"data{way}").read_bytes() for way in range(3)] == [(two + one) * 2] * 3


def test_a_plug_ins_constructor_may_run_the_whole_job(preloaded, compiled):
    plug_in = compiled("plug.so", """#include <mpi.h>
        __attribute__((constructor)) static void job(void) {
          MPI_Request request;
          MPI_Init(0, 0);
          MPI_Ibarrier(MPI_COMM_WORLD, &request);
          for (double end = MPI_Wtime() + 0.05; MPI_Wtime() < end;) continue;
          MPI_Wait(&request, MPI_STATUS_IGNORE);
          MPI_Finalize();
        }""", mpi=True)
    loader = "#include <dlfcn.h>\nint main(int n, char** a) { return !dlopen(a[1], MODE); }\n"
    preloaded(compiled("a", loader, "-DMODE=RTLD_NOW|RTLD_GLOBAL"), plug_in, timeout=30)


def test_a_program_with_address_sanitizer_starts(preloaded, build, compiled):
    source = ('#include <mpi.h>\n'
              'const char* __asan_default_options(void) { return "verbosity=0"; }\n'
              "int main(void) { return MPI_Init(0, 0) || MPI_Finalize(); }\n")
    program = compiled("a", source, "-fsanitize=address", mpi=True)
    if "heap-buffer-overflow" in build.mpirun(2, program, status=None).stderr:
        pytest.skip("the sanitizer finds a fault in this MPI itself")
    done = preloaded(program, env={"PROGRESS_REPORT": 1})
    assert "report for 2 ranks" in done.stderr
    plain = compiled("b", "int main(void) { return 0; }\n", "-fsanitize=address")
    run([plain], env={"LD_PRELOAD": preloaded.library})


def test_a_single_threaded_ucx_worker_becomes_a_serialized_one(preloaded, compiled):
    """The program asks what Open MPI 4.1.4 does."""
    if not Path("/usr/include/ucp").exists():
        pytest.skip("UCX's headers are not installed")
    program = compiled("a", UCX_USER, "-lucp", mpi=True)
    env = {"UCX_TLS": "self", "UCX_WARN_UNUSED_ENV_VARS": "n"}
    assert preloaded(program, ranks=1, env={**env, "PROGRESS_MODE": "off"}).stdout == "1 0"
    assert preloaded(program, ranks=1, env=env).stdout == "1 1"
