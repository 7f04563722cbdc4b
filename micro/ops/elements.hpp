// How a number of bytes is put to MPI, whose counts are ints.
#pragma once

#include <mpi.h>

#include <climits>
#include <cstddef>
#include <string>

namespace overlap::micro {

// Doubles where the size allows, which reaches 16 GiB.
struct Elements {
  explicit Elements(std::size_t bytes)
      : type{bytes % sizeof(double) == 0 ? MPI_DOUBLE : MPI_BYTE},
        count{static_cast<int>(number_in(bytes))} {}

  static std::size_t number_in(std::size_t bytes) {
    return bytes % sizeof(double) == 0 ? bytes / sizeof(double) : bytes;
  }

  MPI_Datatype type;
  int count;
};

// These say why an operation cannot have this size, or nothing.
inline std::string any_size(std::size_t bytes) {
  if (Elements::number_in(bytes) <= INT_MAX) return "";
  return "one MPI call takes at most 2147483647 elements: a size of 2 GiB or more must be a "
         "multiple of 8 bytes, and under 16 GiB";
}

inline std::string whole_doubles(std::size_t bytes) {
  if (bytes % sizeof(double) == 0) return any_size(bytes);
  return "this operation works on doubles, so its size must be a multiple of 8 bytes";
}

inline std::string one_double(std::size_t bytes) {
  if (bytes == sizeof(double)) return "";
  return "this operation works on one double, so its size is 8 bytes";
}

}  // namespace overlap::micro
