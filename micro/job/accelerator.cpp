#include "micro/job/accelerator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "micro/cli/errors.hpp"
#include "micro/cli/parse.hpp"
#include "micro/job/mpi.hpp"
#include "support/launchers.hpp"

namespace overlap::micro {
namespace {

std::optional<int> index_variable(const char* name, int most) try {
  const char* text = std::getenv(name);
  if (text == nullptr) return std::nullopt;
  return static_cast<int>(parse_integer(text, 0, most));
} catch (const UsageError& error) {
  throw UsageError{fmt::format("{}: {}", name, error.what())};
}

int own_device(int count) {
  if (const auto named = index_variable("OVERLAP_GPU", count - 1)) return *named;
  if (const auto rank = index_variable("LOCAL_RANK", INT_MAX)) return *rank % count;
  const auto launched = support::find_local_rank();
  return launched ? launched->rank % count : 0;
}

}  // namespace

Accelerator::Accelerator(const GpuOptions& options)
    : runtime_{gpu::load_runtime(options.vendor)},
      device_{runtime_.backend->open(own_device(runtime_.device_count))},
      stream_{device_->make_stream()} {
  if (std::ranges::count(options.memory, Space::managed) > 0) {
    if (const auto why = gpu::why_no_managed_memory(runtime_.vendor, *device_))
      throw UsageError{*why};
  }
  if (options.vendor_library) library_.emplace(runtime_.vendor);
  if (options.computes) work_.emplace(*device_);
}

std::optional<std::string> Accelerator::library_version() const {
  return library_ ? std::optional{library_->version()} : std::nullopt;
}

gpu::Collectives& Accelerator::collectives() {
  if (collectives_) return *collectives_;
  const Comm comm;
  auto id = comm.rank() == 0 ? library_->make_id() : gpu::CollectiveLibrary::Id{};
  OVERLAP_CHECK(MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, comm));
  return collectives_.emplace(*library_, *device_, id, comm.rank(), comm.size());
}

}  // namespace overlap::micro
