#include "bindings/c/tests/fixture.h"

namespace halyard::c {
namespace {

testing::AssertionResult IsInvalid(halyard_error* error, const std::string& text) {
  return Is(error, HALYARD_INVALID_ARGUMENT, text);
}

TEST_F(CApiTest, NullIsNamedWhereverItIsNotAllowed) {
  halyard_buffer* buffer = NewBuffer({0});
  const halyard_ref word = halyard_whole(buffer);
  const halyard_launch launch = halyard_launch_1d(1, 1);
  const halyard_point point = {nullptr, 1};
  const halyard_argument no_value = halyard_by_value(nullptr, 4);
  EXPECT_TRUE(IsInvalid(halyard_device_allocate(nullptr, 4, nullptr, &buffer), "device is null"));
  EXPECT_TRUE(IsInvalid(halyard_device_allocate(device_, 4, nullptr, nullptr), "buffer is null"));
  EXPECT_TRUE(IsInvalid(halyard_queue_upload(queue_, word, nullptr, 4, nullptr), "from is null"));
  EXPECT_TRUE(IsInvalid(halyard_queue_fill(queue_, word, nullptr, 4, nullptr), "pattern is null"));
  EXPECT_TRUE(
      IsInvalid(halyard_queue_copy(queue_, word, halyard_whole(nullptr), nullptr), "null buffer"));
  EXPECT_TRUE(IsInvalid(halyard_queue_timestamp(queue_, halyard_planned(nullptr, 0), nullptr),
                        "null plan"));
  EXPECT_TRUE(IsInvalid(halyard_wait_all(&point, 1, 0), "points[0] has a null semaphore"));
  const auto dispatch = [&](auto... rest) {
    return halyard_queue_dispatch(queue_, rest..., nullptr);
  };
  EXPECT_TRUE(IsInvalid(dispatch(nullptr, &launch, nullptr, 0), "kernel is null"));
  EXPECT_TRUE(IsInvalid(dispatch(mix_, nullptr, nullptr, 0), "launch is null"));
  EXPECT_TRUE(
      IsInvalid(dispatch(mix_, &launch, nullptr, 3), "arguments is null, with a count of 3"));
  EXPECT_TRUE(IsInvalid(dispatch(mix_, &launch, &no_value, 1), "argument 0 is null"));
}

TEST_F(CApiTest, ShortStructIsRefusedAndALongerOneOnlyIfItAsksForMore) {
  struct {
    halyard_allocate_options known;
    uint64_t newer;
  } options = {};
  halyard_buffer* buffer = nullptr;
  const auto allocate = [&](size_t struct_size) {
    options.known.struct_size = struct_size;
    return halyard_device_allocate(device_, 4, &options.known, &buffer);
  };
  for (const size_t wrong : {size_t{0}, sizeof(options.known) - 1, SIZE_MAX}) {
    EXPECT_TRUE(IsInvalid(allocate(wrong), "halyard_allocate_options has a struct_size of"));
  }
  EXPECT_OK(allocate(sizeof(options)));
  halyard_buffer_release(buffer);
  options.newer = 1;
  EXPECT_TRUE(Is(allocate(sizeof(options)), HALYARD_UNIMPLEMENTED, "does not know"));
}

TEST_F(CApiTest, ResultIsNeverWrittenPastWhatEitherSideKnows) {
  struct {
    halyard_memory_use known;
    uint64_t newer;
  } use = {{sizeof(size_t)}, 9};
  EXPECT_TRUE(IsInvalid(halyard_device_memory(device_, 0, &use.known), "struct_size"));
  EXPECT_EQ(use.known.budget_bytes, 0);
  use.known.struct_size = sizeof(use);
  EXPECT_OK(halyard_device_memory(device_, 0, &use.known));
  EXPECT_EQ(use.known.struct_size, sizeof(use.known));
  EXPECT_EQ(use.newer, 9);
}

TEST_F(CApiTest, UnknownNumbersAreRefused) {
  halyard_buffer* buffer = NewBuffer({0, 0});
  const halyard_allocate_options options = {sizeof(options), 2};
  EXPECT_TRUE(IsInvalid(halyard_device_allocate(device_, 4, &options, &buffer), "memory 2"));
  EXPECT_TRUE(IsInvalid(halyard_queue_timestamp(queue_, {.kind = 9}, nullptr), "kind 9"));
  EXPECT_TRUE(
      IsInvalid(halyard_queue_fill(queue_, halyard_whole(buffer), "abc", 3, nullptr), "3 bytes"));
  EXPECT_TRUE(Is(halyard_error_create(99, nullptr), HALYARD_UNKNOWN));
  EXPECT_EQ(halyard_error_create(HALYARD_OK, "fine"), nullptr);
}

TEST_F(CApiTest, WhatWouldSilentlyDoNothingIsRefused) {
  const halyard_launch launch = {.struct_size = sizeof(launch), .workgroups = {4}};
  const halyard_argument arguments[3] = {};
  EXPECT_TRUE(IsInvalid(halyard_queue_dispatch(queue_, mix_, &launch, arguments, 3, nullptr),
                        "unused axes"));
  EXPECT_TRUE(
      IsInvalid(halyard_queue_timestamp(queue_, {.read_only = 2}, nullptr), "read_only of 2"));
  halyard_memory_use use = {sizeof(use)};
  EXPECT_TRUE(IsInvalid(halyard_device_memory(device_, 0b100, &use), "0x4"));

  auto* planner = Make(halyard_planner_release, halyard_planner_create);
  const halyard_plan_value input = halyard_planner_external(planner, "input", 4, nullptr);
  halyard_plan* plan = Make(halyard_plan_release, halyard_planner_plan, planner, nullptr);
  const halyard_external_binding binding = {input,
                                            halyard_read_only(halyard_whole(NewBuffer({0})))};
  const halyard_bind_options bind = {sizeof(bind), &binding, 1};
  halyard_bound_plan* bound = nullptr;
  EXPECT_TRUE(IsInvalid(halyard_plan_bind(plan, device_, &bind, &bound), "read-only"));
  const halyard_value_options read_only = {.struct_size = sizeof(read_only), .read_only = 1};
  halyard_planner_transient(planner, "sum", 4, 0, &read_only);
  EXPECT_TRUE(
      IsInvalid(halyard_planner_plan(planner, nullptr, &plan), "\"sum\": it takes no read_only"));
}

TEST_F(CApiTest, RecorderGivesItsFirstErrorWhicheverSideFoundIt) {
  auto* recorder = Make(halyard_recorder_release, halyard_device_record, device_, nullptr);
  halyard_recorder_begin_concurrent(recorder);
  halyard_recorder_timestamp(recorder, {});
  halyard_recorder_dispatch(recorder, nullptr, nullptr, nullptr, 0);
  halyard_command_buffer* commands = nullptr;
  EXPECT_TRUE(IsInvalid(halyard_recorder_finish(recorder, &commands), "command 1 (Timestamp)"));
}

TEST_F(CApiTest, RecorderAndPlannerKeepTheirErrorsForTheEnd) {
  auto* recorder = Make(halyard_recorder_release, halyard_device_record, device_, nullptr);
  halyard_recorder_begin_concurrent(recorder);
  halyard_recorder_dispatch(recorder, nullptr, nullptr, nullptr, 0);
  halyard_recorder_timestamp(recorder, {});
  halyard_command_buffer* commands = nullptr;
  EXPECT_TRUE(IsInvalid(halyard_recorder_finish(recorder, &commands), "command 1: kernel is null"));

  auto* planner = Make(halyard_planner_release, halyard_planner_create);
  const halyard_value_options untagged = {};
  halyard_planner_constant(planner, "weight", 4, &untagged);
  halyard_plan* plan = nullptr;
  EXPECT_TRUE(IsInvalid(halyard_planner_plan(planner, nullptr, &plan), "\"weight\""));
}

TEST_F(CApiTest, ValueThatNoKernelCouldTakeIsRefusedUnread) {
  const halyard_argument huge = halyard_by_value("", SIZE_MAX / 2 + 1);
  const halyard_launch launch = halyard_launch_1d(1, 1);
  EXPECT_TRUE(Is(halyard_queue_dispatch(queue_, mix_, &launch, &huge, 1, nullptr),
                 HALYARD_OUT_OF_RANGE, "argument 0"));
}

}  // namespace
}  // namespace halyard::c
