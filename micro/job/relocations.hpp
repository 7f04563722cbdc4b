// The places in a loaded ELF object that the dynamic linker has filled with a symbol's address.
#pragma once

#include <link.h>

#include <string_view>
#include <vector>

namespace overlap::micro {

struct Reference {
  std::string_view name;  // A null character follows it.
  void** slot;
};

std::vector<Reference> references_of(const link_map& object);
// Throws std::system_error if the system does not let the slot be written.
void rebind(const Reference& reference, void* address);

}  // namespace overlap::micro
