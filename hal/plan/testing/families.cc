#include <string>

#include "hal/plan/testing/graphs.h"

namespace halyard::graphs {
namespace {

Nodes DeepTransformer(uint32_t count) {
  const size_t per_layer = Transformer({.layers = 1}).size() - Transformer({.layers = 0}).size();
  return Transformer({.layers = static_cast<uint32_t>(count / per_layer), .tokens = 512});
}

Nodes ShortLives(uint32_t count) { return RandomTransients({.count = count}); }

Nodes LivesOfAnyLength(uint32_t count) {
  return RandomTransients({.count = count, .longest_life = count});
}

// Random sizes, with the last use of the value that starts at each step.
template <typename LastUse>
Nodes WithLives(uint32_t count, LastUse last_use) {
  Nodes nodes = ShortLives(count);
  for (Node& node : nodes) node.uses = {last_use(node.step)};
  return nodes;
}

Nodes AllAlive(uint32_t count) {
  return WithLives(count, [](uint32_t) { return kAfterLastStep; });
}

Nodes Chain(uint32_t count) {
  return WithLives(count, [](uint32_t step) { return step + 1; });
}

Nodes FewLongLives(uint32_t count) {
  return WithLives(count, [=](uint32_t step) { return step + (step % 100 == 0 ? count / 2 : 2); });
}

// Each overlaps thousands of others, and none is inside another.
Nodes SlidingWindow(uint32_t count) {
  return WithLives(count, [=](uint32_t step) { return step + count / 4; });
}

// As in training: a backward pass uses the forward pass's values in reverse.
Nodes Nested(uint32_t count) {
  Nodes nodes = ShortLives(count);
  for (uint32_t i = 0; i < count / 2; ++i) nodes[i].uses = {count - i};
  return nodes;
}

// Views and results by turns, each of the one before.
Nodes AliasChain(uint32_t count) {
  Nodes nodes = {{.name = "root", .size_bytes = count}};
  for (uint32_t i = 1; i < count; ++i) {
    nodes.push_back({.name = "a" + std::to_string(i),
                     .role = i % 2 == 0 ? Role::kResult : Role::kView,
                     .size_bytes = count - i,
                     .step = i,
                     .source = i - 1,
                     .offset_bytes = i % 2});
  }
  return nodes;
}

}  // namespace

std::vector<Family> Families() {
  return {
      {"transformer", DeepTransformer},
      {"short_lives", ShortLives},
      {"lives_of_any_length", LivesOfAnyLength},
      {"all_alive", AllAlive},
      {"chain", Chain},
      {"few_long_lives", FewLongLives},
      {"sliding_window", SlidingWindow},
      {"nested", Nested},
      {"alias_chain", AliasChain},
  };
}

}  // namespace halyard::graphs
