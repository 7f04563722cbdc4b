#include "micro/ops/elements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "micro/job/mpi.hpp"

namespace overlap::micro {
namespace {

constexpr std::size_t kDefaultBlockBytes = 1024;

std::size_t elements_in(std::size_t bytes) {
  return bytes % sizeof(double) == 0 ? bytes / sizeof(double) : bytes;
}

}  // namespace

Elements::Elements(std::size_t bytes)
    : type{bytes % sizeof(double) == 0 ? MPI_DOUBLE : MPI_BYTE},
      count{static_cast<int>(elements_in(bytes))} {}

Datatypes::~Datatypes() {
  for (auto& entry : vectors_) MPI_Type_free(&entry.second);
}

Elements Datatypes::of(std::size_t bytes) {
  if (run_bytes_ == 0) return Elements{bytes};
  const auto [entry, is_new] = vectors_.try_emplace(bytes);
  if (is_new) {
    const Elements run{run_bytes_};
    MPI_Datatype vector = MPI_DATATYPE_NULL;
    OVERLAP_CHECK(MPI_Type_vector(static_cast<int>(bytes / run_bytes_), run.count, 2 * run.count,
                                  run.type, &vector));
    // With the last gap, so that the next partition of a message begins after it.
    OVERLAP_CHECK(
        MPI_Type_create_resized(vector, 0, static_cast<MPI_Aint>(2 * bytes), &entry->second));
    OVERLAP_CHECK(MPI_Type_free(&vector));
    OVERLAP_CHECK(MPI_Type_commit(&entry->second));
  }
  return {entry->second, 1};
}

std::string any_size(std::size_t bytes) {
  if (elements_in(bytes) <= INT_MAX) return "";
  return "one MPI call takes at most 2147483647 elements: a size of 2 GiB or more must be a "
         "multiple of 8 bytes, and under 16 GiB";
}

std::string whole_doubles(std::size_t bytes) {
  if (bytes % sizeof(double) == 0) return any_size(bytes);
  return "this operation works on doubles, so its size must be a multiple of 8 bytes";
}

std::string one_double(std::size_t bytes) {
  if (bytes == sizeof(double)) return "";
  return "this operation works on one double, so its size is 8 bytes";
}

std::size_t choose_layout(const Options& options, Label& label) {
  label.variant["layout"] = options.strided ? "strided" : "contiguous";
  if (!options.strided) return 0;
  const std::size_t block =
      options.block_bytes.value_or(std::min(kDefaultBlockBytes, label.size_bytes));
  label.variant["block_bytes"] = std::to_string(block);
  return block;
}

std::string whole_runs(std::size_t bytes, std::size_t run_bytes, const char* what) {
  if (run_bytes == 0) return "";
  if (bytes % run_bytes != 0) {
    return fmt::format("--block is {}, which does not divide a {} of {}", format_size(run_bytes),
                       what, format_size(bytes));
  }
  if (std::max(bytes / run_bytes, 2 * elements_in(run_bytes)) <= INT_MAX) return "";
  return "with this --block, the datatype's count or stride is over MPI's limit of 2147483647";
}

}  // namespace overlap::micro
