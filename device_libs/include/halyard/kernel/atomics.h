// The atomic operations of <halyard/kernel.h>.
//
// Each takes an integer of 32 or 64 bits or a `float`, in a buffer, a global or workgroup memory,
// and returns the value that was there before. It is atomic across the device, and orders no other
// access to memory.

#ifndef HALYARD_KERNEL_ATOMICS_H_
#define HALYARD_KERNEL_ATOMICS_H_

#include <cstdint>

#include "halyard/kernel/bits.h"

#ifdef __AMDGCN__
#define HALYARD_INTERNAL_ATOMIC(name, ...) \
  __scoped_atomic_##name(__VA_ARGS__, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#else
#define HALYARD_INTERNAL_ATOMIC(name, ...) __atomic_##name(__VA_ARGS__, __ATOMIC_RELAXED)
#endif

// Newer clangs otherwise choose instructions that some AMD GPUs ignore in the host's memory.
#if defined(__AMDGCN__) && __has_cpp_attribute(clang::atomic)
#define HALYARD_INTERNAL_IN_ANY_MEMORY [[clang::atomic(fine_grained_memory, remote_memory)]]
#else
#define HALYARD_INTERNAL_IN_ANY_MEMORY
#endif

namespace halyard::kernel {
namespace internal {

template <typename Item>
concept AtomicInteger =
    (sizeof(Item) == 4 || sizeof(Item) == 8) && requires(Value<Item> x) { x % 2; };

template <typename Item>
concept AtomicFloat = __is_same(Value<Item>, float);

template <typename Item>
concept AtomicNumber = AtomicInteger<Item> || AtomicFloat<Item>;

template <typename Integer, AtomicFloat Item>
HALYARD_INTERNAL_INLINE Integer* AddressOfBits(Item* address) {
  const volatile float* plain = address;
  return reinterpret_cast<Integer*>(const_cast<float*>(plain));
}

}  // namespace internal

// Stores `desired` if the old value has the bits of `expected`. It never fails spuriously.
template <internal::AtomicNumber Item>
HALYARD_INTERNAL_INLINE internal::Value<Item> AtomicCompareExchange(Item* address,
                                                                    internal::Value<Item> expected,
                                                                    internal::Value<Item> desired) {
  if constexpr (internal::AtomicFloat<Item>) {
    return internal::FloatOf(AtomicCompareExchange(internal::AddressOfBits<uint32_t>(address),
                                                   internal::BitsOf(expected),
                                                   internal::BitsOf(desired)));
  } else {
    HALYARD_INTERNAL_ATOMIC(compare_exchange_n, address, &expected, desired, /*weak=*/false,
                            __ATOMIC_RELAXED);
    return expected;
  }
}

template <internal::AtomicNumber Item>
HALYARD_INTERNAL_INLINE internal::Value<Item> AtomicExchange(Item* address,
                                                             internal::Value<Item> value) {
  if constexpr (internal::AtomicFloat<Item>) {
    return internal::FloatOf(
        AtomicExchange(internal::AddressOfBits<uint32_t>(address), internal::BitsOf(value)));
  } else {
    return HALYARD_INTERNAL_ATOMIC(exchange_n, address, value);
  }
}

// An integer wraps. A sum of floats depends on the order of arrival, and may lose subnormals.
template <typename Item>
HALYARD_INTERNAL_INLINE internal::Value<Item> AtomicAdd(Item* address,
                                                        internal::Value<Item> value) {
#ifndef HALYARD_INTERNAL_GPU
  // CPUs have no such instruction.
  if constexpr (internal::AtomicFloat<Item>) {
    uint32_t* bits = internal::AddressOfBits<uint32_t>(address);
    uint32_t old = HALYARD_INTERNAL_ATOMIC(load_n, bits);
    uint32_t expected;
    do {
      expected = old;
      old = AtomicCompareExchange(bits, old, internal::BitsOf(internal::FloatOf(old) + value));
    } while (old != expected);
    return internal::FloatOf(old);
  } else
#endif
  {
    HALYARD_INTERNAL_IN_ANY_MEMORY { return HALYARD_INTERNAL_ATOMIC(fetch_add, address, value); }
  }
}

namespace internal {

template <bool Greatest, typename Item>
HALYARD_INTERNAL_INLINE Value<Item> AtomicExtreme(Item* address, Value<Item> value) {
  if constexpr (AtomicFloat<Item>) {
    // Positive floats are ordered as signed integers, and negative ones against unsigned integers.
    const uint32_t bits =
        BitsOf(Select(!__builtin_isnan(value), value, Greatest ? -kInfinity : kInfinity));
    if (bits >= kSignBit) {
      return FloatOf(AtomicExtreme<!Greatest>(AddressOfBits<uint32_t>(address), bits));
    }
    return FloatOf(
        AtomicExtreme<Greatest>(AddressOfBits<int32_t>(address), static_cast<int32_t>(bits)));
  } else {
#ifdef HALYARD_INTERNAL_GPU
    HALYARD_INTERNAL_IN_ANY_MEMORY {
      if constexpr (Greatest) return HALYARD_INTERNAL_ATOMIC(fetch_max, address, value);
      return HALYARD_INTERNAL_ATOMIC(fetch_min, address, value);
    }
#else
    Value<Item> old = HALYARD_INTERNAL_ATOMIC(load_n, address);
    while (Greatest ? old < value : value < old) {
      if (HALYARD_INTERNAL_ATOMIC(compare_exchange_n, address, &old, value, /*weak=*/true,
                                  __ATOMIC_RELAXED)) {
        break;
      }
    }
    return old;
#endif
  }
}

}  // namespace internal

// Among floats, -0 is less than +0. A `value` that is NaN changes nothing. The old value must not
// be NaN.
template <internal::AtomicNumber Item>
HALYARD_INTERNAL_INLINE internal::Value<Item> AtomicMin(Item* address,
                                                        internal::Value<Item> value) {
  return internal::AtomicExtreme</*Greatest=*/false>(address, value);
}

template <internal::AtomicNumber Item>
HALYARD_INTERNAL_INLINE internal::Value<Item> AtomicMax(Item* address,
                                                        internal::Value<Item> value) {
  return internal::AtomicExtreme</*Greatest=*/true>(address, value);
}

}  // namespace halyard::kernel

#undef HALYARD_INTERNAL_ATOMIC
#undef HALYARD_INTERNAL_IN_ANY_MEMORY

#endif  // HALYARD_KERNEL_ATOMICS_H_
