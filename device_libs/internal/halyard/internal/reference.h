// The form in which host and device share references to memory. Freestanding.

#ifndef HALYARD_INTERNAL_REFERENCE_H_
#define HALYARD_INTERNAL_REFERENCE_H_

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): device compilers have no C++ library.

namespace halyard::reference {

enum class Kind : uint8_t {
  kPointer,  // `value` is an address, or 0 for null.
  kHandle,   // `value` is the address of a `Handle`.
  kSlot,     // `value` is an index into the binding table.
};

// A queue-ordered allocation. Its address is 0 except between its allocation and its release.
struct Handle {
  uint64_t address;
  uint64_t pool;  // The identity of the pool that it comes from.
};

// An entry of a binding table, and the result of resolving a reference.
struct Binding {
  uint64_t address;
  uint64_t length;

  friend constexpr bool operator==(const Binding&, const Binding&) = default;
};

inline constexpr int kKindBits = 2;
inline constexpr uint64_t kKindMask = (uint64_t{1} << kKindBits) - 1;

// As the length of a slot reference: all of the binding that follows the offset.
inline constexpr uint64_t kRestOfSlot = ~uint64_t{0} >> kKindBits;

// Any range: 24 bytes.
struct BufferRef {
  uint64_t offset;
  uint64_t length_and_kind;  // The kind is in the low two bits.
  uint64_t value;

  static constexpr BufferRef Make(Kind kind, uint64_t value, uint64_t offset, uint64_t length) {
    return {offset, length << kKindBits | static_cast<uint64_t>(kind), value};
  }
  constexpr Kind kind() const { return static_cast<Kind>(length_and_kind & kKindMask); }
  constexpr uint64_t length() const { return length_and_kind >> kKindBits; }
};

// A range whose length its use implies: 16 bytes.
template <uint64_t Length, uint64_t Alignment>
struct FixedRef {
  static constexpr uint64_t kLength = Length;
  static constexpr uint64_t kAlignment = Alignment;  // Of the address that it resolves to.

  uint64_t offset_and_kind;  // The kind is in the low two bits.
  uint64_t value;

  static constexpr FixedRef From(const BufferRef& ref) {
    return {ref.offset << kKindBits | static_cast<uint64_t>(ref.kind()), ref.value};
  }
  constexpr Kind kind() const { return static_cast<Kind>(offset_and_kind & kKindMask); }
  constexpr uint64_t offset() const { return offset_and_kind >> kKindBits; }
};

using WorkgroupCountRef = FixedRef<12, 4>;
using Uint64Ref = FixedRef<8, 8>;

static_assert(sizeof(BufferRef) == 24 && alignof(BufferRef) == 8);
static_assert(sizeof(WorkgroupCountRef) == 16 && sizeof(Uint64Ref) == 16);
static_assert(sizeof(Handle) == 16 && sizeof(Binding) == 16);

// The memory that `ref` means now. Bounds were checked before; only a slot reads `table`.
inline Binding Resolve(const BufferRef& ref, const Binding* table) {
  if (ref.kind() == Kind::kPointer) return {ref.value + ref.offset, ref.length()};
  if (ref.kind() == Kind::kHandle) {
    return {reinterpret_cast<const Handle*>(ref.value)->address + ref.offset, ref.length()};
  }
  const Binding& slot = table[ref.value];
  const bool rest = ref.length() == kRestOfSlot;
  return {slot.address + ref.offset, rest ? slot.length - ref.offset : ref.length()};
}

template <uint64_t Length, uint64_t Alignment>
Binding Resolve(const FixedRef<Length, Alignment>& ref, const Binding* table) {
  return Resolve(BufferRef::Make(ref.kind(), ref.value, ref.offset(), Length), table);
}

}  // namespace halyard::reference

#endif  // HALYARD_INTERNAL_REFERENCE_H_
