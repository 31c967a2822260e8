// The shape of a dispatch.

#ifndef HALYARD_LAUNCH_H_
#define HALYARD_LAUNCH_H_

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

#include "absl/container/inlined_vector.h"
#include "halyard/arguments.h"
#include "halyard/fwd.h"
#include "halyard/ref.h"
#include "halyard/scalar.h"

namespace halyard {

// Counts along three axes; those left out are 1.
struct Extent {
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  constexpr Extent(X x, Y y = 1, Z z = 1) : x(x), y(y), z(z) {}

  Count x, y, z;
};

// Workgroup counts that the device reads when the dispatch runs: three `uint32_t` at a 4-aligned
// address. A zero means no work. They must be within `Limits::max_workgroups` and
// `max_grid_size`. A driver that notices otherwise fails the queue, or loses the device.
struct Indirect {
  explicit Indirect(Ref counts) : counts(std::move(counts)) {}

  Ref counts;
};

// How many workgroups run: `{x}`, `{x, y}`, `{x, y, z}` or `Indirect(ref)`.
class Workgroups {
 public:
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  Workgroups(X x, Y y = 1, Z z = 1) : value_(Extent(x, y, z)) {}
  Workgroups(Extent counts) : value_(counts) {}
  Workgroups(Indirect counts) : value_(std::move(counts)) {}

 private:
  friend struct internal::Access;

  std::variant<Extent, Indirect> value_;
};

// A size that may be left out: `{}`, `{x}`, `{x, y}` or `{x, y, z}`.
class OptionalExtent {
 public:
  OptionalExtent() = default;
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  OptionalExtent(X x, Y y = 1, Z z = 1) : value_(Extent(x, y, z)) {}
  OptionalExtent(Extent size) : value_(size) {}

 private:
  friend struct internal::Access;

  std::optional<Extent> value_;
};

// Invocations in each workgroup. Left out, it is the size that the kernel declares, or else the
// size that it declares in another variant of its bundle, or else 1. If those other variants
// disagree, it must be given.
using WorkgroupSize = OptionalExtent;

struct Launch {
  Workgroups workgroups = {1};
  WorkgroupSize workgroup_size = {};
  // Workgroup memory on top of what the kernel declares.
  Count shared_memory_bytes = 0;
  // Memory that the kernel reaches only by address, to be kept alive like its arguments.
  absl::InlinedVector<Ref, 1> uses = {};
  // Names this one dispatch in traces, errors and race reports.
  std::string label = {};
  // All the workgroups run at the same time, so they may wait for each other. There can be at most
  // `Kernel::MaxResidentWorkgroups`, and the counts cannot be indirect.
  bool cooperative = false;
  // Workgroups in each cluster, which must divide `workgroups`. Left out, it is the size that the
  // kernel declares, if any.
  OptionalExtent cluster_size = {};
};

}  // namespace halyard

#endif  // HALYARD_LAUNCH_H_
