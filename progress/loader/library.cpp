#include "progress/loader/library.hpp"

#include <vector>

namespace overlap::loader {
namespace {

std::string version_of(const Object& mpi) {
  // Another MPI's MPI_MAX_LIBRARY_VERSION_STRING may be larger than ours.
  std::vector<char> text(1 << 16);
  int length = 0;
  auto* get = reinterpret_cast<int (*)(char*, int*)>(mpi.find("PMPI_Get_library_version"));
  return get != nullptr && get(text.data(), &length) == 0 ? text.data() : "an unknown MPI";
}

}  // namespace

bool is_part_of_mpi(const Object& object) {
  constexpr std::array kNames{"mca_",     "libmca_", "libopen-pal", "libopen_mpi",
                              "libhcoll", "hmca_",   "libmlx-fi"};
  return object.base() == mpi_library->base() || std::ranges::any_of(kNames, [&](const char* name) {
           return object.file_name().starts_with(name);
         });
}

// The program comes first: it may hold the copy of the variable that MPI itself uses.
void* find_mpi_variable(const char* name) {
  void* address = nullptr;
  for_each_object([&](const Object& object) {
    const bool may_define = object.file_name().empty() || is_part_of_mpi(object);
    if (address == nullptr && may_define) address = object.find(name);
  });
  return address;
}

std::string mpi_version() { return version_of(*mpi_library); }

std::string mpi_mismatch() {
  const auto other = find_object(abi_of);
  if (mpi_library || !other) return {};
  std::string running = version_of(*other);
  running.resize(std::min(running.size(), running.find_first_of(",\n")));
  std::ranges::replace(running, '\t', ' ');
  if (std::strcmp(abi_of(*other), "unknown") == 0) {
    return "Overlap does not know the ABI of " + running + " in " + other->path();
  }
  return std::string{"this library was built for "} + abi_title(OVERLAP_ABI) +
         ", but the program uses " + running + ", with " + abi_title(abi_of(*other)) +
         "; use the Overlap installation that was built with the program's MPI";
}

}  // namespace overlap::loader
