#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>
#include <string_view>

#include "micro/programs/stack_probe/checks.hpp"
#include "support/abort.hpp"

namespace {

using namespace overlap::stack_probe;

struct Check {
  std::string_view name;
  int thread_level;
  void (*run)();
};

constexpr std::array kChecks{
    Check{"versions", MPI_THREAD_SINGLE, state_versions},
    Check{"thread-serialized", MPI_THREAD_SERIALIZED, check_thread_level},
    Check{"thread-multiple", MPI_THREAD_MULTIPLE, check_thread_level},
    Check{"rma-unaligned", MPI_THREAD_SINGLE, check_unaligned_rma},
    Check{"gpu-transfer", MPI_THREAD_SINGLE, check_device_transfer},
};

}  // namespace

int main(int argc, char** argv) {
  const auto* check = std::ranges::find(kChecks, argc == 2 ? argv[1] : "", &Check::name);
  if (check == kChecks.end()) {
    std::fputs("stack_probe is a part of 'overlap validate'; run that instead\n", stderr);
    return 2;
  }
  int provided = 0;
  MPI_Init_thread(&argc, &argv, check->thread_level, &provided);
  try {
    check->run();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "stack_probe: %s\n", error.what());
    overlap::support::abort_job(1);
  }
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Barrier(MPI_COMM_WORLD);
  state_fact("ranks", std::to_string(ranks));
  MPI_Finalize();
}
