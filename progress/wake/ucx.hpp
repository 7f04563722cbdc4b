// Stands between the MPI and UCX, for three purposes: to make the workers safe for a second thread,
// to get the descriptors through which they wake it, and to see the engine turn. A program's own
// calls to UCX do not come here.
#pragma once

#include <functional>
#include <mutex>

#include "progress/wake/source.hpp"

namespace overlap::progress {

class Ucx final : public WakeSource {
 public:
  static Ucx& instance();

  const char* name() override;
  void after_load(const loader::Object& part) override;
  bool arm(std::vector<pollfd>& descriptors) override;

  // Whether a worker exists that only its own thread may use. `on_later` is called before one that
  // is made from now on is handed out.
  bool has_single_threaded_worker(std::function<void()> on_later);

 private:
  using Status = std::int8_t;  // ucs_status_t.
  struct Worker {
    void* handle;
    int descriptor;  // -1 if it has none.
    bool single_threaded;
  };

  static Status init(unsigned major, unsigned minor, const void* parameters,
                     const void* configuration, void** context);
  static Status create_worker(void* context, const void* parameters, void** worker);
  static void destroy_worker(void* worker);

  std::mutex mutex_;
  std::vector<void*> waking_contexts_;
  std::vector<Worker> workers_;
  bool ever_waking_ = false;
  std::function<void()> on_single_threaded_;
};

}  // namespace overlap::progress
