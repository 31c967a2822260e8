#include "halyard/internal/reference.h"

#include <gtest/gtest.h>

namespace halyard::reference {
namespace {

constexpr Binding kTable[] = {{0x1000, 64}, {0x8000, 4096}};

TEST(ReferenceTest, EachKindAddsItsOffsetInEveryForm) {
  const Handle handle = {.address = 0x4000, .pool = 1};
  const std::pair<BufferRef, uint64_t> cases[] = {
      {BufferRef::Make(Kind::kPointer, 0x2000, 24, 100), 0x2018},
      {BufferRef::Make(Kind::kHandle, reinterpret_cast<uintptr_t>(&handle), 24, 100), 0x4018},
      {BufferRef::Make(Kind::kSlot, 1, 24, 100), 0x8018},
  };
  for (const auto& [ref, address] : cases) {
    EXPECT_EQ(Resolve(ref, kTable), (Binding{address, 100}));
    EXPECT_EQ(Resolve(WorkgroupCountRef::From(ref), kTable), (Binding{address, 12}));
    EXPECT_EQ(Resolve(Uint64Ref::From(ref), kTable), (Binding{address, 8}));
  }
}

TEST(ReferenceTest, AnOpenSlotTakesTheRestOfItsBinding) {
  EXPECT_EQ(Resolve(BufferRef::Make(Kind::kSlot, 0, 24, kRestOfSlot), kTable),
            (Binding{0x1018, 40}));
}

TEST(ReferenceTest, OffsetsAndLengthsKeepSixtyTwoBits) {
  constexpr uint64_t kLarge = (uint64_t{1} << 62) - 8;
  const BufferRef ref = BufferRef::Make(Kind::kPointer, 8, kLarge, kLarge);
  EXPECT_EQ(Resolve(ref, nullptr), (Binding{kLarge + 8, kLarge}));
  EXPECT_EQ(Resolve(Uint64Ref::From(ref), nullptr).address, kLarge + 8);
}

}  // namespace
}  // namespace halyard::reference
