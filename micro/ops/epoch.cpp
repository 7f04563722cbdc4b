#include "micro/ops/epoch.hpp"

namespace overlap::micro {
namespace {

MPI_Group group_of(MPI_Win window, const std::vector<int>& ranks) {
  MPI_Group everyone = MPI_GROUP_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  if (ranks.empty()) return group;
  OVERLAP_CHECK(MPI_Win_get_group(window, &everyone));
  OVERLAP_CHECK(MPI_Group_incl(everyone, static_cast<int>(ranks.size()), ranks.data(), &group));
  OVERLAP_CHECK(MPI_Group_free(&everyone));
  return group;
}

}  // namespace

Epoch::Epoch(const Window& window, Ending ending, const std::vector<int>& origins,
             const std::vector<int>& targets)
    : window_{window}, ending_{ending}, targets_{targets} {
  if (ending != Ending::complete) return;
  origin_group_ = group_of(window, origins);
  target_group_ = group_of(window, targets);
}

Epoch::~Epoch() {
  for (MPI_Group* group : {&origin_group_, &target_group_}) {
    if (*group != MPI_GROUP_NULL) MPI_Group_free(group);
  }
}

void Epoch::open() const {
  if (origin_group_ != MPI_GROUP_NULL) OVERLAP_CHECK(MPI_Win_post(origin_group_, 0, window_));
  if (target_group_ != MPI_GROUP_NULL) OVERLAP_CHECK(MPI_Win_start(target_group_, 0, window_));
  if (ending_ != Ending::unlock) return;
  // Several origins that each took several exclusive locks could deadlock.
  const int kind = targets_.size() == 1 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED;
  for (const int target : targets_) OVERLAP_CHECK(MPI_Win_lock(kind, target, 0, window_));
}

void Epoch::close() const {
  switch (ending_) {
    case Ending::requests:
      break;
    case Ending::flush:
      for (const int target : targets_) OVERLAP_CHECK(MPI_Win_flush(target, window_));
      break;
    case Ending::flush_all:
      OVERLAP_CHECK(MPI_Win_flush_all(window_));
      break;
    case Ending::flush_local:
      for (const int target : targets_) OVERLAP_CHECK(MPI_Win_flush_local(target, window_));
      break;
    case Ending::flush_local_all:
      OVERLAP_CHECK(MPI_Win_flush_local_all(window_));
      break;
    case Ending::unlock:
      for (const int target : targets_) OVERLAP_CHECK(MPI_Win_unlock(target, window_));
      break;
    case Ending::complete:
      if (target_group_ != MPI_GROUP_NULL) OVERLAP_CHECK(MPI_Win_complete(window_));
      if (origin_group_ != MPI_GROUP_NULL) OVERLAP_CHECK(MPI_Win_wait(window_));
      break;
  }
}

}  // namespace overlap::micro
