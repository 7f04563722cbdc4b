#include "progress/last_meeting.hpp"

#include <mpi.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <thread>

#include "progress/mpi_poll.hpp"
#include "support/node.hpp"

namespace overlap::progress {

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40200000

// In these versions, even the polls with which a slower rank leaves the barrier can cause the hang.
namespace {

// The launcher's barrier needs no poll. MPICH reaches it through this socket, in version 1 of the
// PMI wire protocol unless it was told otherwise. Returns -1 if that is not certain.
int launcher_socket(const char* library_version) {
  const char* descriptor = std::getenv("PMI_FD");
  const bool other_protocol = std::strstr(library_version, "--with-pmi") != nullptr ||
                              std::getenv("MPIR_CVAR_PMI_VERSION") != nullptr;
  return descriptor == nullptr || other_protocol ? -1 : std::atoi(descriptor);
}

// Returns early if the launcher has gone, which MPI_Finalize will then report.
void meet_at_launcher(int socket) {
  // Our part of the barrier may still lie in UCX's buffer, where only a poll moves it on.
  constexpr int kPatienceMs = 2000;
  constexpr std::string_view kRequest = "cmd=barrier_in\n";
  if (TEMP_FAILURE_RETRY(send(socket, kRequest.data(), kRequest.size(), MSG_NOSIGNAL)) < 0) return;
  for (char last = 0; last != '\n';) {
    pollfd reply{socket, POLLIN, 0};
    if (TEMP_FAILURE_RETRY(::poll(&reply, 1, kPatienceMs)) == 0) {
      MpiPoll{}();
    } else if (TEMP_FAILURE_RETRY(read(socket, &last, 1)) != 1) {
      return;
    }
  }
}

// Without the launcher, only time can show that the others have left the barrier.
void outwait_barrier() {
  constexpr std::chrono::milliseconds kPerRankOnCpu{50};
  const char* on_node = std::getenv("MPI_LOCALNRANKS");
  const long ranks = on_node != nullptr ? std::atol(on_node) : 1;
  std::this_thread::sleep_for(kPerRankOnCpu *
                              std::clamp(ranks / sysconf(_SC_NPROCESSORS_ONLN), 1L, 40L));
}

}  // namespace

void meet_before_finalize(bool all_have_library) {
  PMPI_Barrier(MPI_COMM_WORLD);
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
  int length = 0;
  PMPI_Get_library_version(version.data(), &length);
  if (support::world_size() == 1 || std::strstr(version.data(), "ch4:ucx") == nullptr) return;
  const int socket = all_have_library ? launcher_socket(version.data()) : -1;
  socket >= 0 ? meet_at_launcher(socket) : outwait_barrier();
}

#else

void meet_before_finalize(bool /*all_have_library*/) { PMPI_Barrier(MPI_COMM_WORLD); }

#endif

}  // namespace overlap::progress
