#include <unistd.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "drivers/hip/testing/fixture.h"

namespace halyard::cts {
namespace {

class RegistryTest : public DeviceTest {
 protected:
  std::span<std::byte> Part(size_t offset_bytes, size_t size_bytes) {
    const size_t to_page = -reinterpret_cast<uintptr_t>(memory_.data()) % page_;
    return std::span(memory_).subspan(to_page + offset_bytes, size_bytes);
  }

  void ExpectFills(const Buffer& import, uint8_t byte, Where where = Where::current()) {
    Must(queue_.Fill(import, byte));
    Await(queue_);
    ExpectSameBytes({import.data(), import.size_bytes()}, Repeated(byte, 1, import.size_bytes()),
                    where);
  }

  const size_t page_ = getpagesize();
  Data memory_ = Data(9 * page_);
};

TEST_F(RegistryTest, ImportWithinAnotherKeepsOnlyItsOwnPagesPinned) {
  std::optional<Buffer> outer = Must(device_.Import(Part(0, 4 * page_)));
  const Buffer inner = Must(device_.Import(Part(page_ + 3, 9)));
  ExpectFills(*outer, 5);
  EXPECT_EQ(CountCalls([&] { outer.reset(); })["hipHostUnregister"], 1);
  ExpectFills(inner, 7);
  // Other memory may be at the same addresses by now.
  const auto import = [&] { outer = Must(device_.Import(Part(2 * page_, page_))); };
  EXPECT_EQ(CountCalls(import)["hipHostRegister"], 1);
  ExpectFills(*outer, 9);
}

TEST_F(RegistryTest, WhereHipRefusesOverlapsAnImportSharesOnlyTheRegistrationOfALiveOne) {
  const auto import_part = [&](size_t page) {
    spy::Fail("hipHostRegister", 1, hipErrorHostMemoryAlreadyRegistered);
    return device_.Import(Part(page * page_, page_));
  };
  std::optional<Buffer> outer = Must(device_.Import(Part(0, 4 * page_)));
  const Buffer inner = Must(import_part(1));
  outer.reset();
  ExpectFills(inner, 7);
  ExpectError(import_part(2), kFailedPrecondition, {"hipErrorHostMemoryAlreadyRegistered"});
}

TEST_F(RegistryTest, ImportOfTheSamePagesSharesARegistrationAndOutlivesItsDevice) {
  std::optional<Buffer> outer = Must(Must(OpenDevice("hip://1")).Import(Part(0, 4 * page_)));
  Buffer inner;
  const auto import = [&] { inner = Must(device_.Import(Part(3, 3 * page_ + 9))); };
  EXPECT_EQ(CountCalls(import)["hipHostRegister"], 0);
  outer.reset();
  ExpectFills(inner, 7);
  EXPECT_EQ(CountCalls([&] { inner = {}; })["hipHostUnregister"], 1);
}

TEST_F(RegistryTest, LongerAndLongerImportsFromOneByteAllWorkAndEndInAnyOrder) {
  for (const size_t first : {size_t{0}, page_ - 1}) {
    std::vector<Buffer> imports;
    for (const size_t pages : {1, 2, 3}) {
      imports.push_back(Must(device_.Import(Part(first, pages * page_))));
    }
    uint8_t byte = 0;
    for (const int gone : {1, 0, 0}) {
      for (const Buffer& import : imports) ExpectFills(import, ++byte);
      imports.erase(imports.begin() + gone);
    }
  }
}

TEST_F(RegistryTest, MemoryThatOthersPinnedIsUsedAsItIsAndStaysPinned) {
  const hip::Library hip = Hip();
  const std::span<std::byte> theirs = Part(0, 2 * page_);
  Must(hip.Call(hip.host_register, theirs.data(), theirs.size(), 0U));
  const Buffer pinned = MakeWords({1, 2, 3}, Memory::kHost);
  CallCounts calls = CountCalls([&] {
    ExpectFills(Must(device_.Import(Part(5, page_))), 7);
    ExpectFills(Must(device_.Import({pinned.data() + 4, 4})), 0);
  });
  EXPECT_EQ(calls["hipHostRegister"] + calls["hipHostUnregister"], 0);
  ExpectWords(pinned, {1, 0, 3});
  ExpectError(device_.Import(Part(page_, 2 * page_)), kFailedPrecondition,
              {"hipErrorHostMemoryAlreadyRegistered"});
  Must(hip.Call(hip.host_unregister, theirs.data()));
}

TEST_F(RegistryTest, ImportThatFailsAfterItsRegistrationLeavesNothingPinned) {
  kVendor.exhaust("hipHostGetDevicePointer", 2);
  CallCounts calls = CountCalls([&] {
    ExpectError(device_.Import(Part(0, 8)), kResourceExhausted, {"hipErrorOutOfMemory"});
  });
  EXPECT_EQ(calls["hipHostRegister"], 1);
  EXPECT_EQ(calls["hipHostUnregister"], 1);
}

}  // namespace
}  // namespace halyard::cts
