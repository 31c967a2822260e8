// Writes clang offload bundles from the format's description, independently of the library.

#ifndef CTS_SUPPORT_BUNDLE_H_
#define CTS_SUPPORT_BUNDLE_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cts/support/data.h"

namespace halyard::cts {

struct BundleEntry {
  std::string id;
  Data image;
};

enum class Compression : uint16_t { kZlib = 0, kZstd = 1 };

// The entries of a bundle from halyard_add_kernels().
std::vector<BundleEntry> Unbundle(std::span<const std::byte> file);

// Each image starts at a multiple of `alignment`.
Data PlainBundle(std::span<const BundleEntry> entries, size_t alignment = 1);

// Version 2 has sizes of 32 bits, and version 3 of 64.
Data CompressedBundle(const Data& plain, Compression method, uint16_t version);

}  // namespace halyard::cts

#endif  // CTS_SUPPORT_BUNDLE_H_
