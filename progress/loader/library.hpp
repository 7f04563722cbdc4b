// The MPI library that this one stands in front of. No library of ours is linked to an MPI.
#pragma once

#include <optional>
#include <string>

#include "progress/loader/object.hpp"

namespace overlap::loader {

// Set when an MPI with this library's ABI is loaded, before the program can call it.
inline constinit std::optional<Object> mpi_library;

// Whether the object is the MPI, or a component or helper library that only the MPI drives.
bool is_part_of_mpi(const Object& object);
void* find_mpi_variable(const char* name);
// What MPI_Get_library_version says, whatever the ABI.
std::string mpi_version();
// Why `mpi_library` is empty, if the program has loaded an MPI of another ABI.
std::string mpi_mismatch();

}  // namespace overlap::loader
