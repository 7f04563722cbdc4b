// What the loaded objects take from other objects, read from their ELF tables in memory.
#pragma once

#include <functional>
#include <string_view>

#include "progress/loader/abi.hpp"

namespace overlap::loader {

struct Object {
  int position;           // In the order of loading; the program is 0.
  std::string_view name;  // Its file's, without the folder; empty for the program.
  const dl_phdr_info& info;
};

// One place where the loader has put, or will put, the address of something from another object.
struct Import {
  const char* name;
  bool weak;
  void** slot;  // Null unless the place holds just that address.
};

// Grows with each object that is loaded.
unsigned long long objects_ever_loaded();
// `visit` runs under a lock of the loader, so it must not call dlopen or dlsym.
void for_each_import(const std::function<void(const Object&, const Import&)>& visit);
// The names that the object around `address` defines or takes, each ended by a zero.
std::string_view names_of(const void* address);
// Changes one object's import, from inside `visit`. Returns whether it could.
bool redirect(const Object& object, const Import& import, void* address);

}  // namespace overlap::loader
