// Between CpuSet and hwloc's bitmaps, which read and write the text forms.
#pragma once

#include <hwloc.h>

#include <memory>

#include "placement/cpu_set.hpp"

namespace overlap::placement {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

inline Bitmap to_bitmap(const CpuSet& cpus) {
  Bitmap bitmap{hwloc_bitmap_alloc(), hwloc_bitmap_free};
  for (const int cpu : cpus) hwloc_bitmap_set(bitmap.get(), cpu);
  return bitmap;
}

inline CpuSet to_cpu_set(hwloc_const_bitmap_t bitmap) {
  CpuSet cpus;
  // A bitmap can be infinite.
  for (int cpu = -1; (cpu = hwloc_bitmap_next(bitmap, cpu)) != -1 && cpu < kMaxCpus;) {
    cpus.insert(cpu);
  }
  return cpus;
}

}  // namespace overlap::placement
