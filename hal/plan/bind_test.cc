#include <memory>
#include <string>
#include <vector>

#include "hal/core/base/access.h"
#include "hal/core/base/layer.h"
#include "hal/core/memory/storage.h"
#include "hal/plan/testing/fixture.h"

namespace halyard {
namespace {

using fake::IsError;

class BindTest : public fake::FakeDeviceTest {
 protected:
  absl::StatusOr<BoundPlan> Bind(const BindOptions& options = {}) const {
    return planner.Plan().value().Bind(device, options);
  }

  MemoryPlanner planner;
};

TEST_F(BindTest, PacksAgainForTheLargestAllocationOfTheSelectedDevice) {
  world.devices.push_back(fake::UsualDevice());
  world.devices[1].ordinal = 1;
  world.devices[1].limits.max_allocation_bytes = 4096;
  Open("fake://0,1");
  planner.Constant("first", 3000);
  const PlanValue view = planner.View("view", planner.Constant("second", 3000), {100});
  EXPECT_EQ(Bind()->plan().summary().allocation_count, 1);

  const BindOptions on_second = {.allocate = {.affinity = AffinityOf(1)}};
  const BoundPlan memory = Bind(on_second).value();
  EXPECT_EQ(memory.plan().Locate(view)->allocation, 1);
  EXPECT_EQ(memory.buffer(view)->address(),
            memory.buffer(planner.Named("second"))->address() + 100);
  planner.Constant("third", 4097);
  EXPECT_TRUE(IsError(Bind(on_second).status(), kOutOfRange, R"("third" has 4097 bytes)"));
}

TEST_F(BindTest, AlignsAddressesBeyondWhatAllocationsPromise) {
  const PlanValue page = planner.Transient("page", 16, 0, {.alignment_bytes = 1 << 16});
  const BoundPlan first = Bind().value();
  const BoundPlan second = Bind().value();
  EXPECT_EQ(first.buffer(page)->address() % (1 << 16), 0);
  EXPECT_EQ(second.buffer(page)->address() % (1 << 16), 0);
  EXPECT_NE(first.buffer(page)->address(), second.buffer(page)->address());
}

// Counts the calls on one buffer.
class Spy : public internal::Layer {
 public:
  Spy() : Layer(/*rank=*/0) {}

  void Watch(const Buffer& buffer) {
    Attach<internal::Attachment>(internal::Access::state(buffer)->attachments);
  }
  absl::Status Intercept(const internal::call::Call& /*call*/, Next next) override {
    ++calls;
    return next();
  }
  void Detach() override {}

  int calls = 0;
};

TEST_F(BindTest, ChecksAlignmentWithoutExposingAnAddressToLayers) {
  const PlanValue input = planner.External("input", 4, {.alignment_bytes = 8});
  const Buffer buffer = device.Allocate(16).value();
  const auto spy = std::make_shared<Spy>();
  spy->Watch(buffer);
  EXPECT_OK(Bind({.buffers = {{input, buffer.Slice(8).value()}}}).status());
  EXPECT_FALSE(Bind({.buffers = {{input, buffer.Slice(4).value()}}}).ok());
  EXPECT_EQ(spy->calls, 0);
  EXPECT_NE(buffer.address(), 0);
  EXPECT_EQ(spy->calls, 1);
}

TEST_F(BindTest, RunningOutOfMemoryNamesTheLargestValueAndKeepsNothing) {
  Open("fake?memory_limit=1048576");
  const uint64_t live_bytes = device.memory().live_bytes;
  planner.Constant("weight", 1024);
  planner.Transient("small", 1024, 0);
  planner.Transient("logits", 2 << 20, 0);
  EXPECT_TRUE(IsError(Bind().status(), kResourceExhausted, R"(the value "logits")"));
  EXPECT_EQ(device.memory().live_bytes, live_bytes);
}

TEST_F(BindTest, ConstantsAreWrittenOnlyThroughTheirBuffers) {
  const PlanValue view = planner.View("view", planner.Constant("weight", 8), {4});
  const PlanValue input = planner.External("input", 4, {.read_only = true});
  const BoundPlan memory =
      Bind({.buffers = {{input, NewWord()}}, .allocate = {.memory = Memory::kHost}}).value();
  EXPECT_EQ(a.Fill(memory[view], 7).code(), kInvalidArgument);
  EXPECT_EQ(a.Fill(memory[input], 7).code(), kInvalidArgument);
  EXPECT_OK(a.Fill(memory.buffer(view), 7));
  EXPECT_OK(a.Finish());
  EXPECT_EQ(Word(memory.buffer(view).value()), 7);
}

TEST_F(BindTest, EachExternalValueIsBoundOnceToSomethingThatFits) {
  const PlanValue own = planner.Constant("own", 8);
  const PlanValue x = planner.External("x", 64);
  planner.View("wide", x, {.alignment_bytes = 16});
  const Buffer buffer = device.Allocate(128).value();
  const auto refuses = [this](const BindOptions& options, absl::StatusCode code, const char* text) {
    return IsError(Bind(options).status(), code, text);
  };
  EXPECT_TRUE(refuses({}, kInvalidArgument, R"("x" is external, but is not bound)"));
  EXPECT_TRUE(refuses({{{x, buffer}}, {{x, 0}}}, kInvalidArgument, R"("x" is bound twice)"));
  EXPECT_TRUE(refuses({{{own, buffer}}}, kInvalidArgument, R"("own" is bound, but is not)"));
  EXPECT_TRUE(refuses({{{PlanValue(), buffer}}}, kInvalidArgument, "the value is empty"));
  EXPECT_TRUE(refuses({{{x, Buffer()}}}, kInvalidArgument, R"("x": the Buffer handle is empty)"));
  EXPECT_TRUE(refuses({{{x, *buffer.Slice(80)}}}, kOutOfRange, R"("x")"));
  EXPECT_TRUE(refuses({{{x, *buffer.Slice(8)}}}, kInvalidArgument, R"("x": the buffer lacks)"));
  EXPECT_TRUE(refuses({.slots = {{x, kMaxSlots}}}, kOutOfRange, R"("x": slot)"));
  EXPECT_TRUE(refuses({.slots = {{x, 0, kToEnd - 8}}}, kOutOfRange, R"("x": the offset)"));
  EXPECT_EQ(Bind({{{x, *buffer.Slice(16)}}})->buffer(x)->address(), buffer.address() + 16);
  EXPECT_TRUE(IsError(Bind({.slots = {{x, 3}}})->buffer(x).status(), kFailedPrecondition,
                      R"("x" is in slot 3)"));
}

TEST_F(BindTest, ExternalValueMayBeAnAllocationThatIsStillToCome) {
  Semaphore gate;
  const Buffer later = *a.Allocate(1024, {.wait = {gate.At(1)}}).value().Slice(256);
  const PlanValue x = planner.External("x", 8, {.alignment_bytes = 256});
  const BoundPlan memory = Bind({{{x, later}}}).value();
  planner.View("wide", x, {.alignment_bytes = 512});
  EXPECT_TRUE(IsError(Bind({{{x, later}}}).status(), kInvalidArgument, "an alignment of 512"));

  EXPECT_OK(a.Fill(memory[x], 7));
  EXPECT_OK(gate.Signal(1));
  const Buffer word = NewWord();
  EXPECT_OK(a.Copy(word, later.Slice(4, 4)));
  EXPECT_OK(a.Finish());
  EXPECT_EQ(Word(word), 7);
}

TEST_F(BindTest, ValuesOfNoBytesHaveEmptyBuffers) {
  const PlanValue constant = planner.Constant("constant", 0);
  const PlanValue transient = planner.Transient("transient", 0, 0);
  const BoundPlan memory = Bind().value();
  EXPECT_EQ(memory.buffer(constant).value().size_bytes(), 0);
  EXPECT_OK(a.Copy(memory[transient], memory[constant]));
}

TEST_F(BindTest, EmptyHandlesAndForeignValuesGiveErrors) {
  const PlanValue x = planner.Transient("x", 8, 0);
  EXPECT_TRUE(IsError(MemoryPlan().Bind(device).status(), kInvalidArgument, "MemoryPlan handle"));
  EXPECT_TRUE(IsError(MemoryPlan().Locate(x).status(), kInvalidArgument, "MemoryPlan handle"));
  EXPECT_TRUE(IsError(planner.Plan()->Bind(Device()).status(), kInvalidArgument, "Device handle"));
  EXPECT_TRUE(IsError(a.Fill(BoundPlan()[x], 0), kInvalidArgument, "BoundPlan handle"));
  const PlanValue foreign = MemoryPlanner().Transient("x", 8, 0);
  EXPECT_TRUE(IsError(a.Fill(Bind().value()[foreign], 0), kInvalidArgument, "another planner"));
}

}  // namespace
}  // namespace halyard
