// Host shared objects, for devices that take them.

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

}  // namespace
}  // namespace halyard::cts
