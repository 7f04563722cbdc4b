// The checks of `overlap validate` that no benchmark makes. Each runs on every rank between
// MPI_Init and MPI_Finalize, and throws std::runtime_error if the stack fails it.
#pragma once

#include <string>

#include "gpu/runtime.hpp"

namespace overlap::stack_probe {

// Prints "fact NAME VALUE" on rank 0, where the caller finds it among the launcher's own output.
void state_fact(const std::string& name, std::string value);
gpu::Runtime load_gpus();

void state_versions();
void check_thread_level();
void check_unaligned_rma();
void check_device_transfer();

}  // namespace overlap::stack_probe
