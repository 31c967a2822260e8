// What the kernels of portable.cc and their cases agree on.

#ifndef CTS_CASES_MATRIX_KERNELS_SLOTS_H_
#define CTS_CASES_MATRIX_KERNELS_SLOTS_H_

#include <cstdint>

namespace halyard::cts::slots {

inline constexpr uint32_t kInvocations = 128;
inline constexpr uint32_t kSteps = 3;

// A workgroup has one slot of memory for each of its matrices.
inline constexpr uint32_t kFirstA = 0;
inline constexpr uint32_t kFirstB = kSteps;
inline constexpr uint32_t kAddend = 2 * kSteps;
inline constexpr uint32_t kResult = kAddend + 1;
inline constexpr uint32_t kSlots = kResult + 1;
inline constexpr uint32_t kSlotBytes = 1536;

// Both leave a gap after each row or column.
inline constexpr uint32_t kFactorStrideBytes = 48;
inline constexpr uint32_t kSumStrideBytes = 80;

// The bits of a workgroup's id. The first four make a matrix column-major.
inline constexpr uint32_t kColumnsOfA = 1;
inline constexpr uint32_t kColumnsOfB = 2;
inline constexpr uint32_t kColumnsOfAddend = 4;
inline constexpr uint32_t kColumnsOfResult = 8;
inline constexpr uint32_t kWithoutAddend = 16;
inline constexpr uint32_t kWorkgroups = 32;

}  // namespace halyard::cts::slots

#endif  // CTS_CASES_MATRIX_KERNELS_SLOTS_H_
