// A loaded ELF object, read from its tables in memory. Unlike dlsym, nothing here takes the lock
// that dlopen holds while constructors run. The preload shares this file, so it uses nothing of the
// C++ library that needs linking.
#pragma once

#include <link.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

namespace overlap::loader {

class Object {
 public:
  explicit Object(const dl_phdr_info& info)
      : path_{info.dlpi_name}, base_{info.dlpi_addr}, segments_{info.dlpi_phdr, info.dlpi_phnum} {
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type != PT_DYNAMIC) continue;
      for (const auto* entry = at<Elf64_Dyn>(segment.p_vaddr); entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag > 0 && entry->d_tag < DT_NUM) dynamic_[entry->d_tag] = entry->d_un.d_val;
        if (entry->d_tag == DT_GNU_HASH) dynamic_[kGnuHash] = entry->d_un.d_val;
      }
    }
  }

  // Both are empty for the program itself.
  [[nodiscard]] const char* path() const { return path_; }
  [[nodiscard]] std::string_view file_name() const {
    const char* slash = std::strrchr(path_, '/');
    return slash != nullptr ? slash + 1 : path_;
  }
  [[nodiscard]] Elf64_Addr base() const { return base_; }
  [[nodiscard]] std::span<const Elf64_Phdr> segments() const { return segments_; }
  template <class T = void>
  [[nodiscard]] T* at(Elf64_Addr offset) const {
    return reinterpret_cast<T*>(base_ + offset);
  }

  [[nodiscard]] bool contains(const void* address) const {
    const Elf64_Addr offset = reinterpret_cast<Elf64_Addr>(address) - base_;
    return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
      return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
    });
  }

  [[nodiscard]] const char* name_of(const Elf64_Sym& symbol) const {
    return table<char>(DT_STRTAB) + symbol.st_name;
  }
  // Null unless this object defines the name.
  [[nodiscard]] void* find(const char* name) const {
    for (const Elf64_Sym& symbol : candidates(name)) {
      const bool matches = symbol.st_shndx != SHN_UNDEF && std::strcmp(name_of(symbol), name) == 0;
      if (matches) return at(symbol.st_value);
    }
    return nullptr;
  }
  // The dynamic symbol table. Only the hash table shows its length.
  [[nodiscard]] std::span<Elf64_Sym> symbols() const {
    auto* const first = table<Elf64_Sym>(DT_SYMTAB);
    if (dynamic_[DT_HASH] != 0) return {first, table<std::uint32_t>(DT_HASH)[1]};
    if (buckets().empty()) return {};
    const std::span<Elf64_Sym> last = chain(*std::ranges::max_element(buckets()));
    return {first, last.data() + last.size()};
  }

  // Calls visit(name, slot) for each word in which the dynamic linker puts a symbol's address. The
  // object may have written to its own variables since.
  void for_each_import(auto visit, bool variables_too = true) const {
    for (const auto& [tag, size] : {std::pair{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}}) {
      const std::span all{table<Elf64_Rela>(tag), dynamic_[size] / sizeof(Elf64_Rela)};
      for (const Elf64_Rela& relocation : all) {
        const auto index = ELF64_R_SYM(relocation.r_info);
        const auto type = ELF64_R_TYPE(relocation.r_info);
        if (index == 0 || relocation.r_addend != 0) continue;
        if (!variables_too && (type == R_X86_64_64 || type == R_AARCH64_ABS64)) continue;
        visit(name_of(table<Elf64_Sym>(DT_SYMTAB)[index]), at<void*>(relocation.r_offset));
      }
    }
  }
  [[nodiscard]] bool imports(std::string_view beginning) const {
    bool found = false;
    for_each_import([&](const char* name, void**) {
      found |= std::strncmp(name, beginning.data(), beginning.size()) == 0;
    });
    return found;
  }

 private:
  static constexpr int kGnuHash = DT_NUM;

  // The dynamic linker adds the base to an address only where it may write the dynamic section.
  template <class T>
  [[nodiscard]] T* table(int tag) const {
    return reinterpret_cast<T*>(dynamic_[tag] + (dynamic_[tag] < base_ ? base_ : 0));
  }
  // The GNU hash table: four words of header, a Bloom filter, the buckets, and the chains.
  [[nodiscard]] std::span<const std::uint32_t> buckets() const {
    if (dynamic_[kGnuHash] == 0) return {};
    const auto* header = table<const std::uint32_t>(kGnuHash);
    return {header + 4 + std::size_t{2} * header[2], header[0]};
  }
  [[nodiscard]] std::span<Elf64_Sym> chain(std::uint32_t first) const {
    const std::uint32_t unhashed = table<std::uint32_t>(kGnuHash)[1];
    const std::uint32_t* hashes = buckets().data() + buckets().size();
    std::uint32_t end = first;
    while (first != 0 && (hashes[end++ - unhashed] & 1) == 0) continue;
    return {table<Elf64_Sym>(DT_SYMTAB) + first, end - first};
  }
  [[nodiscard]] std::span<Elf64_Sym> candidates(std::string_view name) const {
    if (buckets().empty()) return symbols();
    std::uint32_t hash = 5381;
    for (const unsigned char letter : name) hash = hash * 33 + letter;
    return chain(buckets()[hash % buckets().size()]);
  }

  const char* path_;
  Elf64_Addr base_;
  std::span<const Elf64_Phdr> segments_;
  std::array<Elf64_Xword, DT_NUM + 1> dynamic_{};
};

// In the order of loading. `visit` must not call dlopen or dlsym, nor throw.
void for_each_object(auto visit) {
  const auto step = [](dl_phdr_info* info, std::size_t, void* function) {
    (*static_cast<decltype(visit)*>(function))(Object{*info});
    return 0;
  };
  dl_iterate_phdr(step, &visit);
}

// Grows by one for each object that is loaded.
inline unsigned long long objects_ever_loaded() {
  unsigned long long count = 0;
  const auto read = [](dl_phdr_info* info, std::size_t, void* result) {
    *static_cast<unsigned long long*>(result) = info->dlpi_adds;
    return 1;
  };
  dl_iterate_phdr(read, &count);
  return count;
}

// The first for which matches(object) holds.
std::optional<Object> find_object(auto matches) {
  std::optional<Object> found;
  for_each_object([&](const Object& object) {
    if (!found && matches(object)) found = object;
  });
  return found;
}

// The first definition in an object whose file's name begins with `file`; or null.
inline void* find_loaded(const char* name, std::string_view file = {}) {
  const auto definer = find_object([&](const Object& object) {
    return object.file_name().starts_with(file) && object.find(name) != nullptr;
  });
  return definer ? definer->find(name) : nullptr;
}

// Serial stand-ins for MPI have no profiling interface, and profilers only use it.
inline bool is_mpi(const Object& object) {
  return !object.file_name().empty() && object.find("PMPI_Wtime") != nullptr &&
         object.find("PMPI_Win_flush") != nullptr;
}

// Not by version strings, which mislead: Fujitsu's MPI has Open MPI's ABI under its own name.
inline const char* recognised_abi(const Object& mpi) {
  const auto has = [&](const char* name) { return mpi.find(name) != nullptr; };
  // Wi4MPI translates between two ABIs, and has the symbols of both.
  if (has("WI4MPI_errhandler_key")) return nullptr;
  // The standard fixes this file's name. Every MPI 5 has the call, whatever its ABI.
  if (mpi.file_name().starts_with("libmpi_abi") && has("MPI_Abi_get_version")) return "standard";
  if (has("MPIR_Dup_fn")) return "mpich";
  // Open MPI 6 has its insides in another library, which also serves its standard ABI.
  const bool is_split = mpi.imports("ompi_mpi_finalize") && has("PMPI_Comm_f2c");
  return has("ompi_mpi_comm_world") || is_split ? "openmpi" : nullptr;
}

// Null unless the object is a shared MPI library. One behind an unknown MPI counts as unknown too:
// its calls to itself may pass through that one, which would translate our handles.
inline const char* abi_of(const Object& object) {
  if (!is_mpi(object)) return nullptr;
  const char* abi = recognised_abi(object);
  return abi != nullptr && recognised_abi(*find_object(is_mpi)) != nullptr ? abi : "unknown";
}

inline const char* abi_title(std::string_view abi) {
  if (abi == "mpich") return "MPICH's ABI";
  if (abi == "openmpi") return "Open MPI's ABI";
  return abi == "standard" ? "the standard ABI" : "an unknown ABI";
}

}  // namespace overlap::loader
