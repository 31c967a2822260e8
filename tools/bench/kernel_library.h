// A generated library of SPIR-V kernels, as the rows that load bundles need one. Like an engine's
// shaders, they come in families whose members differ a little. Their size and compressibility are
// close to those of ggml's.

#ifndef HALYARD_TOOLS_BENCH_KERNEL_LIBRARY_H_
#define HALYARD_TOOLS_BENCH_KERNEL_LIBRARY_H_

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace halyard::bench {

// Each kernel takes the address of such a table as a push constant, and a seed as specialization
// constant 0. It mixes the seed with words of the table, and writes the result to the first word.
using Table = std::array<uint32_t, 64>;

Table InitialTable();

// The name of the entry point, which is also the identifier of its module in a bundle.
std::string LibraryKernelName(uint32_t kernel);

// Computes on the host what the kernel writes for the initial table.
uint32_t LibraryKernelResult(uint32_t kernel, uint32_t seed);

enum class Packing {
  kZlib,   // As halyard_add_kernels() writes it.
  kZstd,   // A Zstandard frame with its own checksum.
  kClang,  // As clang's bundler writes it: a frame without a checksum, and MD5 in the header.
};

// The size of the header of version 2, which precedes the compressed bytes.
inline constexpr size_t kBundleHeaderBytes = 24;

// Returns a compressed bundle of the first `count` kernels, and of `other_code` unless it is empty.
absl::StatusOr<std::string> BundleLibrary(uint32_t count, Packing packing,
                                          std::string_view other_code = "");

}  // namespace halyard::bench

#endif  // HALYARD_TOOLS_BENCH_KERNEL_LIBRARY_H_
