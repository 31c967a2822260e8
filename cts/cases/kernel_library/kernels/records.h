// What the kernels of the kernel library's cases write.

#ifndef CTS_CASES_KERNEL_LIBRARY_KERNELS_RECORDS_H_
#define CTS_CASES_KERNEL_LIBRARY_KERNELS_RECORDS_H_

#include <cstdint>

namespace halyard::cts::library {

// The columns of the kernel `evaluate`. Each has one function's result for every argument.
enum MathColumn : uint32_t {
  kSqrt,
  kRsqrt,
  kExp,
  kExp2,
  kLog,
  kLog2,
  kSin,
  kCos,
  kTanh,
  kErf,
  kPow,
  kFloor,
  kCeil,
  kTrunc,
  kRound,
  kRoundEven,
  kAbs,
  kMin,
  kMax,
  kFma,
  kMathColumns
};

// What an invocation knows of its subgroup, and gets from the other lanes.
struct LaneRecord {
  uint64_t ballot;
  uint64_t shuffled_wide;
  uint32_t size, lane, subgroup, count;
  uint32_t shuffled, shuffled_byte, from_lane_2, flipped;
  uint32_t butterfly[6];  // For the masks 1, 2, 4 and so on.
};

template <typename T>
struct Reduced {
  T sum, least, greatest;
};

struct ReducedNumbers {
  Reduced<float> real;
  Reduced<int32_t> integer;
  Reduced<uint32_t> natural;
};

// The invocations that meet at one set of cells.
inline constexpr uint32_t kContenders = 48;

// A cell for each atomic operation, or what each operation returned to one invocation.
template <typename T>
struct AtomicCells {
  T sum, least, greatest, exchanged, claimed;
};

}  // namespace halyard::cts::library

#endif  // CTS_CASES_KERNEL_LIBRARY_KERNELS_RECORDS_H_
