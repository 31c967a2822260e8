// Devices, buffers, streams and replay, through ggml's public calls.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <numeric>
#include <random>
#include <string_view>
#include <thread>
#include <vector>

#include "ggml-alloc.h"
#include "ggml-cpu.h"
#include "gmock/gmock.h"
#include "integrations/ggml/ops/graph.h"
#include "integrations/ggml/tests/op_test.h"

namespace halyard::ggml {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;
using ::testing::Not;

ggml_backend_dev_t FirstDevice() { return ggml_backend_reg_dev_get(Backend(), 0); }

ggml_backend_dev_t LastDevice() {
  return ggml_backend_reg_dev_get(Backend(), ggml_backend_reg_dev_count(Backend()) - 1);
}

size_t FreeBytes() {
  size_t free_bytes = 0, total_bytes = 0;
  ggml_backend_dev_memory(FirstDevice(), &free_bytes, &total_bytes);
  EXPECT_LE(free_bytes, total_bytes);
  return free_bytes;
}

std::vector<float> Counting(size_t count, float first) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

void Write(Tensor* tensor, const std::vector<float>& values) {
  ggml_backend_tensor_set(tensor, values.data(), 0, ggml_nbytes(tensor));
}

std::vector<float> Read(const Tensor* tensor) {
  std::vector<float> values(ggml_nelements(tensor));
  ggml_backend_tensor_get(tensor, values.data(), 0, ggml_nbytes(tensor));
  return values;
}

// A stream with a graph that rolls `x` by one place into `y`.
struct Roller {
  explicit Roller(ggml_backend_dev_t device, int64_t count = 4)
      : stream(ggml_backend_dev_init(device, nullptr)),
        x(ggml_new_tensor_1d(context.get(), GGML_TYPE_F32, count)),
        y(ggml_roll(context.get(), x, 1, 0, 0, 0)),
        buffer(ggml_backend_alloc_ctx_tensors(context.get(), stream.get())) {
    ggml_build_forward_expand(graph, y);
  }

  ggml_status Start() const { return ggml_backend_graph_compute_async(stream.get(), graph); }

  std::vector<float> Roll(const std::vector<float>& values) const {
    Write(x, values);
    EXPECT_EQ(ggml_backend_graph_compute(stream.get(), graph), GGML_STATUS_SUCCESS) << TakeLog();
    return Read(y);
  }

  ggml_context_ptr context{
      ggml_init({.mem_size = 1 << 20, .mem_buffer = nullptr, .no_alloc = true})};
  ggml_cgraph* graph = ggml_new_graph_custom(context.get(), 16, /*grads=*/false);
  ggml_backend_ptr stream;
  Tensor* x;
  Tensor* y;
  ggml_backend_buffer_ptr buffer;
};

TEST(BackendTest, DevicesAreNumberedAndAreNotTheHosts) {
  EXPECT_STREQ(ggml_backend_dev_name(FirstDevice()), "HALYARD0");
  EXPECT_EQ(ggml_backend_dev_name(LastDevice()),
            "HALYARD" + std::to_string(ggml_backend_reg_dev_count(Backend()) - 1));
  EXPECT_NE(ggml_backend_dev_type(FirstDevice()), GGML_BACKEND_DEVICE_TYPE_CPU);
  EXPECT_FALSE(ggml_backend_dev_supports_buft(FirstDevice(), ggml_backend_cpu_buffer_type()));
}

TEST(BackendTest, GraphIsRecordedForReplayOnceAndSeesNewInputs) {
  const Roller roller(FirstDevice());
  TakeLog();
  EXPECT_THAT(roller.Roll({1, 2, 3, 4}), ElementsAre(4, 1, 2, 3));
  EXPECT_THAT(TakeLog(), Not(HasSubstr("for replay")));
  EXPECT_THAT(roller.Roll({5, 6, 7, 8}), ElementsAre(8, 5, 6, 7));
  EXPECT_THAT(TakeLog(), HasSubstr("recorded 1 ops for replay"));
  EXPECT_THAT(roller.Roll({0, 9, 0, 0}), ElementsAre(0, 0, 9, 0));
  EXPECT_THAT(TakeLog(), Not(HasSubstr("for replay")));
}

TEST(BackendTest, ChangedGraphIsNotReplayed) {
  const Roller roller(FirstDevice());
  for (int i = 0; i < 3; ++i) roller.Roll({1, 2, 3, 4});
  roller.y->op_params[0] = 2;
  EXPECT_THAT(roller.Roll({1, 2, 3, 4}), ElementsAre(3, 4, 1, 2));
  std::swap(roller.x->data, roller.y->data);
  EXPECT_THAT(roller.Roll({5, 6, 7, 8}), ElementsAre(7, 8, 5, 6));
}

TEST(BackendTest, EqualGraphsInOtherBuffersAreKeptApart) {
  const Roller kept(FirstDevice());
  for (int i = 0; i < 4; ++i) {
    const Roller passing(FirstDevice());
    const auto mark = static_cast<float>(i);
    for (int run = 0; run < 3; ++run) {
      EXPECT_THAT(kept.Roll({mark, 0, 0, 0}), ElementsAre(0, mark, 0, 0));
      EXPECT_THAT(passing.Roll({0, mark, 0, 0}), ElementsAre(0, 0, mark, 0));
    }
  }
}

TEST(BackendTest, ThreadsShareADevice) {
  std::jthread threads[3];
  for (int i = 0; i < 3; ++i) {
    threads[i] = std::jthread([device = FirstDevice(), mark = static_cast<float>(i)] {
      const Roller roller(device);
      for (int run = 0; run < 20; ++run) {
        EXPECT_THAT(roller.Roll({mark, 7, 8, 9}), ElementsAre(9, mark, 7, 8));
      }
    });
  }
}

// The backend holds small writes back, and the random ones here overlap and fill its room.
TEST(BackendTest, WritesOfAnySizeKeepTheirOrder) {
  constexpr size_t kCount = 100'000;
  const Roller roller(FirstDevice(), kCount);
  std::vector<float> wanted = Counting(kCount, 0);
  Write(roller.x, wanted);
  std::minstd_rand random(19);  // NOLINT(bugprone-random-generator-seed): runs must repeat.
  for (int turn = 0; turn < 200; ++turn) {
    const size_t count = kCount >> random() % 18;
    const size_t first = random() % std::min<size_t>(kCount - count + 1, 64);
    const size_t offset_bytes = first * sizeof(float), size_bytes = count * sizeof(float);
    const bool clears = turn % 17 == 0;
    std::fill_n(&wanted[first], count, clears ? 0 : static_cast<float>(turn));
    if (clears) {
      ggml_backend_tensor_memset(roller.x, 0, offset_bytes, size_bytes);
    } else {
      ggml_backend_tensor_set(roller.x, &wanted[first], offset_bytes, size_bytes);
    }
    if (turn % 7 == 0) ggml_backend_synchronize(roller.stream.get());
    if (turn % 20 != 19) continue;
    ASSERT_EQ(Read(roller.x), wanted) << "turn " << turn;
  }
}

TEST(BackendTest, TransfersTakePinnedAndPlainMemory) {
  constexpr size_t kCount = 1000, kBytes = kCount * sizeof(float);
  const Roller roller(FirstDevice(), kCount);
  ggml_backend_buffer_type_t type = ggml_backend_dev_host_buffer_type(FirstDevice());
  ASSERT_EQ(type == nullptr, IsOnCpu());
  const ggml_backend_buffer_ptr pinned(ggml_backend_buft_alloc_buffer(
      IsOnCpu() ? ggml_backend_cpu_buffer_type() : type, 3 * kBytes));
  ASSERT_TRUE(ggml_backend_buffer_is_host(pinned.get()));
  std::vector<float> plain(3 * kCount), wanted = Counting(kCount, 0);
  std::ranges::rotate(wanted, wanted.end() - 1);
  for (float* memory :
       {static_cast<float*>(ggml_backend_buffer_get_base(pinned.get())), plain.data()}) {
    ggml_backend_tensor_memset(roller.x, 0, 0, kBytes);
    std::ranges::copy(Counting(kCount, 0), memory + kCount);
    ggml_backend_tensor_set_async(roller.stream.get(), roller.x, memory + kCount, 0, kBytes);
    ASSERT_EQ(roller.Start(), GGML_STATUS_SUCCESS);
    ggml_backend_tensor_get_async(roller.stream.get(), roller.y, memory + 2 * kCount, 0, kBytes);
    ggml_backend_synchronize(roller.stream.get());
    EXPECT_EQ(std::vector(memory + 2 * kCount, memory + 3 * kCount), wanted);
  }
}

TEST(BackendTest, CopyBetweenDevicesIsInTheOrderOfBoth) {
  constexpr size_t kCount = 20000;
  const Roller first(FirstDevice(), kCount), second(LastDevice(), kCount);
  const ggml_backend_event_ptr done(ggml_backend_event_new(LastDevice()));
  ggml_backend_event_synchronize(done.get());
  for (const float start : {1.0f, 5.0f}) {
    std::vector<float> values = Counting(kCount, start);
    Write(first.x, values);
    ASSERT_EQ(first.Start(), GGML_STATUS_SUCCESS);
    ggml_backend_tensor_copy_async(first.stream.get(), second.stream.get(), first.y, second.x);
    ggml_backend_buffer_clear(first.buffer.get(), 0);
    ASSERT_EQ(second.Start(), GGML_STATUS_SUCCESS);
    std::vector<float> got(kCount);
    ggml_backend_tensor_get_async(second.stream.get(), second.y, got.data(), 0,
                                  ggml_nbytes(second.y));
    ggml_backend_event_record(done.get(), second.stream.get());
    ggml_backend_event_wait(first.stream.get(), done.get());
    ggml_backend_synchronize(first.stream.get());
    std::ranges::rotate(values, values.end() - 2);
    EXPECT_EQ(got, values);
    ggml_backend_synchronize(second.stream.get());
  }
}

TEST(BackendTest, OpThatIsNotTakenFailsItsGraphAlone) {
  const Roller roller(FirstDevice());
  ggml_set_name(roller.y, "odd one");
  roller.y->op = GGML_OP_SILU_BACK;
  EXPECT_FALSE(ggml_backend_supports_op(roller.stream.get(), roller.y));
  EXPECT_EQ(roller.Start(), GGML_STATUS_FAILED);
  EXPECT_THAT(TakeLog(),
              HasSubstr("HALYARD0: SILU_BACK \"odd one\": the backend does not take it"));
  roller.y->op = GGML_OP_ROLL;
  EXPECT_THAT(roller.Roll({1, 2, 3, 4}), ElementsAre(4, 1, 2, 3));
}

TEST(BackendTest, TensorInAnotherBackendsMemoryFailsTheGraph) {
  const Roller roller(FirstDevice());
  const ggml_backend_buffer_ptr foreign(
      ggml_backend_buft_alloc_buffer(ggml_backend_cpu_buffer_type(), ggml_nbytes(roller.x)));
  roller.x->buffer = foreign.get();
  roller.x->data = ggml_backend_buffer_get_base(foreign.get());
  EXPECT_EQ(roller.Start(), GGML_STATUS_FAILED);
  EXPECT_THAT(TakeLog(), HasSubstr("is not in the device's memory"));
}

class ReorderTest : public OpTest {
 protected:
  std::vector<Tensor*> Reordered(const std::vector<Tensor*>& outputs) {
    ggml_cgraph* graph = ggml_new_graph(context);
    for (Tensor* output : outputs) ggml_build_forward_expand(graph, output);
    Tensor* last = ggml_mul_mat(context, Square(), x);
    ggml_build_forward_expand(graph, last);
    stream->iface.graph_optimize(stream.get(), graph);
    EXPECT_EQ(ggml_graph_node(graph, -1), last);
    return {NodesOf(*graph).begin(), NodesOf(*graph).end() - 1};
  }

  Tensor* Square() { return Random(GGML_TYPE_F32, {4, 4}); }

  Tensor* x = Square();
  Tensor* q = ggml_mul_mat(context, Square(), x);
};

TEST_F(ReorderTest, ProductsOfOneInputBecomeNeighbours) {
  Tensor* k = ggml_mul_mat(context, Square(), x);
  Tensor* v = ggml_mul_mat(context, Square(), x);
  Tensor *after_q = ggml_neg(context, q), *after_k = ggml_neg(context, k);
  EXPECT_THAT(Reordered({after_q, after_k, v}), ElementsAre(q, k, v, after_q, after_k));
}

TEST_F(ReorderTest, BiasesFollowTheLastProduct) {
  Tensor* k = ggml_mul_mat(context, Square(), x);
  Tensor *biased_q = ggml_add(context, q, Square()), *biased_k = ggml_add(context, k, Square());
  Tensor* after_q = ggml_neg(context, biased_q);
  EXPECT_THAT(Reordered({after_q, biased_k}), ElementsAre(q, k, biased_q, biased_k, after_q));
}

TEST_F(ReorderTest, ProductStaysBehindWhatMakesOrOverwritesItsSources) {
  Tensor* weights = ggml_neg(context, Square());
  Tensor* late = ggml_mul_mat(context, weights, x);
  EXPECT_THAT(Reordered({q, late}), ElementsAre(q, weights, late));
  Tensor* overwrite = ggml_neg_inplace(context, x);
  late = ggml_mul_mat(context, Square(), x);
  EXPECT_THAT(Reordered({q, overwrite, late}), ElementsAre(q, overwrite, late));
}

// Runs `body` in a new process with these devices, and expects its log to match.
#define EXPECT_IN_PROCESS(devices, body, log)                                 \
  GTEST_FLAG_SET(death_test_style, "threadsafe");                             \
  EXPECT_EXIT(                                                                \
      {                                                                       \
        setenv("GGML_HALYARD_DEVICES", devices, /*replace=*/1);               \
        body();                                                               \
        std::cerr << TakeLog();                                               \
        std::exit(testing::Test::HasFailure() ? EXIT_FAILURE : EXIT_SUCCESS); \
      },                                                                      \
      testing::ExitedWithCode(EXIT_SUCCESS), log)

TEST(BackendDeathTest, WrongUriLoadsNothingAndSaysWhy) {
  const auto load = [] { EXPECT_ANY_THROW(Backend()); };
  EXPECT_IN_PROCESS("cpu; gpu://0", load, "GGML_HALYARD_DEVICES: .*gpu");
  EXPECT_IN_PROCESS("cpu://9", load, "GGML_HALYARD_DEVICES: .*9");
}

TEST(BackendDeathTest, MemoryIsCountedRefusedAndGivenBack) {
  const auto exhaust = [] {
    EXPECT_EQ(FreeBytes(), 64 << 20);
    for (int i = 0; i < 2; ++i) {
      const Roller roller(FirstDevice(), 6 << 20);
      EXPECT_EQ(FreeBytes(), 16 << 20);
      EXPECT_EQ(ggml_backend_alloc_buffer(roller.stream.get(), 32 << 20), nullptr);
      ggml_backend_buffer_clear(roller.buffer.get(), 0);
      for (int run = 0; run < 3; ++run) EXPECT_EQ(roller.Start(), GGML_STATUS_SUCCESS);
    }
    EXPECT_EQ(FreeBytes(), 64 << 20);
  };
  EXPECT_IN_PROCESS("cpu?memory_limit=64MiB", exhaust, "HALYARD0: .*33554432");
}

// A conversion between the two kinds of 16-bit float passes through four bytes of scratch for each.
TEST(BackendDeathTest, ScratchIsReplacedAndNeverPilesUp) {
  const auto grow = [] {
    const Roller roller(FirstDevice());
    ggml_context* context = roller.context.get();
    Tensor* from = ggml_new_tensor_1d(context, GGML_TYPE_F16, 8 << 20);
    Tensor* to = ggml_new_tensor_1d(context, GGML_TYPE_BF16, 8 << 20);
    const ggml_backend_buffer_ptr buffer(
        ggml_backend_alloc_ctx_tensors(context, roller.stream.get()));
    ggml_backend_buffer_clear(buffer.get(), 0);
    for (const int64_t count : {3 << 20, 5 << 20, 8 << 20, 7 << 20}) {
      ggml_cgraph* graph = ggml_new_graph_custom(context, 16, /*grads=*/false);
      Tensor* copy = ggml_cpy(context, ggml_view_1d(context, from, count, 0),
                              ggml_view_1d(context, to, count, 0));
      ggml_build_forward_expand(graph, copy);
      for (Tensor* view : NodesOf(*graph)) ggml_backend_view_init(view);
      for (int run = 0; run < 2; ++run) {
        EXPECT_EQ(ggml_backend_graph_compute_async(roller.stream.get(), graph),
                  count < 8 << 20 ? GGML_STATUS_SUCCESS : GGML_STATUS_ALLOC_FAILED);
      }
    }
  };
  EXPECT_IN_PROCESS("cpu?memory_limit=63MiB", grow, "HALYARD0: .*ggml scratch");
}

TEST(BackendDeathTest, FailedDownloadGivesNanAndFailsLaterGraphs) {
  const auto read_unwritten = [] {
    const Roller roller(FirstDevice());
    EXPECT_THAT(Read(roller.y), Each(IsNan()));
    Write(roller.x, {1, 2, 3, 4});
    EXPECT_EQ(roller.Start(), GGML_STATUS_FAILED);
  };
  EXPECT_IN_PROCESS("cpu?check=1", read_unwritten, "HALYARD0: .*written");
}

// The two strides cancel in the tensor's size, and send the kernel far outside it.
TEST(BackendDeathTest, LostDeviceGivesNanAndFailsLaterGraphs) {
  const char* devices = std::getenv("GGML_HALYARD_DEVICES");
  if (devices == nullptr || !std::string_view(devices).starts_with("cuda")) {
    GTEST_SKIP() << "only CUDA is sure to survive a kernel's fault";
  }
  const auto lose = [] {
    const Roller roller(FirstDevice());
    const Tensor whole = *roller.x;
    for (Tensor* tensor : {roller.x, roller.y}) {
      tensor->ne[0] = 1, tensor->ne[1] = tensor->ne[2] = 2;
      tensor->nb[1] = size_t{1} << 40, tensor->nb[2] = -tensor->nb[1];
    }
    EXPECT_EQ(roller.Start(), GGML_STATUS_SUCCESS);
    std::vector<float> got(4);
    ggml_backend_tensor_get_async(roller.stream.get(), &whole, got.data(), 0, ggml_nbytes(&whole));
    ggml_backend_synchronize(roller.stream.get());
    EXPECT_THAT(got, Each(IsNan()));
    EXPECT_EQ(roller.Start(), GGML_STATUS_FAILED);
  };
  EXPECT_IN_PROCESS("cuda", lose, "HALYARD0: .*ILLEGAL_ADDRESS");
}

}  // namespace
}  // namespace halyard::ggml
