// Random graphs that are built of what the backend fuses. ggml's scheduler allocates them, so
// results take the memory of dead tensors as they do in a model.

#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "ggml-alloc.h"
#include "ggml-cpu.h"
#include "integrations/ggml/tests/op_test.h"

namespace halyard::ggml {
namespace {

using Node = ggml_tensor*;

ggml_context_ptr NewContext() {
  return ggml_context_ptr(
      ggml_init({.mem_size = 4 << 20, .mem_buffer = nullptr, .no_alloc = true}));
}

// The same seed gives the same graph and inputs. Each step has a row of `width_` for each token.
class RandomGraph {
 public:
  explicit RandomGraph(int seed) : random_(seed) {
    steps_ = {ggml_scale(c_, Leaf({width_, tokens_}), 1.5f), ggml_neg(c_, Leaf({width_, tokens_}))};
    for (int count = 3 + Below(8); count > 0; --count) {
      Node step = NewStep(EarlierStep());
      steps_.push_back(step);
      if (OneIn(2)) ggml_build_forward_expand(graph_, step);
    }
    for (Node step : {steps_.back(), EarlierStep()}) {
      Node output = step->view_src != nullptr ? ggml_cont(c_, step) : step;
      ggml_set_output(output);
      Keep(output);
    }
  }

  // Returns the values of all the outputs. The leaves are in the memory of the first backend.
  std::vector<float> Compute(std::vector<ggml_backend_t> backends) {
    const ggml_backend_buffer_ptr buffer(
        ggml_backend_alloc_ctx_tensors(leaves_.get(), backends[0]));
    for (Node leaf = ggml_get_first_tensor(leaves_.get()); leaf != nullptr;
         leaf = ggml_get_next_tensor(leaves_.get(), leaf)) {
      Fill(leaf);
    }
    const ggml_backend_sched_ptr scheduler(
        ggml_backend_sched_new(backends.data(), nullptr, static_cast<int>(backends.size()),
                               GGML_DEFAULT_GRAPH_SIZE, /*parallel=*/false, /*op_offload=*/true));
    EXPECT_EQ(ggml_backend_sched_graph_compute(scheduler.get(), graph_), GGML_STATUS_SUCCESS);
    EXPECT_EQ(ggml_backend_sched_get_n_splits(scheduler.get()), 1);
    std::vector<float> values;
    for (Node output : outputs_) {
      EXPECT_EQ(ggml_backend_sched_get_tensor_backend(scheduler.get(), output), backends[0]);
      const size_t start = values.size();
      values.resize(start + ggml_nelements(output));
      ggml_backend_tensor_get(output, &values[start], 0, ggml_nbytes(output));
    }
    return values;
  }

 private:
  static constexpr int kHeadSize = 32, kCacheSlots = 32, kExperts = 8;

  int Below(size_t count) { return static_cast<int>(random_() % count); }
  bool OneIn(int count) { return Below(count) == 0; }

  Node Leaf(const Shape& shape, ggml_type type = GGML_TYPE_F32) {
    return ggml_new_tensor(leaves_.get(), type, static_cast<int>(shape.size()), shape.data());
  }

  // Positions and slots count from 3. Matrices are small, so that their products stay near 1.
  void Fill(Node leaf) {
    const size_t size = ggml_element_size(leaf);
    std::vector<float> values(ggml_nelements(leaf));
    if (leaf->type != GGML_TYPE_F32) {
      for (size_t i = 0; i < values.size(); ++i) {
        const uint64_t index = i + 3;
        ggml_backend_tensor_set(leaf, &index, i * size, size);
      }
      return;
    }
    const float bound = leaf->ne[1] >= width_ ? 0.2f : 1;
    for (float& value : values) value = std::uniform_real_distribution(-bound, bound)(random_);
    ggml_backend_tensor_set(leaf, values.data(), 0, ggml_nbytes(leaf));
  }

  void Keep(Node output) {
    outputs_.push_back(output);
    ggml_build_forward_expand(graph_, output);
  }

  // A fusion must then store the node, or leave it out.
  void MaybeShare(Node node) {
    if (OneIn(4)) steps_.push_back(node);
  }

  Node EarlierStep() {
    return steps_[OneIn(3) ? Below(steps_.size()) : steps_.size() - 1 - Below(2)];
  }
  Node Weights(const Shape& shape) { return OneIn(4) ? ggml_neg(c_, Leaf(shape)) : Leaf(shape); }
  Node Operand() { return OneIn(2) ? Weights({width_}) : EarlierStep(); }
  Node Product(Node x) { return MaybeAdd(ggml_mul_mat(c_, Weights({width_, width_}), x)); }
  Node Norm(Node x) { return ggml_mul(c_, ggml_rms_norm(c_, x, 1e-3f), Operand()); }
  Node MaybeAdd(Node x) { return OneIn(2) ? Add(x) : x; }

  Node Add(Node x) {
    Node y = Operand();
    return ggml_are_same_shape(x, y) && OneIn(2) ? ggml_add(c_, y, x) : ggml_add(c_, x, y);
  }

  Node Rope(Node x) {
    x = ggml_reshape_3d(c_, x, kHeadSize, width_ / kHeadSize, tokens_);
    if (OneIn(2)) x = ggml_mul(c_, ggml_rms_norm(c_, x, 1e-3f), Leaf({kHeadSize}));
    x = ggml_rope(c_, x, positions_, kHeadSize, GGML_ROPE_TYPE_NEOX);
    return OneIn(3) ? ggml_scale(c_, x, 0.5f) : x;
  }

  Node FeedForward(Node x) {
    Node gate = Product(x);
    Node up = Product(x);
    MaybeShare(gate);
    MaybeShare(x);
    return MaybeAdd(ggml_swiglu_split(c_, gate, up));
  }

  // Returns the queries, and stores the keys and the values.
  Node BeforeAttention(Node x) {
    Node q = Rope(Product(x));
    Node k = Rope(Product(x));
    Node v = Product(x);
    for (Node node : {q, v, k}) ggml_build_forward_expand(graph_, node);
    for (Node node : {k, v}) {
      Node rows = ggml_view_2d(c_, node, width_, tokens_, width_ * sizeof(float), 0);
      Keep(ggml_set_rows(c_, Leaf({width_, kCacheSlots}), rows, slots_));
    }
    MaybeShare(v);
    return ggml_reshape_2d(c_, q, width_, tokens_);
  }

  Node Experts(Node x) {
    const int used = 2 + Below(2);
    const bool softmax_of_all = OneIn(2);
    Node scores = ggml_mul_mat(c_, Leaf({width_, kExperts}), ggml_rms_norm(c_, x, 1e-3f));
    if (softmax_of_all) scores = ggml_soft_max(c_, scores);
    Node ids = ggml_argsort_top_k(c_, scores, used);
    Node shares = ggml_get_rows(c_, ggml_reshape_3d(c_, scores, 1, kExperts, tokens_), ids);
    if (!OneIn(3)) {
      shares = ggml_reshape_2d(c_, shares, used, tokens_);
      shares = softmax_of_all ? ggml_div(c_, shares,
                                         ggml_clamp(c_, ggml_sum_rows(c_, shares), 1e-4f, INFINITY))
                              : ggml_soft_max(c_, shares);
      shares = ggml_reshape_3d(c_, shares, 1, used, tokens_);
    }
    if (OneIn(2)) shares = ggml_scale(c_, shares, 0.7f);
    ggml_build_forward_expand(graph_, shares);

    const auto product = [&](Node input) {
      Node y = ggml_mul_mat_id(c_, Leaf({width_, width_, kExperts}), input, ids);
      return OneIn(2) ? ggml_add_id(c_, y, Leaf({width_, kExperts}), ids) : y;
    };
    x = ggml_reshape_3d(c_, x, width_, 1, tokens_);
    Node gate = product(x);
    Node parts = ggml_mul(c_, product(ggml_swiglu_split(c_, gate, product(x))), shares);
    Node sum = nullptr;
    for (int i = 0; i < used; ++i) {
      Node part = ggml_view_2d(c_, parts, width_, tokens_, parts->nb[2], i * parts->nb[1]);
      sum = sum != nullptr ? ggml_add(c_, sum, part) : part;
    }
    return MaybeAdd(sum);
  }

  Node NewStep(Node x) {
    switch (Below(11)) {
      case 0:
        return Product(x);
      case 1:
        return FeedForward(OneIn(2) ? Norm(x) : x);
      case 2:
        return BeforeAttention(OneIn(2) ? Norm(x) : x);
      case 3:
        return MaybeAdd(Norm(MaybeAdd(x)));
      case 4:
        return ggml_mul(c_, ggml_tanh(c_, x), Operand());
      case 5:
        return Add(ggml_scale(c_, x, 0.5f));
      case 6:
        return MaybeAdd(ggml_mul(c_, ggml_norm(c_, MaybeAdd(x), 1e-3f), Operand()));
      case 7:
        return ggml_reshape_2d(c_, Rope(x), width_, tokens_);
      case 8:
        return Add(x);
      default:
        return Experts(x);
    }
  }

  std::mt19937 random_;
  const ggml_context_ptr leaves_ = NewContext();
  const ggml_context_ptr nodes_ = NewContext();
  ggml_context* const c_ = nodes_.get();
  ggml_cgraph* const graph_ = ggml_new_graph(c_);
  const int64_t tokens_ = Shape{1, 1, 2, 5, 9, 20}[Below(6)];
  const int64_t width_ = int64_t{64} * (1 + Below(3));
  Node positions_ = Leaf({tokens_}, GGML_TYPE_I32);
  Node slots_ = Leaf({tokens_}, GGML_TYPE_I64);
  std::vector<Node> steps_;
  std::vector<Node> outputs_;
};

using FusionTest = OpTest;

TEST_F(FusionTest, RandomGraphsAgreeWithTheHost) {
  const ggml_backend_ptr host(ggml_backend_cpu_init());
  ggml_backend_cpu_set_n_threads(host.get(), 1);
  // The other drivers may be simulated, and then take much longer.
  for (int seed = 0; seed < (IsOnCpu() ? 100 : 8); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    EXPECT_TRUE(IsClose(RandomGraph(seed).Compute({stream.get(), host.get()}),
                        RandomGraph(seed).Compute({host.get()}), kRounding));
  }
}

}  // namespace
}  // namespace halyard::ggml
