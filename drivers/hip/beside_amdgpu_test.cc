// The two drivers of one card, in one process.

#include <unistd.h>

#include <algorithm>
#include <compare>
#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

#include "drivers/hip/testing/fixture.h"

namespace halyard::cts {
namespace {

TEST(BesideAmdgpuTest, BothReportOneIdentityAndWorkOnEachOthersResults) {
  for (const std::string card : {"0", "1"}) {
    const Device hip = Must(OpenDevice("hip://" + card));
    const Device amdgpu = Must(OpenDevice("amdgpu://" + hip.info().uuid));
    EXPECT_EQ(amdgpu.info().uri, "amdgpu://" + card);
    EXPECT_EQ(amdgpu.info().pci_address, hip.info().pci_address);
    EXPECT_EQ(amdgpu.info().targets, hip.info().targets);
    EXPECT_EQ(amdgpu.info().timestamp_period_ns, hip.info().timestamp_period_ns);

    const Buffer first = Must(hip.Allocate(sizeof(uint32_t)));
    const Buffer second = Must(amdgpu.Allocate(sizeof(uint32_t), {.memory = Memory::kHost}));
    const Semaphore filled;
    const Queue queue = Must(amdgpu.CreateQueue());
    Must(queue.Copy(second, first, {.wait = {filled.At(1)}}));
    Must(queue.Dispatch(LoadKernel(amdgpu, "count"), {}, {second}));
    Must(Must(hip.CreateQueue()).Fill(first, uint32_t{6}, {.signal = {filled.At(1)}}));
    Await(queue);
    ExpectSameBytes({second.data(), second.size_bytes()}, AsBytes(Words{7}));
  }
}

TEST(BesideAmdgpuTest, EitherMayStartFirstAndOutliveTheOther) {
  for (const bool hip_first : {false, true}) {
    InFreshProcess({}, [hip_first] {
      Device first = Must(OpenDevice(hip_first ? "hip" : "amdgpu"));
      const Device second = Must(OpenDevice(hip_first ? "amdgpu" : "hip"));
      ExpectWorks(first);
      first = {};
      ExpectWorks(second);
    });
  }
}

TEST(BesideAmdgpuTest, MemoryFaultThatAmdgpuAnswersLosesHipOnThatCardAlone) {
  InFreshProcess({}, [] {
    const Mentions cause = {"memory fault", "0x7000"};
    // It stays open while the process exits.
    static const Device* const kept = new Device(Must(OpenDevice("hip://0")));
    const Device spared = Must(OpenDevice("hip://1"));
    ExpectWorks(*kept);
    {
      const Device hip = Must(OpenDevice("hip://0"));
      const Buffer word = Must(hip.Allocate(4));
      const Queue late = Must(hip.CreateQueue());
      Must(late.Fill(word, 0));
      Await(late);

      const Device amdgpu = Must(OpenDevice("amdgpu://0"));
      const Queue queue = Must(amdgpu.CreateQueue());
      Must(queue.Dispatch(LoadKernel(amdgpu, "count"), {}, {uint64_t{0x7000}}));
      ExpectError(queue.Finish(kPatience), kDataLoss, cause);
      late.Fill(word, 1).IgnoreError();  // It reports the loss now or leaves it to the wait.
      ExpectError(late.Finish(kPatience), kDataLoss, cause);
    }
    ExpectError(OpenDevice("hip://0"), kDataLoss, cause);
    ExpectWorks(spared);
  });
}

TEST(BesideAmdgpuTest, HipWorkInFlightEndsWithTheFaultOfItsOwnKernel) {
  InFreshProcess({}, [] {
    const Device amdgpu = Must(OpenDevice("amdgpu://0"));
    const Device hip = Must(OpenDevice("hip://0?wait=block"));
    const Kernel count = LoadKernel(hip, "count");
    const Queue queue = Must(hip.CreateQueue());
    const Queue busy = Must(amdgpu.CreateQueue());
    const Buffer word = Must(amdgpu.Allocate(4));
    Must(busy.Dispatch(LoadKernel(amdgpu, "churn"), {}, {word, word, UINT32_MAX}));
    Must(queue.Dispatch(count, {}, {uint64_t{0x7000}}));
    ExpectError(queue.Finish(kPatience), kDataLoss, {"memory fault"});
    // HIP's own exit handler destroys the queue that has faulted, which never returns.
    _exit(testing::Test::HasFailure() ? 1 : 0);
  });
}

TEST(BesideAmdgpuTest, PartitionsOfOneBoardAreNamedByTheirPciFunctionsAndNotItsUuid) {
  InFreshProcess({{"HALYARD_SIM_TARGET", "gfx942"}, {"HALYARD_SIM_PARTITIONS", "1"}}, [] {
    for (const std::string driver : {"hip", "amdgpu"}) {
      const Device second = Must(OpenDevice(driver + "://0000:01:00.1"));
      EXPECT_EQ(second.info().ordinal, 1);
      EXPECT_EQ(second.info().uuid, "");
      ExpectWorks(second);
    }
  });
}

TEST(BesideAmdgpuTest, NeitherImportsDeviceMemoryAsTheHosts) {
  for (const char* driver : {"hip", "amdgpu"}) {
    const Device device = Must(OpenDevice(driver));
    const Buffer on_device = Must(device.Allocate(64));
    ExpectError(device.Import({reinterpret_cast<std::byte*>(on_device.address()), 64}),
                kInvalidArgument, {"ImportNative"});
  }
}

struct Cost {
  uint64_t packets = 0;
  uint64_t doorbells = 0;

  auto operator<=>(const Cost&) const = default;
};

std::ostream& operator<<(std::ostream& out, const Cost& cost) {
  return out << cost.packets << " packets, " << cost.doorbells << " doorbells";
}

class Workloads {
 public:
  static constexpr int kDispatches = 20;

  explicit Workloads(const std::string& driver) : device_(Must(OpenDevice(driver + "?wait=spin"))) {
    for (const bool has_slot : {false, true}) {
      Recorder recorder = device_.Record();
      const Ref counter = has_slot ? Ref(Slot(0)) : Ref(words_);
      for (int i = 0; i < kDispatches; ++i) recorder.Dispatch(count_, {}, {counter});
      (has_slot ? rebound_ : fixed_) = Must(recorder.Finish());
    }
  }

  void Dispatch() { Must(queue_.Dispatch(count_, {}, {words_})); }

  void Dispatches() {
    for (int i = 0; i < kDispatches; ++i) Dispatch();
  }

  void Chain() {
    for (int i = 0; i < kDispatches; ++i, ++runs_) {
      Must(queue_.Dispatch(count_, {}, {words_},
                           {.wait = {turn_.At(runs_)}, .signal = {turn_.At(runs_ + 1)}}));
    }
  }

  void Replay() { Must(queue_.Execute(fixed_)); }
  void Rebind() { Must(queue_.Execute(rebound_, {words_.Slice(++offset_ * sizeof(uint32_t))})); }
  void Fill() { Must(queue_.Fill(words_, uint32_t{0})); }

  // The least, since the core's watcher adds packets if it happens to look. It stops at `expected`.
  Cost Measure(void (Workloads::*work)(), const Cost& expected) {
    constexpr int kFewestRuns = 3;
    constexpr int kMostRuns = 100;
    Cost least = {UINT64_MAX};
    for (int run = 0; run < kMostRuns && (run < kFewestRuns || least > expected); ++run) {
      const sim::amdgpu::GpuCounts before = Simulator().count_gpu(0);
      (this->*work)();
      Await(queue_);
      const sim::amdgpu::GpuCounts after = Simulator().count_gpu(0);
      least =
          std::min(least, {after.packets() - before.packets(), after.doorbells - before.doorbells});
    }
    return least;
  }

 private:
  const Device device_;
  const Queue queue_ = Must(device_.CreateQueue());
  const Kernel count_ = LoadKernel(device_, "count");
  const Buffer words_ = Must(device_.Allocate(kKiB));
  const Semaphore turn_;
  CommandBuffer fixed_;
  CommandBuffer rebound_;
  uint64_t runs_ = 0;
  uint64_t offset_ = 0;
};

// docs/hip.md has this table.
TEST(BesideAmdgpuTest, SameWorkTakesThesePacketsAndDoorbells) {
  const struct {
    const char* name;
    void (Workloads::*work)();
    Cost hip;
    Cost amdgpu;
  } rows[] = {
      {"one dispatch", &Workloads::Dispatch, {2, 2}, {1, 1}},
      {"one fill", &Workloads::Fill, {2, 2}, {1, 1}},
      {"20 dispatches", &Workloads::Dispatches, {21, 21}, {20, 20}},
      {"20 that each signal", &Workloads::Chain, {40, 40}, {20, 20}},
      {"a replay of 20", &Workloads::Replay, {24, 24}, {20, 1}},
      {"that with a new table", &Workloads::Rebind, {21, 21}, {20, 1}},
  };
  Workloads hip("hip");
  Workloads amdgpu("amdgpu");
  for (const auto& row : rows) {
    const Cost on_hip = hip.Measure(row.work, row.hip);
    const Cost on_amdgpu = amdgpu.Measure(row.work, row.amdgpu);
    std::cout << row.name << ": hip " << on_hip << "; amdgpu " << on_amdgpu << "\n";
    EXPECT_EQ(on_hip, row.hip) << row.name;
    EXPECT_EQ(on_amdgpu, row.amdgpu) << row.name;
  }
}

TEST(OldCardTest, IsListedAndRefusedByBothDriversAndItsNeighbourWorks) {
  InFreshProcess({{"HALYARD_SIM_TARGET", "gfx803,gfx90a"}}, [] {
    for (const std::string driver : {"hip", "amdgpu"}) {
      ExpectError(OpenDevice(driver + "://0000:01:00.0"), kUnavailable, {"gfx803"});
      ExpectWorks(Must(OpenDevice(driver + "://0000:02:00.0")));
    }
    EXPECT_EQ(ListDriver().devices.size(), 2);
    ExpectWorks(Must(OpenDevice("auto")));
  });
}

}  // namespace
}  // namespace halyard::cts
