// Decides who may be inside MPI: the program's threads, or the progress thread.
//
// Each side announces itself and then looks for the other (Dekker's protocol), so at least one sees
// the other. The progress thread always gives way. With the baton, the program's announcement is a
// plain store and the thread pays for both fences through membarrier.
#pragma once

#include <linux/membarrier.h>

#include <atomic>
#include <cstdint>

#include "progress/bell.hpp"

namespace overlap::progress {

class Gate {
 public:
  // How the program's MPI calls are announced. Without the preload they are not.
  enum class Entry {
    counted,       // Any number of threads. MPI is thread-safe, so nobody waits.
    baton,         // One thread of the program, or the progress thread. Others use hold().
    fenced_baton,  // Any threads, or the progress thread: for a kernel without membarrier.
  };
  // What ends the thread's sleep early, beside the bell.
  enum class WakeOn : std::uint8_t { nothing, new_work, leaving_mpi };
  // Who may start one-sided operations on this rank's memory.
  enum class Exposure : std::uint8_t { nobody, this_node, other_nodes };

  Gate(Bell& bell, Entry entry) : bell_{bell}, entry_{entry} {}

  static Entry best_baton() {
    const bool registered = membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    return registered ? Entry::baton : Entry::fenced_baton;
  }

  [[nodiscard]] Entry entry() const { return entry_; }
  [[nodiscard]] Bell& bell() const { return bell_; }

  // The program's side.

  // Keeps the thread out of MPI until release(). Returns once it is out, or after `limit`.
  void hold(Duration limit = kForever) {
    bell_.holds.fetch_add(1);
    await_thread(limit);
  }
  [[gnu::always_inline]] void await_thread(Duration limit = kForever) {
    if (polling_.load() != kOut) [[unlikely]] {
      wait_for_thread(limit);
    }
  }
  void release() {
    releases_.fetch_add(1, std::memory_order_relaxed);
    if (bell_.holds.fetch_sub(1) == 1 && wake_on_.load() != WakeOn::nothing) kick();
  }

  // `call` is Activity::kInside, plus Activity::kDriving if it runs MPI's engine.
  void enter(std::uint64_t call) {
    if (entry_ == Entry::baton) return enter_with_baton(call);
    bell_.activity.fetch_add(call);
    if (entry_ == Entry::fenced_baton) await_thread();
  }
  void leave(std::uint64_t call) {
    if (entry_ == Entry::baton) return leave_with_baton(call);
    bell_.activity.fetch_add(change_on_leaving(call));
    kick_if_awaited();
  }
  // The same, for a caller that knows the entry to be Entry::baton.
  [[gnu::always_inline]] void enter_with_baton(std::uint64_t call) {
    add_without_fence(call);
    await_thread();
  }
  // Fails, rather than wait, if the thread is inside MPI, or if the caller is already.
  [[gnu::always_inline]] bool try_enter_with_baton(std::uint64_t call) {
    std::atomic<std::uint64_t>& activity = bell_.activity;
    const std::uint64_t before = activity.load(std::memory_order_relaxed);
    if (Activity::inside(before)) return false;
    activity.store(before + call, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (polling_.load() == kOut) return true;
    activity.store(before, std::memory_order_release);
    return false;
  }
  [[gnu::always_inline]] void leave_with_baton(std::uint64_t call) {
    add_without_fence(change_on_leaving(call));
    kick_if_awaited();
  }
  // The program has posted work that the thread could move on. Takes effect when it leaves MPI.
  void offer_work() {
    WakeOn expected = WakeOn::new_work;
    if (wake_on_.load(std::memory_order_relaxed) == expected && !held()) {
      wake_on_.compare_exchange_strong(expected, WakeOn::leaving_mpi);
    }
  }
  void expose(Exposure exposure) { exposure_.store(exposure, std::memory_order_relaxed); }

  // The thread's side.

  [[nodiscard]] bool held() const { return bell_.holds.load() != 0; }
  [[nodiscard]] bool open() const { return !held() && !Activity::inside(bell_.activity.load()); }
  [[nodiscard]] std::uint64_t releases() const { return releases_.load(std::memory_order_relaxed); }
  [[nodiscard]] Exposure exposure() const { return exposure_.load(std::memory_order_relaxed); }

  // On success the thread may call MPI until give_way(), and does that as soon as !open().
  bool try_take() {
    if (!open()) return false;
    polling_.store(kIn);
    fence_program();
    if (open()) return true;
    give_way();
    return false;
  }
  void give_way() {
    if (polling_.exchange(kOut) == kInWithWaiter) futex_wake(polling_);
  }

  // After this, a fresh look at the gate shows whatever happened too early to cause a kick.
  void arm(WakeOn event) {
    wake_on_.store(event);
    if (event == WakeOn::leaving_mpi) fence_program();
  }
  // Returns whether the program kicked.
  bool disarm() { return wake_on_.exchange(WakeOn::nothing) == WakeOn::nothing; }

 private:
  enum : std::uint32_t { kOut, kIn, kInWithWaiter };
  // A thread on another CPU leaves within one poll; one on this CPU needs the waiter to sleep.
  static constexpr Duration kSpinBeforeSleeping = std::chrono::microseconds{3};

  static bool membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; }
  void fence_program() const {
    if (entry_ == Entry::baton) membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
  }

  static std::uint64_t change_on_leaving(std::uint64_t call) {
    return (Activity::driving(call) ? Activity::kFinished : 0) - call;
  }
  [[gnu::always_inline]] void add_without_fence(std::uint64_t change) {
    std::atomic<std::uint64_t>& activity = bell_.activity;
    activity.store(activity.load(std::memory_order_relaxed) + change, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  [[gnu::always_inline]] void kick_if_awaited() {
    if (wake_on_.load() == WakeOn::leaving_mpi) [[unlikely]] {
      kick();
    }
  }
  [[gnu::noinline]] void kick() {
    if (wake_on_.exchange(WakeOn::nothing) != WakeOn::nothing) bell_.ring();
  }

  [[gnu::noinline]] void wait_for_thread(Duration limit) {
    const auto begin = Clock::now();
    for (std::uint32_t state = kIn; (state = polling_.load()) != kOut;) {
      const Duration waited = Clock::now() - begin;
      if (waited > limit) return;
      if (waited < kSpinBeforeSleeping) {
        cpu_relax();
      } else if (polling_.compare_exchange_strong(state, kInWithWaiter)) {
        futex_wait(polling_, kInWithWaiter, limit);
      }
    }
  }

  Bell& bell_;
  const Entry entry_;
  // Set and cleared by the thread; a waiter only marks itself. Its store and load order everything
  // that the thread did inside MPI before what the program does next.
  std::atomic<std::uint32_t> polling_{kOut};
  // Armed by the thread before it sleeps; whoever resets it first owns the wake-up.
  std::atomic<WakeOn> wake_on_{WakeOn::nothing};
  // Hints from the program to the wait policy.
  std::atomic<std::uint64_t> releases_{0};
  std::atomic<Exposure> exposure_{Exposure::nobody};
};

}  // namespace overlap::progress
