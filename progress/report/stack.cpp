#include "progress/report/stack.hpp"

#include <unwind.h>

#include <filesystem>

#include "progress/loader/object.hpp"

namespace overlap::progress {
namespace {

void read_build_id(const loader::Object& object, const Elf64_Phdr& notes, Record::Object& into) {
  const auto padded = [&](std::size_t bytes) {
    return (bytes + notes.p_align - 1) & -notes.p_align;
  };
  for (std::size_t at = 0; notes.p_align != 0 && at + sizeof(Elf64_Nhdr) <= notes.p_memsz;) {
    const auto* const note = object.at<Elf64_Nhdr>(notes.p_vaddr + at);
    const std::size_t content = at + padded(sizeof *note + note->n_namesz);
    const std::size_t bytes = note->n_type == NT_GNU_BUILD_ID ? note->n_descsz : 0;
    for (std::size_t i = 0; i < bytes && 2 * i + 2 < into.build_id.size(); ++i) {
      std::snprintf(&into.build_id[2 * i], 3, "%02x",
                    *object.at<std::uint8_t>(notes.p_vaddr + content + i));
    }
    at = padded(content + note->n_descsz);
  }
}

Record::Object describe(const loader::Object& object) {
  Record::Object made{.base = object.base(),
                      .begin = UINTPTR_MAX,
                      .end = 0,
                      .is_program = *object.path() == '\0',
                      .path{},
                      .build_id{}};
  for (const Elf64_Phdr& segment : object.segments()) {
    if (segment.p_type == PT_NOTE) read_build_id(object, segment, made);
    if (segment.p_type != PT_LOAD) continue;
    made.begin = std::min(made.begin, made.base + segment.p_vaddr);
    made.end = std::max(made.end, made.base + segment.p_vaddr + segment.p_memsz);
  }
  std::error_code gone;
  const std::string path =
      std::filesystem::canonical(made.is_program ? "/proc/self/exe" : object.path(), gone);
  (gone ? object.path() : path).copy(made.path.data(), made.path.size() - 1);
  return made;
}

std::optional<loader::Object> object_around(std::uintptr_t address) {
  return loader::find_object(
      [&](const loader::Object& each) { return each.contains(reinterpret_cast<void*>(address)); });
}

void list_object(std::uintptr_t address, Record& record) {
  auto* const place = std::ranges::find_if(record.objects, [&](const Record::Object& each) {
    return each.end == 0 || (each.begin <= address && address < each.end);
  });
  if (place == record.objects.end() || place->end != 0) return;
  if (const auto object = object_around(address)) *place = describe(*object);
}

}  // namespace

// By the unwinder that is linked into this library. glibc's backtrace would load libgcc_s.
Stack take_stack(Record& record) {
  static const Record::Object kOurs =
      describe(*object_around(reinterpret_cast<std::uintptr_t>(take_stack)));
  struct Walk {
    Stack frames{};
    std::size_t count = 0;
  } walk;
  const auto step = [](_Unwind_Context* context, void* state) {
    Walk& so_far = *static_cast<Walk*>(state);
    const std::uintptr_t address = _Unwind_GetIP(context);
    if (address >= kOurs.begin && address < kOurs.end) {
      so_far = {};  // A sanitizer's frames come before ours.
    } else {
      so_far.frames[so_far.count++] = address;
    }
    return so_far.count < so_far.frames.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(step, &walk);
  for (const std::uintptr_t address : walk.frames) {
    if (address != 0) list_object(address, record);
  }
  return walk.frames;
}

}  // namespace overlap::progress
