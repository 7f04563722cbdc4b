#include "progress/wake/descriptors.hpp"

#include <sys/epoll.h>

#include <utility>

#include "progress/loader/patch.hpp"

namespace overlap::progress {
namespace {

// An MPI has a few. One that makes a new array for each call must not fill the memory.
constexpr std::size_t kMostGroups = 64;

// Set before the hooks are.
int (*real_poll)(pollfd*, nfds_t, int);
int (*real_checked_poll)(pollfd*, nfds_t, int, std::size_t);
int (*real_epoll_wait)(int, epoll_event*, int, int);

[[gnu::tls_model("initial-exec")]] constinit thread_local const void* was_ready = nullptr;

int noted(auto call, const void* key, std::span<const pollfd> polled) {
  const Time begin = Descriptors::noting ? Clock::now() : Time{};
  const int ready = call();
  // One that stays ready, because the MPI ignores it, is not in use.
  if (ready > 0) was_ready = key;
  if (ready == 0 && was_ready == key) was_ready = nullptr, engine_hooks.on_socket();
  if (Descriptors::noting && ready >= 0) {
    instance<Descriptors>().note(key, polled, ready > 0);
    engine.time_in_kernel += Clock::now() - begin;
  }
  engine_turned(false);
  return ready;
}

int poll_hook(pollfd* polled, nfds_t count, int timeout_ms) {
  return noted([=] { return real_poll(polled, count, timeout_ms); }, polled, {polled, count});
}

int checked_poll_hook(pollfd* polled, nfds_t count, int timeout_ms, std::size_t bytes) {
  return noted([=] { return real_checked_poll(polled, count, timeout_ms, bytes); }, polled,
               {polled, count});
}

int epoll_hook(int set, epoll_event* events, int most, int timeout_ms) {
  const pollfd polled{set, POLLIN, 0};
  return noted([=] { return real_epoll_wait(set, events, most, timeout_ms); },
               reinterpret_cast<const void*>(std::intptr_t{set}), {&polled, 1});
}

// Each takes up to six integers or pointers, and returns a number of bytes. The first three send.
constexpr std::array kTransfers{"send", "sendmsg", "writev", "recv", "recvmsg", "readv"};
std::array<ssize_t (*)(long, long, long, long, long, long), kTransfers.size()> real_transfers;

template <std::size_t index>
ssize_t transfer_hook(long a, long b, long c, long d, long e, long f) {
  const ssize_t bytes = real_transfers[index](a, b, c, d, e, f);
  if (bytes > 0) (index < 3 ? engine.bytes_sent : engine.bytes_received) += bytes;
  return bytes;
}

}  // namespace

const char* Descriptors::name() {
  const std::lock_guard lock{mutex_};
  return ever_ready_ ? "descriptors" : nullptr;
}

// In every library, since an MPI polls through others: libevent, UCX or libfabric.
void Descriptors::after_mpi_init() {
  // The look-ups wait for any dlopen in progress, so that these objects at least are whole.
  int whole = 0;
  loader::for_each_object([&](const loader::Object&) { ++whole; });
  std::vector<loader::Hook> hooks;
  const auto add = [&](const char* name, auto*& real, auto* hook) {
    if (loader::find_import(real, name, "libc.")) hooks.emplace_back(name, hook);
  };
  add("poll", real_poll, poll_hook);
  add("__poll_chk", real_checked_poll, checked_poll_hook);
  add("epoll_wait", real_epoll_wait, epoll_hook);
  [&]<std::size_t... index>(std::index_sequence<index...>) {
    (add(kTransfers[index], real_transfers[index], transfer_hook<index>), ...);
  }
  (std::make_index_sequence<kTransfers.size()>{});
  loader::for_each_object([&](const loader::Object& object) {
    // One that defines them stands in front of the C library's, and would call itself.
    const auto defines = [&](const loader::Hook& hook) {
      return object.find(hook.name) != nullptr;
    };
    if (whole-- > 0 && std::ranges::none_of(hooks, defines) && !object.file_name().empty()) {
      loader::hook_imports(object, hooks);
    }
  });
}

void Descriptors::before_burst() {
  const std::lock_guard lock{mutex_};
  used_ = 0;
}

bool Descriptors::arm(std::vector<pollfd>& descriptors) {
  const std::lock_guard lock{mutex_};
  for (const Group& group : std::span{groups_}.first(used_)) {
    descriptors.insert(descriptors.end(), group.members.begin(), group.members.end());
  }
  return true;
}

void Descriptors::note(const void* key, std::span<const pollfd> polled, bool ready) {
  const std::lock_guard lock{mutex_};
  std::size_t index = 0;
  while (index < used_ && groups_[index].key != key) ++index;
  index = std::min(index, kMostGroups - 1);
  used_ = std::max(used_, index + 1);
  if (groups_.size() < used_) groups_.resize(used_);
  groups_[index].key = key;
  groups_[index].members.assign(polled.begin(), polled.end());
  ever_ready_ |= ready;
}

}  // namespace overlap::progress
