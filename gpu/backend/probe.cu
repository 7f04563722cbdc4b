// Built when CMake runs, to find out whether a toolchain can make a module at all.
#include <memory>
#include <string>

#include "gpu/backend/vendor.hpp"

static __global__ void store(int* result) { *result = 1; }

bool probe(int* result) {
  return overlap::gpu::vendor::launch(store, 1, 1, nullptr, result) == GPU(Success);
}
