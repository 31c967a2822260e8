// When replay records again, and what it costs in memory.

#include <atomic>
#include <vector>

#include "drivers/vulkan/testing/fixture.h"

namespace halyard::vulkan {
namespace {

using ::testing::ElementsAre;

class CommandsTest : public VulkanTest {
 protected:
  void SetUp() override {
    HALYARD_COUNT(vkCmdDispatch, recorded_dispatches_);
    HALYARD_COUNT(vkBeginCommandBuffer, recordings_);
    Open();
    add_ = LoadAdd();
  }

  // Sets slot 0 to slot 1 plus 3, in two dispatches.
  CommandBuffer RecordAdds(const Kernel& kernel) const {
    Recorder recorder = device_.Record();
    recorder.Dispatch(kernel, {}, {Slot(0), Slot(1), 1u});
    recorder.Dispatch(kernel, {}, {Slot(0), Slot(0), 2u});
    return Must(recorder.Finish());
  }

  // Executes the adds on `count` new tables, with all in flight together or one at a time.
  void ExpectAdds(const CommandBuffer& adds, uint32_t count, bool together) {
    std::vector<Buffer> results;
    std::vector<Buffer> inputs;
    for (uint32_t i = 0; i < count; ++i) {
      results.push_back(Make({0}));
      inputs.push_back(Make({10 * i}));
    }
    if (together) HoldDevice();
    for (uint32_t i = 0; i < count; ++i) {
      Must(queue_.Execute(adds, {results[i], inputs[i]}));
      if (!together) Must(queue_.Finish());
    }
    if (together) ReleaseDevice();
    Must(queue_.Finish());
    for (uint32_t i = 0; i < count; ++i) EXPECT_THAT(Read(results[i]), ElementsAre(10 * i + 3));
  }

  Kernel add_;
  std::atomic<int> recorded_dispatches_ = 0;
  std::atomic<int> recordings_ = 0;
};

TEST_F(CommandsTest, HeaderKernelsRebindWithoutAnyRecording) {
  ExpectAdds(RecordAdds(add_), 20, /*together=*/false);
  EXPECT_EQ(recordings_, 1);
}

TEST_F(CommandsTest, HeaderKernelsRebindInFlightWithoutRecordingTheListAgain) {
  const CommandBuffer adds = RecordAdds(add_);
  ExpectAdds(adds, 20, /*together=*/true);
  ExpectAdds(adds, 2, /*together=*/false);
  EXPECT_EQ(recorded_dispatches_, 2);
}

TEST_F(CommandsTest, StockKernelsRebindIdleAndInFlight) {
  constexpr const char* kSources[] = {
      R"(layout(binding = 0) buffer To { uint to; };
         layout(binding = 1) buffer From { uint from; };
         layout(push_constant) uniform Push { uint number; };
         void main() { to = from + number; })",
      R"(#extension GL_EXT_buffer_reference : require
         layout(buffer_reference) buffer Word { uint value; };
         layout(push_constant) uniform Push { Word to; Word from; uint number; };
         void main() { to.value = from.value + number; })"};
  for (const char* source : kSources) {
    const CommandBuffer adds = RecordAdds(Load(Compile(source)));
    ExpectAdds(adds, 5, /*together=*/true);
    ExpectAdds(adds, 5, /*together=*/false);
  }
}

TEST_F(CommandsTest, OnlyASlotThatIsInTheCommandsThemselvesCausesRecording) {
  Recorder recorder = device_.Record();
  recorder.Fill(Slot(1), 7u);
  recorder.Dispatch(add_, {}, {Slot(0), Slot(1), 1u});
  const CommandBuffer list = Must(recorder.Finish());
  const auto execute = [&](const Buffer& filled) {
    const Buffer to = Make({0});
    Must(queue_.Execute(list, {to, filled}));
    Must(queue_.Finish());
    EXPECT_THAT(Read(to), ElementsAre(8));
  };
  const Buffer filled = Make({0});
  execute(filled);
  execute(filled);
  EXPECT_EQ(recordings_, 1);
  execute(Make({0}));
  EXPECT_EQ(recordings_, 2);
}

TEST_F(CommandsTest, UnchangedTableInFlightRecordsNothing) {
  const CommandBuffer adds = RecordAdds(add_);
  const Buffer total = Make({0});
  HoldDevice();
  for (int i = 0; i < 10; ++i) Must(queue_.Execute(adds, {total, total}));
  ReleaseDevice();
  Must(queue_.Finish());
  EXPECT_THAT(Read(total), ElementsAre(30));
  EXPECT_EQ(recordings_, 1);
}

TEST_F(CommandsTest, NewBufferAtTheOldAddressIsRecordedAgain) {
  Recorder recorder = device_.Record();
  recorder.Fill(Slot(0), 7u);
  const CommandBuffer fill = Must(recorder.Finish());
  Words memory(1);
  for (int round = 1; round <= 3; ++round) {
    memory[0] = 0;
    Must(queue_.Execute(fill, {device_.Import(std::as_writable_bytes(std::span(memory)))}));
    Must(queue_.Finish());
    EXPECT_EQ(memory[0], 7);
    EXPECT_EQ(recordings_, round);
  }
}

TEST_F(CommandsTest, RepeatedLoneDispatchIsRecordedOnce) {
  const Buffer total = Make({0});
  for (uint32_t i = 1; i <= 10; ++i) Run(add_, {}, {total, total, i});
  EXPECT_THAT(Read(total), ElementsAre(55));
  EXPECT_EQ(recordings_, 1);
}

TEST_F(CommandsTest, LoneDispatchOfAnotherKernelOrGridIsRecordedAnew) {
  const Buffer total = Make({0});
  for (const char* step : {"-DSTEP=1", "-DSTEP=100"}) {
    const Kernel count = Load(CompileOnHeader(R"(
        HALYARD_ARGUMENTS { UintPtr total; };
        void main() { atomicAdd(args.total.at[0], STEP); })",
                                              step));
    Run(count, {.workgroups = {2}}, {total});
    Run(count, {.workgroups = {3}}, {total});
    Run(count, {.workgroups = {2}}, {total});
  }
  EXPECT_THAT(Read(total), ElementsAre(707));
}

using RecyclingTest = VulkanTest;

TEST_F(RecyclingTest, VendorObjectsStopGrowingOnceWarm) {
  std::atomic<int> objects = 0;
  HALYARD_COUNT(vkAllocateCommandBuffers, objects);
  HALYARD_COUNT(vkAllocateMemory, objects);
  Open();
  const Kernel add = LoadAdd();
  const Buffer totals[] = {Make({0, 0}), Make({0, 0})};
  const auto round = [&] {
    Recorder recorder = device_.Record();
    recorder.Dispatch(add, {}, {Slot(0), Slot(0), 1u});
    const CommandBuffer list = Must(recorder.Finish());
    HoldDevice();
    for (int i = 0; i < 300; ++i) Must(queue_.Execute(list, {totals[i % 2]}));
    ReleaseDevice();
    Must(queue_.Finish());
  };
  round();
  const int warm = objects;
  round();
  round();
  EXPECT_EQ(objects, warm);
  EXPECT_EQ(Read(totals[0])[0], 450);
}

}  // namespace
}  // namespace halyard::vulkan
