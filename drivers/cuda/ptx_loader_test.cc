#include <string>

#include "absl/strings/str_cat.h"
#include "drivers/cuda/testing/fixture.h"
#include "drivers/cuda/testing/images.h"

namespace halyard::cts {
namespace {

// Two kernels that share a global, among five that cannot run.
constexpr char kMixedKernels[] = R"(.visible .global .u32 total = 5;
.entry too_shared() { .shared .b8 s[100000]; .reg .u32 %r; ld.volatile.shared.u32 %r, [s]; }
.entry add() { red.global.add.u32 [total], 2; ret; }
.entry too_new() { cp.async.commit_group; red.global.add.u32 [total], 1; ret; }
.entry too_wide(.param .b8 p[5000]) { ret; }
.entry read(.param .u64 to) {
  .reg .u64 %to; .reg .u32 %r;
  ld.param.u64 %to, [to]; ld.global.u32 %r, [total]; st.u32 [%to], %r; ret;
}
.entry damaged() { .reg .u32 %r; mov.u32 %r, %undeclared; ret; }
.entry textured(.param .texref t) { ret; }
)";

class PtxLoaderTest : public DeviceTest {
 protected:
  // A comment that makes a module large enough for its kernels to be compiled on demand.
  static std::string Padding() { return "//" + std::string(256 * kKiB, '.'); }

  void ExpectWrites(const Executable& program, const char* kernel, uint32_t value) {
    const Buffer to = MakeWords({0});
    Must(queue_.Dispatch(Must(program.FindKernel(kernel)), {}, {to}));
    ExpectWords(to, {value});
  }
};

TEST_F(PtxLoaderTest, KernelThatCudaRefusesFailsAloneAndTheOthersShareTheirGlobals) {
  for (const std::string& padding : {std::string(), Padding()}) {
    SCOPED_TRACE(padding.size());
    const Executable program =
        Must(device_.LoadExecutable(Ptx(kMixedKernels + StoreKernel(9) + padding)));
    ExpectError(program.FindKernel("too_shared"), kOutOfRange, {"too_shared", "shared data"});
    ExpectError(program.FindKernel("too_wide"), kOutOfRange, {"too_wide", "parameter space"});
    ExpectError(program.FindKernel("too_new"), kUnimplemented, {"too_new", "sm_80", "line 7"});
    ExpectError(program.FindKernel("textured"), kUnimplemented, {"textured", "not plain data"});
    ExpectError(program.FindKernel("damaged"), kInvalidArgument, {"%undeclared", "line 13"});

    Must(queue_.Dispatch(Must(program.FindKernel("add")), {}));
    ExpectWrites(program, "read", 7);
    ExpectWords(Must(program.FindGlobal("total")), {7});
    ExpectWrites(program, "store", 9);
  }
}

TEST_F(PtxLoaderTest, FileWhoseOnlyKernelIsOverALimitLoads) {
  for (const char* size : {"5000", "40000"}) {
    const Data ptx = Ptx(absl::StrCat(".entry k(.param .b8 p[", size, "]) { ret; }"));
    ExpectError(Must(device_.LoadExecutable(ptx)).FindKernel("k"), kOutOfRange, {"parameter"});
  }
}

TEST_F(PtxLoaderTest, DamageOutsideTheKernelsFailsTheLoad) {
  for (const char* damage : {".frob;", ".func unused() { mov.u32 %undeclared, 1; }"}) {
    ExpectError(device_.LoadExecutable(Ptx(StoreKernel(1) + damage)), kInvalidArgument,
                {"CUDA_ERROR_INVALID_PTX"});
  }
}

TEST_F(PtxLoaderTest, KernelsOfALargeModuleAreCompiledWhenFirstFound) {
  std::string kernels = StoreKernel(3);
  for (int i = 0; i < 8; ++i) absl::StrAppend(&kernels, ".entry k", i, "() { frob; }\n");
  ExpectWorks(device_);  // This loads Halyard's own kernels.
  const auto compilations = [](absl::FunctionRef<void()> body) {
    return CountCalls(body)["cuModuleLoadDataEx"];
  };
  Executable program;
  const Data file = Ptx(kernels + Padding());
  // Had CUDA seen a damaged kernel, it would have been asked again without it.
  EXPECT_EQ(compilations([&] { program = Must(device_.LoadExecutable(file)); }), 1);
  EXPECT_EQ(compilations([&] { ExpectWrites(program, "store", 3); }), 1);
  EXPECT_EQ(
      compilations([&] { Must(program.FindKernel("store", {.ignore_unknown_constants = true})); }),
      0);
  EXPECT_EQ(CountCalls([&] { program = {}; })["cuModuleUnload"], 2);
}

TEST_F(PtxLoaderTest, FatbinPrefersAnEntryAllOfWhoseKernelsCompile) {
  const std::string large = ".entry other(.param .b8 p[5000]) { ret; }";
  const PtxEntry partial = {80, Ptx(StoreKernel(80) + large, "sm_80")};
  const PtxEntry whole = {75, Ptx(StoreKernel(75) + large, "sm_75", "8.1")};
  ExpectWrites(Must(device_.LoadExecutable(Fatbin({partial, whole}))), "store", 75);
  ExpectWrites(Must(device_.LoadExecutable(Fatbin({partial}))), "store", 80);
}

}  // namespace
}  // namespace halyard::cts
