// Kernels on <halyard/kernel.glsl>, alone and beside C++ ones, for devices that take SPIR-V.

#include <algorithm>
#include <string_view>
#include <vector>

#include "cts/kernels/records.h"
#include "cts/support/fixture.h"
#include "cts_glsl_kernels.h"

namespace halyard::cts {
namespace {

class GlslTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (std::ranges::count(device_.info().targets, "spirv") == 0) {
      GTEST_SKIP() << "SPIR-V is not among the targets";
    }
    executable_ = Must(device_.LoadExecutable(cts_glsl_kernels()));
  }

  void TearDown() override {
    executable_ = {};
    DeviceTest::TearDown();
  }

  Kernel Named(std::string_view name) { return Must(executable_.FindKernel(name)); }

  Executable executable_;
};

TEST_F(GlslTest, KernelTakesThePlaceOfTheCppKernelOfItsName) {
  const Buffer letter = MakeWords({0});
  Must(queue_.Dispatch(Named("name_language"), {}, {letter}));
  ExpectWords(letter, {'G'});
}

TEST_F(GlslTest, ArgumentsOfMixedWidthsArriveDirectlyAndThroughSlots) {
  const Mixed mixed = {.narrow = 2, .wide = 0x0300'0000'0000'0004, .halves = {5, 0x8006, 7}};
  const std::vector<uint64_t> expected = {1, 2, 0x0300'0000'0000'0004, 5, 0x8006, 7, 8};
  const Buffer direct = MakeBytes(Data(56));
  const Buffer replayed = MakeBytes(Data(56));
  Must(queue_.Dispatch(Named("echo_struct"), {}, {direct, uint8_t{1}, Bytes(mixed), 8}));
  Recorder recorder = device_.Record();
  recorder.Dispatch(Named("echo_struct"), {}, {Slot(0), uint8_t{1}, Bytes(mixed), 8});
  Must(queue_.Execute(Must(recorder.Finish()), {replayed}));
  ExpectBytes(direct, AsBytes(expected));
  ExpectBytes(replayed, AsBytes(expected));
}

TEST_F(GlslTest, LaunchGivesTheWorkgroupSizeAndDynamicMemoryBesideTheDeclared) {
  const Kernel kernel = Named("both_shared");
  const uint32_t room =
      device_.info().limits.max_shared_memory_bytes - kernel.info().shared_memory_bytes;
  for (const uint32_t size_bytes : {32U, room}) {
    const Buffer result = MakeWords(Words(12));
    Must(queue_.Dispatch(kernel, {.workgroup_size = {4}, .shared_memory_bytes = size_bytes},
                         {result, size_bytes / 4}));
    ExpectWords(result, {11, 12, 13, 10, 21, 22, 23, 20, 31, 32, 33, 30});
  }
}

TEST_F(GlslTest, GlobalIsOneVariableForKernelsOfBothLanguagesAndTheHost) {
  const Launch four = {.workgroup_size = {4}};
  const Buffer output = MakeWords(Words(4));
  Must(queue_.Dispatch(Named("add_totals"), four, {MakeWords({10, 20, 30, 40})}));
  Must(queue_.Dispatch(Named("double_totals"), four));
  Must(queue_.Dispatch(Named("read_totals"), four, {output}));
  ExpectWords(output, {22, 44, 66, 88});
  ExpectWords(Must(executable_.FindGlobal("totals")), {22, 44, 66, 88});
  ExpectWords(Must(executable_.FindGlobal("bias")), {0});
}

}  // namespace
}  // namespace halyard::cts
