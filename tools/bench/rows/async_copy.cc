// The row that times the LLM sample's matrix product with and without the asynchronous copy.

#include <algorithm>
#include <bit>
#include <random>
#include <span>

#include "bench_matmul_kernels.h"
#include "samples/llm/kernels/interface.h"
#include "tools/bench/rows/rows.h"

namespace halyard::bench {
namespace {

using llm::kPanel;

struct Problem {
  llm::Product product;
  uint32_t tokens;   // Whole panels.
  uint32_t repeats;  // In one command buffer, so that submitting it hardly counts.
};

// The largest product in a prefill of SmolLM2-135M, and one that a simulator can do.
constexpr Problem kFullProblem = {{3072, 576, 0}, 256, 20};
constexpr Problem kSmallProblem = {{80, 48, 0}, 128, 1};

// Small integers, whose sums are exact in any order.
struct Operands {
  std::vector<uint16_t> matrix;  // Of bfloat16.
  std::vector<float> input;
  std::vector<float> expected;
};

Operands MakeOperands(const Problem& problem) {
  const size_t rows = problem.product.rows;
  const size_t columns = problem.product.columns;
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): runs are to be alike.
  const auto number = [&random] { return static_cast<float>(random() % 15) - 7; };
  Operands operands = {.matrix = std::vector<uint16_t>(rows * columns),
                       .input = std::vector<float>(columns * problem.tokens),
                       .expected = std::vector<float>(rows * problem.tokens)};
  std::ranges::generate(operands.input, number);
  for (size_t i = 0; i < rows * columns; ++i) {
    const float weight = number();
    operands.matrix[i] = std::bit_cast<uint32_t>(weight) >> 16;
    for (size_t panel = 0; panel < problem.tokens / kPanel; ++panel) {
      const float* in = &operands.input[(panel * columns + i % columns) * kPanel];
      float* out = &operands.expected[(panel * rows + i / columns) * kPanel];
      for (size_t token = 0; token < kPanel; ++token) out[token] += weight * in[token];
    }
  }
  return operands;
}

template <typename T>
absl::StatusOr<Buffer> Uploaded(const Device& device, const Queue& queue,
                                const std::vector<T>& values) {
  HALYARD_ASSIGN_OR_RETURN(Buffer buffer, device.Allocate(values.size() * sizeof(T)));
  HALYARD_RETURN_IF_ERROR(queue.Upload(buffer, std::as_bytes(std::span(values))));
  return buffer;
}

// It leaves zeros, so that the next turn cannot pass without multiplying.
absl::Status CheckAndClear(const Queue& queue, const Buffer& output,
                           const std::vector<float>& expected) {
  std::vector<float> actual(expected.size());
  HALYARD_RETURN_IF_ERROR(queue.Download(std::as_writable_bytes(std::span(actual)), output));
  const auto [wrong, right] = std::ranges::mismatch(actual, expected);
  if (wrong != actual.end()) {
    return WrongResult("number ", wrong - actual.begin(), " is ", *wrong, " instead of ", *right);
  }
  return queue.Fill(output, 0.0f);
}

absl::StatusOr<Costs> TimeProducts(const Setting& setting, const Executable& program,
                                   const Queue& queue) {
  const Device& device = setting.device;
  const Problem& problem = setting.is_simulated() ? kSmallProblem : kFullProblem;
  const Operands operands = MakeOperands(problem);
  HALYARD_ASSIGN_OR_RETURN(const Buffer matrix, Uploaded(device, queue, operands.matrix));
  HALYARD_ASSIGN_OR_RETURN(const Buffer input, Uploaded(device, queue, operands.input));
  HALYARD_ASSIGN_OR_RETURN(const Buffer output,
                           Uploaded(device, queue, std::vector<float>(operands.expected.size())));
  const Launch launch = {
      .workgroups = {(problem.product.rows - 1) / llm::kTileRows + 1, problem.tokens / kPanel}};

  std::vector<Side> sides;
  for (const char* name : {"multiply_async", "multiply_ordinary"}) {
    HALYARD_ASSIGN_OR_RETURN(const Kernel kernel, program.FindKernel(name));
    Recorder recorder = device.Record();
    for (uint32_t i = 0; i < problem.repeats; ++i) {
      recorder.Dispatch(kernel, launch,
                        {Bytes(problem.product), problem.tokens, matrix, input, output});
    }
    HALYARD_ASSIGN_OR_RETURN(const CommandBuffer commands, recorder.Finish());
    const auto multiply = [&queue, commands]() -> absl::Status {
      HALYARD_RETURN_IF_ERROR(queue.Execute(commands));
      return queue.Finish();
    };
    sides.push_back({name, Timed(multiply, problem.repeats),
                     [&] { return CheckAndClear(queue, output, operands.expected); }});
  }
  return setting.Time(std::move(sides), Placement::kWithDevice);
}

}  // namespace

absl::StatusOr<Costs> AsyncCopy(const Setting& setting) {
  const Device& device = setting.device;
  const std::string& driver = device.info().driver;
  if (driver != "amdgpu" && driver != "cuda" && driver != "hip") return Costs();

  HALYARD_ASSIGN_OR_RETURN(const Executable program, device.LoadExecutable(bench_matmul_kernels()));
  HALYARD_ASSIGN_OR_RETURN(const Queue queue, device.CreateQueue());
  uint32_t has_direct_copy = 0;
  HALYARD_RETURN_IF_ERROR(queue.Download(std::as_writable_bytes(std::span(&has_direct_copy, 1)),
                                         program.FindGlobal("has_direct_copy")));
  if (has_direct_copy == 0) return Costs();
  return TimeProducts(setting, program, queue);
}

}  // namespace halyard::bench
