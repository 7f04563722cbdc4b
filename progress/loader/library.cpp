#include "progress/loader/library.hpp"

#include <vector>

namespace overlap::loader {

bool is_part_of_mpi(const Object& object) {
  constexpr std::array kNames{"mca_",     "libmca_", "libopen-pal", "libopen_mpi",
                              "libhcoll", "hmca_",   "libmlx-fi"};
  return object.base() == mpi_library->base() || std::ranges::any_of(kNames, [&](const char* name) {
           return object.file_name().starts_with(name);
         });
}

// The program comes first: it may hold the copy of the variable that MPI itself uses.
void* find_mpi_variable(const char* name) {
  const auto definer = find_object([&](const Object& object) {
    return (object.file_name().empty() || is_part_of_mpi(object)) && object.find(name) != nullptr;
  });
  return definer ? definer->find(name) : nullptr;
}

std::string mpi_version() {
  // Another MPI's MPI_MAX_LIBRARY_VERSION_STRING may be larger than ours.
  std::vector<char> text(1 << 16);
  int length = 0;
  auto* get = reinterpret_cast<int (*)(char*, int*)>(mpi_library->find("PMPI_Get_library_version"));
  return get != nullptr && get(text.data(), &length) == 0 ? text.data() : "an unknown MPI";
}

std::string mpi_mismatch() {
  const auto other = find_object(is_mpi);
  if (mpi_library || !other) return {};
  return std::string{"this library was built for "} + abi_title(OVERLAP_ABI) +
         ", but the program uses " + other->path() + ", with " + abi_title(abi_of(*other)) +
         "; if Overlap supports that MPI, use an installation that was built with it";
}

}  // namespace overlap::loader
