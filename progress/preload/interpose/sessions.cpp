// MPI sessions get no thread, but one can have a higher thread level than MPI_Init gave.
#include "progress/preload/interpose/lifecycle.hpp"
#include "progress/preload/interpose/rules.hpp"

#ifdef MPI_SESSION_NULL
namespace overlap::preload {
namespace {

bool is_threaded(MPI_Session session) {
  MPI_Info info = MPI_INFO_NULL;
  if (PMPI_Session_get_info(session, &info) != MPI_SUCCESS) return true;
  std::array<char, 32> level{};
  for (const char* key : {"thread_level", "mpi_thread_support_level"}) {
    int length = level.size();
    int found = 0;
    if (PMPI_Info_get_string(info, key, &length, level.data(), &found) != MPI_SUCCESS) return true;
  }
  PMPI_Info_free(&info);
  return std::string_view{level.data()} == "MPI_THREAD_MULTIPLE";
}

int begin_session(Symbol& symbol, MPI_Info info, MPI_Errhandler handler, MPI_Session* session) {
  const int result = take_full_path<WaitKind::local, Plain, int>(symbol, info, handler, session);
  if (result == MPI_SUCCESS && is_threaded(*session)) admit_threaded_session();
  return result;
}

// Only at a session's end is it likely that no MPI_Init will follow.
int end_session(Symbol& symbol, MPI_Session* session) {
  explain_idleness("the program uses only MPI sessions, which get no progress thread");
  return take_full_path<WaitKind::collective, Plain, int>(symbol, session);
}

}  // namespace
}  // namespace overlap::preload

using namespace overlap::preload;

OVERLAP_DEFINE_BOTH(MPI_Session_init, (MPI_Info info, MPI_Errhandler handler, MPI_Session* session),
                    begin_session(symbol, info, handler, session))
OVERLAP_DEFINE_BOTH(MPI_Session_finalize, (MPI_Session * session), end_session(symbol, session))
#endif
