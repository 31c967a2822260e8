// Grids, workgroups, workgroup memory and the limits of a launch.

#include <algorithm>
#include <array>
#include <limits>
#include <span>
#include <string>

#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

using Triple = std::array<uint32_t, 3>;

Extent Along(size_t axis, uint64_t count) {
  return {axis == 0 ? count : 1, axis == 1 ? count : 1, axis == 2 ? count : 1};
}

class DispatchTest : public DeviceTest {
 protected:
  void CheckIds(const Launch& launch, Triple count, Triple size) {
    Words expected;
    for (uint32_t z = 0; z < count[2] * size[2]; ++z) {
      for (uint32_t y = 0; y < count[1] * size[1]; ++y) {
        for (uint32_t x = 0; x < count[0] * size[0]; ++x) {
          expected.insert(expected.end(), {x % size[0], y % size[1], z % size[2]});
          expected.insert(expected.end(), {x / size[0], y / size[1], z / size[2]});
          expected.insert(expected.end(), size.begin(), size.end());
          expected.insert(expected.end(), count.begin(), count.end());
        }
      }
    }
    const Buffer ids = MakeWords(Words(expected.size(), 0xFFFF));
    Must(queue_.Dispatch(Find("ids"), launch, {ids}));
    ExpectWords(ids, expected);
  }

  const Limits& limits() const { return device_.info().limits; }
};

TEST_F(DispatchTest, EachInvocationOfAThreeDimensionalGridKnowsItsPlace) {
  CheckIds({.workgroups = {2, 3, 4}, .workgroup_size = {5, 2, 3}}, {2, 3, 4}, {5, 2, 3});
  CheckIds({.workgroups = {1, 1, 7}, .workgroup_size = {1, 9, 1}}, {1, 1, 7}, {1, 9, 1});
}

TEST_F(DispatchTest, CountsThatAreLeftOutAreOne) {
  CheckIds({}, {1, 1, 1}, {1, 1, 1});
  CheckIds({.workgroups = {3}, .workgroup_size = {2, 2}}, {3, 1, 1}, {2, 2, 1});
}

TEST_F(DispatchTest, CountsTakeAnyIntegerType) {
  CheckIds({.workgroups = {int8_t{2}, uint64_t{3}, int64_t{1}}, .workgroup_size = {size_t{2}}},
           {2, 3, 1}, {2, 1, 1});
}

TEST_F(DispatchTest, IndirectGridIsWhatTheKernelSees) {
  CheckIds({.workgroups = Indirect(MakeWords({3, 2, 2})), .workgroup_size = {2, 1, 2}}, {3, 2, 2},
           {2, 1, 2});
}

TEST_F(DispatchTest, EveryInvocationRunsExactlyOnce) {
  const Kernel count = Find("count");
  for (const uint32_t workgroups : {1, 2, 3, 17, 257}) {
    const Buffer counter = MakeWords({0});
    Must(queue_.Dispatch(count, {.workgroups = {workgroups}, .workgroup_size = {33}}, {counter}));
    ExpectWords(counter, {33 * workgroups});
  }
}

TEST_F(DispatchTest, GridOfOver65535WorkgroupsRunsWholeUpToTheLimitOfEachAxis) {
  for (size_t axis = 0; axis < 3; ++axis) {
    const uint32_t workgroups = std::min<uint32_t>(limits().max_workgroups[axis], 65'537);
    const Buffer counter = MakeWords({0});
    Must(queue_.Dispatch(Find("count"), {.workgroups = Along(axis, workgroups)}, {counter}));
    ExpectWords(counter, {workgroups});
  }
}

TEST_F(DispatchTest, GridOnePastTheLimitIsRefusedWithBothNumbers) {
  for (size_t axis = 0; axis < 3; ++axis) {
    const uint64_t limit = limits().max_workgroups[axis];
    ExpectError(queue_.Dispatch(Find("nothing"), {.workgroups = Along(axis, limit + 1)}),
                kOutOfRange, {std::to_string(limit + 1), std::to_string(limit)});
  }
}

TEST_F(DispatchTest, GridOfTheWidestWorkgroupsIsTakenUpToWhicheverLimitComesFirst) {
  const Limits& limits = device_.info().limits;
  const uint32_t size = std::min(limits.max_workgroup_size[0], limits.max_workgroup_invocations);
  const uint64_t most =
      std::min<uint64_t>(limits.max_workgroups[0], limits.max_grid_size[0] / size);
  const auto record = [&](uint64_t workgroups) {
    Recorder recorder = device_.Record({.one_shot = true});
    recorder.Dispatch(Find("nothing"), {.workgroups = {workgroups}, .workgroup_size = {size}});
    return recorder.Finish();
  };
  Must(record(most));
  const uint64_t limit = most == limits.max_workgroups[0] ? most : limits.max_grid_size[0];
  ExpectError(record(most + 1), kOutOfRange, {std::to_string(most + 1), std::to_string(limit)});
}

TEST_F(DispatchTest, CountsThatWouldWrapAreRefused) {
  const Kernel nothing = Find("nothing");
  const uint64_t wraps_to_one = (uint64_t{1} << 32) + 1;
  ExpectMisuse(queue_.Dispatch(nothing, {.workgroups = {1, -1}}), {"-1"});
  ExpectMisuse(queue_.Dispatch(nothing, {.workgroups = {0, -1}}));
  ExpectMisuse(queue_.Dispatch(nothing, {.workgroup_size = {-1, -1}}));
  ExpectMisuse(queue_.Dispatch(nothing, {.shared_memory_bytes = -4}));
  ExpectError(queue_.Dispatch(nothing, {.workgroups = {wraps_to_one}}), kOutOfRange);
  ExpectError(queue_.Dispatch(nothing, {.workgroups = {std::numeric_limits<uint64_t>::max()}}),
              kOutOfRange);
  ExpectError(queue_.Dispatch(nothing, {.workgroup_size = {wraps_to_one}}), kOutOfRange);
  ExpectError(queue_.Dispatch(nothing, {.shared_memory_bytes = wraps_to_one}), kOutOfRange);
}

TEST_F(DispatchTest, LargestWorkgroupRuns) {
  const uint32_t x = std::min(limits().max_workgroup_size[0], limits().max_workgroup_invocations);
  const Buffer counter = MakeWords({0});
  Must(queue_.Dispatch(Find("count"), {.workgroups = {2}, .workgroup_size = {x}}, {counter}));
  ExpectWords(counter, {2 * x});
}

TEST_F(DispatchTest, WorkgroupThatIsEmptyOrPastALimitIsRefused) {
  const Kernel nothing = Find("nothing");
  for (size_t axis = 0; axis < 3; ++axis) {
    const uint64_t over = uint64_t{limits().max_workgroup_size[axis]} + 1;
    ExpectError(queue_.Dispatch(nothing, {.workgroup_size = Along(axis, over)}), kOutOfRange);
    ExpectMisuse(queue_.Dispatch(nothing, {.workgroup_size = Along(axis, 0)}));
  }
  const uint32_t most = limits().max_workgroup_invocations;
  ExpectError(queue_.Dispatch(nothing, {.workgroup_size = {most / 32 + 1, 32}}), kOutOfRange,
              {std::to_string(most)});
}

TEST_F(DispatchTest, EmptyGridDoesNothingButKeepsOrderAndSignals) {
  const Buffer counter = MakeWords({0});
  const Semaphore gate;
  const Semaphore done;
  for (size_t axis = 0; axis < 3; ++axis) {
    Must(queue_.Dispatch(Find("count"), {.workgroups = Along(axis, 0)}, {counter},
                         {.wait = {gate.At(1)}, .signal = {done.At(axis + 1)}}));
  }
  ExpectPending(done.At(1));
  Must(gate.Signal(1));
  Await(done.At(3));
  ExpectWords(counter, {0});
}

TEST_F(DispatchTest, BarrierOrdersWorkgroupMemoryThatIsPrivateToEachWorkgroup) {
  constexpr size_t kWorkgroups = 9;
  for (const size_t size : {1, 7, 64}) {
    Words expected = Iota(kWorkgroups * size);
    const Buffer words = MakeWords(expected);
    Must(queue_.Dispatch(Find("reverse"), {.workgroups = {kWorkgroups}, .workgroup_size = {size}},
                         {words}));
    for (size_t group = 0; group < kWorkgroups; ++group) {
      std::ranges::reverse(std::span(expected).subspan(group * size, size));
    }
    ExpectWords(words, expected);
  }
}

// 128 invocations span several subgroups on every device.
TEST_F(DispatchTest, BarriersInALoopReduceThroughDynamicSharedMemory) {
  for (const uint32_t size : {2, 128}) {
    const Buffer sums = MakeWords(Words(3));
    Must(queue_.Dispatch(
        Find("sum"), {.workgroups = {3}, .workgroup_size = {size}, .shared_memory_bytes = 4 * size},
        {sums, MakeWords(Iota(3 * size))}));
    const uint32_t first = size * (size - 1) / 2;
    ExpectWords(sums, {first, first + size * size, first + 2 * size * size});
  }
}

TEST_F(DispatchTest, DeclaredAndDynamicSharedMemoryStayApartUpToTheLimit) {
  const Kernel kernel = Find("both_shared");
  const uint32_t room = limits().max_shared_memory_bytes - kernel.info().shared_memory_bytes;
  for (const uint32_t size_bytes : {32U, room}) {
    const Buffer result = MakeWords(Words(12));
    Must(queue_.Dispatch(kernel, {.workgroup_size = {4}, .shared_memory_bytes = size_bytes},
                         {result, size_bytes / 4}));
    ExpectWords(result, {11, 12, 13, 10, 21, 22, 23, 20, 31, 32, 33, 30});
  }
  ExpectError(queue_.Dispatch(kernel, {.workgroup_size = {4}, .shared_memory_bytes = room + 1},
                              {MakeWords(Words(12)), 8}),
              kOutOfRange, {std::to_string(limits().max_shared_memory_bytes)});
}

}  // namespace
}  // namespace halyard::cts
