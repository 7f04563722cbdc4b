#include "progress/loader/objects.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <span>

namespace overlap::loader {
namespace {

using Visit = std::function<void(const Object&, const Import&)>;

const Elf64_Phdr* segment(const dl_phdr_info& info, Elf64_Word type) {
  for (const Elf64_Phdr& each : std::span{info.dlpi_phdr, info.dlpi_phnum}) {
    if (each.p_type == type) return &each;
  }
  return nullptr;
}

class DynamicSection {
 public:
  DynamicSection(Elf64_Addr base, const Elf64_Dyn* entry) : base_{base} {
    for (; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag > 0 && entry->d_tag < DT_NUM) values_[entry->d_tag] = entry->d_un.d_val;
    }
  }

  // The loader adds the base to an address only where it may write the section.
  template <class T>
  [[nodiscard]] const T* at(int tag) const {
    return reinterpret_cast<const T*>(values_[tag] + (values_[tag] < base_ ? base_ : 0));
  }
  template <class T>
  [[nodiscard]] std::span<const T> table(int tag, int size_tag) const {
    return {at<T>(tag), values_[size_tag] / sizeof(T)};
  }

 private:
  Elf64_Addr base_;
  std::array<Elf64_Xword, DT_NUM> values_{};
};

void visit_imports(const Object& object, const Visit& visit) {
  const Elf64_Addr base = object.info.dlpi_addr;
  const Elf64_Phdr* dynamic = segment(object.info, PT_DYNAMIC);
  if (dynamic == nullptr) return;
  const DynamicSection section{base, reinterpret_cast<const Elf64_Dyn*>(base + dynamic->p_vaddr)};
  const auto* symbols = section.at<Elf64_Sym>(DT_SYMTAB);
  const auto* names = section.at<char>(DT_STRTAB);
  for (const auto& [tag, size_tag] : {std::pair{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}}) {
    for (const Elf64_Rela& place : section.table<Elf64_Rela>(tag, size_tag)) {
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(place.r_info)];
      if (ELF64_R_SYM(place.r_info) == 0 || symbol.st_shndx != SHN_UNDEF) continue;
      visit(object,
            {names + symbol.st_name, ELF64_ST_BIND(symbol.st_info) == STB_WEAK,
             place.r_addend == 0 ? reinterpret_cast<void**>(base + place.r_offset) : nullptr});
    }
  }
}

}  // namespace

unsigned long long objects_ever_loaded() {
  unsigned long long count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* result) {
        *static_cast<unsigned long long*>(result) = info->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

void for_each_import(const Visit& visit) {
  std::pair<const Visit&, int> walk{visit, 0};
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* data) {
        auto& [visitor, position] = *static_cast<decltype(walk)*>(data);
        visit_imports({position++, file_name(info->dlpi_name), *info}, visitor);
        return 0;
      },
      &walk);
}

std::string_view names_of(const void* address) {
  Dl_info info{};
  link_map* object = nullptr;
  if (dladdr1(address, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) return {};
  const auto names = DynamicSection{object->l_addr, object->l_ld}.table<char>(DT_STRTAB, DT_STRSZ);
  return {names.data(), names.size()};
}

bool redirect(const Object& object, const Import& import, void* address) {
  const auto place = reinterpret_cast<Elf64_Addr>(import.slot);
  const auto page_bytes = static_cast<Elf64_Addr>(getpagesize());
  const auto page_of = [&](Elf64_Addr any) { return any - any % page_bytes; };
  const auto begin = [&](const Elf64_Phdr& part) { return object.info.dlpi_addr + part.p_vaddr; };
  bool in_data = false;
  for (const Elf64_Phdr& part : std::span{object.info.dlpi_phdr, object.info.dlpi_phnum}) {
    in_data |= part.p_type == PT_LOAD && (part.p_flags & PF_W) != 0 && place >= begin(part) &&
               place < begin(part) + part.p_memsz;
  }
  if (!in_data) return false;

  // The loader has made the whole pages of this segment read-only.
  const Elf64_Phdr* sealed = segment(object.info, PT_GNU_RELRO);
  const bool is_sealed = sealed != nullptr && place >= page_of(begin(*sealed)) &&
                         place < page_of(begin(*sealed) + sealed->p_memsz);
  void* const page = reinterpret_cast<void*>(page_of(place));
  if (is_sealed && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) return false;
  *import.slot = address;
  if (is_sealed) mprotect(page, page_bytes, PROT_READ);
  return true;
}

}  // namespace overlap::loader
