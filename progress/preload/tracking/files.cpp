#include "progress/preload/tracking/files.hpp"

#include <algorithm>

namespace overlap::preload {

void FileRequests::add(MPI_Request request, MPI_File file) {
  if (!tester_) return;
  const std::lock_guard lock{mutex_};
  entries_.push_back({request, file});
  any_ = true;
}

void FileRequests::remove(MPI_Request request) {
  const std::lock_guard lock{mutex_};
  std::erase_if(entries_, [&](const Entry& entry) { return entry.request == request; });
  any_ = !entries_.empty();
}

void FileRequests::claim(std::span<const MPI_Request> requests, const Claim* claim) {
  const std::lock_guard lock{mutex_};
  for (Entry& entry : entries_) {
    if (std::ranges::count(requests, entry.request) != 0) entry.claim = claim;
  }
}

void FileRequests::release(const Claim* claim) {
  const std::lock_guard lock{mutex_};
  for (Entry& entry : entries_) {
    if (entry.claim == claim) entry.claim = nullptr;
  }
}

bool FileRequests::advance(MPI_File file) {
  if (!any() || advancing) return false;
  const std::lock_guard lock{mutex_};
  const auto is_meant = [&](const Entry& entry) {
    return file == MPI_File{} || entry.file == file;
  };
  advancing = true;
  std::erase_if(entries_, [&](const Entry& entry) {
    return is_meant(entry) && entry.claim == nullptr && !tester_->advance(entry.request);
  });
  advancing = false;
  any_ = !entries_.empty();
  return std::ranges::any_of(entries_, is_meant);
}

}  // namespace overlap::preload
