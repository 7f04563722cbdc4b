// Small MPI programs that use libprogress, in one executable. Each checks itself.
#pragma once

#include <mpi.h>

#include <map>
#include <string>

#include "progress/progress.h"
#include "tests/progress/eventually.hpp"

namespace scenario {

using namespace std::chrono_literals;

// Each runs between MPI_Init_thread and MPI_Finalize.
using Table = std::map<std::string, void (*)()>;
Table calls();
Table faults();
Table traffic();

// Set before a scenario runs, since it may make no MPI call while progress is started.
inline int rank = -1;
inline int ranks = 0;
inline int thread_level = MPI_THREAD_SINGLE;

// Ends the process, and so the job, unless `holds`.
void require(bool holds, const char* text, const char* file, int line);
#define REQUIRE(condition) scenario::require(condition, #condition, __FILE__, __LINE__)
#define REQUIRE_OK(call) REQUIRE((call) == PROGRESS_SUCCESS)

progress_stats stats();
// Whether the thread polls from now on.
bool polls();
// The kernel's id of the progress thread, or 0 if there is none.
int progress_thread();
// Passes a number round all ranks, to show that MPI still works.
void exchange_round_ring();

}  // namespace scenario
