"""When UCX is asked for wake-ups. It is the real one, on shared memory, and a preloaded library
changes what it says about itself."""

import json
from pathlib import Path

import pytest

ON_UCX = {"UCX_TLS": "self,posix", "MPIR_CVAR_NOLOCAL": 1, "MPIR_CVAR_CH4_NETMOD": "ucx",
          "OMPI_MCA_pml": "ucx", "OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any"}
HIDDEN = {"PROGRESS_LOCAL": 1}
TRANSPORTS = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
void ucp_context_print_info(void* context, FILE* stream) {
  for (char* name = strtok(strdup(getenv("TRANSPORTS")), ","); name; name = strtok(0, ","))
    fprintf(stream, "#      resource 0  :  md 0  dev 0  flags -- %s/device:1\n", name);
}
"""
# Inside an MPI call, it makes a worker that turns out to be single-threaded.
TRIAL = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdlib.h>
#include <ucp/api/ucp.h>
static int trying;
ucs_status_t ucp_worker_query(ucp_worker_h worker, ucp_worker_attr_t* given) {
  __typeof__(ucp_worker_query)* real = dlsym(RTLD_NEXT, "ucp_worker_query");
  if (!trying) return real(worker, given);
  given->thread_mode = UCS_THREAD_MODE_SINGLE;
  return UCS_OK;
}
static void try_worker(void* in, void* out, int* count, MPI_Datatype* type) {
  ucp_params_t wishes = {UCP_PARAM_FIELD_FEATURES, UCP_FEATURE_TAG};
  ucp_worker_params_t asked = {0};
  ucp_context_h context;
  ucp_worker_h worker;
  trying = 1;
  if (ucp_init(&wishes, 0, &context) || ucp_worker_create(context, &asked, &worker)) abort();
  trying = 0;
  if (!getenv("KEEP")) ucp_worker_destroy(worker);
}
int MPI_Comm_split(MPI_Comm comm, int colour, int key, MPI_Comm* made) {
  int in = 0, out = 0;
  MPI_Op op;
  MPI_Op_create(try_worker, 1, &op);
  MPI_Reduce_local(&in, &out, 1, MPI_INT, op);
  return PMPI_Comm_split(comm, colour, key, made);
}
"""
# Passes for UCC. It makes one worker inside MPI_Init and one later. Like a worker with an event,
# each refuses to be armed until it has been polled, which nothing here does.
UCC = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <ucp/api/ucp.h>
#define REAL(name) ((__typeof__(name)*)dlsym(RTLD_NEXT, #name))
static ucp_worker_h workers[2];
static int making;
_Atomic int tried[2], polled[2], armed[2];
void make_worker(int which) {
  ucp_params_t wishes = {UCP_PARAM_FIELD_FEATURES, UCP_FEATURE_TAG};
  ucp_worker_params_t asked = {0};
  ucp_context_h context;
  making = 1;
  if (ucp_init(&wishes, 0, &context) || ucp_worker_create(context, &asked, workers + which))
    abort();
}
ucs_status_t ucp_config_read(const char* prefix, const char* file, ucp_config_t** config) {
  if (!making) make_worker(0);
  return REAL(ucp_config_read)(prefix, file, config);
}
unsigned ucp_worker_progress(ucp_worker_h worker) {
  for (int i = 0; i < 2; ++i) polled[i] |= worker == workers[i];
  return REAL(ucp_worker_progress)(worker);
}
ucs_status_t ucp_worker_arm(ucp_worker_h worker) {
  for (int i = 0; i < 2; ++i) {
    if (worker != workers[i]) continue;
    ++tried[i];
    if (!polled[i]) return UCS_ERR_BUSY;
    ++armed[i];
  }
  return REAL(ucp_worker_arm)(worker);
}
"""
UCC_USER = """
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>
extern _Atomic int tried[2], armed[2];
void make_worker(int which);
int main(void) {
  static char large[1 << 20];
  MPI_Request request;
  MPI_Init(0, 0);
  make_worker(1);
  MPI_Irecv(large, sizeof large, MPI_CHAR, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
  for (const int before = armed[0]; armed[0] < before + 2;) usleep(1000);
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  printf("%d\\n", tried[1]);
  return MPI_Finalize();
}
"""
needs_headers = pytest.mark.skipif(not Path("/usr/include/ucp").exists(),
                                   reason="UCX's headers are not installed")


@pytest.fixture
def sources(build, preloaded, tmp_path):
    if not preloaded.has_ucx:
        pytest.skip("this MPI does not use UCX")

    def launch(env, **options):
        env = {**ON_UCX, "PROGRESS_REPORT": tmp_path / "report", **env}
        # Behind overlap_link, which would take Open MPI off UCX.
        done = build.mpirun(2, "/usr/bin/env", f"OMPI_MCA_pml={env['OMPI_MCA_pml']}",
                            build.program("progress_run"), build.program("preload_safety"), "count",
                            env=env, **options)
        assert done.stdout == "done\n"
        return json.loads(min(tmp_path.glob("report*")).read_text())["per_rank"][0]["wake_sources"]
    return launch


@pytest.mark.parametrize("transports, env, expected", [
    ("self,posix,cma,tcp,dc_mlx5,rc_mlx5,gga_mlx5,cuda_copy,cuda_ipc,gdr_copy", HIDDEN, True),
    ("self,posix,rc_mlx5,rocm_ipc", HIDDEN, False),
    ("self,posix,ud_verbs,srd", HIDDEN, False),
    ("self,posix,rc_mlx5,ze_copy", {**HIDDEN, "PROGRESS_WAKE": "events"}, True),
    ("self,tcp", HIDDEN, False),
    ("self,posix,rc_mlx5", {}, False)],
    ids=["mlx5", "ROCm", "EFA", "asked for", "TCP", "one node"])
def test_wake_ups_are_asked_for_where_they_help_and_cost_no_transport(
        sources, compiled, transports, env, expected):
    env = {"LD_PRELOAD": compiled("libtransports.so", TRANSPORTS), "TRANSPORTS": transports, **env}
    assert ("ucx" in sources(env)) == expected


def test_a_job_on_two_hosts_asks_by_default(sources, compiled):
    env = {"LD_PRELOAD": compiled("libtransports.so", TRANSPORTS), "TRANSPORTS": "self,rc_verbs"}
    assert "ucx" in sources(env, link="hosts")


def test_the_real_list_of_transports_is_understood(sources):
    assert sources(HIDDEN) == ["ucx", "timer"]


def test_a_worker_that_open_mpi_only_tried_is_no_source(sources, build):
    if build.family != "openmpi":
        pytest.skip("only Open MPI has a choice of layers")
    env = {**HIDDEN, "OMPI_MCA_pml": "^cm", "OMPI_MCA_pml_ucx_priority": 1}
    assert "ucx" not in sources(env)


@needs_headers
def test_only_the_mpis_own_ucc_worker_is_armed(preloaded, compiled):
    if not preloaded.has_ucx:
        pytest.skip("this MPI does not use UCX")
    ucc = compiled("libucc_tl_ucp.so", UCC, "-lucp", mpi=True)
    done = preloaded(compiled("a", UCC_USER, ucc, mpi=True), env={**ON_UCX, **HIDDEN}, timeout=20)
    assert done.stdout == "0\n0\n"


@needs_headers
def test_a_single_threaded_worker_keeps_the_thread_off_only_if_it_stays(preloaded, compiled):
    if not preloaded.has_ucx:
        pytest.skip("this MPI does not use UCX")
    env = {**preloaded.needy, "LD_PRELOAD": compiled("mca_trial.so", TRIAL, "-lucp", mpi=True),
           "UCX_TLS": "self,posix"}
    assert preloaded("starved", "passive", "flush", env=env).stdout == "done\n"
    kept = preloaded("starved", "passive", "flush", env={**env, "KEEP": 1, "PATIENCE_MS": 300},
                     status=None)
    assert "a worker that only one thread may use" in kept.stderr
