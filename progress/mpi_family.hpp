// Tells the MPI that we were built for from the one that is running. Their handles differ in size
// and meaning, so mixing them crashes at the first call that takes one.
#pragma once

#include <mpi.h>

#include <string>
#include <string_view>
#include <vector>

namespace overlap::progress {

// Empty if the two match, else a message that names both.
inline std::string mpi_mismatch(int (*get_library_version)(char*, int*)) {
#ifdef OPEN_MPI
  constexpr bool kBuiltForOpenMpi = true;
  const std::string built =
      "Open MPI " + std::to_string(OMPI_MAJOR_VERSION) + "." + std::to_string(OMPI_MINOR_VERSION);
#elif defined(MPICH_VERSION)
  constexpr bool kBuiltForOpenMpi = false;
  const std::string built = "MPICH " MPICH_VERSION;
#else
  constexpr bool kBuiltForOpenMpi = false;
  const std::string built = "another MPI";
#endif
  // The other MPI's MPI_MAX_LIBRARY_VERSION_STRING may be larger than ours.
  std::vector<char> buffer(1 << 16);
  int length = 0;
  get_library_version(buffer.data(), &length);
  const std::string_view version{buffer.data()};
  // Libraries derived from Open MPI keep its name in here.
  if ((version.find("Open MPI") != version.npos) == kBuiltForOpenMpi) return {};

  std::string running{version.substr(0, version.find_first_of(",\n"))};
  for (char& letter : running) letter = letter == '\t' ? ' ' : letter;
  return "this library was built for " + built + ", but the program uses " + running +
         "; use the Overlap installation that was built with the program's MPI";
}

}  // namespace overlap::progress
