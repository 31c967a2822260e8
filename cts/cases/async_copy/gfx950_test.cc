// Only gfx950 has direct transfers of 16 bytes, and no ROCm that the simulator runs knows it. So
// the interpreter alone runs its kernels, which must agree with those for gfx942 that the CTS
// checks.

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <iterator>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "cts/cases/async_copy/kernels/request.h"
#include "gtest/gtest.h"
#include "tools/sim/amdgpu/isa/testing/machine.h"

namespace halyard::cts {
namespace {

namespace isa = sim::amdgpu::isa;
using Words = std::vector<uint32_t>;

constexpr isa::Shape kOneWorkgroup = {.workgroup_size = {128, 1, 1}, .dynamic_lds_bytes = 4096};

// Calls `run(machine, data, out)` and gives `out`. Word `i` of `data` is `i + 1`.
Words Output(isa::Target target, const std::string& name, auto run) {
  std::ifstream file(KERNEL_FOLDER "/" + name + ".co", std::ios::binary);
  const std::string object(std::istreambuf_iterator<char>(file), {});
  isa::Machine machine(target, std::as_bytes(std::span(object)));
  Words data(8192);
  std::iota(data.begin(), data.end(), 1);
  Words out(1024);
  run(machine, machine.Map(data), machine.Map(out));
  return out;
}

Words OnGfx950(auto run) { return Output(isa::Target::kGfx950, "gfx950", run); }

void ExpectAgreement(auto run) {
  const Words expected = Output(isa::Target::kGfx942, "gfx942", run);
  EXPECT_NE(expected[0], 0);
  EXPECT_EQ(OnGfx950(run), expected);
}

TEST(Gfx950Test, TransfersSixteenBytes) {
  const Words out = OnGfx950([](isa::Machine& machine, uint32_t* /*data*/, uint32_t* out) {
    machine.Run("report_form", kOneWorkgroup, out);
  });
  EXPECT_EQ(out[0], 16);
}

TEST(Gfx950Test, CopiesEdgeTilesOfEachLayout) {
  const CopyRequest matrix = {.extent = {14, 20}, .strides = {100, 1}, .origin = {3, 8}};
  const CopyRequest box = {.extent = {9, 36, 2}, .strides = {72, 2, 1}, .origin = {2, 6, 0}};
  Words pages = {5, 0, 7, 2};
  ExpectAgreement([&](isa::Machine& machine, uint32_t* data, uint32_t* out) {
    machine.Run("copy_words", kOneWorkgroup, data, out, matrix);
  });
  ExpectAgreement([&](isa::Machine& machine, uint32_t* data, uint32_t* out) {
    machine.Run("copy_box", kOneWorkgroup, data, out, box);
  });
  ExpectAgreement([&](isa::Machine& machine, uint32_t* data, uint32_t* out) {
    machine.Run("copy_swizzled", kOneWorkgroup, data, out, matrix, out + 512);
  });
  ExpectAgreement([&](isa::Machine& machine, uint32_t* data, uint32_t* out) {
    machine.Run("gather_pages", kOneWorkgroup, data, out, matrix, machine.Map(pages));
  });
}

TEST(Gfx950Test, CountsStagesOfWideAndNarrowTransfers) {
  for (const uint32_t k : {148, 139}) {
    ExpectAgreement([k](isa::Machine& machine, uint32_t* data, uint32_t* out) {
      machine.Run("multiply", kOneWorkgroup, data, data + 4096, data + 8000, out, 13U, k, 160U);
    });
  }
}

}  // namespace
}  // namespace halyard::cts
