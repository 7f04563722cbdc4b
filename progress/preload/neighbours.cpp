#include "progress/preload/neighbours.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <numeric>

#include "progress/error.hpp"
#include "support/node.hpp"

namespace overlap::preload {
namespace {

using support::check_mpi;

// The bells are in a file that has no name, so nothing is left behind however the job ends. Other
// ranks open it through /proc, which only its owner may, and only until all of them have it.
struct Address {
  pid_t process = 0;
  int descriptor = -1;
  // In another PID namespace, the same path may be some other file.
  dev_t device = 0;
  ino_t inode = 0;
};

Address create_file(std::size_t bytes) {
  const int descriptor = memfd_create("progress-doorbell", MFD_CLOEXEC);
  if (descriptor < 0) return {};
  struct stat status {};
  if (fchmod(descriptor, S_IRUSR | S_IWUSR) == 0 &&
      ftruncate(descriptor, static_cast<off_t>(bytes)) == 0 && fstat(descriptor, &status) == 0) {
    return {getpid(), descriptor, status.st_dev, status.st_ino};
  }
  ::close(descriptor);
  return {};
}

// Returns MAP_FAILED, with errno set, if it cannot.
void* map_file(const Address& address, std::size_t bytes) {
  const std::string path =
      "/proc/" + std::to_string(address.process) + "/fd/" + std::to_string(address.descriptor);
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return MAP_FAILED;
  if (status.st_dev != address.device || status.st_ino != address.inode) {
    errno = ESRCH;
    return MAP_FAILED;
  }
  const int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return MAP_FAILED;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  ::close(descriptor);
  return memory;
}

}  // namespace

Neighbours::Neighbours(bool alone) {
  if (!alone) share_bells();
  if (group_ == MPI_GROUP_NULL) return;
  const auto do_not_copy = [](MPI_Comm, int, void*, void*, void*, int* copied) {
    *copied = 0;
    return MPI_SUCCESS;
  };
  const auto destroy = [](MPI_Comm, int, void* roster, void*) {
    delete static_cast<Roster*>(roster);
    return MPI_SUCCESS;
  };
  check_mpi(PMPI_Comm_create_keyval(do_not_copy, destroy, &roster_key_, nullptr),
            "MPI_Comm_create_keyval");
}

void Neighbours::share_bells() {
  const support::Node node{support::host_id()};
  const std::size_t bytes = node.size() * sizeof(Bell);
  Address address = node.rank() == 0 ? create_file(bytes) : Address{};
  check_mpi(PMPI_Bcast(&address, sizeof address, MPI_BYTE, 0, node.comm()), "MPI_Bcast");
  void* memory = map_file(address, bytes);
  const int own_error = memory == MAP_FAILED ? errno : 0;
  int error = 0;
  check_mpi(PMPI_Allreduce(&own_error, &error, 1, MPI_INT, MPI_MAX, node.comm()), "MPI_Allreduce");
  if (node.rank() == 0 && address.descriptor >= 0) ::close(address.descriptor);

  const std::string problem = support::first_error(
      error == 0 || node.size() == 1
          ? ""
          : "the ranks on " + support::host_name() + " cannot share memory through /proc (" +
                std::strerror(error) + "), so they serve each other on a timer, with no doorbell");
  if (!problem.empty() && support::world_rank() == 0) progress::notice(problem);
  if (error != 0) {
    if (memory != MAP_FAILED) munmap(memory, bytes);
    return;
  }

  auto* bells = static_cast<Bell*>(memory);
  own_bell_ = &bells[node.rank()];
  peers_.resize(node.size());
  for (int rank = 0; rank < node.size(); ++rank) {
    if (rank != node.rank()) peers_[rank].bell = &bells[rank];
  }
  check_mpi(PMPI_Comm_group(node.comm(), &group_), "MPI_Comm_group");
}

void Neighbours::close() {
  if (group_ == MPI_GROUP_NULL) return;
  PMPI_Group_free(&group_);
  PMPI_Comm_free_keyval(&roster_key_);
}

Roster Neighbours::roster_of(MPI_Group& group_to_free) {
  std::vector<int> here(peers_.size());
  std::iota(here.begin(), here.end(), 0);
  std::vector<int> there(here.size(), MPI_UNDEFINED);
  if (!here.empty()) {
    PMPI_Group_translate_ranks(group_, static_cast<int>(here.size()), here.data(), group_to_free,
                               there.data());
  }
  int size = 0;
  int own_rank = MPI_UNDEFINED;
  PMPI_Group_size(group_to_free, &size);
  PMPI_Group_rank(group_to_free, &own_rank);
  PMPI_Group_free(&group_to_free);

  Roster roster;
  for (const int i : here) {
    if (there[i] == MPI_UNDEFINED || peers_[i].bell == nullptr) continue;
    roster.members.push_back({there[i], &peers_[i]});
  }
  std::ranges::sort(roster.members, {}, &Roster::Member::rank);
  roster.has_strangers = std::ssize(roster.members) + (own_rank == MPI_UNDEFINED ? 0 : 1) < size;
  return roster;
}

Roster Neighbours::roster(MPI_Win window) {
  MPI_Group group = MPI_GROUP_NULL;
  PMPI_Win_get_group(window, &group);
  return roster_of(group);
}

Peer* Neighbours::peer(MPI_Comm comm, int rank) {
  if (rank < 0 || peers_.size() < 2 || comm == MPI_COMM_NULL) return nullptr;
  Roster* roster = nullptr;
  int found = 0;
  if (PMPI_Comm_get_attr(comm, roster_key_, &roster, &found) != MPI_SUCCESS) return nullptr;
  if (found == 0) {
    int inter = 0;
    PMPI_Comm_test_inter(comm, &inter);
    MPI_Group group = MPI_GROUP_NULL;
    inter != 0 ? PMPI_Comm_remote_group(comm, &group) : PMPI_Comm_group(comm, &group);
    auto made = std::make_unique<Roster>(roster_of(group));
    if (PMPI_Comm_set_attr(comm, roster_key_, made.get()) != MPI_SUCCESS) return nullptr;
    roster = made.release();  // The communicator owns it now.
  }
  const int position = roster->find(rank);
  return position < 0 ? nullptr : roster->members[position].peer;
}

}  // namespace overlap::preload
