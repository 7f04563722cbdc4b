// A user's shared library: a strategy or a pattern. It is never unloaded, since a thread of its own
// may outlive its use.
#pragma once

#include <link.h>

#include <string>
#include <string_view>

#include "micro/cli/errors.hpp"
#include "micro/job/job.hpp"

namespace overlap::micro {

class Library {
 public:
  // Local, and may come before MPI_Init. Its symbols stay out of the global scope. Throws
  // UsageError if it cannot be loaded, or is for another MPI.
  Library(const std::string& name, const std::string& path);

  [[nodiscard]] const LibraryFile& file() const { return file_; }
  bool operator==(const Library& other) const { return handle_ == other.handle_; }

  // Null unless the library itself defines it: a definition in one that it links does not count.
  template <class Function>
  Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(own_symbol(symbol));
  }
  // The same, but throws UsageError.
  template <class Function>
  Function* require(const char* symbol) const {
    Function* const function = find<Function>(symbol);
    return function != nullptr ? function : throw missing(symbol);
  }

  // The dynamic linker prefers the program's definitions to a library's own. This undoes that for
  // the names with this prefix, in the library and in those that came with it. RTLD_DEEPBIND would
  // do it for all names, and so lead past profilers, sanitizers and copies of MPI's variables.
  // Throws UsageError if that fails, as for an address that a variable is initialised with.
  void bind_to_itself(std::string_view prefix) const;

 private:
  [[nodiscard]] void* own_symbol(const char* symbol) const;
  [[nodiscard]] UsageError missing(const char* symbol) const;
  [[nodiscard]] bool suits_our_mpi() const;

  LibraryFile file_;
  void* handle_ = nullptr;
  link_map* map_ = nullptr;
  std::vector<const link_map*> new_objects_;  // Empty if it was loaded already.
};

}  // namespace overlap::micro
