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

namespace overlap::progress {

// The first rank to come listens at an abstract address, and the others connect. After MPI_Init it
// makes the table, in a file that has no name, and passes the descriptor to each caller of its own
// user. That needs no /proc, which user namespaces close, and leaves nothing behind.
struct NodeRegistry::Entry {
  Bell bell;
  std::atomic<bool> written;  // Set by its rank after `info`, which never changes again.
  RankInfo info;
};

struct NodeRegistry::Table {
  std::size_t used;                               // Written before the file is passed on.
  std::array<std::atomic<std::size_t>, 32> said;  // Hashes; zero is free.
  std::array<Entry, 2048> entries;                // Those that stay empty take no memory.
};

namespace {

using namespace std::chrono_literals;

constexpr const char* kFileName = "progress-doorbell";
// Ranks leave MPI_Init together, so only one that has died takes this long.
constexpr std::chrono::milliseconds kPatienceForRanks = 5s;
// Before Linux 5.4, a socket takes only 128 callers. The rest of the ranks then meet at the next.
constexpr int kAddresses = 16;

struct Address {
  sockaddr_un name{AF_UNIX, {}};
  socklen_t size;

  Address(const std::string& job, int number) {
    const std::string text = std::string{kFileName} + '.' +
                             std::to_string(std::hash<std::string>{}(job + OVERLAP_VERSION "/3")) +
                             '.' + std::to_string(number);
    size = sizeof name.sun_family + 1 + text.copy(name.sun_path + 1, sizeof name.sun_path - 1);
  }
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&name); }
};

bool call(int socket, const Address& address) {
  // The other may have bound the address and not be listening yet.
  for (int tries = 0; connect(socket, address.get(), address.size) != 0; ++tries) {
    if (errno != ECONNREFUSED || tries == 100) return false;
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
};

template <class T>
T* map(int file) {
  struct stat status {};
  if (fstat(file, &status) != 0 || status.st_size != sizeof(T)) return nullptr;
  void* memory = mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  return memory == MAP_FAILED ? nullptr : static_cast<T*>(memory);
}

}  // namespace

NodeRegistry::NodeRegistry(const std::string& job) {
  for (int number = 0; !job.empty() && number < kAddresses; ++number) {
    const Address address{job, number};
    socket_ = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    is_first_ = bind(socket_, address.get(), address.size) == 0;
    if (is_first_ ? listen(socket_, SOMAXCONN) == 0
                  : errno == EADDRINUSE && call(socket_, address) && is_own_user(socket_)) {
      error_ = 0;
      return;
    }
    error_ = errno;
    close(socket_);
    socket_ = -1;
  }
}

std::size_t NodeRegistry::send_table() {
  std::vector<int> callers;
  for (int caller = 0; (caller = accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    const bool fits = callers.size() + 1 < std::tuple_size_v<decltype(Table::entries)>;
    fits&& is_own_user(caller) ? callers.push_back(caller) : void(close(caller));
  }
  // Growing a file past that limit would end the process with SIGXFSZ.
  rlimit limit{};
  errno = EFBIG;
  const bool may_grow = getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= sizeof(Table);
  const int file = may_grow ? memfd_create(kFileName, MFD_CLOEXEC) : -1;
  if (file >= 0 && fchmod(file, S_IRUSR | S_IWUSR) == 0 && ftruncate(file, sizeof(Table)) == 0) {
    table_ = map<Table>(file);
  }
  table_ != nullptr ? void(table_->used = callers.size() + 1) : void(error_ = errno);
  Invitation invitation;
  *invitation.header() = {CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(invitation.header()), &file, sizeof file);
  for (const int caller : callers) {
    ++invitation.index;
    if (table_ != nullptr) sendmsg(caller, &invitation.message, MSG_NOSIGNAL);
    close(caller);
  }
  if (file >= 0) close(file);
  return 0;
}

std::size_t NodeRegistry::receive_table() {
  Invitation invitation;
  pollfd answer{socket_, POLLIN, 0};
  const int limit_ms = static_cast<int>(kPatienceForRanks.count());
  while (poll(&answer, 1, limit_ms) < 0 && errno == EINTR) continue;
  errno = ECONNRESET;
  if (recvmsg(socket_, &invitation.message, MSG_CMSG_CLOEXEC) == sizeof invitation.index &&
      invitation.header() != nullptr) {
    int file = -1;
    std::memcpy(&file, CMSG_DATA(invitation.header()), sizeof file);
    table_ = map<Table>(file);
    close(file);
  }
  if (table_ == nullptr) error_ = errno;
  return invitation.index;
}

void NodeRegistry::exchange(const RankInfo& own) {
  const std::size_t index = socket_ < 0 ? 0 : is_first_ ? send_table() : receive_table();
  if (socket_ >= 0) close(socket_);
  own_ = table_ != nullptr ? &table_->entries.at(index) : new Entry{};
  own_->info = own;
  own_->written.store(true);
  members_.push_back({&own_->info, &own_->bell});
  const auto give_up = Clock::now() + kPatienceForRanks;
  for (std::size_t i = 0; table_ != nullptr && i < table_->used; ++i) {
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
