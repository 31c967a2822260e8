// A kernel that tells which instruction set it was compiled for.

#include <cstring>

#include "halyard/kernel.h"

#if defined(__AVX512VNNI__) && defined(__AVX512BF16__)
constexpr char kTarget[] = "x86_64-avx512";
#elif defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
constexpr char kTarget[] = "x86_64-avx2";
#elif defined(__x86_64__)
constexpr char kTarget[] = "x86_64";
#elif defined(__ARM_FEATURE_DOTPROD)
constexpr char kTarget[] = "aarch64-dotprod";
#else
constexpr char kTarget[] = "aarch64";
#endif

HALYARD_KERNEL(name_target, char* name) { std::memcpy(name, kTarget, sizeof(kTarget)); }
