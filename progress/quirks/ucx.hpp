// Stands between the MPI and UCX while contexts and workers are made, for two purposes: to make the
// workers safe for a second thread, and to get the descriptors through which they wake it.
#pragma once

#include <functional>
#include <vector>

namespace overlap::quirks::ucx {

// In place of ucp_init_version, ucp_worker_create and ucp_worker_destroy. `caller` is the address
// that the call returns to.
int init(const void* caller, unsigned major, unsigned minor, const void* parameters,
         const void* configuration, void** context);
int create_worker(const void* caller, void* context, const void* parameters, void** worker);
void destroy_worker(const void* caller, void* worker);

// Whether a library that is loaded later, as Open MPI's components are, reaches those.
bool calls_pass_us();
// Whether a worker exists that only its own thread may use. `on_later` is called before one that is
// made from now on is handed out.
bool has_single_threaded_worker(std::function<void()> on_later);

// Before each sleep: lists the descriptors of the MPI's workers. Returns false if one has events
// waiting. `exclusive` is whether the caller is the only thread inside MPI.
bool arm(std::vector<int>& descriptors, bool exclusive);

}  // namespace overlap::quirks::ucx
