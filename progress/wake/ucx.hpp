// Stands between the MPI and UCX, for three purposes: to make the workers safe for a second thread,
// to get the descriptors through which they wake it, and to see the engine turn. A program's own
// calls to UCX do not come here.
#pragma once

#include <set>

#include "progress/wake/fabric.hpp"

namespace overlap::progress {

class Ucx final : public Fabric {
 public:
  Ucx() : Fabric{"ucx"} {}
  void after_load(const loader::Object& object) override;

  static inline std::add_pointer_t<void(void*)> before_destroying = [](void* /*worker*/) {};
  // Whether a worker exists that only its own thread may use.
  bool has_single_threaded_worker();

 private:
  using Status = std::int8_t;  // ucs_status_t.

  template <bool by_ucc>
  static Status init(unsigned major, unsigned minor, const void* parameters,
                     const void* configuration, void** context);
  template <bool by_ucc>
  static Status create_worker(void* context, const void* parameters, void** worker);
  static void destroy_worker(void* worker);

  std::mutex handles_mutex_;
  std::set<void*> waking_contexts_, single_threaded_workers_;
};

}  // namespace overlap::progress
