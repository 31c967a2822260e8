// How the copy of a tile is spread over a workgroup. All of it is constexpr, and a host program can
// include this header alone to try shapes at run time. docs/async-copy.md has a picture.
//
//   const CopyLayout layout = LayOutCopy(
//       Dims{16, 64},
//       {.element_bytes = 2, .subgroup_size = 64, .invocations = 64, .transfer_bytes = {4, 16}});
//   if (!layout.ok()) return absl::InvalidArgumentError(layout.error());

#ifndef HALYARD_ASYNC_COPY_LAYOUT_H_
#define HALYARD_ASYNC_COPY_LAYOUT_H_

#include <cstddef>
#include <cstdint>

#include "halyard/async_copy/dims.h"  // IWYU pragma: export
#include "halyard/async_copy/message.h"

namespace halyard::kernel {

struct CopyLayoutOptions {
  uint32_t element_bytes = 0;
  uint32_t subgroup_size = 0;
  uint32_t invocations = 0;         // In the workgroup: a whole number of subgroups.
  uint32_t transfer_bytes[8] = {};  // What a lane can move at once, in any order.
  uint32_t swizzle_bytes = 0;       // As in `TileOptions`.
  uint32_t row_padding = 0;         // As in `TileOptions`.
};

// In each dimension, the tile's size is the product of the five tiles', which nest in this order.
template <size_t Rank>
struct CopyLayout {
  // If not, the other members mean nothing.
  constexpr bool ok() const { return reason.size() == 0; }
  // Names each size that was tried and the dimension that it failed in. The layout owns the text.
  constexpr const char* error() const { return reason.data(); }

  // Where in the destination a lane's transfer number `turn` begins, for `turn < batch.Product()`.
  // In one turn, the lanes of a subgroup write one run of memory, in order.
  constexpr Dims<Rank> Position(uint32_t subgroup_id, uint32_t turn, uint32_t lane) const {
    const Dims<Rank> s = internal::Unflatten(subgroup_id, subgroup);
    const Dims<Rank> b = internal::Unflatten(turn, batch);
    const Dims<Rank> t = internal::Unflatten(lane, thread);
    Dims<Rank> position;
    for (size_t d = 0; d < Rank; ++d) {
      position[d] = ((s[d] * batch[d] + b[d]) * thread[d] + t[d]) * element[d];
    }
    return position;
  }

  Dims<Rank> subgroup;
  Dims<Rank> batch;
  Dims<Rank> outer;
  Dims<Rank> thread;
  Dims<Rank> element;
  uint32_t transfer_bytes = 0;
  internal::Message reason;
};

namespace internal {

enum class From { kInnermost, kOutermost };

// Spreads `count` things over what is `left` of a tile, filling each dimension before the next, and
// divides `left` by the result. Says in `why` if that does not come out even.
template <size_t Rank>
constexpr bool Spread(uint32_t count, const char* things, From from, Dims<Rank>& left,
                      Dims<Rank>& result, Message& why) {
  for (uint32_t step = 0; step < Rank; ++step) {
    const uint32_t d = from == From::kOutermost ? step : uint32_t{Rank} - 1 - step;
    result[d] = count < left[d] ? count : left[d];
    if (left[d] % result[d] != 0 || count % result[d] != 0 ||
        (step + 1 == Rank && count > left[d])) {
      why.Add("dimension ", d, " has ", left[d], " left, which does not divide among ", count, " ",
              things);
      return false;
    }
    left[d] /= result[d];
    count /= result[d];
  }
  return true;
}

// Whether the swizzle and the padding leave each transfer, and each subgroup's turn, in one piece.
template <size_t Rank>
constexpr bool FitsDestination(const Dims<Rank>& shape, const CopyLayoutOptions& options,
                               CopyLayout<Rank>& layout) {
  constexpr uint32_t kLast = Rank - 1;
  if (options.swizzle_bytes % layout.transfer_bytes != 0) {
    layout.reason.Add(
        "the swizzle of ", options.swizzle_bytes, " bytes in dimension ", kLast,
        options.swizzle_bytes < layout.transfer_bytes ? " is narrower than" : " would split",
        " a transfer");
    return false;
  }
  if (options.row_padding == 0) return true;
  if (layout.element.Product() * options.subgroup_size > shape[kLast]) {
    layout.reason.Add("the destination is not contiguous, since a subgroup writes across the ",
                      "padding after dimension ", kLast);
    return false;
  }
  if (options.row_padding % layout.element[kLast] != 0) {
    layout.reason.Add("the padding after dimension ", kLast, " misaligns the rows");
    return false;
  }
  return true;
}

// The five steps, for `layout.transfer_bytes`.
template <size_t Rank>
constexpr bool TrySize(const Dims<Rank>& shape, const CopyLayoutOptions& options,
                       CopyLayout<Rank>& layout) {
  Message& why = layout.reason;
  if (layout.transfer_bytes % options.element_bytes != 0) {
    why.Add("not a whole number of elements");
    return false;
  }
  const uint32_t elements = layout.transfer_bytes / options.element_bytes;
  const uint32_t subgroups = options.invocations / options.subgroup_size;
  for (uint32_t& size : layout.outer.values) size = 1;
  Dims<Rank>& left = layout.batch = shape;
  return Spread(elements, "elements", From::kInnermost, left, layout.element, why) &&
         Spread(options.subgroup_size, "lanes", From::kInnermost, left, layout.thread, why) &&
         Spread(subgroups, "subgroups", From::kOutermost, left, layout.subgroup, why) &&
         FitsDestination(shape, options, layout);
}

// What no size of transfer could mend.
template <size_t Rank>
constexpr bool CheckRequest(const Dims<Rank>& shape, const CopyLayoutOptions& options,
                            Message& why) {
  constexpr uint32_t kLast = Rank - 1;
  constexpr uint64_t kMaxBytes = uint64_t{1} << 30;
  if (options.element_bytes == 0 || options.subgroup_size == 0 || options.invocations == 0) {
    why.Add("element_bytes, subgroup_size and invocations must not be 0");
    return false;
  }
  if (const uint32_t rest = options.invocations % options.subgroup_size; rest != 0) {
    why.Add("that leaves a partial subgroup of ", rest);
    return false;
  }
  uint64_t size_bytes = options.element_bytes;
  for (uint32_t d = 0; d < Rank; ++d) {
    const uint64_t size = uint64_t{shape[d]} + (d == kLast ? options.row_padding : 0);
    if (shape[d] == 0 || size > kMaxBytes / size_bytes) {
      why.Add("dimension ", d, shape[d] == 0 ? " is empty" : " takes it past 1 GiB");
      return false;
    }
    size_bytes *= size;
  }
  const uint32_t swizzle = options.swizzle_bytes;
  if (swizzle == 0) return true;
  const uint32_t row_bytes = shape[kLast] * options.element_bytes;
  if ((swizzle & (swizzle - 1)) != 0 || row_bytes % (uint64_t{2} * swizzle) != 0) {
    why.Add("the swizzle of ", swizzle, " bytes must be a power of two that cuts the ", row_bytes,
            " bytes of dimension ", kLast, " into an even number of pieces");
    return false;
  }
  return true;
}

// The largest size under `limit`, or 0.
constexpr uint32_t NextSize(const CopyLayoutOptions& options, uint64_t limit) {
  uint32_t next = 0;
  for (const uint32_t size : options.transfer_bytes) {
    if (size < limit && size > next) next = size;
  }
  return next;
}

// The column that trades places with `column` in this row. The swizzle is its own inverse.
constexpr uint32_t Swizzle(uint32_t row, uint32_t column, uint32_t columns, uint32_t element_bytes,
                           uint32_t swizzle_bytes) {
  constexpr uint32_t kAllBanksBytes = 128;
  if (swizzle_bytes == 0) return column;
  // XOR stays within a span that is a power of two. Rows that begin in different banks do not
  // conflict as they are, so they share a phase.
  const uint32_t row_bytes = columns * element_bytes;
  const uint32_t span_bytes = row_bytes & (~row_bytes + 1);
  const uint32_t rows_per_phase = span_bytes < kAllBanksBytes ? kAllBanksBytes / span_bytes : 1;
  const uint32_t phase = row / rows_per_phase % (span_bytes / swizzle_bytes);
  return column ^ (phase * (swizzle_bytes / element_bytes));
}

}  // namespace internal

// The layout with the largest transfer for which every step divides evenly.
template <size_t Rank>
constexpr CopyLayout<Rank> LayOutCopy(const Dims<Rank>& shape, const CopyLayoutOptions& options) {
  CopyLayout<Rank> layout;
  internal::Message& why = layout.reason;
  why.Add("cannot spread a tile of ");
  for (size_t d = 0; d < Rank; ++d) why.Add(d == 0 ? "" : "x", shape[d]);
  why.Add(" ", options.element_bytes, "-byte elements over ", options.invocations,
          " invocations in subgroups of ", options.subgroup_size, ": ");
  if (!internal::CheckRequest(shape, options, why)) return layout;

  layout.transfer_bytes = internal::NextSize(options, UINT64_MAX);
  if (layout.transfer_bytes == 0) why.Add("there is no size of transfer to try");
  while (layout.transfer_bytes != 0) {
    why.Add("with ", layout.transfer_bytes, "-byte transfers, ");
    if (internal::TrySize(shape, options, layout)) {
      why = {};
      break;
    }
    layout.transfer_bytes = internal::NextSize(options, layout.transfer_bytes);
    if (layout.transfer_bytes != 0) why.Add("; ");
  }
  return layout;
}

}  // namespace halyard::kernel

#endif  // HALYARD_ASYNC_COPY_LAYOUT_H_
