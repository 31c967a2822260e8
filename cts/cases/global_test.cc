// An executable's own variables.

#include <vector>

#include "cts/support/fixture.h"
#include "cts_portable_kernels.h"

namespace halyard::cts {
namespace {

class GlobalTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!device_.info().capabilities.globals) GTEST_SKIP() << "no globals";
  }

  Executable LoadAgain() { return Must(device_.LoadExecutable(cts_portable_kernels())); }
};

TEST_F(GlobalTest, HasItsDeclaredSizeAndStartsAsZeros) {
  const Buffer totals = Must(Program().FindGlobal("totals"));
  EXPECT_EQ(totals.offset_bytes(), 0U);
  EXPECT_NE(AddressOf(totals), 0U);
  EXPECT_EQ(AddressOf(Must(Program().FindGlobal("totals"))), AddressOf(totals));
  ExpectWords(totals, {0, 0, 0, 0});
  ExpectWords(Must(Program().FindGlobal("bias")), {0});
  ExpectError(totals.Slice(0, 17), kOutOfRange);
}

TEST_F(GlobalTest, TakesPartInAHeldReplayWithSlotsAndHostMemory) {
  constexpr uint32_t kCount = 100;
  std::vector<float> input(kCount);
  std::vector<float> expected(kCount);
  for (uint32_t i = 0; i < kCount; ++i) {
    input[i] = static_cast<float>(i);
    expected[i] = 3.0F * input[i] + 0.5F;
  }
  const Buffer x = MakeBytes(AsBytes(input));
  const Buffer y = MakeWords(Words(kCount), Memory::kHost);
  Must(queue_.Fill(Program().FindGlobal("bias"), 0.5F));
  Recorder recorder = device_.Record();
  recorder.Copy(Slot(0), x);
  recorder.Dispatch(Find("saxpy"), {.workgroups = {2}, .workgroup_size = {64}},
                    {ReadOnly(x), Slot(0), 2.0F, kCount});
  const Semaphore turn;
  Must(
      queue_.Execute(Must(recorder.Finish()), {y}, {.wait = {turn.At(1)}, .signal = {turn.At(2)}}));
  Must(turn.Signal(1));
  Await(turn.At(2));
  ExpectSameBytes({y.data(), y.size_bytes()}, AsBytes(expected));
}

TEST_F(GlobalTest, IsOneVariableForEveryKernelAndTheHost) {
  const Buffer totals = Must(Program().FindGlobal("totals"));
  const Buffer input = MakeWords({1, 2, 3, 4});
  const Buffer output = MakeWords(Words(4));
  Must(queue_.Upload(totals.Slice(4), AsBytes(Words{10, 20})));
  Must(queue_.Dispatch(Find("add_totals"), {.workgroups = {4}}, {input}));
  Must(queue_.Dispatch(Find("read_totals"), {.workgroups = {4}}, {output}));
  ExpectWords(output, {1, 12, 23, 4});
  ExpectWords(totals, {1, 12, 23, 4});
  ExpectWords(Must(Program().FindGlobal("bias")), {0});
}

TEST_F(GlobalTest, WorksAsAnArgumentABindingAndWorkgroupCounts) {
  const Buffer totals = Must(Program().FindGlobal("totals"));
  Must(queue_.Dispatch(Find("mix"), {.workgroups = {4}}, {totals, totals, 1}));
  Must(queue_.Execute(RecordMix(2, 0), {totals, totals}));
  Must(queue_.Dispatch(Find("count"), {.workgroups = Indirect(totals)}, {totals.Slice(12)}));
  ExpectWords(totals, {3, 3, 1, 10});
}

TEST_F(GlobalTest, EachLoadHasItsOwnInstance) {
  const Executable other = LoadAgain();
  Recorder recorder = device_.Record();
  recorder.Dispatch(Find("add_totals"), {}, {MakeWords({1})});
  recorder.Dispatch(Must(other.FindKernel("add_totals")), {}, {MakeWords({20})});
  Must(queue_.Execute(Must(recorder.Finish())));
  ExpectWords(Must(Program().FindGlobal("totals")), {1, 0, 0, 0});
  ExpectWords(Must(other.FindGlobal("totals")), {20, 0, 0, 0});
}

TEST_F(GlobalTest, StartsAfreshAfterAnUnload) {
  for (int round = 0; round < 3; ++round) {
    const Buffer totals = Must(LoadAgain().FindGlobal("totals"));
    ExpectWords(totals, {0, 0, 0, 0});
    Must(queue_.Fill(totals, 9));
    Await(queue_);
  }
}

TEST_F(GlobalTest, KeepsItsExecutableAlive) {
  const Buffer totals = Must(Must(LoadAgain().FindGlobal("totals")).Slice(8));
  Must(queue_.Fill(totals, 5));
  Must(queue_.Fill(LoadAgain().FindGlobal("totals"), 6));
  ExpectWords(totals, {5, 5});
}

TEST_F(GlobalTest, IsNotOwnedByItsBuffer) {
  Must(queue_.Fill(Program().FindGlobal("totals"), 5));
  Await(queue_);
  device_.Trim();
  const Buffer totals = Must(Program().FindGlobal("totals"));
  ExpectError(queue_.Free(totals), kInvalidArgument);
  ExpectWords(totals, {5, 5, 5, 5});
}

TEST_F(GlobalTest, UnknownNameIsNotFound) {
  ExpectError(Program().FindGlobal("biased"), kNotFound, {"biased"});
  // A kernel is no variable, and those of the process are not the executable's.
  for (const char* name : {"", "mix", "environ"}) {
    ExpectError(Program().FindGlobal(name), kNotFound);
  }
}

}  // namespace
}  // namespace halyard::cts
