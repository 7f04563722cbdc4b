#include "micro/job/relocations.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <span>
#include <string>
#include <system_error>

namespace overlap::micro {

// Every 64-bit architecture that we build for has relocations with addends only.
std::vector<Reference> references_of(const link_map& object) {
  std::map<Elf64_Sxword, Elf64_Addr> tags;
  for (const Elf64_Dyn* entry = object.l_ld; entry->d_tag != DT_NULL; ++entry) {
    tags[entry->d_tag] = entry->d_un.d_ptr;
  }
  // glibc has added the base already, unless the dynamic section is read-only.
  const auto address = [&](int tag) {
    return tags[tag] < object.l_addr ? object.l_addr + tags[tag] : tags[tag];
  };
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(address(DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(address(DT_STRTAB));
  std::vector<Reference> references;
  for (const auto& [table, bytes] : {std::pair{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}}) {
    const auto* first = reinterpret_cast<const Elf64_Rela*>(address(table));
    for (const Elf64_Rela& each : std::span{first, tags[bytes] / sizeof *first}) {
      if (ELF64_R_SYM(each.r_info) == STN_UNDEF) continue;
      references.push_back({names + symbols[ELF64_R_SYM(each.r_info)].st_name,
                            reinterpret_cast<void**>(object.l_addr + each.r_offset)});
    }
  }
  return references;
}

// The page stays writable: it may hold the object's variables too.
void rebind(const Reference& reference, void* address) {
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(reference.slot) / page * page;
  if (mprotect(reinterpret_cast<void*>(start), page, PROT_READ | PROT_WRITE) != 0) {
    throw std::system_error{errno, std::system_category(),
                            "cannot bind " + std::string{reference.name}};
  }
  *reference.slot = address;
}

}  // namespace overlap::micro
