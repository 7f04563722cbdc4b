// What a rank shows to the others on its node, in shared memory, so that they can tell whether it
// keeps them waiting, and wake its thread if so. All zeros is a valid start.
#pragma once

#include <pthread.h>
#include <sched.h>

#include "progress/node/caller.hpp"
#include "progress/node/record.hpp"

namespace overlap::progress {

// The abstract address of the socket on which a thread sleeps.
struct BellAddress {
  char name[8];
  std::uint32_t length;  // Of the whole socket address.
  std::uint32_t secret;
};

// How a rank that waits gets this one's thread to run.
enum class Help : std::uint8_t {
  none,       // There is no thread that polls.
  ring,       // It has a CPU of its own.
  lend,       // It may be moved to the CPU of the rank that waits.
  at_a_cost,  // It stays on its CPUs, and takes its time from whoever computes there.
};

struct Bell {
  // The bits of `attention`. While any is set, the program's calls take the long way into MPI.
  enum : std::uint32_t {
    kClaimed = 1,     // See Gate.
    kPolling = 2,     // The thread is inside MPI,
    kGateWaiter = 4,  // and a thread of the program's sleeps until it is out.
    kOnLeave = 8,     // The thread wants to hear when the program leaves MPI.
    kDeferred = 16,   // An error handler waits for the program's next call.
    kWaitedFor = 32,  // See Recorder.
  };
  // The values of `knock`. Whoever sets the first of the others sends the ring.
  enum : std::uint32_t { kNoKnock, kRung, kLent, kLenderSleeps };

  // Read by every call, and seldom written. Gate gives the ordering of both.
  alignas(kNoFalseSharing) std::atomic<std::uint32_t> attention;
  std::atomic<std::uint32_t> holds;  // Reasons why the thread may not poll, such as being stopped.

  alignas(kNoFalseSharing) std::atomic<std::uint32_t> knock;
  std::atomic<Time> leased_until;  // See Lease.
  std::atomic<Duration> linger;    // For the present loan.
  std::atomic<Time> lent_at;       // The end of the last.
  std::atomic<int> lent_cpu;       // Plus one, while the thread has been left there. Needs a Lease.
  // Whether the thread sleeps on `rings` rather than its socket, which is quicker but hears no
  // network. Both are sequentially consistent: the thread sees a ring, or the ring sees the change.
  std::atomic<bool> sleeps_on_futex;
  std::atomic<std::uint32_t> rings;
  // Written by the thread, as hints.
  std::atomic<std::uint32_t> worked;  // Bursts that found work.
  std::atomic<std::uint8_t> busiest;  // Of `callers`, the one that other ranks should watch.
  std::atomic<Time> deaf_until;       // A ring that is no loan is not welcome.

  // Written by the rank. `help` is stored last, and orders those that follow it.
  std::atomic<Help> help;
  BellAddress address;
  pid_t thread_id;
  ino_t pid_namespace;          // In which alone that id means something. Zero if it is unknown.
  pthread_mutex_t thread_lock;  // Robust, and held for as long as the thread lives.
  cpu_set_t home;               // The thread's own CPUs. Needs a Lease.

  std::array<Caller, 16> callers;  // The first of the program's threads.
  Record record;

  // From any process of the job. Returns whether it was sent.
  bool ring();  // NOLINT(modernize-use-nodiscard): a full socket wakes the thread anyway.
  // From the thread: the knock has been served.
  void answer();
};

// This process's socket, which sends rings and receives its own. Throws std::system_error.
int open_bell_socket(BellAddress& address);
// False once the program has closed it. Its number may then be one of the program's own files.
bool bell_socket_is_open();

}  // namespace overlap::progress
