// The accuracy and special values that docs/kernel-library.md promises of the maths.

#ifndef CTS_CASES_KERNEL_LIBRARY_MATH_PROMISES_H_
#define CTS_CASES_KERNEL_LIBRARY_MATH_PROMISES_H_

#include <cstdint>
#include <string>
#include <vector>

namespace halyard::cts::library {

struct MathArguments {
  std::vector<float> xs, ys;
};

// Returns each pair of special values, and `count` random pairs from each range of interest.
MathArguments MakeMathArguments(int count, uint32_t seed);

// What the manual allows on some devices only.
struct MathAllowances {
  bool flushes_subnormals = false;
  bool fma_rounds_twice = false;
  bool loses_zero_signs = false;
};

// Returns a line for each function that breaks its promise. `results` are those of `Evaluate`.
std::string FindBrokenPromises(const MathArguments& arguments, const std::vector<float>& results,
                               const MathAllowances& allowances);

}  // namespace halyard::cts::library

#endif  // CTS_CASES_KERNEL_LIBRARY_MATH_PROMISES_H_
