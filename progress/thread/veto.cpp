#include "progress/thread/veto.hpp"

#include <utility>

namespace overlap::progress {

void Veto::keep_off(HoldsFor scope, const std::string& reason) {
  std::unique_lock lock{mutex_};
  if (!reason_.empty()) return;
  reason_ = reason;
  if (gate_ == nullptr) return;
  lock.unlock();
  std::array<char, 256>& shown = gate_->bell().record.off_because;
  reason.copy(shown.data(), shown.size() - 1);
  // The caller may hold a lock of the dynamic linker that the thread is waiting for.
  gate_->hold(gate_->bell().thread_id == syscall(SYS_gettid) ? 0s : 1s);
  notice_once(scope, "the thread stays off: " + reason);
}

std::string Veto::reason() {
  const std::lock_guard lock{mutex_};
  return reason_;
}

void Veto::attach(Gate& gate, Sleeper& sleeper) {
  std::unique_lock lock{mutex_};
  gate_ = &gate;
  sleeper_ = &sleeper;
  const std::string earlier = std::exchange(reason_, {});
  lock.unlock();
  if (!earlier.empty()) keep_off(HoldsFor::program, earlier);
}

void Veto::pause(const char* reason) {
  gate_->hold({});  // The caller is inside MPI, so no other is.
  const std::lock_guard lock{mutex_};
  if (pauses_++ == 0) paused_because_ = reason, paused_at_ = Clock::now();
}

void Veto::resume() {
  sleeper_->release();
  const std::lock_guard lock{mutex_};
  --pauses_;
}

bool Veto::watch_pause(Time now) {
  const std::lock_guard lock{mutex_};
  if (pauses_ == 0 || paused_because_ == nullptr) return false;
  if (now - paused_at_ < kLongPause || gate_->inside() != nullptr) return true;
  notice_once(HoldsFor::rank, std::string{"the thread is staying out of MPI while "} +
                                  std::exchange(paused_because_, nullptr));
  return false;
}

}  // namespace overlap::progress
