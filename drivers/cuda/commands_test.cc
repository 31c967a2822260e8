#include <cuda.h>

#include <set>

#include "drivers/cuda/testing/fixture.h"
#include "drivers/cuda/testing/images.h"

namespace halyard::cts {
namespace {

class GraphTest : public DeviceTest {
 protected:
  // Counts once in slot 0 and twice in slot 1, among commands that name no slot.
  CommandBuffer RecordCounts() {
    const Kernel count = Find("count");
    Recorder recorder = device_.Record();
    for (const int slot : {0, 1, 1}) {
      recorder.Dispatch(count, {}, {Slot(slot)});
      recorder.Dispatch(Find("nothing"), {});
    }
    return Must(recorder.Finish());
  }

  CallCounts Replay(const CommandBuffer& commands, absl::Span<const Ref> table) {
    return CountCalls([&] {
      Must(queue_.Execute(commands, table));
      Await(queue_);
    });
  }

  static CallCounts ReplayWithPatches(uint64_t nodes) {
    CallCounts calls = {{"cuGraphLaunch", 1}};
    if (nodes != 0) calls["cuGraphExecKernelNodeSetParams"] = nodes;
    return calls;
  }
};

TEST_F(GraphTest, NewTablePatchesOnlyTheNodesWhoseAddressesChanged) {
  Reopen("table_graphs=0");
  const CommandBuffer commands = RecordCounts();
  const Buffer a = MakeWords({0, 0});
  const Buffer b = MakeWords({0});
  const Buffer c = MakeWords({0});
  Replay(commands, {a, b});
  EXPECT_EQ(Replay(commands, {a, c}), ReplayWithPatches(2));
  EXPECT_EQ(Replay(commands, {a.Slice(0, 4), c}), ReplayWithPatches(0));
  EXPECT_EQ(Replay(commands, {a.Slice(4), c}), ReplayWithPatches(1));
  ExpectWords(a, {3, 1});
  ExpectWords(b, {2});
  ExpectWords(c, {6});
}

TEST_F(GraphTest, FillOfAWholeSlotFollowsItsLengthAndItsMemory) {
  Recorder recorder = device_.Record();
  recorder.Fill(Slot(0), uint32_t{9});
  const CommandBuffer commands = Must(recorder.Finish());
  const Buffer device = MakeWords({1, 2, 3});
  const Buffer host = MakeWords({1, 2}, Memory::kHost);
  Replay(commands, {device.Slice(0, 0)});
  ExpectWords(device, {1, 2, 3});
  EXPECT_EQ(Replay(commands, {device.Slice(0, 8)}), ReplayWithPatches(1));
  EXPECT_EQ(Replay(commands, {host}), ReplayWithPatches(1));
  ExpectWords(device, {9, 9, 3});
  ExpectWords(host, {9, 9});
}

TEST_F(GraphTest, ReplayAfterAFailedPatchUsesItsOwnTable) {
  const CommandBuffer commands = RecordCounts();
  const Buffer a = MakeWords({0});
  const Buffer b = MakeWords({0});
  Replay(commands, {a, a});
  Simulator().fail_call("cuGraphExecKernelNodeSetParams", 2, CUDA_ERROR_OUT_OF_MEMORY);
  queue_.Execute(commands, {b, b}).IgnoreError();  // The wait gives the error.
  ExpectError(queue_.Finish(kPatience), kResourceExhausted, {"CUDA_ERROR_OUT_OF_MEMORY"});

  // Enough queues for one to share the failed one's stream.
  constexpr uint32_t kQueues = 8;
  for (uint32_t i = 0; i < kQueues; ++i) {
    queue_ = NewQueue();
    Replay(commands, {a, a});
  }
  ExpectWords(a, {3 + 3 * kQueues});
  ExpectWords(b, {0});
}

TEST_F(GraphTest, GraphThatCannotBeMadeFailsItsRecording) {
  Recorder recorder = device_.Record();
  recorder.Dispatch(Find("nothing"), {});
  const uint64_t objects = Simulator().live_objects();
  Simulator().fail_call("cuGraphInstantiateWithFlags", 1, CUDA_ERROR_OUT_OF_MEMORY);
  ExpectError(recorder.Finish(), kResourceExhausted, {"CUDA_ERROR_OUT_OF_MEMORY"});
  EXPECT_EQ(Simulator().live_objects(), objects);
}

// The stand-in shuffles a graph's branches, so racing commands show that they are branches.
TEST_F(GraphTest, ConcurrentCommandsAreBranchesThatJoinBeforeTheNextGroup) {
  constexpr uint32_t kWidth = 4;
  const Buffer winner = MakeWords({0});
  const Buffer copies = MakeWords(Words(kWidth));
  Recorder recorder = device_.Record();
  recorder.BeginConcurrent();
  for (uint32_t i = 1; i <= kWidth; ++i) recorder.Fill(winner, i);
  recorder.EndConcurrent();
  recorder.BeginConcurrent();
  for (uint32_t i = 0; i < kWidth; ++i) recorder.Copy(copies.Slice(4 * i, 4), winner);
  recorder.EndConcurrent();
  CommandBuffer commands;
  EXPECT_EQ(CountCalls([&] { commands = Must(recorder.Finish()); })["cuGraphAddEmptyNode"], 1);

  std::set<Data> winners;
  for (int round = 0; round < 40; ++round) {
    Must(queue_.Execute(commands));
    const Data last = ReadBytes(winner);
    ExpectWords(copies, Words(kWidth, std::to_integer<uint32_t>(last[0])));
    winners.insert(last);
  }
  EXPECT_GT(winners.size(), 1);
}

TEST_F(GraphTest, ListWithSlotsBuildsNoGraphBeforeItHasATable) {
  const Kernel count = Find("count");
  Recorder recorder = device_.Record();
  recorder.Dispatch(count, {}, {Slot(0)});
  EXPECT_THAT(CountCalls([&] { Must(recorder.Finish()); }), testing::IsEmpty());
}

TEST_F(GraphTest, TableWithoutAddressesYetLeavesTheGraphToTheNextExecution) {
  const CommandBuffer commands = RecordCounts();
  const Buffer word = MakeWords({0});
  const Semaphore gate;
  const Buffer late = Must(queue_.Allocate(4, {.wait = {gate.At(1)}}));
  CallCounts calls = CountCalls([&] {
    Must(queue_.Execute(commands, {word, late}));
    Must(gate.Signal(1));
    Await(queue_);
  });
  EXPECT_EQ(calls["cuGraphInstantiateWithFlags"], 0U);
  EXPECT_EQ(Replay(commands, {word, word})["cuGraphLaunch"], 1U);
  ExpectWords(word, {4});
}

TEST_F(ReplayTest, ListKeepsItsGraphForTablesThatBindNoConstant) {
  const Executable program = Must(device_.LoadExecutable(Ptx(".const .align 4 .u32 word;")));
  const Buffer constant = Must(program.FindGlobal("word"));
  const Buffer plain = MakeWords({5});
  Recorder recorder = device_.Record();
  recorder.Copy(Slot(0), Slot(1));
  const CommandBuffer copy = Must(recorder.Finish());
  const auto calls = [&](const Buffer& to, const Buffer& from) {
    return CountCalls([&] { Must(queue_.Execute(copy, {to, from})); });
  };
  EXPECT_EQ(calls(constant, plain), (CallCounts{{"cuMemcpyAsync", 1}}));
  const Buffer back = MakeWords({0});
  EXPECT_EQ(calls(back, constant)["cuGraphLaunch"], 1);
  ExpectWords(back, {5});
}

}  // namespace
}  // namespace halyard::cts
