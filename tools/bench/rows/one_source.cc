// The rows that time kernels which are written once, beside those written for one kind of device.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <span>

#include "bench_one_source_kernels.h"
#include "bench_tuned_kernels.h"
#include "tools/bench/kernels/one_source/interface.h"
#include "tools/bench/rows/rows.h"

namespace halyard::bench {
namespace one_source {
namespace {

struct Shape {
  uint32_t rows;
  uint32_t columns;
};

struct Problem {
  std::vector<std::byte> first;
  std::vector<std::byte> second;
  std::vector<float> expected;
  uint32_t workgroups;
};

class Numbers {  // NOLINT(bugprone-random-generator-seed): runs are to be alike.
 public:
  uint32_t Below(uint32_t end) { return random_() % end; }

  // From -4 to 4.
  std::vector<float> Floats(size_t count) {
    std::vector<float> floats(count);
    for (float& value : floats) value = static_cast<float>(Below(2049)) / 256 - 4;
    return floats;
  }

  // Returns a half from 1 to 2 of either sign, and its value. Few bits keep the sums exact.
  std::pair<uint16_t, double> Half() {
    const uint32_t negative = Below(2);
    const uint32_t quarters = Below(4);
    return {negative << 15 | 0x3c00 | quarters << 8, (negative ? -1 : 1) * (1 + quarters / 4.0)};
  }

 private:
  std::minstd_rand random_;
};

template <typename T>
std::vector<std::byte> BytesOf(const std::vector<T>& values) {
  const std::span bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

Problem ScaleAdd(Shape shape) {
  Numbers numbers;
  const std::vector<float> x = numbers.Floats(shape.rows * shape.columns);
  const std::vector<float> y = numbers.Floats(x.size());
  std::vector<float> sums(x.size());
  for (size_t i = 0; i < x.size(); ++i) sums[i] = x[i] + kAddendScale * y[i];
  return {BytesOf(x), BytesOf(y), sums, shape.rows};
}

// Each result is `finish(value, other, total)`, where `other` is the column's value in the second
// input, and `total` the row's sum of `term(value, other)`.
Problem Normalization(Shape shape, auto term, auto finish) {
  Numbers numbers;
  const std::vector<float> x = numbers.Floats(shape.rows * shape.columns);
  const std::vector<float> other = numbers.Floats(shape.columns);
  std::vector<float> results(x.size());
  for (size_t row = 0; row < x.size(); row += shape.columns) {
    double total = 0;
    for (size_t i = 0; i < shape.columns; ++i) total += term(x[row + i], other[i]);
    for (size_t i = 0; i < shape.columns; ++i) {
      results[row + i] = static_cast<float>(finish(x[row + i], other[i], total));
    }
  }
  return {BytesOf(x), BytesOf(other), results, shape.rows};
}

Problem RmsNorm(Shape shape) {
  return Normalization(
      shape, [](double x, double /*gain*/) { return x * x; },
      [shape](double x, double gain, double squares) {
        return x * gain / std::sqrt(squares / shape.columns + kNormEpsilon);
      });
}

Problem Softmax(Shape shape) {
  return Normalization(
      shape, [](double x, double mask) { return std::exp(x + mask); },
      [](double x, double mask, double total) { return std::exp(x + mask) / total; });
}

Problem HalfProduct(Shape shape) {
  Numbers numbers;
  const std::vector<float> x = numbers.Floats(shape.columns);
  std::vector<uint16_t> matrix(shape.rows * shape.columns);
  std::vector<float> sums(shape.rows);
  for (size_t i = 0; i < matrix.size(); ++i) {
    const auto [bits, value] = numbers.Half();
    matrix[i] = bits;
    sums[i / shape.columns] += static_cast<float>(value * x[i % shape.columns]);
  }
  return {BytesOf(matrix), BytesOf(x), sums, shape.rows / kProductRows};
}

Problem NibbleProduct(Shape shape) {
  Numbers numbers;
  std::vector<InputBlock> x(shape.columns / 32);
  std::vector<std::array<int8_t, 32>> inputs(x.size());
  for (size_t i = 0; i < x.size(); ++i) {
    for (int8_t& input : inputs[i]) input = static_cast<int8_t>(numbers.Below(255) - 127);
    std::memcpy(x[i].bytes, inputs[i].data(), sizeof(x[i].bytes));
    x[i].scale = static_cast<float>(1 + numbers.Below(3));
  }
  std::vector<WeightBlock> matrix(shape.rows * x.size());
  std::vector<float> sums(shape.rows);
  for (size_t i = 0; i < matrix.size(); ++i) {
    const auto [bits, scale] = numbers.Half();
    matrix[i].scale.bits = bits;
    for (uint16_t& nibbles : matrix[i].nibbles) nibbles = numbers.Below(1 << 16);
    const auto bytes = std::bit_cast<std::array<uint8_t, 16>>(matrix[i].nibbles);
    const std::array<int8_t, 32>& in = inputs[i % x.size()];
    int dot = 0;
    for (size_t j = 0; j < 16; ++j)
      dot += (bytes[j] % 16 - 8) * in[j] + (bytes[j] / 16 - 8) * in[16 + j];
    sums[i / x.size()] += static_cast<float>(dot * scale * x[i % x.size()].scale);
  }
  return {BytesOf(matrix), BytesOf(x), sums, shape.rows / kProductRows};
}

struct Task {
  const char* kernel;
  Problem (*make)(Shape shape);
  Shape small;  // It stays in a core's own caches.
  Shape large;  // Its arrays take 32 MB or more, and it has a multiple of 64 rows.
};

// In the order of `OneSource`. The widths are those of real models, and of a context of any length.
constexpr Task kTasks[] = {
    {"scale_add", ScaleAdd, {32, 576}, {2048, 4096}},
    {"rms_norm", RmsNorm, {32, 576}, {2048, 4096}},
    {"softmax", Softmax, {32, 500}, {2048, 4000}},
    {"matvec_f16", HalfProduct, {576, 576}, {4096, 4096}},
    {"matvec_q4", NibbleProduct, {1536, 576}, {14336, 4096}},
};

// The baseline may read up to one vector past an input's end.
absl::StatusOr<Buffer> UploadWithRoom(const Device& device, const Queue& queue,
                                      std::span<const std::byte> bytes) {
  HALYARD_ASSIGN_OR_RETURN(Buffer buffer, device.Allocate(bytes.size() + 64));
  HALYARD_RETURN_IF_ERROR(queue.Upload(buffer.Slice(0, bytes.size()), bytes));
  return buffer;
}

// It leaves zeros, so that the next turn cannot pass without computing.
absl::Status CheckAndClear(const Queue& queue, const Buffer& output,
                           const std::vector<float>& expected) {
  std::vector<float> actual(expected.size());
  HALYARD_RETURN_IF_ERROR(queue.Download(std::as_writable_bytes(std::span(actual)),
                                         output.Slice(0, 4 * actual.size())));
  const auto [wrong, right] = std::ranges::mismatch(
      actual, expected, [](float a, float b) { return std::abs(a - b) <= 2e-5f * std::abs(b); });
  if (wrong != actual.end()) {
    return WrongResult("number ", wrong - actual.begin(), " is ", *wrong, " instead of ", *right);
  }
  return queue.Fill(output, 0.0f);
}

// Returns the portable kernel, and then the hand-written one if the device has any.
absl::StatusOr<std::vector<Kernel>> FindKernels(const Device& device, const char* name) {
  HALYARD_ASSIGN_OR_RETURN(const Executable portable,
                           device.LoadExecutable(bench_one_source_kernels()));
  HALYARD_ASSIGN_OR_RETURN(const Kernel kernel, portable.FindKernel(name));
  if (device.info().driver != "cpu" && device.info().driver != "vulkan") return std::vector{kernel};
  HALYARD_ASSIGN_OR_RETURN(const Executable tuned, device.LoadExecutable(bench_tuned_kernels()));
  const absl::StatusOr<Kernel> twin = tuned.FindKernel(name);
  if (absl::IsNotFound(twin.status()) || absl::IsUnimplemented(twin.status()))
    return std::vector{kernel};
  HALYARD_RETURN_IF_ERROR(twin.status());
  return std::vector{kernel, *twin};
}

}  // namespace
}  // namespace one_source

absl::StatusOr<Costs> TimeOneSource(const Setting& setting, OneSource which, bool is_large) {
  const one_source::Task& task = one_source::kTasks[static_cast<size_t>(which)];
  const Device& device = setting.device;
  const bool is_software = device.info().kind == DeviceKind::kSoftwareGpu;
  one_source::Shape shape = is_large ? task.large : task.small;
  if (is_software && is_large) shape.rows /= 16;
  if (setting.is_simulated()) shape.rows = kProductRows;
  // In one command buffer, so that submitting it hardly counts.
  const uint32_t repeats = is_large || is_software || setting.is_simulated() ? 1 : 100;

  const one_source::Problem problem = task.make(shape);
  HALYARD_ASSIGN_OR_RETURN(const Queue queue, device.CreateQueue());
  HALYARD_ASSIGN_OR_RETURN(const Buffer first,
                           one_source::UploadWithRoom(device, queue, problem.first));
  HALYARD_ASSIGN_OR_RETURN(const Buffer second,
                           one_source::UploadWithRoom(device, queue, problem.second));
  HALYARD_ASSIGN_OR_RETURN(const Buffer output, device.Allocate(4 * problem.expected.size() + 64));
  HALYARD_RETURN_IF_ERROR(queue.Fill(output, 0.0f));
  HALYARD_ASSIGN_OR_RETURN(const std::vector<Kernel> kernels,
                           one_source::FindKernels(device, task.kernel));

  std::vector<Side> sides;
  for (const Kernel& kernel : kernels) {
    Recorder recorder = device.Record();
    for (uint32_t i = 0; i < repeats; ++i) {
      recorder.Dispatch(kernel, {.workgroups = {problem.workgroups}},
                        {first, second, output, shape.columns});
    }
    HALYARD_ASSIGN_OR_RETURN(const CommandBuffer commands, recorder.Finish());
    const auto run = [&queue, commands]() -> absl::Status {
      HALYARD_RETURN_IF_ERROR(queue.Execute(commands));
      return queue.Finish();
    };
    sides.push_back({sides.empty() ? "one source" : "hand-written", Timed(run, repeats),
                     [&] { return one_source::CheckAndClear(queue, output, problem.expected); }});
  }
  return setting.Time(std::move(sides), Placement::kWithDevice);
}

}  // namespace halyard::bench
