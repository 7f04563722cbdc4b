// Rules for the calls that begin and end MPI, or a session.
#pragma once

#include "progress/process.hpp"
#include "progress/wrappers/rules.hpp"

namespace overlap::progress {

struct Initialize : Ungated {
  static int apply(auto* init, int* argc, char*** argv) {
    return Process::instance().initialize_mpi(argc, argv, {}, nullptr,
                                              [=] { return init(argc, argv); });
  }
  static int apply(auto* init, int* argc, char*** argv, int asked, int* provided) {
    return Process::instance().initialize_mpi(argc, argv, asked, provided,
                                              [=] { return init(argc, argv, asked, provided); });
  }
};

// An attribute on MPI_COMM_SELF would stop the thread too late: MPICH has switched its locks off by
// then.
struct Finalize : Ungated {
  static int apply(auto* finalize) {
    Process::instance().before_mpi_finalize();
    const int result = finalize();
    Process::instance().after_mpi_finalize();
    return result;
  }
};

struct QueryThread : Ungated {
  static int apply(auto* query, int* level) {
    const int result = query(level);
    if (result == MPI_SUCCESS) *level = std::min(*level, Process::instance().visible_level());
    return result;
  }
};

struct Abort : Ungated {
  static int apply(auto* abort, MPI_Comm comm, int status) {
    Process::instance().before_exit();
    const Nested nested;
    return abort(comm, status);
  }
};

#ifdef MPI_SESSION_NULL
// Sessions get no thread, but one can have a higher thread level than MPI_Init gave.
struct BeginSession : Ungated {
  static int apply(auto* begin, MPI_Info info, MPI_Errhandler handler, MPI_Session* session) {
    const MpiFunction function{"MPI_Session_init", reinterpret_cast<void*>(begin), true};
    const int result =
        take_full_path<WaitKind::local, Plain, int>(function, info, handler, session);
    if (result == MPI_SUCCESS && is_threaded(*session))
      Process::instance().admit_threaded_session();
    return result;
  }

  static bool is_threaded(MPI_Session session) {
    MPI_Info info = MPI_INFO_NULL;
    if (PMPI_Session_get_info(session, &info) != MPI_SUCCESS) return true;
    std::array<char, 32> level{};
    for (const char* key : {"thread_level", "mpi_thread_support_level"}) {
      int length = level.size();
      int found = 0;
      if (PMPI_Info_get_string(info, key, &length, level.data(), &found) != MPI_SUCCESS)
        return true;
    }
    PMPI_Info_free(&info);
    return std::string_view{level.data()} == "MPI_THREAD_MULTIPLE";
  }
};

// Only at a session's end is it likely that no MPI_Init will follow.
struct EndSession : Plain {
  static void adjust(MPI_Session*) {
    Process::instance().explain("the program uses only MPI sessions, which get no progress thread");
  }
};
#endif

}  // namespace overlap::progress
