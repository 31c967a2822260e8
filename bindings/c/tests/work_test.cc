#include <sys/mman.h>
#include <unistd.h>

#include <stdexcept>

#include "bindings/c/tests/fixture.h"

namespace halyard::c {
namespace {

constexpr uint32_t kOne = 1;

TEST_F(CApiTest, CommandBufferRunsWithSlotsBehindASemaphore) {
  halyard_buffer* counts = NewBuffer({2, 1, 1});
  halyard_buffer* words = NewBuffer({0, 0, 0, 0, 0, 0});
  auto* recorder = Make(halyard_recorder_release, halyard_device_record, device_, nullptr);
  halyard_recorder_begin_concurrent(recorder);
  halyard_recorder_copy(recorder, halyard_slot(1, 0, 4), halyard_range(counts, 0, 4));
  halyard_recorder_fill(recorder, halyard_slot(1, 4, 4), &kOne, sizeof(kOne));
  halyard_recorder_end_concurrent(recorder);
  const halyard_ref indirect = halyard_whole(counts);
  const halyard_launch launch = {.struct_size = sizeof(launch), .indirect = &indirect};
  const halyard_argument arguments[] = {halyard_by_ref(halyard_slot(1, 8, 8)),
                                        halyard_by_ref(halyard_slot(1, 0, HALYARD_TO_END)),
                                        halyard_by_value(&kOne, sizeof(kOne))};
  halyard_recorder_dispatch(recorder, mix_, &launch, arguments, 3);
  halyard_recorder_timestamp(recorder, halyard_slot(1, 16, 8));
  auto* commands = Make(halyard_command_buffer_release, halyard_recorder_finish, recorder);
  EXPECT_EQ(halyard_command_buffer_slot_count(commands), 2);

  halyard_semaphore* turn = NewSemaphore();
  const halyard_point points[] = {{turn, 1}, {turn, 2}};
  const halyard_order order = {sizeof(order), &points[0], 1, &points[1], 1};
  const halyard_ref table[] = {{}, halyard_whole(words)};
  EXPECT_OK(halyard_queue_execute(queue_, commands, table, 2, &order));
  EXPECT_TRUE(Is(halyard_semaphore_wait(turn, 2, 1000), HALYARD_DEADLINE_EXCEEDED));
  EXPECT_OK(halyard_semaphore_signal(turn, 1));
  EXPECT_OK(halyard_wait_all(points, 2, HALYARD_FOREVER));
  EXPECT_THAT(Download(words), testing::ElementsAre(2, 1, 7, 4, testing::Ne(0), testing::_));
}

TEST_F(CApiTest, NumberOfTheWrongKindIsRefusedOnBothPaths) {
  halyard_buffer* word = NewBuffer({2});
  const halyard_launch launch = halyard_launch_1d(1, 0);
  const float one = 1;
  EXPECT_EQ(halyard_kernel_get_info(mix_, 0)->parameters[2]->number_kind, HALYARD_NUMBER_INTEGER);
  // A part of a buffer takes the general path, and a whole one the quick path.
  for (const halyard_ref ref : {halyard_whole(word), halyard_range(word, 0, 4)}) {
    const auto mix = [&](halyard_argument add) {
      const halyard_argument arguments[] = {halyard_by_ref(ref), halyard_by_ref(ref), add};
      return halyard_queue_dispatch(queue_, mix_, &launch, arguments, 3, nullptr);
    };
    EXPECT_TRUE(Is(mix(halyard_by_float(&one, 4)), HALYARD_INVALID_ARGUMENT, "not a float"));
    EXPECT_TRUE(Is(mix(halyard_by_integer(&kOne, 3)), HALYARD_INVALID_ARGUMENT, "has 3 bytes"));
    EXPECT_OK(mix(halyard_by_integer(&kOne, 4)));
  }
  EXPECT_THAT(Download(word), testing::ElementsAre(22));
}

TEST_F(CApiTest, ReadOnlyImportIsProtectedUnlessTheOptionsAreOfTheFirstRelease) {
  uint32_t word = 0;
  halyard_import_options options = {.struct_size = sizeof(options), .read_only = 1};
  auto* immutable =
      Make(halyard_buffer_release, halyard_device_import, device_, &word, 4, &options);
  EXPECT_EQ(halyard_buffer_read_only(immutable), 1);
  EXPECT_TRUE(Is(halyard_queue_fill(queue_, halyard_whole(immutable), &kOne, 4, nullptr),
                 HALYARD_INVALID_ARGUMENT, "read-only"));

  options.struct_size = offsetof(halyard_import_options, read_only);
  auto* writable = Make(halyard_buffer_release, halyard_device_import, device_, &word, 4, &options);
  EXPECT_OK(halyard_queue_fill(queue_, halyard_whole(writable), &kOne, 4, nullptr));
  EXPECT_OK(halyard_buffer_wait_for_writes(immutable, HALYARD_FOREVER));
  EXPECT_EQ(word, 1);
}

TEST_F(CApiTest, ClosingAndFinishingAllReportAFailureOnce) {
  halyard_error_release(halyard_finish_all());
  const int empty = memfd_create("empty", MFD_CLOEXEC);
  const halyard_ref word = halyard_whole(NewBuffer({0}));
  auto* other = Make(halyard_queue_release, halyard_device_create_queue, device_, nullptr);
  EXPECT_OK(halyard_queue_read(queue_, word, empty, 0, nullptr));
  EXPECT_TRUE(Is(halyard_finish_all(), HALYARD_OUT_OF_RANGE, "no byte"));
  EXPECT_OK(halyard_queue_read(other, word, empty, 0, nullptr));
  EXPECT_TRUE(Is(halyard_device_close(device_), HALYARD_OUT_OF_RANGE, "no byte"));
  EXPECT_OK(halyard_finish_all());
  close(empty);
}

TEST_F(CApiTest, RecordedArgumentsOutliveTheHandlesThatTheyWereReadFrom) {
  halyard_buffer* to = NewBuffer({0});
  halyard_buffer* from = nullptr;
  EXPECT_OK(halyard_device_allocate(device_, 1024, nullptr, &from));
  EXPECT_OK(halyard_queue_fill(queue_, halyard_whole(from), &kOne, sizeof(kOne), nullptr));
  const halyard_launch launch = halyard_launch_1d(1, 0);
  const halyard_argument arguments[] = {halyard_by_ref(halyard_slot(0, 0, 4)),
                                        halyard_by_ref(halyard_read_only(halyard_whole(from))),
                                        halyard_by_value(&kOne, sizeof(kOne))};
  halyard_recorder* recorder = nullptr;
  halyard_command_buffer* commands = nullptr;
  EXPECT_OK(halyard_device_record(device_, nullptr, &recorder));
  halyard_recorder_dispatch(recorder, mix_, &launch, arguments, 3);
  halyard_buffer_release(from);
  EXPECT_OK(halyard_recorder_finish(recorder, &commands));
  halyard_recorder_release(recorder);
  const halyard_ref table = halyard_whole(to);
  EXPECT_OK(halyard_queue_execute(queue_, commands, &table, 1, nullptr));
  EXPECT_EQ(Download(to), Words{4});

  halyard_memory_use use = {sizeof(use)};
  EXPECT_OK(halyard_device_memory(device_, 0, &use));
  EXPECT_EQ(use.live_bytes, 256 + 1024);
  halyard_command_buffer_release(commands);
  EXPECT_OK(halyard_device_memory(device_, 0, &use));
  EXPECT_EQ(use.live_bytes, 256);
}

TEST_F(CApiTest, QueueOrderedMemoryPassesThroughAFile) {
  const int file = memfd_create("words", 0);
  halyard_buffer* words = NewBuffer({5, 6, 0, 0});
  auto* scratch = Make(halyard_buffer_release, halyard_queue_allocate, queue_, 8, nullptr, nullptr);
  EXPECT_OK(halyard_queue_write(queue_, file, 3, halyard_range(words, 0, 8), nullptr));
  EXPECT_OK(halyard_queue_read(queue_, halyard_range(scratch, 0, 4), file, 7, nullptr));
  EXPECT_OK(
      halyard_queue_copy(queue_, halyard_whole(words), halyard_range(scratch, 0, 4), nullptr));
  EXPECT_OK(halyard_queue_timestamp(queue_, halyard_range(words, 8, 8), nullptr));
  EXPECT_OK(halyard_queue_free(queue_, scratch, nullptr));
  close(file);
  EXPECT_THAT(Download(words), testing::ElementsAre(6, 6, testing::Ne(0), testing::_));
  EXPECT_EQ(halyard_buffer_address(scratch), 0);
}

TEST_F(CApiTest, SemaphoreIsQueriedRacedAndFailed) {
  halyard_semaphore* first = NewSemaphore();
  halyard_semaphore* second = NewSemaphore();
  EXPECT_OK(halyard_semaphore_signal(second, 5));
  uint64_t value = 0;
  size_t index = 0;
  const halyard_point points[] = {{first, 1}, {second, 1}};
  EXPECT_OK(halyard_semaphore_query(second, &value));
  EXPECT_OK(halyard_wait_any(points, 2, 0, &index));
  EXPECT_EQ(value, 5);
  EXPECT_EQ(index, 1);
  halyard_error* error = halyard_error_create(HALYARD_ABORTED, "mine");
  EXPECT_OK(halyard_semaphore_fail(first, error));
  halyard_error_release(error);
  EXPECT_TRUE(Is(halyard_semaphore_query(first, &value), HALYARD_ABORTED, "mine"));
}

struct Counts {
  static void Release(void* counts) { ++static_cast<Counts*>(counts)->releases; }

  uint64_t address = 0;
  int releases = 0;
};

TEST_F(CApiTest, ContextIsReleasedOnceWhetherItsFunctionRunsFailsIsSkippedOrIsRefused) {
  Counts counts;
  const halyard_ref word = halyard_whole(NewBuffer({0}));
  const auto note = [](void* context, const halyard_native_work* work) -> halyard_error* {
    static_cast<Counts*>(context)->address = work->buffers[0].address;
    return nullptr;
  };
  const auto fail = [](void*) { return halyard_error_create(HALYARD_ABORTED, "mine"); };
  EXPECT_OK(halyard_queue_native(queue_, &word, 1, note, Counts::Release, &counts, nullptr));
  EXPECT_OK(halyard_queue_call(queue_, fail, Counts::Release, &counts, nullptr));
  EXPECT_TRUE(Is(halyard_queue_finish(queue_, HALYARD_FOREVER), HALYARD_ABORTED, "mine"));
  EXPECT_TRUE(
      Is(halyard_queue_call(queue_, fail, Counts::Release, &counts, nullptr), HALYARD_ABORTED));
  EXPECT_TRUE(Is(halyard_queue_call(nullptr, fail, Counts::Release, &counts, nullptr),
                 HALYARD_INVALID_ARGUMENT, "queue is null"));
  EXPECT_TRUE(Is(halyard_queue_finish(queue_, HALYARD_FOREVER), HALYARD_ABORTED));
  EXPECT_EQ(counts.releases, 4);
  EXPECT_EQ(counts.address,
            halyard_buffer_address(static_cast<const halyard_buffer*>(word.object)));
}

TEST_F(CApiTest, ExceptionFromACallbackBecomesItsError) {
  const auto fail = [](void*) -> halyard_error* { throw std::runtime_error("thrown"); };
  EXPECT_OK(halyard_queue_call(queue_, fail, nullptr, nullptr, nullptr));
  EXPECT_TRUE(Is(halyard_queue_finish(queue_, HALYARD_FOREVER), HALYARD_INTERNAL, "thrown"));
}

TEST_F(CApiTest, PlanResolvesAliasesAndGivesReferencesForRecording) {
  auto* planner = Make(halyard_planner_release, halyard_planner_create);
  const halyard_value_options reshape = {.struct_size = sizeof(reshape), .read_only = 1};
  const halyard_value_options aligned = {sizeof(aligned), 4096};
  halyard_planner_constant(planner, "before", 4, nullptr);
  const auto part = halyard_planner_view(planner, "part", halyard_planner_named(planner, "weight"),
                                         128, HALYARD_TO_END, nullptr);
  const auto weight = halyard_planner_constant(planner, "weight", 132, &aligned);
  const auto same = halyard_planner_tie(planner, "same", part, 0, HALYARD_TO_END, &reshape);
  const auto sum = halyard_planner_transient(planner, "sum", 4, 1, nullptr);
  const auto result = halyard_planner_external(planner, "result", 4, nullptr);
  halyard_planner_use(planner, HALYARD_AFTER_LAST_STEP, &sum, 1);
  auto* plan = Make(halyard_plan_release, halyard_planner_plan, planner, nullptr);

  halyard_placement place = {sizeof(place)};
  EXPECT_OK(halyard_plan_locate(plan, same, &place));
  EXPECT_THAT(place, testing::FieldsAre(sizeof(place), weight, 0, 4096 + 128, 4));
  EXPECT_THAT(Make(halyard_text_release, halyard_plan_to_table, plan), testing::HasSubstr("same"));
  EXPECT_THAT(Make(halyard_text_release, halyard_plan_to_svg, plan), testing::HasSubstr("<svg"));

  halyard_buffer* words = NewBuffer({0, 0});
  const halyard_external_binding external = {result, halyard_range(words, 4, 4)};
  const halyard_bind_options options = {sizeof(options), &external, 1};
  auto* bound = Make(halyard_bound_plan_release, halyard_plan_bind, plan, device_, &options);
  halyard_plan_summary summary = {sizeof(summary)};
  EXPECT_OK(halyard_plan_get_summary(Make(halyard_plan_release, halyard_bound_plan_get_plan, bound),
                                     &summary));
  EXPECT_EQ(summary.allocation_count, 2);

  auto* loaded = Make(halyard_buffer_release, halyard_bound_plan_buffer, bound, weight);
  EXPECT_OK(halyard_queue_fill(queue_, halyard_whole(loaded), &kOne, sizeof(kOne), nullptr));
  EXPECT_OK(halyard_queue_copy(queue_, halyard_planned(bound, result), halyard_planned(bound, same),
                               nullptr));
  EXPECT_TRUE(Is(halyard_queue_fill(queue_, halyard_planned(bound, same), &kOne, 4, nullptr),
                 HALYARD_INVALID_ARGUMENT, "ReadOnly"));
  EXPECT_EQ(Download(words), (Words{0, 1}));
}

TEST_F(CApiTest, QueueOptionsAreReadUnlessTheyAreOfTheFirstRelease) {
  halyard_queue_options options = {.struct_size = sizeof(options),
                                   .role = HALYARD_QUEUE_ROLE_TRANSFER,
                                   .priority = HALYARD_QUEUE_PRIORITY_LOW};
  EXPECT_NE(Make(halyard_queue_release, halyard_device_create_queue, device_, &options), nullptr);
  halyard_queue* refused = nullptr;
  const auto create = [&] { return halyard_device_create_queue(device_, &options, &refused); };
  options.exclusive = 1;
  EXPECT_TRUE(Is(create(), HALYARD_RESOURCE_EXHAUSTED, "exclusive"));
  options.priority = 256;
  EXPECT_TRUE(Is(create(), HALYARD_INVALID_ARGUMENT, "priority"));
  options.priority = 0;
  options.role = 256;
  EXPECT_TRUE(Is(create(), HALYARD_INVALID_ARGUMENT, "role"));
  options.struct_size = offsetof(halyard_queue_options, role);
  EXPECT_NE(Make(halyard_queue_release, halyard_device_create_queue, device_, &options), nullptr);
}

TEST_F(CApiTest, LaunchIsNamedByItsLabelUnlessItIsOfTheFirstRelease) {
  halyard_launch launch = halyard_launch_1d(1, 0);
  launch.label = "layer 3";
  const auto dispatch = [&] {
    return halyard_queue_dispatch(queue_, mix_, &launch, nullptr, 0, nullptr);
  };
  EXPECT_TRUE(Is(dispatch(), HALYARD_INVALID_ARGUMENT, "\"layer 3\""));
  launch.struct_size = offsetof(halyard_launch, label);
  halyard_error* unnamed = dispatch();
  EXPECT_THAT(halyard_error_message(unnamed), testing::Not(testing::HasSubstr("layer 3")));
  EXPECT_TRUE(Is(unnamed, HALYARD_INVALID_ARGUMENT, "\"mix\""));
}

TEST_F(CApiTest, InferredBarriersAndALateDownloadGiveTheResultInOrder) {
  halyard_buffer* word = NewBuffer({0});
  EXPECT_GE(halyard_buffer_alignment_bytes(word), 256);
  const halyard_record_options options = {
      .struct_size = sizeof(options), .infer_barriers = 1, .max_threads = 1};
  auto* recorder = Make(halyard_recorder_release, halyard_device_record, device_, &options);
  const halyard_launch launch = halyard_launch_1d(1, 0);
  const halyard_argument arguments[] = {halyard_by_ref(halyard_whole(word)),
                                        halyard_by_ref(halyard_whole(word)),
                                        halyard_by_value(&kOne, sizeof(kOne))};
  for (int i = 0; i < 3; ++i) halyard_recorder_dispatch(recorder, mix_, &launch, arguments, 3);
  auto* commands = Make(halyard_command_buffer_release, halyard_recorder_finish, recorder);
  EXPECT_OK(halyard_queue_execute(queue_, commands, nullptr, 0, nullptr));

  halyard_semaphore* turn = NewSemaphore();
  const halyard_point points[] = {{turn, 1}, {turn, 2}};
  const halyard_order order = {sizeof(order), &points[0], 1, &points[1], 1};
  uint32_t result = 0;
  EXPECT_OK(halyard_queue_download_async(queue_, &result, 4, halyard_whole(word), &order));
  EXPECT_OK(halyard_semaphore_signal(turn, 1));
  EXPECT_OK(halyard_semaphore_wait(turn, 2, HALYARD_FOREVER));
  EXPECT_EQ(result, 13);
  EXPECT_TRUE(Is(halyard_queue_download_async(queue_, nullptr, 4, halyard_whole(word), nullptr),
                 HALYARD_INVALID_ARGUMENT, "to"));
}

TEST_F(CApiTest, CooperativeLaunchIsHeldToTheResidentWorkgroups) {
  auto* nothing =
      Make(halyard_kernel_release, halyard_executable_find_kernel, program_, "nothing", nullptr);
  uint32_t count = 0;
  EXPECT_OK(halyard_kernel_max_resident_workgroups(nothing, nullptr, 0, &count));
  halyard_launch launch = halyard_launch_1d(count, 0);
  launch.cooperative = 1;
  const auto dispatch = [&] {
    return halyard_queue_dispatch(queue_, nothing, &launch, nullptr, 0, nullptr);
  };
  EXPECT_OK(dispatch());
  ++launch.workgroups[0];
  EXPECT_TRUE(Is(dispatch(), HALYARD_OUT_OF_RANGE, "resident"));
  launch = halyard_launch_1d(2, 0);
  std::ranges::fill(launch.cluster_size, 2);
  EXPECT_TRUE(Is(dispatch(), HALYARD_UNIMPLEMENTED, "clusters"));
}

TEST_F(CApiTest, RecordedNativeFunctionAndAReferenceInAStructFollowASlot) {
  auto* echo = Make(halyard_kernel_release, halyard_executable_find_kernel, program_, "echo_struct",
                    nullptr);
  halyard_buffer* echoed = NewBuffer(Words(14));
  halyard_buffer* bound = NewBuffer({0});
  const halyard_ref slot = halyard_slot(0, 0, HALYARD_TO_END);
  const uint64_t mixed[3] = {};
  const uint8_t before = 0;
  const halyard_inner_ref inner = {8, slot};
  const halyard_argument arguments[] = {
      halyard_by_ref(halyard_whole(echoed)), halyard_by_value(&before, 1),
      halyard_by_struct(mixed, sizeof(mixed), &inner, 1), halyard_by_value(&kOne, sizeof(kOne))};
  const halyard_launch launch = halyard_launch_1d(1, 0);
  uint64_t address = 0;
  const auto note = [](void* context, const halyard_native_work* work) -> halyard_error* {
    *static_cast<uint64_t*>(context) = work->buffers[0].address;
    return nullptr;
  };
  auto* recorder = Make(halyard_recorder_release, halyard_device_record, device_, nullptr);
  halyard_recorder_dispatch(recorder, echo, &launch, arguments, 4);
  halyard_recorder_native(recorder, &slot, 1, note, nullptr, &address, nullptr);
  auto* commands = Make(halyard_command_buffer_release, halyard_recorder_finish, recorder);
  const halyard_ref table = halyard_whole(bound);
  EXPECT_OK(halyard_queue_execute(queue_, commands, &table, 1, nullptr));
  const Words words = Download(echoed);
  EXPECT_EQ(words[4] | uint64_t{words[5]} << 32, halyard_buffer_address(bound));
  EXPECT_EQ(address, halyard_buffer_address(bound));
}

}  // namespace
}  // namespace halyard::c
