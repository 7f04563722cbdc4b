#include "progress/job/roll.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <thread>
#include <utility>

namespace overlap::progress {

// The first rank to come makes the hall, in a file that has no name, so nothing is left behind
// however the job ends. It also listens at an abstract address, from which the others learn its
// process. They open the file through /proc, which only its owner may, and only during MPI_Init.
struct Roll::Seat {
  Bell bell;
  std::atomic<bool> has_card;  // Set by its rank after `card`, which never changes again.
  Card card;
};

struct Roll::Hall {
  std::atomic<std::uint32_t> taken;
  std::array<std::atomic<std::size_t>, 32> said;  // Hashes; zero is free.
  std::array<Agreement, 4096> agreements;
  std::array<Seat, 2048> seats;  // Those that stay empty take no memory.
};

namespace {

using namespace std::chrono_literals;

constexpr const char* kFileName = "progress-doorbell";
// Ranks leave MPI_Init together, so only one that has died takes this long.
constexpr Duration kPatienceForCards = 5s;
// Before Linux 5.4, a socket takes only 128 callers. The rest of the ranks then meet at the next.
constexpr int kAddresses = 16;

struct Address {
  sockaddr_un name{AF_UNIX, {}};
  socklen_t size;

  Address(const std::string& job, int number) {
    const std::string text = std::string{kFileName} + '.' + std::to_string(geteuid()) + '.' +
                             std::to_string(std::hash<std::string>{}(job + OVERLAP_VERSION)) + '.' +
                             std::to_string(number);
    size = sizeof name.sun_family + 1 + text.copy(name.sun_path + 1, sizeof name.sun_path - 1);
  }
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&name); }
};

// The process of this user that listens there, or 0.
pid_t owner_of(const Address& address, int caller) {
  // It may have bound the address and not be listening yet.
  for (int tries = 0; connect(caller, address.get(), address.size) != 0; ++tries) {
    if (errno != ECONNREFUSED || tries == 100) return 0;
    std::this_thread::sleep_for(1ms);
  }
  ucred owner{};
  socklen_t size = sizeof owner;
  const bool known = getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &owner, &size) == 0;
  return known && owner.uid == geteuid() ? owner.pid : 0;
}

// Returns -1, with errno set, if it cannot.
int open_file_of(pid_t process) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::directory_iterator entry{"/proc/" + std::to_string(process) + "/fd", error}, end;
       !error && entry != end; entry.increment(error)) {
    std::error_code closed;
    const std::string target = fs::read_symlink(entry->path(), closed);
    if (target.starts_with(std::string{"/memfd:"} + kFileName)) {
      return open(entry->path().c_str(), O_RDWR | O_CLOEXEC);
    }
  }
  errno = error ? error.value() : EACCES;
  return -1;
}

template <class T>
T* map(int file) {
  struct stat status {};
  if (fstat(file, &status) != 0 || status.st_size != sizeof(T)) return nullptr;
  void* memory = mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  return memory == MAP_FAILED ? nullptr : static_cast<T*>(memory);
}

void close_once(int& descriptor) {
  if (descriptor >= 0) close(std::exchange(descriptor, -1));
}

}  // namespace

Roll::Roll(const std::string& job) {
  if (!job.empty()) hall_ = open_hall(job);
  const std::size_t seat = hall_ != nullptr ? hall_->taken.fetch_add(1) : 0;
  if (hall_ != nullptr && seat >= hall_->seats.size()) hall_ = nullptr;
  own_ = hall_ != nullptr ? &hall_->seats[seat] : new Seat{};
}

Roll::Hall* Roll::create_hall() {
  // Growing a file past that limit would end the process with SIGXFSZ.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < sizeof(Hall)) return nullptr;
  file_ = memfd_create(kFileName, MFD_CLOEXEC);
  const bool made = fchmod(file_, S_IRUSR | S_IWUSR) == 0 && ftruncate(file_, sizeof(Hall)) == 0;
  return made ? map<Hall>(file_) : nullptr;
}

Roll::Hall* Roll::open_hall(const std::string& job) {
  for (int number = 0; number < kAddresses; ++number) {
    const Address address{job, number};
    listener_ = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener_ < 0) return nullptr;
    if (bind(listener_, address.get(), address.size) == 0) {
      Hall* hall = create_hall();
      if (hall == nullptr || listen(listener_, SOMAXCONN) != 0) close_once(listener_);
      return hall;
    }
    const pid_t owner = owner_of(address, listener_);
    close_once(listener_);
    if (owner == 0) continue;
    int file = open_file_of(owner);
    Hall* hall = file >= 0 ? map<Hall>(file) : nullptr;
    if (hall == nullptr) error_ = errno;
    close_once(file);
    return hall;
  }
  return nullptr;
}

void Roll::exchange(const Card& own) {
  own_->card = own;
  own_->has_card.store(true);
  members_.push_back({&own_->card, &own_->bell});
  const auto give_up = Clock::now() + kPatienceForCards;
  for (std::size_t i = 0; hall_ != nullptr && i < hall_->taken.load() && i < hall_->seats.size();
       ++i) {
    Seat& seat = hall_->seats[i];
    while (!seat.has_card.load() && Clock::now() < give_up) std::this_thread::sleep_for(100us);
    if (seat.has_card.load() && &seat != own_) members_.push_back({&seat.card, &seat.bell});
  }
  close_once(listener_);
  close_once(file_);

  const auto rank_of = [](const Member& member) { return member.card->rank; };
  std::ranges::sort(members_, {}, rank_of);
  // Then they are several jobs, as another MPI's launcher makes.
  if (std::ranges::adjacent_find(members_, {}, rank_of) != members_.end()) {
    members_ = {{&own_->card, &own_->bell}};
  }
}

Bell& Roll::own_bell() const { return own_->bell; }

std::span<Agreement> Roll::agreements() const {
  return hall_ != nullptr ? hall_->agreements : std::span<Agreement>{};
}

bool Roll::first_to_say(const std::string& text) {
  if (hall_ == nullptr) return true;
  const std::size_t hash = std::hash<std::string>{}(text) | 1;
  for (std::atomic<std::size_t>& place : hall_->said) {
    std::size_t found = 0;
    if (place.compare_exchange_strong(found, hash)) return true;
    if (found == hash) return false;
  }
  return true;
}

}  // namespace overlap::progress
