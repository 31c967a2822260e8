// Names a format in the arguments of a kernel. The host and the kernels both include this file.

#ifndef HALYARD_INTEGRATIONS_GGML_KERNELS_FORMAT_ID_H_
#define HALYARD_INTEGRATIONS_GGML_KERNELS_FORMAT_ID_H_

#include <cstdint>

namespace halyard::ggml {

// The numbers are those of `ggml_type`, which model files fix.
enum class Format : uint32_t {
  kF32 = 0,
  kF16 = 1,
  kQ40 = 2,
  kQ41 = 3,
  kQ50 = 6,
  kQ51 = 7,
  kQ80 = 8,
  kQ2K = 10,
  kQ3K = 11,
  kQ4K = 12,
  kQ5K = 13,
  kQ6K = 14,
  kIq4Nl = 20,
  kIq4Xs = 23,
  kBF16 = 30,
  kMxfp4 = 39,
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_KERNELS_FORMAT_ID_H_
