// Cooperative launches, clusters, overlap, and references inside a struct.

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "cts/cases/capture/fixture.h"
#include "cts/cases/launch/kernels/mixing.h"
#include "cts/support/fixture.h"
#include "cts_launch_kernels.h"

namespace halyard::cts {
namespace {

Kernel LaunchKernel(const Device& device, std::string_view name) {
  return Must(Must(device.LoadExecutable(cts_launch_kernels())).FindKernel(name));
}

Argument MixingOf(const Ref& to, const Ref& from, uint32_t add) {
  return Bytes(Mixing{add, nullptr, nullptr},
               {{offsetof(Mixing, to), to}, {offsetof(Mixing, from), ReadOnly(from)}});
}

class CooperativeTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (device_.info().capabilities.cooperative_launch) return;
    ExpectError(Find("nothing").MaxResidentWorkgroups(), kUnimplemented, {"cooperative_launch"});
    ExpectError(queue_.Dispatch(Find("nothing"), {.cooperative = true}), kUnimplemented,
                {"cooperative_launch"});
    GTEST_SKIP() << "no cooperative launch";
  }
};

TEST_F(CooperativeTest, AllResidentWorkgroupsMeetDirectlyAndInReplays) {
  const Kernel meet = LaunchKernel(device_, "meet");
  Launch launch = {.workgroup_size = {32}, .cooperative = true};
  const uint32_t count = Must(meet.MaxResidentWorkgroups(launch));
  ASSERT_GE(count, device_.info().compute_units);
  launch.workgroups = {count};
  const Buffer arrivals = MakeWords({0});
  const Buffer direct = MakeWords(Words(count));
  Must(queue_.Dispatch(meet, launch, {arrivals, direct}));
  ExpectWords(direct, Words(count, count));

  Recorder recorder = device_.Record({.max_threads = 1});
  recorder.Fill(arrivals, 0);
  recorder.BeginConcurrent();
  recorder.Dispatch(Find("nothing"), {.workgroups = {3}});
  recorder.Dispatch(meet, launch, {arrivals, Slot(0)});
  recorder.EndConcurrent();
  const CommandBuffer commands = Must(recorder.Finish());
  for (int round = 0; round < 3; ++round) {
    const Buffer counts = MakeWords(Words(count));
    Must(queue_.Execute(commands, {counts}));
    ExpectWords(counts, Words(count, count));
  }
}

TEST_F(CooperativeTest, GridThatCannotBeResidentIsRefusedWithTheLimit) {
  const Kernel nothing = Find("nothing");
  const uint32_t limit = Must(nothing.MaxResidentWorkgroups());
  ExpectError(queue_.Dispatch(nothing, {.workgroups = {limit, 2}, .cooperative = true}),
              kOutOfRange, {"limit of " + std::to_string(limit)});
  ExpectError(
      queue_.Dispatch(nothing, {.workgroups = Indirect(MakeWords({1, 1, 1})), .cooperative = true}),
      kInvalidArgument, {"indirect"});
  ExpectMisuse(nothing.MaxResidentWorkgroups({.workgroup_size = {0}}));
  ExpectError(Kernel().MaxResidentWorkgroups(), kInvalidArgument);
  Must(queue_.Dispatch(nothing, {.workgroups = {limit}, .cooperative = true}));
  Await(queue_);
}

class ClusterTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    Must(queue_.Dispatch(Find("nothing"), {.cluster_size = {1}}));
    if (device_.info().capabilities.clusters) return;
    ExpectError(queue_.Dispatch(Find("nothing"), {.workgroups = {2}, .cluster_size = {2}}),
                kUnimplemented, {"clusters"});
    GTEST_SKIP() << "no clusters";
  }
};

TEST_F(ClusterTest, GridStillCountsWorkgroupsDirectlyAndInReplays) {
  constexpr size_t kWords = size_t{12} * 4 * 6 * 2;
  const Buffer plain = MakeWords(Words(kWords));
  Must(queue_.Dispatch(Find("ids"), {.workgroups = {4, 6, 2}}, {plain}));
  const Data expected = ReadBytes(plain);
  const Launch launch = {.workgroups = {4, 6, 2}, .cluster_size = {2, 3}};
  const Buffer clustered = MakeWords(Words(kWords));
  Must(queue_.Dispatch(Find("ids"), launch, {clustered}));
  ExpectBytes(clustered, expected);

  Recorder recorder = device_.Record();
  recorder.Fill(clustered, 0);
  recorder.Dispatch(Find("ids"), launch, {clustered});
  Must(queue_.Execute(Must(recorder.Finish())));
  ExpectBytes(clustered, expected);
  EXPECT_EQ(Must(Find("ids").MaxResidentWorkgroups(launch)) % 6, 0U);
}

TEST_F(ClusterTest, ImpossibleSizeIsRefused) {
  const Kernel nothing = Find("nothing");
  ExpectError(queue_.Dispatch(nothing, {.workgroups = {6}, .cluster_size = {4}}), kInvalidArgument,
              {"do not divide"});
  ExpectError(queue_.Dispatch(nothing, {.workgroups = {64}, .cluster_size = {64}}), kOutOfRange,
              {"limit of"});
  ExpectMisuse(queue_.Dispatch(nothing, {.cluster_size = {0}}), {"cluster_size"});
  Must(queue_.Dispatch(nothing,
                       {.workgroups = Indirect(MakeWords({3, 1, 1})), .cluster_size = {2}}));
  ExpectError(queue_.Finish(kPatience), kInvalidArgument, {"do not divide"});
  queue_ = NewQueue();
}

using OverlapTest = DeviceTest;

TEST_F(OverlapTest, KernelSeesAllEarlierWorkOnceItHasAwaitedIt) {
  constexpr uint32_t kWords = 96;
  constexpr int kSteps = 10;
  const Kernel mix = LaunchKernel(device_, "mix_awaiting");
  const Launch launch = {.workgroups = {3}, .workgroup_size = {32}};
  const Buffer weight = MakeWords({5});
  const Buffer words[] = {MakeWords(Iota(kWords)), MakeWords(Words(kWords))};
  Recorder recorder = device_.Record();
  for (int step = 0; step < kSteps; ++step) {
    const Buffer &from = words[step % 2], &to = words[1 - step % 2];
    Must(queue_.Dispatch(mix, launch, {to, from, weight}));
    recorder.Dispatch(mix, launch, {to, from, weight});
  }
  Must(queue_.Execute(Must(recorder.Finish())));
  Words expected = Iota(kWords);
  for (int step = 0; step < 2 * kSteps; ++step) expected = AfterMix(std::move(expected), 5);
  ExpectWords(words[0], expected);
}

TEST_F(OverlapTest, KernelThatAwaitsOnlyOnSomePathsIsNeverOverlapped) {
  const Kernel mix = LaunchKernel(device_, "mix_awaiting_if");
  EXPECT_FALSE(mix.info().awaits_earlier_work);
  const Buffer word = MakeWords({5});
  Recorder recorder = device_.Record();
  recorder.Dispatch(Find("churn"), {}, {word, word, kChurnRounds});
  recorder.Dispatch(mix, {}, {word, word, 0});
  Must(queue_.Execute(Must(recorder.Finish())));
  ExpectWords(word, AfterMix({AfterChurn(5)}, 1));
}

using InnerRefTest = DeviceTest;

TEST_F(InnerRefTest, FollowsSlotsBesideFixedBuffers) {
  const Buffer from = MakeWords({1, 2, 3});
  Recorder recorder = device_.Record();
  recorder.Dispatch(LaunchKernel(device_, "mix_through"), {.workgroups = {2}},
                    {MixingOf(Slot(0, 4), from.Slice(4), 1)});
  const CommandBuffer commands = Must(recorder.Finish());
  for (int round = 0; round < 4; ++round) {
    const Buffer to = MakeWords({9, 9, 9});
    Must(queue_.Execute(commands, {to}));
    ExpectWords(to, {9, 7, 10});
  }
}

TEST_F(InnerRefTest, KeepsItsBufferAliveAndWaitsForAQueueOrderedAddress) {
  const Kernel mix = LaunchKernel(device_, "mix_through");
  const Buffer to = MakeWords({0});
  const Semaphore gate;
  {
    const Buffer from = Must(queue_.Allocate(4, {.wait = {gate.At(1)}}));
    Must(queue_.Fill(from, 2));
    Must(queue_.Dispatch(mix, {}, {MixingOf(to, from, 1)}));
  }
  Must(gate.Signal(1));
  ExpectWords(to, {7});
}

TEST_F(InnerRefTest, OrdersCommandsWhoseBarriersAreInferred) {
  const Buffer word = MakeWords({5});
  const Buffer to = MakeWords({0});
  Recorder recorder = device_.Record({.infer_barriers = true});
  recorder.Dispatch(Find("churn"), {}, {word, word, kChurnRounds});
  recorder.Dispatch(LaunchKernel(device_, "mix_through"), {}, {MixingOf(to, word, 1)});
  Must(queue_.Execute(Must(recorder.Finish())));
  ExpectWords(to, AfterMix({AfterChurn(5)}, 1));
}

TEST_F(InnerRefTest, MisplacedOneIsRefused) {
  const Kernel mix = LaunchKernel(device_, "mix_through");
  const Buffer word = MakeWords({0});
  const auto dispatch = [&](std::vector<InnerRef> refs) {
    return queue_.Dispatch(mix, {}, {Bytes(Mixing{}, std::move(refs))});
  };
  ExpectError(dispatch({{sizeof(Mixing), word}}), kOutOfRange, {"offset 24", "struct's 24"});
  ExpectError(dispatch({{SIZE_MAX - 7, word}}), kOutOfRange);
  ExpectError(dispatch({{4, word}}), kInvalidArgument, {"aligned"});
  ExpectError(dispatch({{8, word}, {8, word}}), kInvalidArgument, {"twice"});
  ExpectError(dispatch({{8, Slot(0)}}), kInvalidArgument, {"offset 8"});
  ExpectError(queue_.Dispatch(mix, {}, {Bytes(std::array<uint64_t, 2>(), {{0, word}})}),
              kInvalidArgument, {"16"});
}

TEST_F(CaptureTest, ReferencesInAStructAndCooperativeLaunchesAreReplayed) {
  const Buffer words = MakeWords({2, 0});
  Must(queue_.Dispatch(LaunchKernel(device_, "mix_through"), {},
                       {MixingOf(words.Slice(4), words, 1)}));
  ExpectWords(words, {2, 7});
  if (device_.info().capabilities.cooperative_launch) {
    const uint32_t count = std::min(Plain().info().compute_units, device_.info().compute_units);
    const Buffer counts = MakeWords(Words(count));
    Must(queue_.Dispatch(LaunchKernel(device_, "meet"),
                         {.workgroups = {count}, .cooperative = true}, {MakeWords({0}), counts}));
    ExpectWords(counts, Words(count, count));
  }
  ExpectVerified(8);
}

}  // namespace
}  // namespace halyard::cts
