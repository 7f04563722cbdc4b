// Where in the program a thread is, as addresses. `overlap where` finds their names later.
#pragma once

#include "progress/node/record.hpp"

namespace overlap::progress {

// The callers of this library. It adds the objects that they lie in to the record, which needs the
// same lock as any other change to that.
Stack take_stack(Record& record);

}  // namespace overlap::progress
