#include "progress/tracking/destructors.hpp"

#include <tuple>

#include "progress/thread/veto.hpp"

namespace overlap::progress {
namespace {

using Kind = Destructors::Kind;

template <Kind kind>
auto attribute_calls() {
  if constexpr (kind == Kind::comm) {
    return std::tuple{&PMPI_Comm_create_keyval, &PMPI_Comm_set_attr, &PMPI_Comm_get_attr};
  } else {
    return std::tuple{&PMPI_Type_create_keyval, &PMPI_Type_set_attr, &PMPI_Type_get_attr};
  }
}

}  // namespace

struct Destructors::Pause {
  ~Pause() {
    if (has_begun) instance<Veto>().resume();
  }
  bool has_begun = false;
};

Destructors::Reachable::~Reachable() {
  if (const auto alive = pause.lock()) {
    alive->has_begun = true;
    instance<Veto>().pause("MPI still uses a freed communicator or datatype that has attributes");
  }
}

void Destructors::expect_attributes(Kind kind, bool unseen) {
  of(kind).expected = true;
  if (unseen) of(kind).all_marked = true;
}

template <Kind kind>
Destructors::Keys& Destructors::made_keys() {
  Keys& keys = of(kind);
  std::call_once(keys.made, [&] {
    const auto copy = [](Handle<kind>, int, void*, void*, void* copied_value, int* copied) -> int {
      *static_cast<void**>(copied_value) = nullptr;
      *copied = 1;
      return MPI_SUCCESS;
    };
    // Only the attribute that before_free() sets has a value.
    const auto destroy = [](Handle<kind>, int, void* pause, void*) -> int {
      delete static_cast<std::shared_ptr<Pause>*>(pause);
      return MPI_SUCCESS;
    };
    if (std::get<0>(attribute_calls<kind>())(copy, destroy, &keys.key, nullptr) != MPI_SUCCESS) {
      keys.all_marked = true;
    }
  });
  return keys;
}

template <Kind kind>
void Destructors::mark(Handle<kind> object) {
  Keys& keys = made_keys<kind>();
  keys.expected = true;
  if (std::get<1>(attribute_calls<kind>())(object, keys.key, nullptr) != MPI_SUCCESS) {
    keys.all_marked = true;
  }
}

void Destructors::note_parts(MPI_Datatype whole, std::span<const MPI_Datatype> parts) {
  if (!of(Kind::type).expected) return;
  const std::lock_guard lock{mutex_};
  const auto made = std::make_shared<Reachable>();
  for (MPI_Datatype part : parts) {
    std::shared_ptr<Reachable>& known = types_[part];
    made->parts.push_back(known ? known : known = std::make_shared<Reachable>());
  }
  types_[whole] = made;
}

template <Kind kind>
void Destructors::before_free(Handle<kind> object) {
  if (!of(kind).expected) return;
  auto freed = std::make_shared<Reachable>();
  if constexpr (kind == Kind::type) {
    const std::lock_guard lock{mutex_};
    if (auto known = types_.extract(object)) freed = std::move(known.mapped());
  }
  const Keys& keys = made_keys<kind>();
  const auto [create, set, get] = attribute_calls<kind>();
  void* value = nullptr;
  int marked = 1;
  if (!keys.all_marked && get(object, keys.key, &value, &marked) == MPI_SUCCESS && marked == 0) {
    return;
  }
  // If MPI does not take it, the thread stays paused, which is safe.
  auto* const pause = new std::shared_ptr{std::make_shared<Pause>()};
  freed->pause = *pause;
  set(object, keys.key, pause);
}

template void Destructors::mark<Kind::comm>(MPI_Comm);
template void Destructors::mark<Kind::type>(MPI_Datatype);
template void Destructors::before_free<Kind::comm>(MPI_Comm);
template void Destructors::before_free<Kind::type>(MPI_Datatype);

}  // namespace overlap::progress
