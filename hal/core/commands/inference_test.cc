// Where inferred barriers stand. The CTS compares the results with those of running in order.

#include <string>

#include "hal/core/base/access.h"
#include "hal/core/commands/command_buffer_state.h"
#include "hal/testing/fixture.h"

namespace halyard::fake {
namespace {

class InferenceTest : public FakeDeviceTest {
 protected:
  // Gives "x" for each command, and "|" for each barrier.
  std::string Infer(absl::FunctionRef<void(Recorder&)> record) const {
    Recorder recorder = device.Record({.infer_barriers = true});
    record(recorder);
    const CommandBuffer commands = recorder.Finish().value();
    std::string shape;
    for (const driver::Command& command :
         internal::Access::state(commands)->recording.list().commands) {
      shape += command.barrier ? "|x" : "x";
    }
    return shape;
  }
};

TEST_F(InferenceTest, ABarrierStandsOnlyWhereAWriteOverlapsAnotherAccess) {
  const Buffer words = device.Allocate(16).value();
  const auto word = [&](uint64_t i) { return words.Slice(4 * i, 4); };
  const auto record = [&](Recorder& recorder) {
    recorder.Fill(word(0), 1);
    recorder.Fill(word(1), 1);
    recorder.Copy(word(2), word(0));  // A read after a write.
    recorder.Copy(word(3), word(0));
    recorder.Fill(word(0), 1);  // A write after a read.
    recorder.Fill(words.Slice(3, 1), uint8_t{1});
  };
  EXPECT_EQ(Infer(record), "xx|xx|x|x");
}

TEST_F(InferenceTest, EachSlotIsMemoryOfItsOwn) {
  const auto record = [&](Recorder& recorder) {
    recorder.Fill(Slot(0, 0, 4), 1);
    recorder.Fill(Slot(0, 4), 1);
    recorder.Fill(Slot(1), 1);
    recorder.Fill(Slot(0, 400, 4), 1);
  };
  EXPECT_EQ(Infer(record), "xxx|x");
}

TEST_F(InferenceTest, TimestampsAndConcurrentGroupsKeepTheBarriersOnBothSides) {
  const auto record = [&](Recorder& recorder) {
    recorder.Fill(Slot(0), 1);
    recorder.Timestamp(Slot(1));
    recorder.Fill(Slot(2), 1);
    recorder.BeginConcurrent();
    recorder.Fill(Slot(3), 1);
    recorder.Fill(Slot(3), 1);
    recorder.EndConcurrent();
    recorder.Fill(Slot(4), 1);
  };
  EXPECT_EQ(Infer(record), "x|x|x|xx|x");
}

TEST_F(InferenceTest, TwoImportsOfTheSameBytesConflict) {
  alignas(4) std::byte bytes[8];
  const auto record = [&](Recorder& recorder) {
    for (const size_t start : {0, 4, 0}) {
      recorder.Fill(device.Import(std::span(bytes).subspan(start, 4)), 1);
    }
  };
  EXPECT_EQ(Infer(record), "xx|x");
}

TEST_F(InferenceTest, EachKernelOfAnExecutableWithGlobalsMayWriteThem) {
  const Executable program = device.LoadExecutable(Program()).value();
  const auto record = [&](Recorder& recorder) {
    recorder.Dispatch(add, {}, {Slot(0), 1U});
    recorder.Dispatch(program.FindKernel("add").value(), {}, {Slot(1), 1U});
    recorder.Copy(Slot(2), program.FindGlobal("counter"));
  };
  EXPECT_EQ(Infer(record), "xx|x");
}

}  // namespace
}  // namespace halyard::fake
