// The test device: the real back end, on the stand-in runtime.
#include "tests/gpu/stand_in/runtime.hpp"
// The runtime must come first.
#include "gpu/backend/backend.cu"
