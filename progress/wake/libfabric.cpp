#include "progress/wake/libfabric.hpp"

#include <sched.h>

#include <cerrno>
#include <list>
#include <utility>

#include "progress/loader/library.hpp"
#include "progress/loader/patch.hpp"

namespace overlap::progress {
namespace {

// The beginnings of libfabric's structures, which are the same in every version, so the build needs
// no libfabric. Only fi_fabric is a symbol: each later call goes through a table of its object.
struct FiTable {
  std::size_t bytes;
  std::array<void*, 31> entries;
};
struct FiObject {
  std::size_t kind;
  void* context;
  FiTable *common, *own;
};
struct FiFabricAttributes {
  const char *unused[2], *provider;
};
struct FiDomainAttributes {
  void* unused[2];
  int threading;
};
struct FiInfo {
  void* unused[12];
  FiDomainAttributes* domain;
  FiFabricAttributes* fabric;
};
struct FiQueueAttributes {
  std::uint64_t size, flags;
  int format, wait_object, signaling_vector, wait_condition;
  void* wait_set;
};
// Places in the tables: the common one, a fabric's, a domain's and a queue's.
constexpr int kClose = 0, kControl = 2, kOpenDomain = 0, kTryWait = 4, kOpenQueue = 1, kRead = 0,
              kReadFrom = 1;
constexpr int kWaitNone = 0, kWaitDescriptor = 3, kGetWait = 5, kThreadCompletion = 4;
constexpr std::uint64_t kAffinity = 1 << 29;

// What a provider's queues are asked for.
enum class Ask { nothing, descriptor, descriptor_and_cpu };

template <class Result = int, class... Arguments>
Result call_entry(const FiTable* table, int entry, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(table->entries[entry])(arguments...);
}

// Our copy of a table, for one object. The provider's own may serve the program's objects too.
struct TableCopy : FiTable {
  const FiTable* original;
  FiObject* fabric;
  Ask ask;
};

const TableCopy& copy_at(const FiTable* table) { return *static_cast<const TableCopy*>(table); }

using Entries = std::initializer_list<std::pair<int, void*>>;
std::pair<int, void*> entry(int place, auto* function) {
  return {place, reinterpret_cast<void*>(function)};
}

// Some providers hand out one fabric or domain again and again; it then has its copy already.
bool replace_entries(FiTable*& table, Entries ours, FiObject* fabric, Ask ask) {
  // Copies stay, since an MPI opens only a few objects.
  auto& kept = instance<std::list<TableCopy>>();
  static std::mutex mutex;
  const std::lock_guard lock{mutex};
  if (table->bytes > sizeof(FiTable) || std::ranges::any_of(ours, [&](const auto& each) {
        return (each.first + 2) * sizeof(void*) > table->bytes ||
               table->entries[each.first] == each.second;
      })) {
    return false;
  }
  TableCopy& copy = kept.emplace_back(TableCopy{{}, table, fabric, ask});
  std::memcpy(static_cast<FiTable*>(&copy), table, table->bytes);
  for (const auto& [place, function] : ours) copy.entries[place] = function;
  table = &copy;
  return true;
}

bool is_in_mpi(const void* caller) {
  const auto object =
      loader::find_object([&](const loader::Object& each) { return each.contains(caller); });
  return object && loader::mpi_library && loader::is_part_of_mpi(*object);
}

template <int place>
ssize_t read_queue(FiObject* queue, void* entries, std::size_t count, void* sources) {
  const auto read =
      call_entry<ssize_t>(copy_at(queue->own).original, place, queue, entries, count, sources);
  engine_turned(read > 0);
  return read;
}

int close_queue(FiObject* queue) {
  instance<Libfabric>().remove(queue);
  return call_entry(copy_at(queue->common).original, kClose, queue);
}

// On failure, there is no queue.
bool open_waking_queue(FiObject* domain, FiQueueAttributes asked, FiObject** queue, void* context) {
  const TableCopy& table = copy_at(domain->own);
  asked.wait_object = kWaitDescriptor;
  if (table.ask == Ask::descriptor_and_cpu) {
    asked.flags |= kAffinity;
    asked.signaling_vector = sched_getcpu();
  }
  const int status = call_entry(table.original, kOpenQueue, domain, &asked, queue, context);
  int descriptor = -1;
  if (status != 0 || call_entry((*queue)->common, kControl, *queue, kGetWait, &descriptor) != 0 ||
      !replace_entries((*queue)->common, {entry(kClose, close_queue)}, table.fabric, table.ask)) {
    if (status == 0) call_entry((*queue)->common, kClose, *queue);
    return false;
  }
  instance<Libfabric>().add(*queue, descriptor, [fabric = table.fabric, made = *queue]() mutable {
    using enum Fabric::Armed;
    const int armed = call_entry(fabric->own, kTryWait, fabric, &made, 1);
    return armed == 0 ? yes : armed == -EAGAIN ? busy : failed;
  });
  return true;
}

int open_queue(FiObject* domain, FiQueueAttributes* attributes, FiObject** queue, void* context) {
  const TableCopy& table = copy_at(domain->own);
  const bool by_mpi = is_in_mpi(__builtin_return_address(0));
  // An MPI that has asked for a wait object sleeps on it itself.
  const bool waking = by_mpi && table.ask != Ask::nothing && attributes->wait_object == kWaitNone &&
                      open_waking_queue(domain, *attributes, queue, context);
  const int status =
      waking ? 0 : call_entry(table.original, kOpenQueue, domain, attributes, queue, context);
  if (status == 0 && by_mpi) {
    replace_entries((*queue)->own,
                    {entry(kRead, read_queue<kRead>), entry(kReadFrom, read_queue<kReadFrom>)},
                    table.fabric, table.ask);
  }
  return status;
}

int open_domain(FiObject* fabric, FiInfo* info, FiObject** domain, void* context) {
  const TableCopy& table = copy_at(fabric->own);
  const int status = call_entry(table.original, kOpenDomain, fabric, info, domain, context);
  if (status != 0 || !is_in_mpi(__builtin_return_address(0))) return status;
  // Such a domain is told from others by its table's address (xnet_domain_multiplexed).
  const bool must_keep_table =
      info->domain->threading == kThreadCompletion &&
      (info->fabric->provider == nullptr || std::string_view{info->fabric->provider} == "tcp");
  if (!must_keep_table) {
    replace_entries((*domain)->own, {entry(kOpenQueue, open_queue)}, fabric, table.ask);
  }
  return status;
}

// Others cannot be asked: psm3 grants a descriptor and never signals it, and opx has a null pointer
// for fi_trywait. tcp needs none, since its sockets wake the thread.
Ask what_to_ask(std::string_view provider, std::uint32_t version) {
  if (events_wanted != Events::no && provider == "verbs;ofi_rxm") return Ask::descriptor;
  if (events_wanted != Events::regardless) return Ask::nothing;
  // It may give up its direct data path for that, and refuses while its shared memory is on.
  if (provider == "efa" && version >= (2 << 16 | 5)) return Ask::descriptor;
  // It may fail as late as fi_enable, too late to do without. Its interrupts go to CPU 0 by
  // default.
  return provider == "cxi" && version >= (2 << 16 | 3) ? Ask::descriptor_and_cpu : Ask::nothing;
}

// One for each version of fi_fabric and fi_fabric2, in each libfabric that was ever loaded. Written
// under the dynamic linker's lock, before its hook can be reached.
struct Definition {
  int (*real)(void*, FiObject**, std::uintptr_t, void*);
  std::uint32_t (*version)();
  bool takes_info;
};
std::array<Definition, 24> definitions;

[[gnu::noinline]] void take_fabric(const Definition& definition, void* asked, FiObject* fabric) {
  const auto* attributes = definition.takes_info ? static_cast<FiInfo*>(asked)->fabric
                                                 : static_cast<FiFabricAttributes*>(asked);
  replace_entries(fabric->own, {entry(kOpenDomain, open_domain)}, fabric,
                  what_to_ask(attributes->provider, definition.version()));
}

template <std::size_t index>
int open_fabric(void* asked, FiObject** fabric, std::uintptr_t third, void* fourth) {
  const int status = definitions[index].real(asked, fabric, third, fourth);
  if (status == 0 && is_in_mpi(__builtin_return_address(0))) {
    take_fabric(definitions[index], asked, *fabric);
  }
  return status;
}

}  // namespace

// In libfabric's own symbols and not the MPI's imports: Intel MPI finds them with dlvsym, and each
// caller must reach the version that it was linked against.
void Libfabric::after_load(const loader::Object& object) {
  static constexpr auto kHooks = []<std::size_t... index>(std::index_sequence<index...>) {
    return std::array{&open_fabric<index>...};
  }
  (std::make_index_sequence<definitions.size()>{});
  const auto version = reinterpret_cast<decltype(Definition::version)>(object.find("fi_version"));
  if (version == nullptr) return;
  loader::redefine(object, [&](std::string_view name, void* address) -> void* {
    if ((name != "fi_fabric" && name != "fi_fabric2") || !object.contains(address)) return nullptr;
    const auto real = reinterpret_cast<decltype(Definition::real)>(address);
    auto* const place = std::ranges::find_if(definitions, [&](const Definition& each) {
      return each.real == real || each.real == nullptr;
    });
    if (place == definitions.end()) return nullptr;
    *place = {real, version, name == "fi_fabric2"};
    return reinterpret_cast<void*>(kHooks[place - definitions.begin()]);
  });
}

}  // namespace overlap::progress
