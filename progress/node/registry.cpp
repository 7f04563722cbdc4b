#include "progress/node/registry.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <thread>
#include <utility>

namespace overlap::progress {

// Each rank listens at the first free one of the job's numbered abstract addresses, and connects to
// a lower one, so the ranks form a tree. After MPI_Init the root makes the table, in a file that
// has no name, and each rank passes the descriptor on to its callers of its own user. That needs no
// /proc, which user namespaces close, and leaves nothing behind.
struct NodeRegistry::Entry {
  Bell bell;
  std::atomic<bool> written;  // Set by its rank after `info`, and after it has counted its callers.
  RankInfo info;
};

constexpr std::size_t kMostRanks = 2048;

struct NodeRegistry::Table {
  std::atomic<std::size_t> invited;               // The last index that any rank has given out.
  std::array<std::atomic<std::size_t>, 32> said;  // Hashes; zero is free.
  std::array<Entry, kMostRanks> entries;          // Those that stay empty take no memory.
};

namespace {

using namespace std::chrono_literals;

constexpr const char* kFileName = "progress-doorbell";
// Ranks leave MPI_Init together, so only one that has died takes this long.
constexpr std::chrono::milliseconds kPatienceForRanks = 5s;
// Far fewer than a socket takes: that is 128 before Linux 5.4.
constexpr std::size_t kCallersPerRank = 8;

struct Address {
  sockaddr_un name{AF_UNIX, {}};
  socklen_t size;

  Address(const std::string& job, std::size_t number) {
    const std::string text = std::string{kFileName} + '.' +
                             std::to_string(std::hash<std::string>{}(job + OVERLAP_VERSION "/4")) +
                             '.' + std::to_string(number);
    size = sizeof name.sun_family + 1 + text.copy(name.sun_path + 1, sizeof name.sun_path - 1);
  }
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&name); }
};

int make_socket() { return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0); }

// Repeats a system call while it fails with an error that another rank will soon take away.
bool retry(int passing_error, Clock::time_point give_up, auto system_call) {
  while (system_call() < 0) {
    if (errno != passing_error || Clock::now() > give_up) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

// The kernel gives the id as our user namespace maps it, and all users that it does not map as one.
bool is_own_user(int socket) {
  constexpr uid_t kUnmapped = 65534;
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid() &&
         peer.uid != kUnmapped;
}

// The index of the caller's entry, with the table's descriptor.
struct Invitation {
  std::size_t index = 0;
  iovec part{&index, sizeof index};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{nullptr, 0, &part, 1, control.data(), control.size(), 0};

  [[nodiscard]] cmsghdr* header() const { return CMSG_FIRSTHDR(&message); }

  // The descriptor, or -1.
  int receive(int socket) {
    pollfd answer{socket, POLLIN, 0};
    const int limit_ms = static_cast<int>(kPatienceForRanks.count());
    while (poll(&answer, 1, limit_ms) < 0 && errno == EINTR) continue;
    errno = ECONNRESET;
    int file = -1;
    if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) == sizeof index && header() != nullptr) {
      std::memcpy(&file, CMSG_DATA(header()), sizeof file);
    }
    return file;
  }
};

int make_file(off_t bytes) {
  // Growing a file past that limit would end the process with SIGXFSZ.
  rlimit limit{};
  errno = EFBIG;
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || std::cmp_less(limit.rlim_cur, bytes)) return -1;
  const int file = memfd_create(kFileName, MFD_CLOEXEC);
  // `map` refuses one that has not grown.
  if (file >= 0 && fchmod(file, S_IRUSR | S_IWUSR) == 0) std::ignore = ftruncate(file, bytes);
  return file;
}

template <class T>
T* map(int file) {
  struct stat status {};
  if (fstat(file, &status) != 0 || status.st_size != sizeof(T)) return nullptr;
  void* memory = mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  return memory == MAP_FAILED ? nullptr : static_cast<T*>(memory);
}

}  // namespace

NodeRegistry::NodeRegistry(const std::string& job) {
  if (job.empty()) return;
  listener_ = make_socket();
  const auto is_taken = [&](const Address& address) {
    return bind(listener_, address.get(), address.size) != 0 && errno == EADDRINUSE;
  };
  std::size_t own = 0;
  while (listener_ >= 0 && own < kMostRanks && is_taken({job, own})) ++own;
  if (listener_ < 0 || listen(listener_, SOMAXCONN) != 0) error_ = errno;
  // The other may have bound its address and not be listening yet, or be another user's.
  const auto give_up = Clock::now() + 1s;
  for (std::size_t other = (own - 1) / kCallersPerRank; other < own && parent_ < 0; ++other) {
    const Address address{job, other};
    parent_ = make_socket();
    const auto call = [&] { return connect(parent_, address.get(), address.size); };
    error_ = !retry(ECONNREFUSED, give_up, call) ? errno : is_own_user(parent_) ? 0 : EACCES;
    if (error_ != 0) close(std::exchange(parent_, -1));
  }
}

void NodeRegistry::invite_callers(int file) {
  const auto give_up = Clock::now() + kPatienceForRanks;
  Invitation invitation;
  *invitation.header() = {CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(invitation.header()), &file, sizeof file);
  for (int caller = 0; (caller = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    if (is_own_user(caller) && (invitation.index = ++table_->invited) < kMostRanks) {
      // All of a user's descriptors that are under way count against one process's limit.
      retry(ETOOMANYREFS, give_up,
            [&] { return sendmsg(caller, &invitation.message, MSG_NOSIGNAL); });
    }
    close(caller);
  }
}

void NodeRegistry::exchange(const RankInfo& own) {
  Invitation invitation;
  if (listener_ >= 0) {
    const int file = parent_ >= 0 ? invitation.receive(parent_) : make_file(sizeof(Table));
    if (file >= 0) table_ = map<Table>(file);
    table_ != nullptr ? invite_callers(file) : void(error_ = errno);
    for (const int descriptor : {file, parent_, listener_}) {
      if (descriptor >= 0) close(descriptor);
    }
  }
  own_ = table_ != nullptr ? &table_->entries.at(invitation.index) : new Entry{};
  own_->info = own;
  own_->written.store(true);
  members_.push_back({&own_->info, &own_->bell});
  const auto give_up = Clock::now() + kPatienceForRanks;
  for (std::size_t i = 0; table_ != nullptr && i <= table_->invited && i < kMostRanks; ++i) {
    Entry& entry = table_->entries.at(i);
    while (!entry.written.load() && Clock::now() < give_up) std::this_thread::sleep_for(100us);
    if (entry.written.load() && &entry != own_) members_.push_back({&entry.info, &entry.bell});
  }

  const auto rank_of = [](const Member& member) { return member.info->rank; };
  std::ranges::sort(members_, {}, rank_of);
  // Then they are several jobs, as another MPI's launcher makes.
  if (std::ranges::adjacent_find(members_, {}, rank_of) != members_.end()) {
    members_.assign(1, {&own_->info, &own_->bell});
  }
}

Bell& NodeRegistry::own_bell() const { return own_->bell; }

bool NodeRegistry::first_to_say(const std::string& text) {
  if (table_ == nullptr) return true;
  const std::size_t hash = std::hash<std::string>{}(text) | 1;
  for (std::atomic<std::size_t>& place : table_->said) {
    std::size_t found = 0;
    if (place.compare_exchange_strong(found, hash)) return true;
    if (found == hash) return false;
  }
  return true;
}

}  // namespace overlap::progress
