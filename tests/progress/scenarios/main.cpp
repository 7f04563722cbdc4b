#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "tests/progress/scenarios/scenario.hpp"

namespace scenario {

void require(bool holds, const char* text, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: rank %d: failed: %s\n", file, line, rank, text);
  std::_Exit(1);
}

progress_stats stats() {
  progress_stats current = PROGRESS_STATS_INIT;
  REQUIRE_OK(progress_get_stats(&current));
  return current;
}

bool polls() {
  return eventually([before = stats().polls] { return stats().polls > before; });
}

int progress_thread() {
  for (const auto& task : std::filesystem::directory_iterator{"/proc/self/task"}) {
    std::string name;
    std::getline(std::ifstream{task.path() / "comm"}, name);
    if (name == "progress") return std::stoi(task.path().filename());
  }
  return 0;
}

void exchange_round_ring() {
  const int previous = (rank + ranks - 1) % ranks;
  int received = -1;
  MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % ranks, 0, &received, 1, MPI_INT, previous, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  REQUIRE(received == previous);
}

}  // namespace scenario

// Usage: progress_scenario NAME single|funneled|serialized|multiple
int main(int argc, char** argv) {
  using namespace scenario;
  REQUIRE(argc == 3);
  const std::map<std::string, int> levels{{"single", MPI_THREAD_SINGLE},
                                          {"funneled", MPI_THREAD_FUNNELED},
                                          {"serialized", MPI_THREAD_SERIALIZED},
                                          {"multiple", MPI_THREAD_MULTIPLE}};
  Table all = calls();
  all.merge(faults());
  all.merge(traffic());
  REQUIRE(all.contains(argv[1]) && levels.contains(argv[2]));

  REQUIRE(progress_init() == PROGRESS_ERR_MPI);
  REQUIRE(progress_start() == PROGRESS_ERR_MPI);

  MPI_Init_thread(nullptr, nullptr, levels.at(argv[2]), &thread_level);
  REQUIRE(thread_level == levels.at(argv[2]));
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  all.at(argv[1])();
  REQUIRE(MPI_Finalize() == MPI_SUCCESS);

  REQUIRE(eventually([] { return progress_thread() == 0; }));
  REQUIRE(progress_start() == PROGRESS_ERR_MPI);
  std::printf("rank %d passed\n", rank);
}
