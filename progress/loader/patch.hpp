// Changes where calls between loaded objects go, by writing to their ELF tables.
#pragma once

#include <functional>

#include "progress/loader/object.hpp"

namespace overlap::loader {

struct Hook {
  template <class Function>
  Hook(const char* imported, Function* own)
      : name{imported}, function{reinterpret_cast<void*>(own)} {}
  const char* name;
  void* function;
};

// Sends the object's own calls of those functions to ours. Returns whether it has any, and could.
// Variables that began with such an address are changed only on request: the object may own them.
bool hook_imports(const Object& object, std::span<const Hook> hooks, bool variables_too = false);

// Makes the library's own dynamic symbols name our functions: those for which replace(name,
// address) gives one. So a caller reaches ours exactly where the dynamic linker, or dlsym, would
// have given it the library's, and dladdr still names the library. Slots that are filled already
// are mended. False, with errno set, if the system refuses to let the pages be written.
bool redefine(const Object& library, const std::function<void*(const char*, void*)>& replace);

// What a library that needs `file` gets for `name`, or null. The global scope comes first, as it
// does for that library. Not from inside for_each_object.
// A benchmark can load a second libprogress as a strategy. That one gets the first one's hook, so
// that its own leads on to it. `known` is the last result, since our hook may have replaced theirs.
void* find_import(const char* name, std::string_view file, void* known = nullptr);
template <class Function>
bool find_import(Function*& result, const char* name, std::string_view file) {
  result = reinterpret_cast<Function*>(find_import(name, file, reinterpret_cast<void*>(result)));
  return result != nullptr;
}

}  // namespace overlap::loader
