#include "progress/tracking/destructors.hpp"

#include <tuple>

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
    const auto destroy = [](Handle<kind>, int, void* sleeper, void*) -> int {
      if (sleeper != nullptr) static_cast<Sleeper*>(sleeper)->release();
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
  keys.any_marked = true;
  if (std::get<1>(attribute_calls<kind>())(object, keys.key, nullptr) != MPI_SUCCESS) {
    keys.all_marked = true;
  }
}

template <Kind kind>
void Destructors::before_free(Handle<kind> object) {
  if (!of(kind).any_marked && !of(kind).all_marked) return;
  const Keys& keys = made_keys<kind>();
  const auto [create, set, get] = attribute_calls<kind>();
  void* value = nullptr;
  int marked = 1;
  if (!keys.all_marked && get(object, keys.key, &value, &marked) == MPI_SUCCESS && marked == 0) {
    return;
  }
  gate_.hold();
  // If this fails, the thread stays held, which is safe.
  set(object, keys.key, &sleeper_);
}

template void Destructors::mark<Kind::comm>(MPI_Comm);
template void Destructors::mark<Kind::type>(MPI_Datatype);
template void Destructors::before_free<Kind::comm>(MPI_Comm);
template void Destructors::before_free<Kind::type>(MPI_Datatype);

}  // namespace overlap::progress
