#include "progress/loader/patch.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <set>
#include <vector>

namespace overlap::loader {
namespace {

Elf64_Addr page_of(Elf64_Addr address) { return address - address % getpagesize(); }

// Words of one object, changed all together or not at all. Pages keep their protection.
class Patch {
 public:
  explicit Patch(const Object& object) : object_{object} {}
  void add(void* place, void* address, Elf64_Addr base = 0) {
    words_.emplace_back(place, reinterpret_cast<Elf64_Addr>(address) - base);
  }
  bool apply();

 private:
  [[nodiscard]] int protection_of(Elf64_Addr page) const;

  const Object& object_;
  std::vector<std::pair<void*, Elf64_Addr>> words_;
};

// As the dynamic linker left it.
int Patch::protection_of(Elf64_Addr page) const {
  int protection = PROT_READ;
  for (const Elf64_Phdr& segment : object_.segments()) {
    const Elf64_Addr begin = object_.base() + segment.p_vaddr;
    const Elf64_Addr end = begin + segment.p_memsz;
    if (page < page_of(begin) || page >= end) continue;
    if (segment.p_type == PT_GNU_RELRO && page < page_of(end)) return PROT_READ;
    if (segment.p_type != PT_LOAD) continue;
    if ((segment.p_flags & PF_W) != 0) protection |= PROT_WRITE;
    if ((segment.p_flags & PF_X) != 0) protection |= PROT_EXEC;
  }
  return protection;
}

bool Patch::apply() {
  std::set<Elf64_Addr> pages;
  for (const auto& word : words_) pages.insert(page_of(reinterpret_cast<Elf64_Addr>(word.first)));
  std::erase_if(pages, [&](Elf64_Addr page) { return (protection_of(page) & PROT_WRITE) != 0; });
  const auto protect = [&](Elf64_Addr page, int extra) {
    return mprotect(reinterpret_cast<void*>(page), getpagesize(), protection_of(page) | extra) == 0;
  };
  const bool writable =
      std::ranges::all_of(pages, [&](Elf64_Addr page) { return protect(page, PROT_WRITE); });
  const int error = errno;
  for (const auto& [place, value] : words_) {
    if (writable) __atomic_store_n(static_cast<Elf64_Addr*>(place), value, __ATOMIC_RELEASE);
  }
  for (const Elf64_Addr page : pages) protect(page, 0);
  errno = error;
  return writable;
}

// Null unless a libprogress that was loaded before this one has hooked the name.
void* earlier_hook(const char* name, void* known) {
  std::optional<Object> earlier;
  const auto self = find_object([&](const Object& object) {
    if (object.contains(reinterpret_cast<void*>(earlier_hook))) return true;
    if (object.find("progress_private_port") != nullptr) earlier = object;
    return false;
  });
  if (!self || !earlier) return nullptr;
  if (earlier->contains(known)) return known;
  void* hook = nullptr;
  for_each_object([&](const Object& object) {
    object.for_each_import([&](const char* imported, void** slot) {
      if (std::strcmp(imported, name) == 0 && earlier->contains(*slot)) hook = *slot;
    });
  });
  return hook;
}

decltype(dladdr1)* real_dladdr1;  // Set before the hooks are.

// A function of ours that another library's symbol names counts as that library's.
int dladdr1_hook(const void* address, Dl_info* info, void** extra, int flags) {
  const auto home = find_object([&](const Object& object) { return object.contains(address); });
  const Elf64_Sym* symbol = nullptr;
  const auto names_it = [&](const Object& object) {
    return !object.contains(address) && std::ranges::any_of(object.symbols(), [&](auto& each) {
      return object.at((symbol = &each)->st_value) == address && each.st_shndx != SHN_UNDEF;
    });
  };
  const auto library = home && home->contains(&real_dladdr1) ? find_object(names_it) : std::nullopt;
  if (!library) return real_dladdr1(address, info, extra, flags);
  const int found = real_dladdr1(symbol, info, extra, flags);  // The table lies in the library.
  info->dli_sname = library->name_of(*symbol);
  info->dli_saddr = const_cast<void*>(address);
  if (flags == RTLD_DL_SYMENT) *extra = const_cast<Elf64_Sym*>(symbol);
  return found;
}

int dladdr_hook(const void* address, Dl_info* info) {
  return dladdr1_hook(address, info, nullptr, 0);
}

void mend_dladdr() {
  const auto libc = find_object([](const Object& object) { return object.find("dladdr1"); });
  if (!libc) return;
  real_dladdr1 = reinterpret_cast<decltype(dladdr1)*>(libc->find("dladdr1"));
  redefine(*libc, [](std::string_view name, void*) {
    if (name == "dladdr1") return reinterpret_cast<void*>(dladdr1_hook);
    return name == "dladdr" ? reinterpret_cast<void*>(dladdr_hook) : nullptr;
  });
}

}  // namespace

bool hook_imports(const Object& object, std::span<const Hook> hooks, bool variables_too) {
  Patch patch{object};
  bool any = false;
  const auto visit = [&](const char* name, void** slot) {
    for (const Hook& hook : hooks) {
      if (hook.name[0] != name[0] || std::strcmp(hook.name, name) != 0) continue;
      patch.add(slot, hook.function);
      any = true;
    }
  };
  object.for_each_import(visit, variables_too);
  return any && patch.apply();
}

bool redefine(const Object& library, const std::function<void*(const char*, void*)>& replace) {
  if (real_dladdr1 == nullptr) mend_dladdr();
  std::map<void*, void*> replaced;
  Patch symbols{library};
  for (Elf64_Sym& symbol : library.symbols()) {
    if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
    void* const theirs = library.at(symbol.st_value);
    void* const ours = replace(library.name_of(symbol), theirs);
    if (ours == nullptr) continue;
    replaced[theirs] = ours;
    symbols.add(&symbol.st_value, ours, library.base());
  }
  if (replaced.empty()) return true;
  bool done = symbols.apply();
  for_each_object([&](const Object& object) {
    Patch slots{object};
    // By the address, so a caller that is bound to another definition of the name stays so.
    object.for_each_import([&](const char*, void** slot) {
      void* bound = nullptr;
      std::memcpy(&bound, slot, sizeof bound);  // NOLINT(bugprone-bitwise-pointer-cast): unaligned.
      if (bound < replaced.begin()->first || bound > replaced.rbegin()->first) return;
      if (const auto found = replaced.find(bound); found != replaced.end()) {
        slots.add(slot, found->second);
      }
    });
    done = done && slots.apply();
  });
  return done;
}

void* find_import(const char* name, std::string_view file, void* known) {
  if (void* hook = earlier_hook(name, known)) return hook;
  if (void* address = dlsym(RTLD_DEFAULT, name)) return address;
  dlerror();  // The program must not read it.
  return find_loaded(name, file);
}

}  // namespace overlap::loader
