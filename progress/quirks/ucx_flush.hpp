// ucp_worker_flush takes a worker for flushed if none of its one-sided operations awaits an answer.
// That leaves out those which are still queued behind a full shared-memory FIFO, so that
// MPI_Win_flush_all can return before a get has its data. The source of UCX 1.8 to 1.22 is alike in
// this, and a second thread that takes the answers early makes it common. The flush of an endpoint
// joins that endpoint's queue, and is right. So each endpoint that has had one-sided operations is
// flushed before its worker is.
#pragma once

#include "progress/loader/object.hpp"

namespace overlap::quirks {

// For each object that is part of the MPI, before its code runs. `is_posting` says whether the
// calling thread is in a call that must not wait, such as MPI_Rget.
void guard_ucx_flush(const loader::Object& part, bool (*is_posting)());

}  // namespace overlap::quirks
