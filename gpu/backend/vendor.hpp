// The only differences between CUDA and HIP. GPU(Malloc) is cudaMalloc or hipMalloc.
#pragma once

#if defined(__HIP__)
#include <hip/hip_runtime.h>
#define GPU(name) hip##name

namespace overlap::gpu::vendor {
inline constexpr const char* kPrefix = "hip";
using Properties = hipDeviceProp_t;
inline hipError_t allocate_pinned(void** data, size_t bytes) {
  return hipHostMalloc(data, bytes, hipHostMallocPortable);
}
inline hipError_t free_pinned(void* data) { return hipHostFree(data); }
}  // namespace overlap::gpu::vendor

#elif defined(__CUDACC__)
#include <cuda_runtime.h>
#define GPU(name) cuda##name

namespace overlap::gpu::vendor {
inline constexpr const char* kPrefix = "cuda";
using Properties = cudaDeviceProp;
inline cudaError_t allocate_pinned(void** data, size_t bytes) {
  return cudaHostAlloc(data, bytes, cudaHostAllocPortable);
}
inline cudaError_t free_pinned(void* data) { return cudaFreeHost(data); }
}  // namespace overlap::gpu::vendor
#endif

#if defined(__HIP__) || defined(__CUDACC__)
namespace overlap::gpu::vendor {

inline constexpr bool kReal = true;

// Not <<<>>>, whose status comes through GetLastError, mixed with that of earlier calls.
// The arguments must have exactly the kernel's types.
template <typename... Arguments>
GPU(Error_t)
launch(void (*kernel)(Arguments...), unsigned blocks, unsigned threads, GPU(Stream_t) stream,
       Arguments... arguments) {
  void* addresses[] = {&arguments...};
  return GPU(LaunchKernel)(reinterpret_cast<const void*>(kernel), dim3(blocks), dim3(threads),
                           addresses, 0, stream);
}

}  // namespace overlap::gpu::vendor
#endif
