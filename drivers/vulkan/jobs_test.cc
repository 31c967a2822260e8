// Long lists on an AMD APU, where a job holds 256 MiB of work.

#include <algorithm>
#include <atomic>
#include <cstring>

#include "drivers/vulkan/testing/fixture.h"

namespace halyard::vulkan {
namespace {

class JobsTest : public VulkanTest {
 protected:
  static constexpr uint64_t kMiB = 1 << 20;
  // Two dispatches that name this much make a job, and the grid is large enough to use all of it.
  static constexpr uint64_t kLargeBytes = 100 * kMiB;
  static constexpr uint32_t kWorkgroups = 128;

  void OpenAs(uint32_t vendor, VkPhysicalDeviceType type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU) {
    Pose<VkPhysicalDeviceProperties2>([vendor, type](auto& all) {
      all.properties.vendorID = vendor;
      all.properties.deviceType = type;
    });
    HALYARD_INTERCEPT(vkQueueSubmit, [this](auto next, auto queue, uint32_t count,
                                            const VkSubmitInfo* info, auto fence) {
      EXPECT_EQ(count, 1) << "Mesa would merge the batches";
      if (jobs_ == failing_job_) return VK_ERROR_OUT_OF_HOST_MEMORY;
      ++jobs_;
      signals_ += static_cast<int>(info->signalSemaphoreCount);
      return next(queue, count, info, fence);
    });
    Open();
  }
  void OpenAsAmd() { OpenAs(0x1002); }

  // Sets `word = 3 * word + number`, which shows the order of the dispatches. It ignores `extra`.
  Kernel LoadMix() const {
    static const Image module = CompileOnHeader(R"(
        layout(local_size_x = 64) in;
        HALYARD_ARGUMENTS { UintPtr word; UintPtr extra; uint number; };
        void main() {
          if (gl_GlobalInvocationID.x == 0) args.word.at[0] = 3 * args.word.at[0] + args.number;
        })");
    return Load(module);
  }

  static uint32_t Mixed(uint32_t word, uint32_t count) {
    for (uint32_t i = 0; i < count; ++i) word = 3 * word + i;
    return word;
  }

  CommandBuffer RecordMixes(const Kernel& mix, uint32_t count, const Ref& word, const Ref& extra,
                            const Launch& launch = {.workgroups = {kWorkgroups}}) const {
    Recorder recorder = device_.Record();
    for (uint32_t i = 0; i < count; ++i) recorder.Dispatch(mix, launch, {word, extra, i});
    return Must(recorder.Finish());
  }

  // Runs `commands`, and returns the number of jobs that they took.
  int JobsOf(const CommandBuffer& commands, absl::Span<const Ref> bindings = {}) {
    jobs_ = 0;
    signals_ = 0;
    Must(queue_.Execute(commands, bindings));
    Must(queue_.Finish());
    EXPECT_EQ(signals_, 1);
    return jobs_;
  }

  Buffer Large() const { return Must(device_.Allocate(kLargeBytes)); }

  std::atomic<int> jobs_ = 0;
  std::atomic<int> signals_ = 0;
  std::atomic<int> failing_job_ = -1;
};

TEST_F(JobsTest, ReplayIsCutByTheBuffersThatItsDispatchesName) {
  OpenAsAmd();
  const Buffer word = Make({1});
  const CommandBuffer commands = RecordMixes(LoadMix(), 7, word, Large());
  EXPECT_EQ(JobsOf(commands), 4);
  EXPECT_EQ(JobsOf(commands), 4);
  EXPECT_EQ(Read(word)[0], Mixed(Mixed(1, 7), 7));
}

TEST_F(JobsTest, DiscreteCardTakesFourTimesAsMuch) {
  OpenAs(0x1002, VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU);
  EXPECT_EQ(JobsOf(RecordMixes(LoadMix(), 20, Make({1}), Large())), 2);
}

TEST_F(JobsTest, OtherVendorsListsAreNotCut) {
  OpenAs(0x10005);
  EXPECT_EQ(JobsOf(RecordMixes(LoadMix(), 7, Make({1}), Large())), 1);
}

TEST_F(JobsTest, SmallGridsOnALargeBufferStayOneJob) {
  OpenAsAmd();
  EXPECT_EQ(JobsOf(RecordMixes(LoadMix(), 200, Make({1}), Large(), {.workgroups = {1}})), 1);
}

TEST_F(JobsTest, InvocationsCount) {
  OpenAsAmd();
  const Buffer word = Make({1});
  // Nine million invocations are more than half of a job.
  EXPECT_EQ(JobsOf(RecordMixes(LoadMix(), 2, word, nullptr, {.workgroups = {47000, 3}})), 2);
}

TEST_F(JobsTest, IndirectDispatchesCount) {
  OpenAsAmd();
  const Buffer word = Make({1});
  const Launch launch = {.workgroups = Indirect{Make({1, 1, 1})}};
  EXPECT_EQ(JobsOf(RecordMixes(LoadMix(), 100, word, nullptr, launch)), 2);
  EXPECT_EQ(Read(word)[0], Mixed(1, 100));
}

TEST_F(JobsTest, NumberOfCommandsCounts) {
  // The validation layer takes long over this many commands, so the vendor is given none.
  HALYARD_INTERCEPT(vkCmdFillBuffer, [](auto...) {});
  HALYARD_INTERCEPT(vkCmdPipelineBarrier, [](auto...) {});
  OpenAsAmd();
  const Buffer word = Make({1});
  Recorder recorder = device_.Record();
  for (int i = 0; i < 20000; ++i) recorder.Fill(word, 1u);
  EXPECT_EQ(JobsOf(Must(recorder.Finish())), 2);
}

TEST_F(JobsTest, OneLongFillIsSplit) {
  OpenAsAmd();
  const Buffer buffer = Must(device_.Allocate(257 * kMiB, {.memory = Memory::kHost}));
  Must(queue_.Fill(buffer, 7u));
  Must(queue_.Finish());
  EXPECT_EQ(jobs_, 2);
  for (const uint64_t offset : {uint64_t{0}, 256 * kMiB - 4, 257 * kMiB - 8}) {
    EXPECT_EQ(Read(Must(buffer.Slice(offset, 8))), Words({7, 7}));
  }
}

TEST_F(JobsTest, CopiesAndFillsByAKernelCount) {
  OpenAsAmd();
  const Buffer from = Large();
  const Buffer to = Must(device_.Allocate(kLargeBytes, {.memory = Memory::kHost}));
  // The fill takes two dispatches, of which the first still fits after the two copies.
  Recorder recorder = device_.Record();
  recorder.Copy(to, from);
  recorder.Copy(to.Slice(0, 80 * kMiB), from.Slice(0, 80 * kMiB));
  recorder.Fill(to, uint64_t{0x100000002});
  EXPECT_EQ(JobsOf(Must(recorder.Finish())), 2);
  EXPECT_EQ(Read(Must(to.Slice(0, 8))), Words({2, 1}));
  EXPECT_EQ(Read(Must(to.Slice(kLargeBytes - 8))), Words({2, 1}));
}

TEST_F(JobsTest, DescriptorsAreBoundAgainAndTimestampsRiseAcrossCuts) {
  OpenAsAmd();
  const Kernel mix = Load(Compile(R"(
      layout(local_size_x = 64) in;
      layout(binding = 0) buffer Word { uint word; };
      layout(binding = 1) buffer Extra { uint extra[]; };
      layout(push_constant) uniform Push { uint number; };
      void main() { if (gl_GlobalInvocationID.x == 0) word = 3 * word + number; })"));
  const Buffer word = Make({1});
  const Buffer stamps = Make(Words(10));
  Recorder recorder = device_.Record();
  for (uint32_t i = 0; i < 5; ++i) {
    recorder.Dispatch(mix, {.workgroups = {kWorkgroups}}, {word, Slot(0), i});
    recorder.Timestamp(stamps.Slice(8 * i, 8));
  }
  EXPECT_EQ(JobsOf(Must(recorder.Finish()), {Large()}), 3);
  EXPECT_EQ(Read(word)[0], Mixed(1, 5));
  uint64_t times[5];
  std::memcpy(times, stamps.data(), sizeof(times));
  EXPECT_GT(times[0], 0);
  EXPECT_TRUE(std::ranges::is_sorted(times));
}

TEST_F(JobsTest, ListIsCutAgainWhenASlotGrows) {
  OpenAsAmd();
  const Buffer word = Make({1});
  const Buffer large = Large();
  const CommandBuffer commands = RecordMixes(LoadMix(), 6, word, Slot(0));
  EXPECT_EQ(JobsOf(commands, {large.Slice(0, 4)}), 1);
  EXPECT_EQ(JobsOf(commands, {large}), 3);
  EXPECT_EQ(Read(word)[0], Mixed(Mixed(1, 6), 6));
}

TEST_F(JobsTest, RunningListIsReboundBeforeItsFirstJob) {
  std::atomic<int> dispatches = 0;
  HALYARD_COUNT(vkCmdDispatch, dispatches);
  OpenAsAmd();
  const Buffer words = Make({1, 2});
  const CommandBuffer commands = RecordMixes(LoadMix(), 5, Slot(0), Large());
  HoldDevice();
  Must(queue_.Execute(commands, {words.Slice(0, 4)}));
  Must(queue_.Execute(commands, {words.Slice(4, 4)}));
  ReleaseDevice();
  Must(queue_.Finish());
  EXPECT_EQ(Read(words), Words({Mixed(1, 5), Mixed(2, 5)}));
  EXPECT_EQ(jobs_, 6);
  EXPECT_EQ(dispatches, 5);
}

TEST_F(JobsTest, BatchOfSingleDispatchesIsCut) {
  OpenAsAmd();
  const Buffer word = Make({1});
  const Buffer large = Large();
  const Kernel mix = LoadMix();
  HoldDevice();
  for (uint32_t i = 0; i < 60; ++i) {
    Must(queue_.Dispatch(mix, {.workgroups = {kWorkgroups}}, {word, large, i}));
  }
  ReleaseDevice();
  Must(queue_.Finish());
  EXPECT_EQ(Read(word)[0], Mixed(1, 60));
  EXPECT_GE(jobs_, 30);
  EXPECT_LT(signals_, jobs_) << "no batch had several jobs";
}

TEST_F(JobsTest, FailureOfTheFirstJobStartsNothingAndSparesTheDevice) {
  OpenAsAmd();
  const Buffer word = Make({1});
  const CommandBuffer commands = RecordMixes(LoadMix(), 5, word, Large());
  const Queue doomed = Must(device_.CreateQueue());
  failing_job_ = 0;
  doomed.Execute(commands).IgnoreError();
  EXPECT_THAT(doomed.Finish(), IsError(kResourceExhausted, "VK_ERROR_OUT_OF_HOST_MEMORY"));
  failing_job_ = -1;
  EXPECT_EQ(JobsOf(commands), 3);
  EXPECT_EQ(Read(word)[0], Mixed(1, 5));
}

TEST_F(JobsTest, FailureToRecordALaterJobStartsNothingAndSparesTheDevice) {
  std::atomic<int> begun = 0;
  HALYARD_INTERCEPT(vkBeginCommandBuffer, [&](auto next, auto... arguments) {
    return ++begun == 2 ? VK_ERROR_OUT_OF_HOST_MEMORY : next(arguments...);
  });
  OpenAsAmd();
  const Buffer word = Make({1});
  const CommandBuffer commands = RecordMixes(LoadMix(), 5, word, Large());
  const Queue doomed = Must(device_.CreateQueue());
  doomed.Execute(commands).IgnoreError();
  EXPECT_THAT(doomed.Finish(), IsError(kResourceExhausted, "vkBeginCommandBuffer"));
  EXPECT_EQ(JobsOf(commands), 3);
  EXPECT_EQ(Read(word)[0], Mixed(1, 5));
}

TEST_F(JobsTest, FailureOfALaterJobLosesTheDeviceOnceTheEarlierOnesHaveEnded) {
  OpenAsAmd();
  const Buffer word = Make({1});
  const CommandBuffer commands = RecordMixes(LoadMix(), 5, word, Large());
  failing_job_ = 2;
  queue_.Execute(commands).IgnoreError();
  EXPECT_THAT(queue_.Finish(), IsError(kDataLoss, "after 2 of the 3 jobs"));
  EXPECT_EQ(Read(word)[0], Mixed(1, 4));
}

}  // namespace
}  // namespace halyard::vulkan
