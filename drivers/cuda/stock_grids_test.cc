// The kernels of testing/grids.cu, from a fatbin whose cubin Halyard chooses.

#include <algorithm>
#include <array>

#include "drivers/cuda/testing/fixture.h"
#include "drivers/cuda/testing/stock.h"

namespace halyard::cts {
namespace {

Kernel GridKernel(const Device& device, const char* name, const KernelOptions& options = {}) {
  return Must(Must(device.LoadExecutable(Stock("grids.fatbin"))).FindKernel(name, options));
}

// Returns what `count` words that start as 0, 1 and so on are after a direct launch and a replay.
Words AfterTwoRuns(const Device& device, const Queue& queue, const Kernel& kernel,
                   const Launch& launch, size_t count) {
  Words words = Iota(count);
  const Buffer buffer = Must(device.Allocate(4 * count));
  Must(queue.Upload(buffer, AsBytes(words)));
  Must(queue.Dispatch(kernel, launch, {buffer}));
  Recorder recorder = device.Record();
  recorder.Dispatch(kernel, launch, {buffer});
  Must(queue.Execute(Must(recorder.Finish())));
  Must(queue.Download(std::as_writable_bytes(std::span(words)), buffer));
  return words;
}

// Each run of `period` words is rotated by `distance`.
Words Rotated(size_t count, size_t period, size_t distance) {
  Words words(count);
  for (size_t i = 0; i < count; ++i) words[i] = i / period * period + (i + distance) % period;
  return words;
}

TEST(StockGridTest, GridSyncGivesExactResultsAndNeedsACooperativeLaunch) {
  OnHopper("cuda", [](const Device& device, const Queue& queue) {
    const Kernel rotate = GridKernel(device, "rotate");
    const uint32_t count = Must(rotate.MaxResidentWorkgroups({.workgroup_size = {64}}));
    const Launch launch = {.workgroups = {count}, .workgroup_size = {64}, .cooperative = true};
    EXPECT_EQ(AfterTwoRuns(device, queue, rotate, launch, 64 * count),
              Rotated(64 * count, 64 * count, 2));
    ExpectError(queue.Dispatch(rotate, {}, {device.Allocate(4)}), kInvalidArgument,
                {"cooperative"});
  });
}

TEST(StockGridTest, ClustersShareTheirMemory) {
  OnHopper("cuda", [](const Device& device, const Queue& queue) {
    const Kernel pass_on = GridKernel(device, "pass_on");
    for (const uint32_t size : {3, 16}) {
      const Launch launch = {
          .workgroups = {2 * size}, .workgroup_size = {32}, .cluster_size = {size}};
      EXPECT_EQ(AfterTwoRuns(device, queue, pass_on, launch, 64 * size),
                Rotated(64 * size, 32 * size, 64));
    }
    ExpectError(pass_on.MaxResidentWorkgroups({.cluster_size = {17}}), kOutOfRange,
                {"limit of 16"});
  });
}

TEST(StockGridTest, DeclaredClusterSizeIsTheDefaultAndTheOnlyOne) {
  for (const ExecutableInfo& info : Must(InspectExecutable(Stock("grids.fatbin")))) {
    const auto pairs = std::ranges::find(info.kernels, "pass_on_in_pairs", &KernelInfo::name);
    EXPECT_EQ(pairs->cluster_size, (std::array<uint32_t, 3>{2, 1, 1})) << info.target;
  }
  OnHopper("cuda", [](const Device& device, const Queue& queue) {
    const Kernel pairs = GridKernel(device, "pass_on_in_pairs");
    Words words = Iota(4);
    const Buffer buffer = Must(device.Allocate(16));
    Must(queue.Upload(buffer, AsBytes(words)));
    Must(queue.Dispatch(pairs, {.workgroups = {4}}, {buffer}));
    Must(queue.Download(std::as_writable_bytes(std::span(words)), buffer));
    EXPECT_EQ(words, (Words{1, 0, 3, 2}));
    ExpectError(queue.Dispatch(pairs, {.workgroups = {4}, .cluster_size = {4}}, {buffer}),
                kInvalidArgument, {"the kernel declares"});
    ExpectError(queue.Dispatch(pairs, {.workgroups = {3}}, {buffer}), kInvalidArgument,
                {"do not divide"});
  });
}

absl::StatusOr<uint32_t> IncrementThrice(const Device& device, const Queue& queue,
                                         const Kernel& kernel) {
  const Buffer buffer = Must(device.Allocate(4));
  Recorder recorder = device.Record();
  recorder.Fill(buffer, 0);
  for (int i = 0; i < 3; ++i) recorder.Dispatch(kernel, {}, {buffer});
  Must(queue.Execute(Must(recorder.Finish())));
  uint32_t word = 0;
  HALYARD_RETURN_IF_ERROR(queue.Download(std::as_writable_bytes(std::span(&word, 1)), buffer));
  return word;
}

TEST(StockGridTest, KernelOverlapsOnlyIfTheUserSaysThatItWaits) {
  OnHopper("cuda", [](const Device& device, const Queue& queue) {
    EXPECT_FALSE(GridKernel(device, "increment").info().awaits_earlier_work);
    const Kernel increment = GridKernel(device, "increment", {.awaits_earlier_work = true});
    const auto run = [&] { EXPECT_EQ(Must(IncrementThrice(device, queue, increment)), 3U); };
    EXPECT_EQ(CountCalls(run)["cuGraphAddDependencies"], 3U);
  });
}

TEST(StockGridTest, PlantedMissingWaitFails) {
  OnHopper("cuda", [](const Device& device, const Queue& queue) {
    const Kernel hasty =
        GridKernel(device, "increment_without_waiting", {.awaits_earlier_work = true});
    ExpectError(IncrementThrice(device, queue, hasty), kDataLoss);
  });
}

}  // namespace
}  // namespace halyard::cts
