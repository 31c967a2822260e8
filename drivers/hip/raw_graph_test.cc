// HIP's graphs without Halyard: the faults that users report, tried on the real library.

#include <array>
#include <cstdint>
#include <initializer_list>
#include <iostream>

#include "drivers/hip/testing/fixture.h"

namespace halyard::cts {
namespace {

class RawGraphTest : public DeviceTest {
 protected:
  // A chain of runs of the kernel `count`.
  struct Graph {
    hipGraph_t graph = nullptr;
    hipGraphNode_t node = nullptr;  // The last.
    hipGraphExec_t exec = nullptr;
  };

  void SetUp() override {
    DeviceTest::SetUp();
    module_ = Must(hip_.Get(hip_.module_load_data, code_.data()));
    count_ = Must(hip_.Get(hip_.module_get_function, module_, "count"));
    stream_ = Must(hip_.Get(hip_.stream_create, hipStreamNonBlocking, 0));
  }

  void TearDown() override {
    Must(hip_.Call(hip_.stream_destroy, stream_));
    Must(hip_.Call(hip_.module_unload, module_));
    DeviceTest::TearDown();
  }

  // The result lasts until the next call.
  const hipKernelNodeParams* Counting(uint64_t address) {
    address_ = address;
    parameters_ = {.blockDim = 1,
                   .extra = nullptr,
                   .func = count_,
                   .gridDim = 1,
                   .kernelParams = arguments_.data(),
                   .sharedMemBytes = 0};
    return &parameters_;
  }

  Graph Make(std::initializer_list<uint64_t> addresses) {
    Graph made = {Must(hip_.Get(hip_.graph_create, 0U))};
    for (const uint64_t address : addresses) {
      made.node = Must(hip_.Get(hip_.graph_add_kernel_node, made.graph, &made.node,
                                made.node != nullptr ? 1 : 0, Counting(address)));
    }
    made.exec = Must(hip_.Get(hip_.graph_instantiate, made.graph, 0U));
    return made;
  }

  void Run(std::initializer_list<Graph> graphs) {
    {
      const Pause pause;
      for (const Graph& graph : graphs) Must(hip_.Call(hip_.graph_launch, graph.exec, stream_));
    }
    Must(hip_.Call(hip_.stream_synchronize, stream_));
  }

  void Destroy(const Graph& graph) {
    Must(hip_.Call(hip_.graph_exec_destroy, graph.exec));
    Must(hip_.Call(hip_.graph_destroy, graph.graph));
  }

  const hip::Library hip_ = Hip();

 private:
  const Data code_ = CodeFor("gfx90a");
  hipModule_t module_ = nullptr;
  hipFunction_t count_ = nullptr;
  hipStream_t stream_ = nullptr;
  uint64_t address_ = 0;
  std::array<void*, 1> arguments_ = {&address_};
  hipKernelNodeParams parameters_ = {};
};

TEST_F(RawGraphTest, NodesAndGraphsThatShareAKernelKeepTheirOwnArguments) {
  const Buffer counters = MakeWords({0, 0, 0}, Memory::kHost);
  const Graph first = Make({counters.address(), counters.address() + 4});
  const Graph second = Make({counters.address() + 8, counters.address() + 4});
  Run({first, second, first});
  Destroy(first);
  Destroy(second);
  ExpectWords(counters, {2, 3, 1});
}

TEST_F(RawGraphTest, EachUpdatePinsMoreMemoryWhereGraphsKeepTheirPackets) {
  constexpr uint64_t kUpdates = 10'000;
  const auto update =
      HipFunction<decltype(&hipGraphExecKernelNodeSetParams)>("hipGraphExecKernelNodeSetParams");
  const Buffer counters = MakeWords({0, 0}, Memory::kHost);
  const Graph graph = Make({counters.address()});
  Run({graph});
  const uint64_t before = Simulator().count_host().allocated_bytes;
  for (uint64_t i = 0; i < kUpdates; ++i) {
    ASSERT_EQ(update(graph.exec, graph.node, Counting(counters.address() + i % 2 * 4)), hipSuccess);
  }
  Run({graph});
  const uint64_t leaked_bytes = Simulator().count_host().allocated_bytes - before;
  Destroy(graph);
  std::cout << "HIP " << hip_.abi.version << ": " << kUpdates << " updates pin " << leaked_bytes
            << " bytes\n";
  EXPECT_EQ(leaked_bytes > kMiB, hip_.abi.graph_rules.max_commands != 0);
  ExpectWords(counters, {1, 1});
}

}  // namespace
}  // namespace halyard::cts
