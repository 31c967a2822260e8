// What nvcc writes for testing/stock.cu.

#include <algorithm>
#include <bit>
#include <string>
#include <vector>

#include "cts/kernels/records.h"
#include "cts/support/bundle.h"
#include "drivers/common/testing/traits.h"
#include "drivers/cuda/testing/describe.h"
#include "drivers/cuda/testing/fixture.h"
#include "drivers/cuda/testing/images.h"
#include "drivers/cuda/testing/stock.h"

namespace halyard::cts {
namespace {

constexpr char kScale[] = "_Z5scalePKfPfdit";

TEST(StockFileTest, EveryFormDeclaresTheSame) {
  const Lines expected = {"echo(0:1, 8:pointer, 16:24, 40:4, 44:2)", "pick(0:pointer, 8:20000)",
                          "reverse(0:pointer) shared=256", "offset[4]", "const factors[8]"};
  for (const char* name : {"stock.ptx", "sm_80.cubin", "sm_90a.cubin", "sm_120.cubin",
                           "none.fatbin", "speed.fatbin", "size.fatbin"}) {
    Lines declared = Declarations(Stock(name));
    // A cubin cannot tell its double from a pointer.
    EXPECT_EQ(std::erase_if(declared, [](const auto& line) { return line.starts_with(kScale); }),
              1);
    EXPECT_EQ(declared, expected) << name;
  }
}

TEST(StockFileTest, PtxHasTheKindsOfNumbersAndAMangledNameHasAllTypes) {
  const auto traits = [](const char* file, std::string_view name) {
    const std::vector<KernelInfo> kernels = Must(InspectExecutable(Stock(file))).front().kernels;
    return common::TraitsOf(
        kernels.at(std::ranges::find(kernels, name, &KernelInfo::name) - kernels.begin()));
  };
  // For this target nvcc declares a pointer as an integer, and always a short as unsigned.
  EXPECT_EQ(traits("stock.ptx", "echo"), "integer integer ? float ?");
  EXPECT_EQ(traits("sm_80.cubin", "echo"), "? ? ? ? ?");
  for (const char* file : {"stock.ptx", "sm_80.cubin", "sm_120.cubin", "size.fatbin"}) {
    EXPECT_EQ(traits(file, kScale), "const mutable float integer ?") << file;
  }
}

TEST(StockFileTest, CubinTellsItsOwnArchitecture) {
  for (const std::string target : {"sm_80", "sm_90a", "sm_120"}) {
    EXPECT_EQ(Must(InspectExecutable(Stock(target + ".cubin"))).front().target, target);
  }
}

TEST(StockFileTest, CubinKeepsARequiredWorkgroupSize) {
  EXPECT_EQ(Declarations(Stock("required_size.cubin")), Lines{"sized() size=32x2x1"});
}

TEST(StockFileTest, EveryCutOfABinaryIsRefused) {
  ExpectEveryCutRefused(Stock("required_size.cubin"));
  ExpectEveryCutRefused(Stock("size.fatbin"));
}

TEST(StockFileTest, MutatedFilesAreRefusedOrSound) {
  for (const char* name : {"stock.ptx", "sm_120.cubin", "speed.fatbin"}) {
    ExpectMutationsHandled(Stock(name));
  }
}

TEST(StockFileTest, FatbinListsEachArchitecture) {
  Lines targets;
  for (const ExecutableInfo& info : Must(InspectExecutable(Stock("size.fatbin"))))
    targets.insert(info.target);
  EXPECT_THAT(targets, testing::UnorderedElementsAre("sm_90a", "ptx-sm_75"));
}

using StockRunTest = DeviceTest;

TEST_F(StockRunTest, HostObjectIsRefusedWithTheFlagThatHelps) {
  for (const Data& file :
       {Stock("stock.host"), Text("!<arch>\n" + std::string(".nv_fatbin", 11))}) {
    ExpectError(InspectExecutable(file), kInvalidArgument, {"nvcc -fatbin"});
    ExpectError(device_.LoadExecutable(file), kInvalidArgument, {"nvcc -fatbin"});
  }
}

TEST_F(StockRunTest, InspectionAndLoadingAgreeOnRelocatableCode) {
  for (const ExecutableInfo& info : Must(InspectExecutable(Stock("rdc.fatbin")))) {
    EXPECT_EQ(info.reflected, info.target == "ptx-sm_80") << info.target;
  }
  Must(Must(device_.LoadExecutable(Stock("rdc.fatbin"))).FindKernel("reverse"));
  ExpectError(InspectExecutable(Stock("rdc_cubin.fatbin")), kInvalidArgument, {"-rdc"});
  ExpectError(device_.LoadExecutable(Stock("rdc_cubin.fatbin")), kInvalidArgument, {"-rdc"});
}

TEST_F(StockRunTest, FatbinsLaidEndToEndAreReadWhole) {
  Data file = Stock("size.fatbin");
  for (const Data& part :
       {Fatbin({{120, Ptx("", "sm_120")}}),
        Fatbin({{50, Ptx(StoreKernel(3) +
                         ".entry _Z4copyIiEvv() { ret; } .entry _Z3ownv() { ret; }")}}),
        Fatbin({{50, Ptx(".entry _Z4copyIiEvv() { ret; } .entry _Z3ownv() { trap; } .global .u32 "
                         "factors;")}})}) {
    file.insert(file.end(), part.begin(), part.end());
  }
  EXPECT_EQ(Must(InspectExecutable(file)).size(), 5U);
  const Executable program = Must(device_.LoadExecutable(file));
  const Buffer word = MakeWords({0});
  Must(queue_.Dispatch(Must(program.FindKernel("store")), {}, {word}));
  Must(queue_.Dispatch(Must(program.FindKernel("reverse")), {}, {word}));
  ExpectWords(word, {3 * 2 + 7});
  Must(program.FindKernel("_Z4copyIiEvv"));
  ExpectError(program.FindKernel("_Z3ownv"), kInvalidArgument, {"two parts"});
  ExpectError(program.FindGlobal("factors"), kInvalidArgument, {"two parts"});
}

TEST_F(StockRunTest, KernelsOfPtxAndOfFatbinsGetTheirArgumentsAndGlobals) {
  for (const char* name : {"stock.ptx", "none.fatbin", "speed.fatbin", "size.fatbin"}) {
    SCOPED_TRACE(name);
    const Executable program = Must(device_.LoadExecutable(Stock(name)));
    const Buffer echoed = MakeWords(Words(8));
    Must(queue_.Dispatch(
        Must(program.FindKernel("echo")), {},
        {uint8_t{200}, echoed, Bytes(Mixed{1, 20, {0, 0, 300}}), 2.5f, int16_t{-2}}));
    const std::vector<uint64_t> expected = {200, 321, std::bit_cast<uint32_t>(2.5f), ~uint64_t{1}};
    ExpectBytes(echoed, AsBytes(expected));

    const Buffer words = MakeWords(Iota(4));
    Must(
        queue_.Dispatch(Must(program.FindKernel("pick")), {}, {words, Bytes(AsBytes(Iota(5000)))}));
    ExpectWords(Must(program.FindGlobal("offset")), {7});
    Must(queue_.Fill(Must(program.FindGlobal("factors")).Slice(0, 4), 10));
    Must(queue_.Dispatch(Must(program.FindKernel("reverse")), {.workgroup_size = {4}}, {words}));
    ExpectWords(words, {3 * 10 + 7, 2 * 3 + 7, 1 * 10 + 7, 4999 * 3 + 7});
  }
}

TEST_F(StockRunTest, CubinIsChosenBeforePtx) {
  const BundleEntry entries[] = {{"hip-nvptx64-nvidia-cuda--sm_75", Stock("stock.ptx")},
                                 {"hip-nvptx64-nvidia-cuda--sm_90a", Stock("sm_90a.cubin")},
                                 {"hip-nvptx64-nvidia-cuda--sm_80", Stock("sm_80.cubin")}};
  EXPECT_EQ(Must(device_.LoadExecutable(PlainBundle(entries))).info().target, "sm_80");
}

TEST(StockTargetTest, CubinLoadsOnALaterGpuOfItsMajorVersion) {
  InFreshProcess({{"HALYARD_SIM_TARGET", "sm_89"}}, [] {
    EXPECT_EQ(Must(Must(OpenDevice("cuda")).LoadExecutable(Stock("sm_80.cubin"))).info().target,
              "sm_80");
  });
}

TEST(StockTargetTest, FatbinsCubinIsChosenBeforeItsPtx) {
  InFreshProcess({{"HALYARD_SIM_TARGET", "sm_90"}}, [] {
    const Executable program = Must(Must(OpenDevice("cuda")).LoadExecutable(Stock("size.fatbin")));
    // The two differ in nothing that they declare but the order of their kernels.
    EXPECT_EQ(program.info().kernels.at(0).name,
              Must(InspectExecutable(Stock("sm_90a.cubin"))).front().kernels.at(0).name);
    EXPECT_NE(program.info().kernels.at(0).name,
              Must(InspectExecutable(Stock("stock.ptx"))).front().kernels.at(0).name);
  });
}

}  // namespace
}  // namespace halyard::cts
