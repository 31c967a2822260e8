// The kernel's arguments, for baselines that pass buffers by their device addresses.

#ifndef HALYARD_TOOLS_BENCH_BASELINES_ADDRESSES_H_
#define HALYARD_TOOLS_BENCH_BASELINES_ADDRESSES_H_

#include <array>
#include <cstdint>

#include "tools/bench/workload.h"

namespace halyard::bench {

using Addresses = std::array<uint64_t, kBuffersPerTable>;

struct Arguments {
  uint64_t a, b, sum;
  Terms terms;
};

// Of the kernel `bind_table`.
struct TableArguments {
  uint64_t table;
  Addresses buffers;
};

inline Arguments Bind(const Step& step, const Addresses& table) {
  return {table[step.a], table[step.b], table[step.sum], step.terms};
}

inline Addresses Spaced(uint64_t first, uint64_t stride_bytes) {
  return {first, first + stride_bytes, first + 2 * stride_bytes};
}

// The tables of all the workload's buffers, which lie end to end.
inline std::array<Addresses, kTables> TablesAt(uint64_t first, Grid grid) {
  std::array<Addresses, kTables> tables = {};
  for (Addresses& table : tables) {
    table = Spaced(first, grid.buffer_bytes());
    first += kBuffersPerTable * grid.buffer_bytes();
  }
  return tables;
}

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_BASELINES_ADDRESSES_H_
