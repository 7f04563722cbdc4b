"""A correct program ends as it does without us. Where that is not sure, the thread stays off."""

import json
import os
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
static _Atomic long elsewhere, relaxed, count;
void choose(long device) { own = device, is_program = 1; }
long chosen_by_other_threads(void) { return elsewhere; }
long relaxed_elsewhere(void) { return relaxed; }
long calls(void) { return count; }
static int set(long device) { return own = device, elsewhere = is_program ? elsewhere : device, 0; }
static int relax(int* mode) { return ++count, relaxed = !is_program && *mode == 2, 0; }
int cuCtxGetCurrent(long* context) { return *context = own, 0; }
int cuCtxSetCurrent(long context) { return set(context); }
int cuThreadExchangeStreamCaptureMode(int* mode) { return relax(mode); }
int hipGetDevice(int* device) { return ++count, *device = own, 0; }
int hipSetDevice(int device) { return ++count, set(device); }
int hipThreadExchangeStreamCaptureMode(int* mode) { return relax(mode); }
"""
# Prints the size of our thread's stack in MiB, which includes the thread-local data.
LARGE_THREADS = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
__thread char data[24 << 20];
static void show(void* shown) {
  pthread_attr_t attributes;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstacksize(&attributes, shown);
}
int main(void) {
  static volatile size_t bytes;
  MPI_Init(0, 0);
  void* library = dlopen("libprogress.so.0", RTLD_NOW | RTLD_NOLOAD);
  ((int (*)(void*, volatile void*))dlsym(library, "progress_set_hook"))(show, &bytes);
  while (!bytes) continue;
  printf("%zu", bytes >> 20);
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


@pytest.mark.parametrize("namespaces, meet", [("-Ur", True), ("-Urn", False)])
def test_ranks_in_containers_ring_each_other_or_say_why_not(build, tmp_path, namespaces, meet):
    if run(["unshare", namespaces, "true"], status=None).returncode != 0:
        pytest.skip("this system allows no user namespaces")
    if not meet and build.family == "openmpi":
        pytest.skip("Open MPI's ranks reach their launcher over the network")
    done = build.mpirun(2, "/usr/bin/unshare", namespaces, build.program("progress_run"),
                        build.program("preload_safety"), "count",
                        env={"PROGRESS_REPORT": tmp_path / "r", "UCX_TLS": "self,sysv"})
    ranks = json.loads((tmp_path / "r").read_text())["per_rank"]
    assert ["doorbell" in rank["wake_sources"] for rank in ranks] == [meet] * 2
    assert ("a network namespace of its own" in done.stderr) != meet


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


def test_without_membarrier_the_gate_has_fences(preloaded, compiled):
    env = {"LD_PRELOAD": compiled("m.so", LATE_REFUSAL % 0)}
    done = preloaded("starved", "nonblocking", env=env)
    assert (done.stdout, done.stderr) == ("done\n", "")


def test_the_thread_stays_off_once_membarrier_fails(build, compiled):
    done = build.mpirun(2, "/usr/bin/env", f"LD_PRELOAD={compiled('m.so', LATE_REFUSAL % 2)}",
                        build.program("progress_run"), build.program("preload_habits"), "stall")
    (notice,) = notices(done)
    assert "refuses membarrier" in notice


@pytest.mark.parametrize("case", ["modes", "poll", "gets"])
def test_the_programs_own_state(preloaded, case):
    done = preloaded("safety", case)
    assert (done.stdout, done.stderr) == ("done\n", "")


def test_a_threaded_programs_file_requests_never_meet_the_thread(preloaded, tmp_path):
    done = preloaded("safety", "files", tmp_path / "data",
                     env={"THREADED": 1, "PROGRESS_INTERVAL_US": 50})
    assert (done.stdout, done.stderr) == ("done\n", "")


@pytest.mark.parametrize("library", ["libcuda.so.1", "libamdhip64.so"])
def test_the_thread_takes_a_device_that_is_chosen_late(preloaded, compiled, library):
    """Against a stand-in, which shows the calls and nothing about a real GPU."""
    assert preloaded("safety", "devices", compiled(library, DEVICE), ranks=1).stdout == "done\n"


def test_a_file_is_written_in_the_background(preloaded, tmp_path):
    if preloaded.build.family != "openmpi":
        pytest.skip("MPICH advances a collective access only in a test of its request")
    done = preloaded("safety", "file", tmp_path / "data")
    assert done.stdout == "done\n"
    assert (tmp_path / "data").read_bytes() == (b"a" * 1024 + b"b" * 1024) * 512


def test_several_file_accesses_may_be_outstanding(preloaded, tmp_path):
    assert preloaded("safety", "files", tmp_path / "data", timeout=30).stdout == "done\n"
    one, two = (value.to_bytes(4, sys.byteorder) * 2**14 for value in (1, 2))
    assert (tmp_path / "data").read_bytes() == (one + two) * 3


def test_a_second_file_access_never_waits_for_a_blocked_rank(preloaded, tmp_path):
    done = preloaded("safety", "file_and_receive", tmp_path / "data", timeout=30)
    assert done.stdout == "done\n"
    one, two = (value.to_bytes(4, sys.byteorder) * 2**14 for value in (1, 2))
    assert [(tmp_path / f"data{way}").read_bytes() for way in range(3)] == [(two + one) * 2] * 3


def test_a_programs_own_use_of_ucx_is_untouched(preloaded, compiled):
    if not Path("/usr/include/ucp").exists():
        pytest.skip("UCX's headers are not installed")
    program = compiled("a", UCX_USER, "-lucp", mpi=True)
    env = {"UCX_TLS": "self", "UCX_WARN_UNUSED_ENV_VARS": "n"}
    assert preloaded(program, ranks=1, env=env).stdout == "1 0"


def test_the_threads_stack_lies_on_top_of_thread_local_data_and_ignores_ulimit(
        preloaded, build, compiled):
    program = compiled("a", LARGE_THREADS, "-pthread", mpi=True)
    done = build.mpirun(1, "/bin/sh", "-c", 'ulimit -s 900000 && exec "$@"', "sh",
                        build.program("progress_run"), program)
    assert 24 + 8 <= int(done.stdout) <= 24 + 9


def test_a_spare_cpu_is_one_that_the_job_was_given(build, tmp_path):
    cpu = min(os.sched_getaffinity(0))
    run(["taskset", "-c", cpu, *build.launcher(1, bind="none"), build.program("progress_run"),
         build.program("preload_habits"), "late"], {"PROGRESS_REPORT": tmp_path / "r"})
    assert json.loads((tmp_path / "r").read_text())["per_rank"][0]["placement"] == "shared"


@pytest.mark.parametrize("library, source, cause", [
    ("liboshmem.so", "int shmem;", "OpenSHMEM"),
    ("libsanitizer.so", "void __tsan_init(void) {}", "ThreadSanitizer")])
def test_the_thread_stays_off_beside_some_libraries(preloaded, compiled, tmp_path, library, source,
                                                    cause):
    done = preloaded("safety", "count", env={"LD_PRELOAD": compiled(library, source),
                                             "PROGRESS_REPORT": tmp_path / "r"})
    (notice,) = notices(done)
    report = json.loads((tmp_path / "r").read_text())
    assert cause in notice and report["wakeups"] == 0
    assert all(cause in rank["off_because"] for rank in report["per_rank"])
