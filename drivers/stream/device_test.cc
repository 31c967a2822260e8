#include <string>

#include "drivers/stream/testing/fixture.h"

namespace halyard::cts {
namespace {

Device OpenCards(const char* cards) {
  return Must(OpenDevice(std::string(kVendor.driver) + "://" + cards));
}

// A kernel of the first card's on memory of the second's.
void ExpectReachesSecondCard(const Device& device) {
  const Queue queue = Must(device.CreateQueue());
  for (const Memory memory : kBothMemories) {
    const Buffer word = Must(device.Allocate(sizeof(uint32_t), {.memory = memory, .affinity = 2}));
    Must(queue.Fill(word, uint32_t{6}));
    Must(queue.Dispatch(LoadKernel(device, "count"), {}, {word}));
    Words result(1);
    Must(queue.Download(std::as_writable_bytes(std::span(result)), word));
    EXPECT_EQ(result, Words{7});
  }
}

TEST(PeerAccessTest, KernelsReachAnotherCardAndAnotherOpeningOfTheirOwn) {
  ExpectReachesSecondCard(OpenCards("0,1"));
  ExpectReachesSecondCard(OpenCards("1,1"));
}

TEST(PeerAccessTest, AccessThatIsEnabledAlreadyServesAndOutlastsWhoeverEnabledIt) {
  Device first = OpenCards("0,1");
  const Device second = OpenCards("0,1");
  first = {};
  ExpectReachesSecondCard(second);
}

TEST(PeerAccessTest, CardsThatCannotBePeersStillCopy) {
  kVendor.exhaust(kVendor.enable_peer, 1);
  kVendor.exhaust(kVendor.enable_peer, 2);
  const Device device = OpenCards("0,1");
  EXPECT_EQ(device.peers(1), 1);
  const Buffer near = Must(device.Allocate(sizeof(uint32_t)));
  const Buffer far = Must(device.Allocate(sizeof(uint32_t), {.affinity = 2}));
  const Queue queue = Must(device.CreateQueue());
  Must(queue.Fill(near, uint32_t{6}));
  Must(queue.Copy(far, near));
  Await(queue);
  Words result(1);
  Must(Must(device.CreateQueue({.affinity = 2}))
           .Download(std::as_writable_bytes(std::span(result)), far));
  EXPECT_EQ(result, Words{6});
}

TEST(FreeBytesTest, FigureIsTheCardsOwnAndFallsByWhatIsReserved) {
  const Device device = OpenCards("0,1");
  const uint64_t first = device.memory(1).vendor_free_bytes.value();
  const uint64_t second = device.memory(2).vendor_free_bytes.value();
  const Buffer held = Must(device.Allocate(64 * kMiB, {.affinity = 2}));
  EXPECT_EQ(device.memory(1).vendor_free_bytes, first);
  EXPECT_EQ(device.memory(2).vendor_free_bytes, second - device.memory(2).reserved_bytes);
}

using InteropTest = DeviceTest;

TEST_F(InteropTest, WorkOfAnotherLibraryRunsBetweenTheKernelsAroundIt) {
  const Buffer word = MakeWords({1});
  const Kernel mix = Find("mix");
  const auto fill = [](const NativeWork& work) {
    kVendor.enqueue_fill(work.stream, work.buffers[0].address, 10);
    return absl::OkStatus();
  };
  {
    const Pause pause;
    Must(queue_.Dispatch(mix, {}, {word, word, 1}));
    Must(queue_.Native({word}, fill));
    Must(queue_.Dispatch(mix, {}, {word, word, 2}));
  }
  ExpectWords(word, {32});
}

TEST_F(InteropTest, MemoryOfAnotherLibraryServesEveryCommand) {
  const auto address = kVendor.allocate(device_.native(), 8);
  const Buffer words = Must(device_.ImportNative({.address = *address, .size_bytes = 8}));
  Must(queue_.Fill(words, uint32_t{2}));
  Must(queue_.Dispatch(Find("mix"), {}, {words, words, 1}));
  ExpectWords(words, {7, 2});
}

TEST_F(InteropTest, MemoryThatIsNotAllThisCardsIsRefused) {
  const Device other = OpenCards("1");
  const auto far = kVendor.allocate(other.native(), 8);
  const auto near = kVendor.allocate(device_.native(), 8);
  const Words pageable(2);
  const NativeBuffer ranges[] = {
      {.address = *far, .size_bytes = 8},
      {.address = *near, .size_bytes = kGiB},
      {.address = reinterpret_cast<uint64_t>(pageable.data()), .size_bytes = 8},
      MakeWords({0}, Memory::kHost).native(),
  };
  for (const NativeBuffer& range : ranges) {
    ExpectError(device_.ImportNative(range), kInvalidArgument, {"not in this device's memory"});
  }
}

}  // namespace
}  // namespace halyard::cts
