#include "progress/node/bell.hpp"

#include <arpa/inet.h>
#include <linux/filter.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

namespace overlap::progress {
namespace {

// Written before any thread can ring. Any socket can send to any bell.
constinit std::atomic<int> ringing_socket{-1};
constinit std::atomic<ino_t> its_inode{0};

int make_socket() { return socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0); }

ino_t inode_of(int socket) {
  struct stat status {};
  return fstat(socket, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

}  // namespace

// An abstract address leaves no file behind. Anyone may send to it, so the kernel is told to drop
// what does not begin with a secret that only the job's ranks can read.
int open_bell_socket(BellAddress& address) {
  const int made = make_socket();
  std::uint32_t& secret = address.secret;
  const bool ready = made >= 0 && getrandom(&secret, sizeof secret, GRND_NONBLOCK) == sizeof secret;
  std::array<sock_filter, 4> steps{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ntohl(secret), 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, sizeof secret),
                                    BPF_STMT(BPF_RET | BPF_K, 0)}};
  const sock_fprog filter{steps.size(), steps.data()};
  sockaddr_un bound{AF_UNIX, {}};
  auto* const generic = reinterpret_cast<sockaddr*>(&bound);
  address.length = sizeof bound;
  if (!ready || setsockopt(made, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) != 0 ||
      bind(made, generic, sizeof bound.sun_family) != 0 ||
      getsockname(made, generic, &address.length) != 0) {
    const int error = errno;
    close(made);
    throw std::system_error{error, std::generic_category(), "its socket"};
  }
  std::memcpy(address.name, bound.sun_path, sizeof address.name);
  its_inode = inode_of(made);
  return ringing_socket = made;
}

bool bell_socket_is_open() { return inode_of(ringing_socket.load()) == its_inode.load(); }

bool Bell::ring() {
  ++rings;
  if (sleeps_on_futex) return futex_wake(rings), true;
  sockaddr_un to{AF_UNIX, {}};
  std::memcpy(to.sun_path, address.name, sizeof address.name);
  const int programs_errno = errno;
  // A thread that sleeps on a closed socket keeps it alive, and must still be woken to end.
  const bool is_open = bell_socket_is_open();
  const int from = is_open ? ringing_socket.load() : make_socket();
  const bool sent = sendto(from, &address.secret, sizeof address.secret, MSG_NOSIGNAL,
                           reinterpret_cast<sockaddr*>(&to), address.length) > 0;
  if (!is_open) close(from);
  errno = programs_errno;
  return sent;
}

void Bell::answer() {
  if (knock.exchange(kNoKnock) == kLenderSleeps) futex_wake(knock);
}

}  // namespace overlap::progress
