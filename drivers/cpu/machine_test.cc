// The limits of cgroups, read from a folder that stands for the root.

#include "drivers/cpu/machine.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "drivers/cpu/buffer.h"
#include "drivers/cpu/saved_stacks.h"
#include "drivers/cpu/testing/fixture.h"

namespace halyard::cpu {
namespace {

constexpr uint64_t kMib = 1 << 20;

class MachineTest : public testing::Test {
 protected:
  MachineTest() { Put("/proc/meminfo", "MemTotal: 8388608 kB\nMemAvailable:    4194304 kB\n"); }
  ~MachineTest() override { std::filesystem::remove_all(root_); }

  void Put(const std::string& path, const absl::AlphaNum& text) const {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text.Piece() << "\n";
  }

  // A process in `cgroup` of version 2, whose `top` is mounted at /cg.
  void JoinUnified(const std::string& cgroup, const std::string& top = "/") const {
    Put("/proc/self/cgroup", "0::" + cgroup);
    Put("/proc/self/mountinfo", "20 1 8:1 / / rw - ext4 /dev/sda rw\n30 20 0:26 " + top +
                                    " /cg rw shared:4 - cgroup2 cgroup2 rw,nsdelegate");
  }

  // The same in version 1, with mounts at "/cg/cpu acct" and /cg/mem.
  void JoinSplit(const std::string& cgroup, const std::string& top = "/") const {
    Put("/proc/self/cgroup", "5:cpuset:/x\n4:memory:" + cgroup + "\n3:cpu,cpuacct:" + cgroup);
    Put("/proc/self/mountinfo",
        "29 20 0:25 / /cg rw - cgroup cgroup rw,cpuset\n30 20 0:26 " + top +
            " /cg/cpu\\040acct rw - cgroup cgroup rw,cpu,cpuacct\n31 20 0:27 " + top +
            " /cg/mem rw - cgroup cgroup rw,memory");
  }

  // On a machine of 64 processors and 8 GiB, of which half are available.
  void Expect(uint32_t processors, uint64_t memory_mib, uint64_t free_mib) const {
    const Machine machine(root_);
    EXPECT_EQ(machine.LimitProcessors(64), processors);
    EXPECT_EQ(machine.LimitMemory(8192 * kMib), memory_mib * kMib);
    EXPECT_EQ(machine.FreeBytes(), free_mib * kMib);
  }

  const std::string root_ = absl::StrCat(testing::TempDir(), "halyard-machine-", getpid());
};

TEST_F(MachineTest, WithoutCgroupsTheWholeMachineIsFree) { Expect(64, 8192, 4096); }

TEST_F(MachineTest, AQuotaIsRoundedUpAndNeverAddsProcessors) {
  JoinUnified("/");
  for (const auto& [quota, processors] :
       {std::pair(1000, 1), {100000, 1}, {150000, 2}, {400000, 4}, {99900000, 64}}) {
    Put("/cg/cpu.max", absl::StrCat(quota, " 100000"));
    Expect(processors, 8192, 4096);
  }
}

TEST_F(MachineTest, TheTightestAncestorCountsInVersion2) {
  JoinUnified("/pod/a:b/own");
  Put("/cg/pod/cpu.max", "300000 100000");
  Put("/cg/pod/a:b/own/cpu.max", "max 100000");
  Put("/cg/pod/memory.max", 1024 * kMib);
  Put("/cg/pod/memory.current", 1000 * kMib);
  Put("/cg/pod/memory.stat", absl::StrCat("inactive_file ", 50 * kMib, "\nactive_file ", 6 * kMib));
  Put("/cg/pod/a:b/memory.high", 512 * kMib);
  Put("/cg/pod/a:b/own/memory.max", "max");
  Put("/cg/pod/other/memory.max", kMib);
  Expect(3, 512, 80);
}

TEST_F(MachineTest, TheTightestAncestorCountsInVersion1) {
  JoinSplit("/pod/own");
  Put("/cg/cpu acct/pod/cpu.cfs_quota_us", 100000);
  Put("/cg/cpu acct/pod/cpu.cfs_period_us", 50000);
  Put("/cg/cpu acct/pod/own/cpu.cfs_quota_us", -1);
  Put("/cg/cpu acct/pod/own/cpu.cfs_period_us", 100000);
  Put("/cg/mem/pod/memory.limit_in_bytes", 256 * kMib);
  Put("/cg/mem/pod/memory.usage_in_bytes", 100 * kMib);
  Put("/cg/mem/pod/memory.stat", absl::StrCat("inactive_file 1\ntotal_inactive_file ", 4 * kMib));
  Put("/cg/mem/pod/own/memory.limit_in_bytes", 9223372036854771712);
  Expect(2, 256, 160);
}

TEST_F(MachineTest, AContainerSeesItsOwnCgroupAtTheTopOfTheMount) {
  JoinSplit("/docker/id", /*top=*/"/docker/id");
  Put("/cg/mem/memory.limit_in_bytes", 512 * kMib);
  Put("/cg/mem/docker/memory.limit_in_bytes", kMib);  // That of a container inside it.
  Expect(64, 512, 512);
  Put("/cg/mem/memory.stat", absl::StrCat("hierarchical_memory_limit ", 300 * kMib));
  Expect(64, 300, 300);
}

TEST_F(MachineTest, ANamespaceWithTheMountsFromOutsideIsSearchedForTheProcess) {
  JoinUnified("/own", /*top=*/"/../..");
  for (const int index : {1, 2, 3}) {
    Put(absl::StrCat("/cg/a/", index, "/own/cgroup.procs"), getpid() + index - 2);
    Put(absl::StrCat("/cg/a/", index, "/cpu.max"), absl::StrCat(index, " 1"));
  }
  Expect(2, 8192, 4096);
}

TEST_F(MachineTest, ACgroupOutsideTheNamespaceDoesNotTakeItsLimits) {
  JoinUnified("/../other");
  Put("/cg/cpu.max", "1 1");
  Expect(64, 8192, 4096);
}

TEST_F(MachineTest, WithoutAListOfMountsTheUsualFoldersCount) {
  Put("/proc/self/cgroup", "1:cpu:/own\n0::/own");
  Put("/sys/fs/cgroup/own/memory.max", 128 * kMib);
  Put("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", 5);
  Put("/sys/fs/cgroup/cpu/cpu.cfs_period_us", 1);
  Expect(5, 128, 128);
}

TEST_F(MachineTest, OddFilesSetNoLimit) {
  JoinUnified("/");
  for (const char* text : {"", "0", "0 0", "-5 100", "junk", "99999999999999999999999 1"}) {
    for (const char* file : {"/cg/cpu.max", "/cg/memory.max", "/cg/memory.stat"}) Put(file, text);
    Expect(64, 8192, 4096);
  }
  Put("/cg/cpu.max", "100000 0");
  ASSERT_EQ(mkfifo((root_ + "/cg/memory.high").c_str(), 0600), 0);
  Expect(64, 8192, 4096);
  for (const char* text : {"0::relative", "::", "0::/a//b/", " - cgroup2 ", "\n\n"}) {
    for (const char* file : {"/proc/self/cgroup", "/proc/self/mountinfo"}) Put(file, text);
    Expect(64, 8192, 4096);
  }
}

TEST_F(MachineTest, NothingIsFreeInACgroupThatIsOverItsLimit) {
  JoinUnified("/");
  Put("/cg/memory.high", 100 * kMib);
  Put("/cg/memory.current", 101 * kMib);
  Expect(64, 100, 0);
}

TEST_F(MachineTest, TheAllocationsOfAllDevicesAndKindsShareTheLimit) {
  constexpr uint64_t kLimitBytes = 512 * kMib;
  {
    const Rig rig("cpu://0,0");
    const Buffer first = rig.device.Allocate(150 * kMib).value();
    const Buffer second = rig.device.Allocate(150 * kMib, {.affinity = AffinityOf(1)}).value();
    const Buffer host = rig.device.Allocate(150 * kMib, {.memory = Memory::kHost}).value();
    EXPECT_THAT(
        AllocatePages(150 * kMib, kLimitBytes).status().ToString(),
        testing::HasSubstr("RESOURCE_EXHAUSTED: the process's cgroup allows 536870912 bytes"));
    EXPECT_TRUE(AllocatePages(kMib, kLimitBytes).ok());
  }
  EXPECT_FALSE(AllocatePages(uint64_t{1} << 60, UINT64_MAX).ok());
  EXPECT_TRUE(AllocatePages(kLimitBytes, kLimitBytes).ok());
}

TEST_F(MachineTest, SavedStacksStayWithinTheFreeMemory) {
  JoinUnified("/");
  Put("/cg/memory.max", 100 * kMib);
  const Machine machine(root_);
  WorkerGroup group = {machine, 4};
  const auto others_may_grow = [&group] {
    const auto try_lock = [&] {
      return std::unique_lock(group.large_stacks, std::try_to_lock).owns_lock();
    };
    return std::async(std::launch::async, try_lock).get();
  };
  const std::vector<std::byte> stack(kMib);
  SavedStacks saved(group);
  for (const auto& [invocations, fits_each_worker] : {std::pair(8, true), {64, false}}) {
    saved.Reset(invocations);
    ASSERT_TRUE(saved.Save(0, stack));
    EXPECT_EQ(others_may_grow(), fits_each_worker);
    saved.Trim();
    EXPECT_TRUE(others_may_grow());
  }
  saved.Reset(128);
  EXPECT_FALSE(saved.Save(0, stack));
  EXPECT_THAT(group.fault.status().ToString(), testing::HasSubstr("only 104857600 are free"));
}

}  // namespace
}  // namespace halyard::cpu
