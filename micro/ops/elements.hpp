// How a number of bytes is put to MPI, whose counts are ints.
//
// A strided message is runs of `run_bytes`, each followed by a gap of that size. The user knows a
// run as a "block", which here is one rank's part of a buffer. A `run_bytes` of 0 means contiguous.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <map>
#include <string>

#include "micro/ops/case.hpp"

namespace overlap::micro {

struct Elements {
  // Doubles where the size allows, which reaches 16 GiB.
  explicit Elements(std::size_t bytes);
  Elements(MPI_Datatype of, int number) : type{of}, count{number} {}

  MPI_Datatype type;
  int count;
};

// Owns the vector datatypes of one layout, each made at its first use.
class Datatypes {
 public:
  explicit Datatypes(std::size_t run_bytes) : run_bytes_{run_bytes} {}
  ~Datatypes();
  Datatypes(const Datatypes&) = delete;
  Datatypes& operator=(const Datatypes&) = delete;

  // For a message that moves so many bytes.
  Elements of(std::size_t bytes);

 private:
  std::size_t run_bytes_;
  std::map<std::size_t, MPI_Datatype> vectors_;
};

// Adds --layout and --block to the label, and returns the `run_bytes` for its size.
std::size_t choose_layout(const Options& options, Label& label);

// These say why an operation cannot have this size, or nothing.
std::string any_size(std::size_t bytes);
std::string whole_doubles(std::size_t bytes);
std::string one_double(std::size_t bytes);
// `what` has that size: "message" or "partition".
std::string whole_runs(std::size_t bytes, std::size_t run_bytes, const char* what = "message");

}  // namespace overlap::micro
