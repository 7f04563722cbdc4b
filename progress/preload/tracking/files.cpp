#include "progress/preload/tracking/files.hpp"

#include <algorithm>

#include "support/node.hpp"

namespace overlap::preload {
namespace {

// How long a second post waits for the other ranks' first. It is lost once for a file at most.
constexpr std::chrono::milliseconds kPatienceForOffers{200};

int size_of(MPI_Comm comm) {
  int size = 0;
  if (comm != MPI_COMM_NULL) PMPI_Comm_size(comm, &size);
  return size;
}

}  // namespace

void FileRequests::enable(std::span<Agreement> shared, bool job_has_threads) {
  tester_ = std::make_unique<quirks::TestPoll>();
  unused_ = shared;
  job_has_threads_ = job_has_threads;
}

std::shared_ptr<Agreement> FileRequests::join(MPI_Comm comm) {
  if (!tester_) return nullptr;
  const int size = size_of(comm);
  // All ranks open these files in the same order, and so take the same agreement for each.
  const bool is_ordered = job_has_threads_ ? comm == MPI_COMM_WORLD : size == support::world_size();
  const std::lock_guard lock{mutex_};
  std::shared_ptr<Agreement> agreement;
  if (size == 1) {
    agreement = std::make_shared<Agreement>();
  } else if (is_ordered && !unused_.empty()) {
    agreement = {agreement, unused_.data()};  // Not owned.
    unused_ = unused_.subspan(1);
  }
  if (agreement) agreement->join();
  return agreement;
}

void FileRequests::opened(MPI_File handle, MPI_Comm comm, std::shared_ptr<Agreement> agreement) {
  if (!agreement || agreement->members() != size_of(comm)) return;
  const std::lock_guard lock{mutex_};
  files_[handle] = {std::move(agreement)};
}

void FileRequests::closed(MPI_File handle) {
  const std::lock_guard lock{mutex_};
  const auto found = files_.find(handle);
  if (found == files_.end()) return;
  if (found->second.pending()) forget(found->second);
  files_.erase(found);
}

void FileRequests::add(MPI_Request request, MPI_File handle) {
  const std::lock_guard lock{mutex_};
  const auto found = files_.find(handle);
  if (found == files_.end() || found->second.agreement->refused()) return;
  File& file = found->second;
  file = {file.agreement, file.access + 1, request};
  any_ = true;
}

void FileRequests::remove(MPI_Request request) {
  const std::lock_guard lock{mutex_};
  for (auto& [handle, file] : files_) {
    if (file.request == request) forget(file);
  }
}

bool FileRequests::any_is(bool (File::*state)() const) const {
  return std::ranges::any_of(files_, [&](const auto& entry) { return (entry.second.*state)(); });
}

void FileRequests::forget(File& file) {
  file.offer();  // The other ranks can no longer wait for this one in vain.
  file.request = MPI_REQUEST_NULL;
  any_ = any_is(&File::pending);
}

void FileRequests::claim(std::span<const MPI_Request> requests, bool blocks, const Claim* claim) {
  const std::lock_guard lock{mutex_};
  for (auto& [handle, file] : files_) {
    if (!file.pending() || std::ranges::count(requests, file.request) == 0) continue;
    file.claim = claim;
    if (blocks && requests.size() == 1) file.offer();  // This very call finishes it.
  }
}

void FileRequests::release(const Claim* claim) {
  const std::lock_guard lock{mutex_};
  for (auto& [handle, file] : files_) {
    if (file.claim == claim) file.claim = nullptr;
  }
}

void FileRequests::step() {
  advancing = true;
  for (auto& [handle, file] : files_) {
    if (file.agreed() && file.claim == nullptr && !tester_->advance(file.request)) forget(file);
  }
  advancing = false;
}

void FileRequests::step_until(std::unique_lock<std::mutex>& lock, auto condition) {
  while (!condition()) {
    step();
    // Another thread may have the claim.
    lock.unlock();
    sched_yield();
    lock.lock();
  }
}

void FileRequests::advance(bool inside_call) {
  if (!any() || advancing) return;
  const std::lock_guard lock{mutex_};
  // Whoever enters MPI after this look takes the lock next, and sees the offer.
  const std::uint64_t activity = gate_.bell().activity.load();
  const bool can_keep_it =
      !gate_.held() &&
      !progress::Activity::inside(activity - (inside_call ? progress::Activity::kInside : 0));
  for (auto& [handle, file] : files_) {
    if (file.pending() && can_keep_it) file.offer();
  }
  step();
}

void FileRequests::before_blocking_call() {
  std::unique_lock lock{mutex_};
  for (auto& [handle, file] : files_) {
    if (file.pending() && file.offered) file.offered = !file.agreement->withdraw(file.access);
  }
  step_until(lock, [&] { return !any_is(&File::agreed); });
}

void FileRequests::before_post(MPI_File handle, bool collective) {
  std::unique_lock lock{mutex_};
  const auto found = files_.find(handle);
  if (found == files_.end()) return;
  File& file = found->second;
  if (collective && !file.pending()) return;

  const auto give_up = progress::Clock::now() + kPatienceForOffers;
  step_until(lock, [&] {
    if (!collective || !file.pending() || file.agreement->refused()) return true;
    file.offer();
    return file.agreed() || progress::Clock::now() > give_up;
  });
  if (!collective || (file.pending() && !file.agreed())) file.agreement->refuse();
  step_until(lock, [&] { return !file.agreed(); });
  if (file.pending()) forget(file);
}

}  // namespace overlap::preload
