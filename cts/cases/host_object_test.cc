// Host shared objects, for devices that take them.

#include <cfenv>
#include <csignal>
#include <filesystem>
#include <iterator>
#include <vector>

#include "cts/support/fixture.h"
#include "cts_host_kernels.h"

namespace halyard::cts {
namespace {

class HostObjectTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!Takes(cts_host_kernels())) GTEST_SKIP() << "the host is not among the targets";
  }

  Executable Load() { return Must(device_.LoadExecutable(cts_host_kernels())); }
};

TEST_F(HostObjectTest, WorkgroupKernelIsCalledOnceForEachWorkgroup) {
  const Buffer words = MakeWords(Words(6));
  Must(queue_.Dispatch(Must(Load().FindKernel("per_workgroup")),
                       {.workgroups = {3, 2}, .workgroup_size = {8}}, {words}));
  ExpectWords(words, {800, 801, 802, 810, 811, 812});
}

TEST_F(HostObjectTest, GlobalStartsWithItsInitializerInEachLoad) {
  if (!device_.info().capabilities.globals) GTEST_SKIP() << "no globals";
  const Buffer first = Must(Load().FindGlobal("primes"));
  Must(queue_.Fill(first.Slice(8), 0));
  ExpectWords(first, {2, 3, 0, 0});
  ExpectWords(Must(Load().FindGlobal("primes")), {2, 3, 5, 7});
}

TEST_F(HostObjectTest, WorkgroupKernelMayUseTheFunctionsOfPortableOnes) {
  const Buffer words = MakeWords(Words(6));
  Must(queue_.Dispatch(Must(Load().FindKernel("per_workgroup_portably")),
                       {.workgroups = {3, 2}, .workgroup_size = {8}, .shared_memory_bytes = 4},
                       {words}));
  ExpectWords(words, {800, 801, 802, 810, 811, 812});
}

TEST_F(HostObjectTest, LoadsShareNoInlineVariable) {
  const Buffer word = MakeWords({0});
  const Kernel kernels[] = {Must(Load().FindKernel("count_calls")),
                            Must(Load().FindKernel("count_calls"))};
  for (const Kernel& kernel : kernels) {
    Must(queue_.Dispatch(kernel, {}, {word}));
    ExpectWords(word, {1});
  }
}

TEST_F(HostObjectTest, ConstructorLeavesTheCallersRoundingAndSignalsAlone) {
  const auto handler = std::signal(SIGUSR2, SIG_DFL);
  const Executable program = Load();
  EXPECT_EQ(std::fegetround(), FE_TONEAREST);
  EXPECT_EQ(std::signal(SIGUSR2, handler), SIG_DFL);
}

TEST_F(HostObjectTest, LoadsKeepNoDescriptorOpen) {
  const auto open_files = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  std::vector<Executable> programs = {Load()};
  const auto before = open_files();
  while (programs.size() < 10) programs.push_back(Load());
  EXPECT_EQ(open_files(), before);
}

TEST_F(HostObjectTest, KernelDoesNotChangeTheRoundingOfAnother) {
  const Buffer modes = MakeWords(Words(1000, 7));
  Recorder recorder = device_.Record();
  recorder.Dispatch(Must(Load().FindKernel("round_down")), {.workgroups = {1000}});
  recorder.Dispatch(Must(Load().FindKernel("tell_rounding")), {.workgroups = {1000}}, {modes});
  Must(queue_.Execute(Must(recorder.Finish())));
  ExpectWords(modes, Words(1000, FE_TONEAREST));
}

TEST_F(HostObjectTest, InvocationMayHaveHalfAMebibyteOfLocalsWithOrWithoutBarriers) {
  const Kernel sum_locals = Must(Load().FindKernel("sum_locals"));
  Words expected(3 * 8);
  for (uint32_t i = 0; i < expected.size(); ++i) expected[i] = i << 17;
  for (const uint32_t barriers : {0, 2}) {
    const Buffer sums = MakeWords(Words(expected.size()));
    Must(queue_.Dispatch(sum_locals, {.workgroups = {3}, .workgroup_size = {8}}, {sums, barriers}));
    ExpectWords(sums, expected);
  }
}

}  // namespace
}  // namespace halyard::cts
