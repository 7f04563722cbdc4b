#include "progress/loader/library.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "progress/error.hpp"
#include "progress/loader/abi.hpp"

namespace overlap::loader {

void* Symbol::resolve() {
  Front* const ahead = after_ == After::the_front ? front.load() : nullptr;
  void* address = ahead != nullptr ? ahead->next(name_) : nullptr;
  if (address == nullptr) address = dlsym(RTLD_NEXT, name_);
  if (address == nullptr) address = in_mpi(name_);
  if (address == nullptr) {
    progress::notice(std::string{"the program called "} + name_ +
                     ", which no shared library defines; static MPIs are not supported");
    std::_Exit(1);
  }
  address_.store(address, std::memory_order_relaxed);
  return address;
}

bool Symbol::next_is_tool() { return !same_home(next<void>(), in_mpi(kLandmark)); }

// The global scope comes first: a program may hold the copy of the variable that MPI itself uses.
void* find_mpi_variable(const char* name) {
  void* address = dlsym(RTLD_DEFAULT, name);
  return address != nullptr ? address : in_mpi(name);
}

std::string mpi_version() {
  // Another MPI's MPI_MAX_LIBRARY_VERSION_STRING may be larger than ours.
  std::vector<char> text(1 << 16);
  int length = 0;
  auto* get = reinterpret_cast<int (*)(char*, int*)>(in_mpi("PMPI_Get_library_version"));
  return get != nullptr && get(text.data(), &length) == 0 ? text.data() : "an unknown MPI";
}

std::string mpi_mismatch() {
  const char* abi = running_abi();
  if (abi == nullptr) return "the program has loaded no shared MPI library";
  if (std::strcmp(abi, OVERLAP_ABI) == 0) return {};
  std::string running = mpi_version();
  running.resize(std::min(running.size(), running.find_first_of(",\n")));
  std::ranges::replace(running, '\t', ' ');
  return std::string{"this library was built for "} + abi_title(OVERLAP_ABI) +
         ", but the program uses " + running + ", with " + abi_title(abi) +
         "; use the Overlap installation that was built with the program's MPI";
}

}  // namespace overlap::loader
