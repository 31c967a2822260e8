// Loading code, finding kernels, and reflection.

#include <algorithm>
#include <bit>
#include <string>
#include <vector>

#include "cts/support/fixture.h"
#include "cts_portable_kernels.h"

namespace halyard::cts {
namespace {

using ExecutableTest = DeviceTest;

template <typename Info>
std::vector<std::string> SortedNames(const std::vector<Info>& infos) {
  std::vector<std::string> names;
  names.reserve(infos.size());
  for (const Info& info : infos) names.push_back(info.name);
  std::ranges::sort(names);
  return names;
}

const std::vector<std::string> kPortableKernels = {
    "add_totals",   "both_shared", "churn",  "count", "echo_address", "echo_block",
    "echo_scalars", "echo_struct", "gather", "ids",   "mix",          "nothing",
    "read_totals",  "reverse",     "saxpy",  "sum"};

TEST_F(ExecutableTest, BytesAreFreeOnReturnAndMayHaveAnyAlignment) {
  Data file(cts_portable_kernels().size() + 1);
  Put(file, 1, cts_portable_kernels());
  const Executable executable = Must(device_.LoadExecutable(AsBytes(file).subspan(1)));
  std::ranges::fill(file, std::byte{0});
  const Buffer word = MakeWords({1});
  Must(queue_.Dispatch(Must(executable.FindKernel("mix")), {}, {word, word, 1}));
  ExpectWords(word, {4});
}

TEST_F(ExecutableTest, ChosenVariantIsTheDevicesBestTargetInTheFile) {
  const std::vector<ExecutableInfo> variants = Must(InspectExecutable(cts_portable_kernels()));
  for (const std::string& target : device_.info().targets) {
    const auto variant = std::ranges::find(variants, target, &ExecutableInfo::target);
    if (variant == variants.end()) continue;
    EXPECT_EQ(Program().info().target, target);
    EXPECT_EQ(Program().info().size_bytes, variant->size_bytes);
    EXPECT_TRUE(Program().info().reflected);
    return;
  }
  FAIL() << "the suite has no kernels for this device";
}

TEST_F(ExecutableTest, LoadingAndInspectingBothListEveryKernelAndGlobal) {
  std::vector<ExecutableInfo> variants = Must(InspectExecutable(cts_portable_kernels()));
  variants.push_back(Program().info());
  for (const ExecutableInfo& variant : variants) {
    SCOPED_TRACE(variant.target);
    if (!variant.reflected) continue;
    EXPECT_EQ(SortedNames(variant.kernels), kPortableKernels);
    ASSERT_EQ(SortedNames(variant.globals), (std::vector<std::string>{"bias", "totals"}));
    for (const GlobalInfo& global : variant.globals) {
      EXPECT_EQ(global.size_bytes, global.name == "bias" ? 4U : 16U);
    }
  }
}

TEST_F(ExecutableTest, ParametersHaveTheLayoutOfAStruct) {
  const Kernel kernel = Find("echo_scalars");
  EXPECT_EQ(kernel.info().name, "echo_scalars");
  Words offsets;
  Words sizes;
  for (const ParameterInfo& parameter : kernel.info().parameters) {
    offsets.push_back(parameter.offset_bytes);
    sizes.push_back(parameter.size_bytes);
  }
  EXPECT_EQ(offsets, (Words{0, 8, 16, 24, 32, 36, 40, 48}));
  EXPECT_EQ(sizes, (Words{1, 8, 2, 8, 4, 1, 8, 4}));
  EXPECT_EQ(kernel.info().argument_bytes, 52U);
}

TEST_F(ExecutableTest, ParametersHaveTheirKindsAndTheirNamesWhereKept) {
  const Kernel kernel = Find("mix");
  const char* const names[] = {"to", "from", "add"};
  ASSERT_EQ(kernel.info().parameters.size(), 3U);
  for (size_t i = 0; i < 3; ++i) {
    const ParameterInfo& parameter = kernel.info().parameters[i];
    EXPECT_TRUE(parameter.name.empty() || parameter.name == names[i]) << parameter.name;
    EXPECT_TRUE(parameter.kind == (i < 2 ? ParameterKind::kPointer : ParameterKind::kValue));
    EXPECT_TRUE(std::has_single_bit(parameter.buffer_alignment_bytes));
  }
  EXPECT_FALSE(kernel.info().workgroup_size.has_value());
  EXPECT_TRUE(kernel.info().constants.empty());
}

TEST_F(ExecutableTest, KernelWithoutParametersRuns) {
  const Kernel nothing = Find("nothing");
  EXPECT_TRUE(nothing.info().parameters.empty());
  EXPECT_EQ(nothing.info().argument_bytes, 0U);
  Must(queue_.Dispatch(nothing, {.workgroups = {3}}));
  Await(queue_);
}

TEST_F(ExecutableTest, UnknownKernelIsNotFoundByName) {
  ExpectError(Program().FindKernel("mixer"), kNotFound, {"mixer"});
  for (const std::string& name : {std::string(), std::string("mi"), std::string("MIX"),
                                  std::string("bias"), std::string("mix\0x", 5)}) {
    ExpectError(Program().FindKernel(name), kNotFound);
  }
}

TEST_F(ExecutableTest, NameNeedsNoTerminator) {
  EXPECT_EQ(Must(Program().FindKernel(std::string_view("summary", 3))).info().name, "sum");
}

TEST_F(ExecutableTest, ConstantThatTheKernelDoesNotDeclareIsRefused) {
  ExpectError(Program().FindKernel("mix", {.constants = {{.id = 77, .value = 1}}}),
              kInvalidArgument, {"77"});
}

TEST_F(ExecutableTest, UnknownConstantIsIgnoredOnlyForTheCallThatSaysSo) {
  KernelOptions options = {.constants = {{77, 1}}, .ignore_unknown_constants = true};
  const Buffer word = MakeWords({2});
  Must(queue_.Dispatch(Must(Program().FindKernel("mix", options)), {}, {word, word, 1}));
  ExpectWords(word, {7});
  options.ignore_unknown_constants = false;
  ExpectError(Program().FindKernel("mix", options), kInvalidArgument, {"77"});
}

TEST_F(ExecutableTest, OneKernelIsDescribedAsTheExecutableListsIt) {
  const KernelInfo described = Must(Program().DescribeKernel("echo_scalars"));
  const auto listed =
      std::ranges::find(Program().info().kernels, "echo_scalars", &KernelInfo::name);
  EXPECT_EQ(described.name, "echo_scalars");
  EXPECT_EQ(described.parameters.size(), 8U);
  EXPECT_EQ(described.argument_bytes, listed->argument_bytes);
  ExpectError(Program().DescribeKernel("mixer"), kNotFound, {"mixer"});
  ExpectError(Program().DescribeKernel("mix", AffinityOf(63)), kInvalidArgument);
  ExpectError(Executable().DescribeKernel("mix"), kInvalidArgument, {"Executable"});
}

TEST_F(ExecutableTest, KernelKeepsItsExecutableAlive) {
  const Kernel mix = LoadKernel(device_, "mix");
  // Loads that come and go would take over whatever was released too early.
  for (int i = 0; i < 3; ++i) LoadKernel(device_, "count");
  const Buffer word = MakeWords({2});
  EXPECT_EQ(mix.info().name, "mix");
  Must(queue_.Dispatch(mix, {}, {word, word, 1}));
  ExpectWords(word, {7});
}

}  // namespace
}  // namespace halyard::cts
