"""Every caller reaches what the dynamic linker would have given it, and each way to a real MPI
passes the wrappers."""

import os
import re

import pytest

from support.build import run

HOST = """
#include <dlfcn.h>
int main(int count, char** words) {
  int (*job)(void) = (int (*)(void))dlsym(dlopen(words[1], RTLD_NOW), "job");
  return job();
}
"""
JOB = "#include <mpi.h>\nint job(void) { return MPI_Init(0, 0) || MPI_Finalize(); }\n"
# Passes for the MPI, and has a call that no header has.
NEWER_MPI = """
void PMPI_Wtime(void) {}
void PMPI_Win_flush(void) {}
void %s(void) {}
int MPI_Future_call(long a, long b, long c, long d, long e, long f, long g, long h) {
  return a + b + c + d + e + f + 10 * g + 100 * h;
}
"""
MARKS = {"mpich": "MPIR_Dup_fn", "openmpi": "ompi_mpi_comm_world"}
# backtrace_symbols shows where the code really is, and dladdr would name the MPI.
NEWER_PROGRAM = """
#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
int MPI_Future_call(long, long, long, long, long, long, long, long);
int main(void) {
  void* call = dlsym(0, "MPI_Future_call");
  return !printf("%d %s", MPI_Future_call(1, 1, 1, 1, 1, 1, 2, 3), *backtrace_symbols(&call, 1));
}
"""
# For a wrapped function, by each way to its address and to dladdr, and for others.
WHERE = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
static void show(__typeof__(dladdr)* ask, void* address) {
  Dl_info at, again;
  struct link_map* map;
  Elf64_Sym* symbol;
  if (!ask(address, &at) || !dladdr1(address, &again, (void**)&map, RTLD_DL_LINKMAP) ||
      !dladdr1(address, &again, (void**)&symbol, RTLD_DL_SYMENT)) return;
  printf("%s %s %s %d %d %d\\n", at.dli_fname, map->l_name, at.dli_sname + (*at.dli_sname == 'P'),
         at.dli_saddr == address, map->l_addr + symbol->st_value == (size_t)address,
         dlsym(dlopen(at.dli_fname, RTLD_NOW | RTLD_NOLOAD), at.dli_sname) == address);
}
int main(void) {
  show(dladdr, MPI_Send);
  show(dladdr, dlsym(RTLD_DEFAULT, "PMPI_Wait"));
  show(dlsym(RTLD_DEFAULT, "dladdr"), dlsym(RTLD_DEFAULT, "MPI_Init"));
  show(dladdr, MPI_Wtime);
  show(dladdr, dladdr);
}
"""


def linking(build, name):
    folder = build.root / "lib"
    # -rpath overrides LD_RUN_PATH, which conda-forge's MPIs are found by.
    path = ":".join(filter(None, (str(folder), os.environ.get("LD_RUN_PATH"))))
    return ["-Wl,--no-as-needed", f"-L{folder}", f"-Wl,-rpath,{path}", f"-l{name}"]


def test_a_function_that_is_looked_up_by_handle(preloaded):
    done = preloaded("safety", "handle", preloaded.mpi_library)
    assert (done.stdout, done.stderr) == ("done\n", "")


def test_a_plug_in_that_binds_its_own_symbols(preloaded, compiled):
    source = "#include <mpi.h>\nvoid* bound_sendrecv(void) { return MPI_Sendrecv; }\n"
    done = preloaded("safety", "plug_in", compiled("plug.so", source, mpi=True))
    assert (done.stdout, done.stderr) == ("done\n", "")


def test_a_call_that_is_newer_than_the_build_is_wrapped_with_all_its_arguments(
        preloaded, build, compiled):
    if "abi" in preloaded.mpi_library.name:
        pytest.skip("the stand-in passes only for MPICH's and Open MPI's own ABIs")
    mpi = compiled("libmpi_newer.so", NEWER_MPI % MARKS[build.family])
    done = run([build.program("progress_run"), compiled("a", NEWER_PROGRAM, mpi)])
    assert re.fullmatch(r"326 .*/libprogress\.so\.0\(.*", done.stdout)


def test_dladdr_answers_as_it_does_without_us(build, compiled):
    program = compiled("a", WHERE, "-fPIC", "-ldl", mpi=True)
    plain = run([program]).stdout
    assert plain.count("libmpi") == 8
    assert run([build.program("progress_run"), program]).stdout == plain


def test_a_weak_mpi_name_stays_null(preloaded, compiled):
    source = "int MPI_Init() __attribute__((weak));\nint main(void) { return MPI_Init != 0; }\n"
    assert run([compiled("a", source)], env={"LD_PRELOAD": preloaded.library}).stderr == ""


def test_a_plug_in_keeps_its_serial_stand_in(build, compiled):
    stand_in = compiled("libseq.so", "int MPI_Init(void* a, void* b) { return 42; }\n")
    plug_in = compiled("plug.so", "int MPI_Init();\nint job(void) { return MPI_Init(0, 0); }\n",
                       stand_in)
    done = run([build.program("progress_run"), compiled("a", HOST), plug_in], status=42)
    assert done.stderr == ""


def test_a_plug_in_keeps_its_own_profiler(preloaded, build, compiled):
    plug_in = compiled("plug.so", """#include <mpi.h>
        int job(void) { return MPI_Init(0, 0) || MPI_Barrier(MPI_COMM_WORLD) || MPI_Finalize(); }
        """, build.root / "tests/lib/libpreload_tool.so", mpi=True)
    done = preloaded(compiled("a", HOST), plug_in, env={"PROGRESS_REPORT": 1})
    assert done.stdout.count("tool: 1 init, 2 barriers") == 2
    assert "report for 2 ranks, mode on" in done.stderr


@pytest.mark.parametrize("order", [1, -1])
def test_a_tool_may_find_the_mpi_with_rtld_next(preloaded, build, compiled, order):
    tool = compiled("tool.so", """#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        int MPI_Init(void* a, void* b) {
          puts("tool");
          return ((int (*)())dlsym(RTLD_NEXT, "PMPI_Init"))(a, b);
        }""")
    both = ":".join([str(tool), str(preloaded.library)][::order])
    done = build.mpirun(2, "/usr/bin/env", f"LD_PRELOAD={both}", build.program("preload_starved"),
                        "nonblocking")
    assert (done.stdout.count("tool"), done.stdout.count("done"), done.stderr) == (2, 1, "")


def test_a_linked_tool_whose_constructor_comes_first_reaches_the_wrappers(build, compiled):
    tool = compiled("tool.so", """#define _GNU_SOURCE
        #include <dlfcn.h>
        void* found;
        __attribute__((constructor)) static void early(void) {
          found = dlsym(RTLD_DEFAULT, "PMPI_Wait");
        }""", "-Wl,--no-as-needed", mpi=True)
    program = compiled("a", """#define _GNU_SOURCE
        #include <execinfo.h>
        #include <stdio.h>
        extern void* found;
        int main(void) { return puts(*backtrace_symbols(&found, 1)) < 0; }""",
                       *linking(build, "progress"), tool, mpi=True)
    assert "libprogress" in run([program]).stdout


def test_the_preload_may_be_linked_into_a_library(build, compiled):
    library = compiled("libjob.so", JOB, *linking(build, "progress_preload"), mpi=True)
    program = compiled("a", "int job(void);\nint main(void) { return job(); }\n", library)
    assert "report for 2 ranks" in build.mpirun(2, program, env={"PROGRESS_REPORT": 1}).stderr


def test_old_ucx_workers_keep_the_thread_off_where_loads_are_not_seen(
        preloaded, build, compiled, tmp_path):
    if build.family != "openmpi" or build.mpi_version >= (4, 2):
        pytest.skip("later versions ask for workers that any thread may use")
    program = compiled("a", JOB + "int main(void) { return job(); }\n", "-pg", mpi=True)
    done = preloaded(program, ranks=1, cwd=tmp_path, env={
        "OMPI_MCA_pml": "ucx", "OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any"})
    assert "the thread stays off: this Open MPI makes single-threaded" in done.stderr


def test_a_librarys_own_pointer_to_poll_keeps_its_value(preloaded, compiled):
    library = compiled("libown.so", "#include <poll.h>\nvoid* waiter = poll;\n"
                       "void** own(void) { return &waiter; }\n", "-Wl,-Bsymbolic")
    program = compiled("a", JOB + "void** own(void);\n"
                       "int main(void) { return *own() = 0, job() || *own(); }\n", library,
                       mpi=True)
    preloaded(program, ranks=1)


def test_a_constructor_may_wait_for_a_thread_that_calls_mpi(preloaded, compiled):
    plug_in = compiled("plug.so", """#include <mpi.h>
        #include <pthread.h>
        static int begun = 1;
        static void* ask(void* none) { return MPI_Initialized(&begun), none; }
        __attribute__((constructor)) static void early(void) {
          pthread_t thread;
          pthread_create(&thread, 0, ask, 0);
          pthread_join(thread, 0);
        }
        int job(void) { return begun || MPI_Init(0, 0) || MPI_Finalize(); }""", mpi=True)
    assert preloaded(compiled("a", HOST), plug_in, timeout=30).stderr == ""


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


def test_it_brings_in_no_library_but_the_c_librarys_own(build):
    needed = run(["readelf", "-d", build.root / "lib/libprogress.so"]).stdout
    names = set(re.findall(r"NEEDED.*\[(\w+)", needed))
    assert "libc" in names and names <= {"libc", "libm", "libdl", "libpthread", "librt", "ld"}
