#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <span>

#include "drivers/amdgpu/testing/fixture.h"

namespace halyard::cts {
namespace {

using LockTest = DeviceTest;

TEST_F(LockTest, ImportsThatBeginTogetherAreEachUnpinned) {
  Data memory(20'000);
  const auto part = [&](size_t size_bytes) {
    return Must(device_.Import(std::span(memory).subspan(3, size_bytes)));
  };
  ExpectBytes(part(1), Data(1));  // It makes the queue's own memory.
  const uint64_t pinned_bytes = Simulator().count_host().allocated_bytes;
  {
    Buffer small = part(100);
    Buffer twin = part(9000);
    const Buffer large = part(9000);
    EXPECT_GT(Simulator().count_host().allocated_bytes, pinned_bytes);
    small = {};
    twin = {};
    Must(queue_.Fill(large, uint8_t{1}));
    Await(queue_);
  }
  ExpectSameBytes(std::span(memory).subspan(3, 9000), Repeated(1, 1, 9000));
  ExpectSoon([&] { return Simulator().count_host().allocated_bytes <= pinned_bytes; });
}

TEST_F(LockTest, MemoryThatRocrPinnedForAnotherCardIsSharedWithBoth) {
  const Device owner = Must(OpenDevice("amdgpu://1"));
  const Queue owners_queue = Must(owner.CreateQueue());
  const Buffer owned = Must(owner.Allocate(64, {.memory = Memory::kHost}));
  {
    const Buffer imported = Must(device_.Import({owned.data() + 1, 62}));
    EXPECT_EQ(imported.address(), owned.address() + 1);
    Must(queue_.Fill(imported, uint8_t{1}));
    Await(queue_);
  }
  Must(owners_queue.Fill(owned.Slice(32), uint8_t{2}));
  Await(owners_queue);
  ExpectSameBytes({owned.data() + 1, 31}, Repeated(1, 1, 31));
  ExpectSameBytes({owned.data() + 32, 32}, Repeated(2, 1, 32));
}

TEST_F(LockTest, MemoryThatCannotBePinnedIsRefusedWithTheLikelyCause) {
  Data memory(64);
  Simulator().limit_allocations(0);
  const absl::StatusOr<Buffer> refused = device_.Import(memory);
  Simulator().limit_allocations(-1);
  ExpectError(refused, kInvalidArgument, {"writable", "hsa_amd_memory_lock_to_pool"});
  ExpectBytes(Must(device_.Import(memory)), memory);
}

using NativeMemoryTest = DeviceTest;

TEST_F(NativeMemoryTest, AllocationOfAnotherLibraryOnTheNativeAgentIsImported) {
  const hsa_agent_t agent = {device_.native().device};
  hsa_amd_memory_pool_t pool = {};
  const auto take_first = [](hsa_amd_memory_pool_t first, void* result) {
    *static_cast<hsa_amd_memory_pool_t*>(result) = first;
    return HSA_STATUS_INFO_BREAK;
  };
  HALYARD_ROCR(hsa_amd_agent_iterate_memory_pools)(agent, take_first, &pool);
  void* memory = nullptr;
  ASSERT_EQ(HALYARD_ROCR(hsa_amd_memory_pool_allocate)(pool, 4096, 0, &memory), HSA_STATUS_SUCCESS);
  const auto address = reinterpret_cast<uint64_t>(memory);
  Must(queue_.Fill(device_.ImportNative({.address = address + 4088, .size_bytes = 8}), 7));
  Await(queue_);
  Words words(2);
  ASSERT_EQ(HALYARD_ROCR(hsa_memory_copy)(words.data(), static_cast<char*>(memory) + 4088, 8),
            HSA_STATUS_SUCCESS);
  EXPECT_EQ(words, Words(2, 7));
  ExpectError(device_.ImportNative({.address = address + 4088, .size_bytes = 9}), kInvalidArgument);
  EXPECT_EQ(HALYARD_ROCR(hsa_amd_memory_pool_free)(memory), HSA_STATUS_SUCCESS);
}

TEST_F(NativeMemoryTest, MemoryOfTheHostOrOfAnotherCardIsRefused) {
  const Data plain(4);
  const Buffer pinned = MakeWords({0}, Memory::kHost);
  const Buffer foreign = Must(Must(OpenDevice("amdgpu://1")).Allocate(4));
  for (const uint64_t address :
       {reinterpret_cast<uint64_t>(plain.data()), pinned.address(), foreign.address()}) {
    ExpectError(device_.ImportNative({.address = address, .size_bytes = 4}), kInvalidArgument,
                {"this GPU's memory"});
  }
}

}  // namespace
}  // namespace halyard::cts
