// The row that times a graph of small dependent kernels, which read weights, with and without
// overlap.

#include <algorithm>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include "bench_layer_kernels.h"
#include "tools/bench/rows/rows.h"

namespace halyard::bench {
namespace {

constexpr size_t kLayerWidth = 512;
constexpr size_t kLayerWords = kLayerWidth * kLayerWidth;
constexpr size_t kVectorBytes = kLayerWidth * sizeof(uint32_t);

// The layers take the matrices in turn. The input is all ones.
std::vector<uint32_t> RunLayersOnHost(std::span<const uint32_t> matrices, size_t layers) {
  std::vector<uint32_t> input(kLayerWidth, 1), output(kLayerWidth);
  for (size_t layer = 0; layer < layers; ++layer, input.swap(output)) {
    const uint32_t* matrix = &matrices[layer * kLayerWords % matrices.size()];
    for (size_t row = 0; row < kLayerWidth; ++row) {
      output[row] = std::inner_product(input.begin(), input.end(), matrix + row * kLayerWidth, 1U);
    }
  }
  return input;
}

}  // namespace

absl::StatusOr<Costs> Overlapped(const Setting& setting) {
  const Device& device = setting.device;
  if (device.info().driver != "cuda") return Costs();
  const size_t layers = setting.is_simulated() ? 2 : 500;
  // Together the matrices are larger than any L2 cache.
  std::vector<uint32_t> words(std::min<size_t>(layers, 250) * kLayerWords);
  std::ranges::generate(words, std::minstd_rand());  // NOLINT(bugprone-random-generator-seed)
  const std::vector<uint32_t> expected = RunLayersOnHost(words, layers);

  HALYARD_ASSIGN_OR_RETURN(const Executable program, device.LoadExecutable(bench_layer_kernels()));
  HALYARD_ASSIGN_OR_RETURN(const Queue queue, device.CreateQueue());
  HALYARD_ASSIGN_OR_RETURN(const Buffer matrices, device.Allocate(words.size() * sizeof(uint32_t)));
  HALYARD_ASSIGN_OR_RETURN(const Buffer vectors, device.Allocate(2 * kVectorBytes));
  HALYARD_RETURN_IF_ERROR(queue.Upload(matrices, std::as_bytes(std::span(words))));
  const auto vector = [&](size_t layer) {
    return vectors.Slice(layer % 2 * kVectorBytes, kVectorBytes);
  };
  const auto check = [&]() -> absl::Status {
    std::vector<uint32_t> actual(kLayerWidth);
    HALYARD_RETURN_IF_ERROR(
        queue.Download(std::as_writable_bytes(std::span(actual)), vector(layers)));
    return actual == expected ? queue.Fill(vectors, 0)
                              : WrongResult("the last layer's output differs");
  };

  std::vector<Side> sides;
  for (const char* name : {"layer_overlapped", "layer_plain"}) {
    HALYARD_ASSIGN_OR_RETURN(const Kernel kernel, program.FindKernel(name));
    Recorder recorder = device.Record();
    recorder.Fill(vectors, 1);
    for (size_t layer = 0; layer < layers; ++layer) {
      recorder.Dispatch(kernel, {.workgroups = {kLayerWidth}},
                        {matrices.Slice(layer * kLayerWords % words.size() * sizeof(uint32_t)),
                         vector(layer), vector(layer + 1)});
    }
    HALYARD_ASSIGN_OR_RETURN(const CommandBuffer commands, recorder.Finish());
    const auto run = [&queue, commands]() -> absl::Status {
      HALYARD_RETURN_IF_ERROR(queue.Execute(commands));
      return queue.Finish();
    };
    sides.push_back({name, Timed(run), check});
  }
  return setting.Time(std::move(sides), Placement::kWithDevice);
}

}  // namespace halyard::bench
