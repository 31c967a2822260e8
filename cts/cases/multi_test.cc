// Several physical devices as one `Device`.

#include <algorithm>
#include <string>

#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

constexpr QueueAffinity kFirstCard = AffinityOf(0);
constexpr QueueAffinity kSecondCard = AffinityOf(1);

// Runs on the devices under test, or on the one under test twice. The parameter is a URI option.
class MultiTest : public DeviceTest, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    Open(UriWith(GetParam()));
    if (device_.physical_device_count() == 1) {
      const std::string uri = UriWith(GetParam());
      const DeviceInfo info = device_.info();
      Open(info.uri + "," + std::to_string(info.ordinal) + uri.substr(uri.find('?')));
    }
    second_ = Must(device_.CreateQueue({.affinity = kSecondCard}));
  }

  bool ArePeers() const { return (device_.peers(kFirstCard) & kSecondCard) != 0; }

  Buffer OnSecond(const Words& words, Memory memory = Memory::kDevice) {
    return MakeBytes(AsBytes(words), memory, kSecondCard);
  }

  Queue second_;  // `queue_` is on the first card.
};

INSTANTIATE_TEST_SUITE_P(, MultiTest, testing::Values("peer=1", "peer=0"), [](const auto& info) {
  return info.index == 0 ? "WithPeerAccess" : "WithoutPeerAccess";
});

TEST_P(MultiTest, LowestSetBitSelectsThePhysicalDevice) {
  EXPECT_EQ(queue_.affinity(), kFirstCard);
  EXPECT_EQ(Must(device_.CreateQueue({.affinity = ~kFirstCard})).affinity(), kSecondCard);
  EXPECT_EQ(Must(device_.Allocate(4, {.affinity = 0b11})).affinity(), kFirstCard);
  EXPECT_EQ(Must(OnSecond({1, 2}).Slice(4)).affinity(), kSecondCard);
  EXPECT_EQ(Must(second_.Allocate(4)).affinity(), kSecondCard);
  EXPECT_EQ(&device_.info(), &device_.info(kFirstCard));
  EXPECT_NE(&device_.info(), &device_.info(kSecondCard));
  EXPECT_EQ(device_.peers(kSecondCard) & kSecondCard, kSecondCard);
  if (GetParam() == std::string("peer=0")) {
    EXPECT_EQ(device_.peers(kSecondCard), kSecondCard);
  }
}

TEST_P(MultiTest, AffinityThatNamesNoDeviceIsRefused) {
  Data host(4);
  for (const QueueAffinity none : {QueueAffinity{0}, AffinityOf(63)}) {
    const std::string_view text = none == 0 ? "0x0" : "0x8000000000000000";
    ExpectError(device_.CreateQueue({.affinity = none}), kInvalidArgument, {text});
    ExpectError(device_.Allocate(4, {.affinity = none}), kInvalidArgument, {text});
    ExpectError(device_.Import(host, {.affinity = none}), kInvalidArgument, {text});
    ExpectError(device_.Record({.affinity = none}).Finish(), kInvalidArgument, {text});
    ExpectError(queue_.Allocate(4, {}, {.affinity = none}), kInvalidArgument, {text});
    ExpectError(Program().FindGlobal("bias", none), kInvalidArgument, {text});
    EXPECT_TRUE(device_.info(none).targets.empty());
    EXPECT_TRUE(Program().info(none).kernels.empty());
    EXPECT_TRUE(Find("mix").info(none).name.empty());
    EXPECT_EQ(device_.memory(none).budget_bytes, 0U);
  }
  ExpectError(queue_.Allocate(4, {}, {.affinity = kSecondCard}), kInvalidArgument, {"0x2"});
}

TEST_P(MultiTest, EachHasItsOwnPoolAndTheDeviceAddsThemUp) {
  const Buffer first = Must(device_.Allocate(256));
  const Buffer second = Must(device_.Allocate(1024, {.affinity = kSecondCard}));
  EXPECT_EQ(device_.memory(kFirstCard).live_bytes, 256U);
  EXPECT_EQ(device_.memory(kSecondCard).live_bytes, 1024U);
  EXPECT_EQ(device_.memory().live_bytes, 1280U);
  EXPECT_EQ(device_.memory(kSecondCard).budget_bytes, device_.info(kSecondCard).memory_bytes);
}

// The margins leave room for other processes.
TEST_P(MultiTest, AllocationTakesTheMemoryOfItsOwnCard) {
  constexpr uint64_t kBytes = 128 * kMiB;
  const DeviceInfo& first = device_.info(kFirstCard);
  const DeviceInfo& second = device_.info(kSecondCard);
  if (first.ordinal == second.ordinal || second.kind != DeviceKind::kDiscreteGpu ||
      !device_.memory(kFirstCard).vendor_free_bytes ||
      !device_.memory(kSecondCard).vendor_free_bytes) {
    GTEST_SKIP() << "no two cards that tell their free memory";
  }
  const auto free_bytes = [&](QueueAffinity card) {
    return device_.memory(card).vendor_free_bytes.value();
  };
  const uint64_t first_before = free_bytes(kFirstCard);
  const uint64_t second_before = free_bytes(kSecondCard);
  const Buffer buffer = Must(device_.Allocate(kBytes, {.affinity = kSecondCard}));
  EXPECT_GT(free_bytes(kFirstCard) + kBytes / 2, first_before);
  EXPECT_LT(free_bytes(kSecondCard) + kBytes / 2, second_before);
}

TEST_P(MultiTest, OneKernelRunsOnEachFromAVariantOfItsOwnTarget) {
  for (const Queue& queue : {queue_, second_}) {
    const QueueAffinity card = queue.affinity();
    EXPECT_EQ(std::ranges::count(device_.info(card).targets, Program().info(card).target), 1);
    const Buffer words = MakeBytes(AsBytes(Iota(4)), Memory::kDevice, card);
    Must(queue.Dispatch(Find("mix"), {.workgroups = {4}}, {words, words, 1}));
    Must(queue.Execute(RecordMix(4, 2, {.affinity = card}), {words, words}));
    Await(queue);
    ExpectWords(words, AfterMix(AfterMix(Iota(4), 1), 2));
  }
}

TEST_P(MultiTest, EachHasItsOwnInstanceOfAGlobal) {
  if (!device_.info().capabilities.globals) GTEST_SKIP() << "no globals";
  const Buffer first = Must(Program().FindGlobal("totals"));
  const Buffer second = Must(Program().FindGlobal("totals", ~kFirstCard));
  EXPECT_EQ(second.affinity(), kSecondCard);
  Must(queue_.Dispatch(Find("add_totals"), {}, {MakeWords({1})}));
  Must(second_.Dispatch(Find("add_totals"), {}, {OnSecond({20})}));
  Await(second_);
  Must(queue_.Copy(second.Slice(4), first.Slice(0, 4)));
  ExpectWords(first, {1, 0, 0, 0});
  ExpectWords(second, {20, 1, 0, 0});
  ExpectError(queue_.Fill(second, 0), kInvalidArgument, {"global", "physical device 1"});
}

TEST_P(MultiTest, CommandBufferAndFreeStayWithTheirOwnPhysicalDevice) {
  const Buffer word = OnSecond({1});
  ExpectError(second_.Execute(RecordMix(1, 1), {word, word}), kInvalidArgument,
              {"physical device 0", "physical device 1"});
  ExpectError(second_.Free(Must(queue_.Allocate(4))), kInvalidArgument, {"physical device 0"});
}

TEST_P(MultiTest, DispatchUsesAPeersMemoryOrIsRefused) {
  for (const Memory memory : kBothMemories) {
    const Buffer theirs = OnSecond({1, 2}, memory);
    const absl::Status outcomes[] = {
        queue_.Fill(theirs.Slice(4), 5),
        queue_.Dispatch(Find("mix"), {.workgroups = {2}}, {theirs, theirs, 1}),
        queue_.Execute(RecordMix(2, 2), {theirs, theirs}),
        queue_.Dispatch(Find("nothing"), {.uses = {theirs}}),
    };
    for (const absl::Status& outcome : outcomes) {
      if (ArePeers()) {
        Must(outcome);
      } else {
        ExpectError(outcome, kInvalidArgument, {"physical device 1", "cannot reach"});
      }
    }
    ExpectWords(theirs, ArePeers() ? AfterMix(AfterMix({1, 5}, 1), 2) : Words{1, 2});
  }
}

TEST_P(MultiTest, CopyIsExactBetweenAnyTwoMemoriesOnEitherQueue) {
  const Data source = Noise(1000);
  for (const Queue& queue : {queue_, second_}) {
    for (const Memory from_memory : kBothMemories) {
      for (const Memory to_memory : kBothMemories) {
        Data expected(1000);
        const Buffer from = MakeBytes(source, from_memory, kFirstCard);
        const Buffer to = MakeBytes(expected, to_memory, kSecondCard);
        Must(queue.Copy(to.Slice(3), from.Slice(5, 901)));
        Await(queue);
        Put(expected, 3, std::span(source).subspan(5, 901));
        ExpectBytes(to, expected);
      }
    }
  }
}

TEST_P(MultiTest, LargeCopyPinsLittle) {
  const Data source = Noise(9 * kMiB + 5);
  const Buffer from = Must(device_.Allocate(source.size()));
  const Buffer to = Must(device_.Allocate(source.size(), {.affinity = kSecondCard}));
  Must(queue_.Upload(from, source));
  Must(queue_.Copy(to, from));
  ExpectBytes(to, source);
  EXPECT_LE(device_.memory().host_reserved_bytes, 8 * kMiB);
}

TEST_P(MultiTest, CopyWithinTheOtherCardWorksAndMayNotOverlap) {
  const Buffer theirs = OnSecond({1, 2, 3, 4});
  ExpectError(queue_.Copy(theirs.Slice(4), theirs.Slice(0, 8)), kInvalidArgument, {"overlaps"});
  Must(queue_.Copy(theirs.Slice(8), theirs.Slice(0, 8)));
  ExpectWords(theirs, {1, 2, 1, 2});
}

TEST_P(MultiTest, CommandBufferCopiesToTheOtherCardInOrderWhateverIsBound) {
  const Buffer work = MakeWords({1});
  const Buffer counts = MakeWords({1, 1, 1});
  const Buffer fixed = OnSecond({0});
  Recorder recorder = device_.Record();
  recorder.Dispatch(Find("mix"), {}, {work, work, 1});
  recorder.Copy(fixed, work);
  recorder.Dispatch(Find("mix"), {.workgroups = Indirect(counts)}, {work, work, 2});
  recorder.Copy(Slot(0, 4), work);
  recorder.Copy(work, Slot(0, 0, 4));
  const CommandBuffer commands = Must(recorder.Finish());

  uint32_t value = 1;
  for (const Buffer& bound : {OnSecond({10, 0}), MakeWords({10, 0}), OnSecond({10, 0})}) {
    Must(queue_.Execute(commands, {bound}));
    ExpectWords(fixed, AfterMix({value}, 1));
    ExpectWords(bound, {10, AfterMix(AfterMix({value}, 1), 2)[0]});
    value = 10;
  }
}

TEST_P(MultiTest, WorkPassesBackAndForthThoughEachConsumerIsSubmittedFirst) {
  constexpr uint32_t kHops = 8;
  const Queue queues[] = {queue_, second_};
  const Buffer words[] = {MakeWords({1}), OnSecond({0})};
  const Semaphore hop;
  for (const uint32_t side : {1, 0}) {
    for (uint32_t i = side; i < kHops; i += 2) {
      const Buffer& own = words[side];
      Must(queues[side].Dispatch(Find("mix"), {}, {own, own, i}, {.wait = {hop.At(i)}}));
      Must(queues[side].Copy(words[1 - side], own, {.signal = {hop.At(i + 1)}}));
    }
  }
  Await(hop.At(kHops));
  Words expected = {1};
  for (uint32_t i = 0; i < kHops; ++i) expected = AfterMix(expected, i);
  ExpectWords(words[0], expected);
}

TEST_P(MultiTest, QueueOrderedAllocationIsCopiedByTheOtherCardUntilItsFree) {
  const Buffer result = MakeWords({0});
  const Semaphore turn;
  const Buffer scratch = Must(second_.Allocate(4, {.wait = {turn.At(1)}}));
  Must(queue_.Copy(result, scratch, {.wait = {turn.At(2)}, .signal = {turn.At(3)}}));
  Must(second_.Fill(scratch, 6, {.signal = {turn.At(2)}}));
  Must(second_.Free(scratch, {.wait = {turn.At(3)}}));
  Must(turn.Signal(1));
  Await(second_);
  ExpectWords(result, {6});
  ExpectError(queue_.Copy(result, scratch), kFailedPrecondition);
}

TEST_P(MultiTest, FailureCrossesToTheOtherCardAndCloseEndsBoth) {
  const Semaphore gate;
  const Semaphore handed_over;
  const Semaphore never;
  const Queue held = Must(device_.CreateQueue({.affinity = kSecondCard}));
  Must(queue_.Barrier({.wait = {gate.At(1)}, .signal = {handed_over.At(1)}}));
  Must(second_.Barrier({.wait = {handed_over.At(1)}}));
  Must(held.Barrier({.wait = {never.At(1)}}));
  Must(gate.Fail(Injected()));
  ExpectInjected(second_.Finish(kPatience));
  Must(device_.Close());
  ExpectError(held.Finish(kPatience), kCancelled);
  ExpectError(device_.Allocate(4, {.affinity = kSecondCard}), kFailedPrecondition);
}

}  // namespace
}  // namespace halyard::cts
