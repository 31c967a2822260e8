#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>
#include <thread>

#include "bindings/c/tests/fixture.h"
#include "cts_spirv_kernels.h"

namespace halyard::c {
namespace {

template <typename Info>
const Info* Named(const Info* const* list, size_t count, const std::string& name) {
  const auto found =
      std::find_if(list, list + count, [&](auto* info) { return info->name == name; });
  return found != list + count ? *found : nullptr;
}

TEST_F(CApiTest, ListingAndTheOpenDeviceAgree) {
  const auto* list = Make(halyard_driver_list_release, halyard_list_devices);
  for (const halyard_driver_info* driver : std::span(list->drivers, list->driver_count)) {
    EXPECT_EQ(driver->error == nullptr, driver->device_count > 0) << driver->name;
  }
  const halyard_driver_info* cpu = Named(list->drivers, list->driver_count, "cpu");
  ASSERT_NE(cpu, nullptr);
  const halyard_device_info* info = halyard_device_get_info(device_, 0b10);
  EXPECT_EQ(info->struct_size, sizeof(*info));
  EXPECT_STREQ(info->uri, "cpu://0");
  EXPECT_STREQ(info->targets[0], cpu->devices[0]->targets[0]);
  EXPECT_EQ(info->kind, HALYARD_DEVICE_KIND_CPU);
  EXPECT_EQ(info->max_workgroup_size[2], 1024);
  EXPECT_EQ(info->capabilities, 127 - HALYARD_CAPABILITY_NATIVE_STREAM);
  EXPECT_EQ(halyard_device_get_info(device_, 0b100), nullptr);
  EXPECT_EQ(halyard_device_physical_device_count(device_), 2);
  EXPECT_EQ(halyard_device_peers(device_, 0), 0b11);
}

TEST_F(CApiTest, ReflectionGivesKernelsParametersAndGlobals) {
  const halyard_kernel_info* mix = halyard_kernel_get_info(mix_, 0);
  ASSERT_EQ(mix->parameter_count, 3);
  EXPECT_EQ(mix->parameters[1]->kind, HALYARD_PARAMETER_POINTER);
  EXPECT_EQ(mix->parameters[2]->kind, HALYARD_PARAMETER_VALUE);
  EXPECT_EQ(mix->parameters[2]->offset_bytes, 16);
  const halyard_executable_info* loaded = halyard_executable_get_info(program_, 0);
  EXPECT_EQ(Named(loaded->globals, loaded->global_count, "totals")->size_bytes, 16);

  const auto* list = Make(halyard_variant_list_release, halyard_inspect_executable,
                          cts_portable_kernels().data(), cts_portable_kernels().size());
  EXPECT_GT(list->variant_count, 1);
  const std::span variants(list->variants, list->variant_count);
  const auto same = std::ranges::find(variants, std::string_view(loaded->target),
                                      [](const auto* variant) { return variant->target; });
  ASSERT_NE(same, variants.end());
  EXPECT_EQ((*same)->kernel_count, loaded->kernel_count);
}

TEST_F(CApiTest, ReflectionOfSpirvGivesSetsAndBindings) {
  const auto* list = Make(halyard_variant_list_release, halyard_inspect_executable,
                          cts_spirv_kernels().data(), cts_spirv_kernels().size());
  const halyard_executable_info* spirv = list->variants[0];
  if (spirv->reflected == 0) GTEST_SKIP() << "this build has no vulkan driver";
  const auto* kernel = Named(spirv->kernels, spirv->kernel_count, "descriptors");
  EXPECT_EQ(kernel->parameters[1]->binding, 3);
  EXPECT_EQ(kernel->parameters[2]->set, 1);
  EXPECT_EQ(kernel->sizes_depend_on_constants, 0);
  EXPECT_EQ(Named(spirv->kernels, spirv->kernel_count, "specialized")->sizes_depend_on_constants,
            1);
}

TEST_F(CApiTest, FeaturesAreBitsWithARangeOfSubgroupSizes) {
  const halyard_device_info* info = halyard_device_get_info(device_, 0);
  EXPECT_EQ(info->features, HALYARD_FEATURE_INT8 | HALYARD_FEATURE_INT16 | HALYARD_FEATURE_INT64 |
                                HALYARD_FEATURE_FLOAT16 | HALYARD_FEATURE_FLOAT64 |
                                HALYARD_FEATURE_SUBGROUP_VOTE | HALYARD_FEATURE_SUBGROUP_BALLOT |
                                HALYARD_FEATURE_SUBGROUP_SHUFFLE |
                                HALYARD_FEATURE_SUBGROUP_ARITHMETIC);
  EXPECT_EQ(info->min_subgroup_size, 1);
  EXPECT_EQ(info->max_subgroup_size, 1);
  EXPECT_EQ(info->matrix_shape_count, 0);
}

TEST_F(CApiTest, ExecutableIsDescribedOnceThoughThreadsRaceToAsk) {
  const halyard_executable_info* others = nullptr;
  std::thread other([&] { others = halyard_executable_get_info(program_, 0b10); });
  const halyard_executable_info* mine = halyard_executable_get_info(program_, 0b10);
  other.join();
  ASSERT_NE(mine, nullptr);
  EXPECT_EQ(mine, others);
  EXPECT_EQ(mine->struct_size, sizeof(*mine));
  EXPECT_EQ(halyard_executable_get_info(program_, 0b100), nullptr);
}

TEST_F(CApiTest, DescriptionOfOneKernelOutlivesItsExecutable) {
  halyard_executable* program = nullptr;
  EXPECT_OK(halyard_device_load_executable(device_, cts_portable_kernels().data(),
                                           cts_portable_kernels().size(), nullptr, &program));
  const auto* mix = Make(halyard_kernel_description_release, halyard_executable_describe_kernel,
                         program, "mix", 0);
  EXPECT_TRUE(Is(halyard_executable_describe_kernel(program, "mixer", 0, &mix), HALYARD_NOT_FOUND,
                 "mixer"));
  halyard_executable_release(program);
  EXPECT_STREQ(mix->kernel->name, "mix");
  EXPECT_STREQ(mix->kernel->problem, "");
  ASSERT_EQ(mix->kernel->parameter_count, 3);
  EXPECT_STREQ(mix->kernel->parameters[2]->name, "add");
}

TEST_F(CApiTest, EachKernelOptionReachesTheLibraryUnlessTheStructIsTooOldToHaveIt) {
  const auto find = [&](const halyard_kernel_options& options) {
    halyard_kernel* kernel = nullptr;
    halyard_error* error = halyard_executable_find_kernel(program_, "mix", &options, &kernel);
    halyard_kernel_release(kernel);
    return error;
  };
  constexpr size_t kSize = sizeof(halyard_kernel_options);
  const uint32_t value = 1;
  const halyard_constant constant = {5, &value, sizeof(value)};
  const halyard_array_length array = {2, 3, 4};
  EXPECT_OK(find({kSize, &constant, 1, /*ignore_unknown_constants=*/1, /*subgroup_size=*/1}));
  EXPECT_TRUE(Is(find({.struct_size = kSize, .ignore_unknown_constants = 2}),
                 HALYARD_INVALID_ARGUMENT, "not 0 or 1"));
  EXPECT_TRUE(Is(find({.struct_size = kSize, .subgroup_size = 32}), HALYARD_UNIMPLEMENTED, "32"));
  EXPECT_TRUE(Is(find({.struct_size = kSize, .array_lengths = &array, .array_length_count = 1}),
                 HALYARD_INVALID_ARGUMENT, "set 2, binding 3"));
  EXPECT_TRUE(Is(find({.struct_size = kSize, .array_length_count = 1}), HALYARD_INVALID_ARGUMENT,
                 "array_lengths is null"));
  EXPECT_OK(find({.struct_size = offsetof(halyard_kernel_options, ignore_unknown_constants),
                  .subgroup_size = 32}));
}

TEST_F(CApiTest, BufferDescribesItselfAndIsCountedUntilItsLastRelease) {
  const halyard_allocate_options options = {sizeof(options), HALYARD_MEMORY_HOST, 0b10};
  halyard_buffer* whole = nullptr;
  EXPECT_OK(halyard_device_allocate(device_, 1000, &options, &whole));
  halyard_buffer* slice = nullptr;
  EXPECT_OK(halyard_buffer_slice(whole, 100, HALYARD_TO_END, &slice));
  EXPECT_EQ(halyard_buffer_size_bytes(slice), 900);
  EXPECT_EQ(halyard_buffer_offset_bytes(slice), 100);
  EXPECT_EQ(halyard_buffer_memory(slice), HALYARD_MEMORY_HOST);
  EXPECT_EQ(halyard_buffer_affinity(slice), 0b10);
  EXPECT_EQ(halyard_buffer_address(slice), halyard_buffer_address(whole) + 100);
  EXPECT_EQ(halyard_buffer_data(slice), static_cast<char*>(halyard_buffer_data(whole)) + 100);

  halyard_memory_use use = {sizeof(use)};
  halyard_buffer_release(whole);
  halyard_buffer_release(halyard_buffer_retain(slice));
  EXPECT_OK(halyard_device_memory(device_, 0b10, &use));
  EXPECT_EQ(use.host_live_bytes, 1024);
  halyard_buffer_release(slice);
  EXPECT_OK(halyard_device_trim(device_));
  EXPECT_OK(halyard_device_memory(device_, 0, &use));
  EXPECT_EQ(use.host_reserved_bytes, 0);
}

TEST_F(CApiTest, ImportsAreReleasedOnceAndNotAfterAFailure) {
  uint32_t word = 7;
  int releases = 0;
  halyard_import_options options = {sizeof(options),
                                    [](void* count) { ++*static_cast<int*>(count); }, &releases};
  halyard_buffer* host = nullptr;
  halyard_buffer* again = nullptr;
  EXPECT_OK(halyard_device_import(device_, &word, sizeof(word), &options, &host));
  EXPECT_OK(halyard_device_import_native(device_, halyard_buffer_native(host), &options, &again));
  EXPECT_EQ(Download(again), Words{7});
  options.affinity = 0b100;
  EXPECT_TRUE(Is(halyard_device_import(device_, &word, sizeof(word), &options, &host),
                 HALYARD_INVALID_ARGUMENT, "0x4"));
  halyard_buffer_release(host);
  halyard_buffer_release(again);
  EXPECT_EQ(releases, 2);
}

TEST_F(CApiTest, GlobalsAndQueuesTakeAnAffinity) {
  const halyard_queue_options second = {sizeof(second), 0b10};
  EXPECT_EQ(halyard_queue_affinity(
                Make(halyard_queue_release, halyard_device_create_queue, device_, &second)),
            0b10);
  EXPECT_EQ(halyard_buffer_affinity(Make(halyard_buffer_release, halyard_executable_find_global,
                                         program_, "totals", 0b10)),
            0b10);
  halyard_native_device native = {sizeof(native), 9};
  EXPECT_OK(halyard_device_native(device_, 0b10, &native));
  EXPECT_EQ(native.device, 0);
}

TEST_F(CApiTest, ObjectsKeepTheirLabels) {
  const halyard_allocate_options buffer = {.struct_size = sizeof(buffer), .label = "b"};
  const halyard_queue_options queue = {.struct_size = sizeof(queue), .label = "q"};
  const halyard_record_options commands = {.struct_size = sizeof(commands), .label = "c"};
  const halyard_semaphore_options semaphore = {.struct_size = sizeof(semaphore), .label = "s"};
  auto* recorder = Make(halyard_recorder_release, halyard_device_record, device_, &commands);
  const std::string labels[] = {
      halyard_buffer_label(
          Make(halyard_buffer_release, halyard_device_allocate, device_, 4, &buffer)),
      halyard_queue_label(
          Make(halyard_queue_release, halyard_device_create_queue, device_, &queue)),
      halyard_command_buffer_label(
          Make(halyard_command_buffer_release, halyard_recorder_finish, recorder)),
      halyard_semaphore_label(
          Make(halyard_semaphore_release, halyard_semaphore_create, &semaphore)),
      halyard_queue_label(queue_)};
  EXPECT_THAT(labels, testing::ElementsAre("b", "q", "c", "s", ""));
}

TEST_F(CApiTest, ErrorsOfTheLibraryKeepTheirCodeAndMessage) {
  halyard_device* device = nullptr;
  EXPECT_TRUE(Is(halyard_open_device("abacus", &device), HALYARD_INVALID_ARGUMENT, "abacus"));
  EXPECT_EQ(device, nullptr);
  EXPECT_TRUE(Is(halyard_load_driver_plugin("/missing.so"), HALYARD_NOT_FOUND, "missing.so"));
  const uint32_t value = 1;
  const halyard_constant constant = {5, &value, sizeof(value)};
  const halyard_kernel_options options = {sizeof(options), &constant, 1};
  halyard_kernel* kernel = nullptr;
  EXPECT_TRUE(Is(halyard_executable_find_kernel(program_, "mix", &options, &kernel),
                 HALYARD_INVALID_ARGUMENT, "no constant 5"));
  EXPECT_OK(halyard_device_close(device_));
  EXPECT_TRUE(Is(halyard_queue_barrier(queue_, nullptr), HALYARD_FAILED_PRECONDITION, "closed"));
  EXPECT_THAT(halyard_version(), testing::MatchesRegex("[0-9]+\\.[0-9]+\\.[0-9]+"));
}

}  // namespace
}  // namespace halyard::c
