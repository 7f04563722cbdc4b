// The kernels, for any grid size. Each takes whole words where the addresses allow it, and the
// rest byte by byte.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gpu/backend/vendor.hpp"
#include "gpu/pattern.hpp"

namespace overlap::gpu::kernels {

using Word = unsigned long long;  // The 64-bit type that atomicMin takes.

struct alignas(16) Wide {  // The most that a thread moves in one instruction.
  Word low, high;
};

__device__ inline std::size_t first_index() {
  return static_cast<std::size_t>(blockIdx.x) * blockDim.x + threadIdx.x;
}
__device__ inline std::size_t stride() { return static_cast<std::size_t>(gridDim.x) * blockDim.x; }

template <typename Unit>
__device__ std::size_t whole_units(const void* data, std::size_t bytes) {
  return reinterpret_cast<std::uintptr_t>(data) % sizeof(Unit) == 0 ? bytes / sizeof(Unit) : 0;
}

// None if a word may lie partly in a gap.
__device__ inline std::size_t whole_words(const void* data, std::size_t bytes, Pattern pattern) {
  return pattern.run_bytes % sizeof(Word) == 0 ? whole_units<Word>(data, bytes) : 0;
}

__device__ inline Word value_at(Pattern pattern, std::size_t index) {
  return static_cast<Word>(__double_as_longlong(pattern.at(index)));
}
__device__ inline Word word_at(Pattern pattern, std::size_t index) {
  return pattern.is_gap(index * sizeof(Word)) ? pattern.gap * 0x0101010101010101ULL
                                              : value_at(pattern, index);
}
// GPUs are little-endian.
__device__ inline unsigned char byte_at(Pattern pattern, std::size_t offset) {
  if (pattern.is_gap(offset)) return pattern.gap;
  return static_cast<unsigned char>(value_at(pattern, offset / 8) >> (offset % 8 * 8));
}

static __global__ void fill(void* data, std::size_t bytes, Pattern pattern) {
  const std::size_t words = whole_words(data, bytes, pattern);
  for (std::size_t i = first_index(); i < words; i += stride()) {
    static_cast<Word*>(data)[i] = word_at(pattern, i);
  }
  for (std::size_t i = words * sizeof(Word) + first_index(); i < bytes; i += stride()) {
    static_cast<unsigned char*>(data)[i] = byte_at(pattern, i);
  }
}

// Lowers *first to the offset of the first wrong byte.
static __global__ void verify(const void* data, std::size_t bytes, Pattern pattern, Word* first) {
  const std::size_t words = whole_words(data, bytes, pattern);
  for (std::size_t i = first_index(); i < words; i += stride()) {
    Word difference = static_cast<const Word*>(data)[i] ^ word_at(pattern, i);
    if (difference == 0) continue;
    Word offset = i * sizeof(Word);
    for (; (difference & 0xFF) == 0; difference >>= 8) ++offset;
    atomicMin(first, offset);
    return;
  }
  for (std::size_t i = words * sizeof(Word) + first_index(); i < bytes; i += stride()) {
    if (static_cast<const unsigned char*>(data)[i] == byte_at(pattern, i)) continue;
    atomicMin(first, static_cast<Word>(i));
    return;
  }
}

static __global__ void copy(void* to, const void* from, std::size_t bytes) {
  const std::size_t units = whole_units<Wide>(to, bytes) == 0 ? 0 : whole_units<Wide>(from, bytes);
  for (std::size_t i = first_index(); i < units; i += stride()) {
    static_cast<Wide*>(to)[i] = static_cast<const Wide*>(from)[i];
  }
  for (std::size_t i = units * sizeof(Wide) + first_index(); i < bytes; i += stride()) {
    static_cast<unsigned char*>(to)[i] = static_cast<const unsigned char*>(from)[i];
  }
}

// Some ten microseconds on a full multiprocessor: long beside the start of a block, and short
// beside a transfer, whose kernels get the room that a block leaves.
constexpr unsigned kStepsPerUnit = 1024;

// A block takes a unit. Each step needs the last one's result. With a positive factor nothing is
// ever stored, but the compiler cannot know that.
static __global__ void work(std::uint64_t units, float factor, Word* sink) {
  auto x = static_cast<float>(threadIdx.x);
  for (std::uint64_t unit = blockIdx.x; unit < units; unit += gridDim.x) {
    for (unsigned step = 0; step < kStepsPerUnit; ++step) x = x * factor + 1.0F;
  }
  if (x < 0) *sink = 0;
}

}  // namespace overlap::gpu::kernels
