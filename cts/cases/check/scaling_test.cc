// Under each layer, the heap that an operation takes hardly grows with the number of operations.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "cts/support/fixture.h"
#include "cts/support/heap.h"

namespace halyard::cts {
namespace {

class LayerScalingTest : public DeviceTest, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override { Open(UriWith(GetParam())); }

  // `submit` gives a queue the operation with this index. It may signal `points[index + 1]`, and
  // all of it is held until the host signals `points[0]`.
  using Submit = std::function<absl::Status(const Queue& queue, size_t index, const Buffer& pages,
                                            const std::vector<Point>& points)>;

  void ExpectLinear(const Submit& submit) const {
    const Cost few = CostOfEach(150, submit);
    const Cost many = CostOfEach(1500, submit);
    EXPECT_LE(many.allocations, 2 * few.allocations);
    // Vendors' pools grow in steps. A clock of each queue's own would take 12 KiB.
    EXPECT_LE(many.heap_bytes, std::max<int64_t>(few.heap_bytes, 0) + int64_t{6 * kKiB});
  }

  static Ref Page(const Buffer& pages, size_t index) { return pages.Slice(16 * index, 8); }

 private:
  struct Cost {
    uint64_t allocations;
    int64_t heap_bytes;
  };

  Cost CostOfEach(size_t count, const Submit& submit) const {
    const Buffer pages = Must(device_.Allocate(16 * count));
    const uint64_t allocations_before = AllocationsOnThisThread();
    const uint64_t bytes_before = HeapBytesInUse();
    std::vector<Point> points(count + 1);
    for (Point& point : points) point.value = 1;
    std::vector<Queue> queues;
    for (size_t i = 0; i < count; ++i) {
      Must(submit(queues.emplace_back(NewQueue()), i, pages, points));
    }
    Must(points[0].semaphore.Signal(1));
    const auto size = static_cast<int64_t>(count);
    const Cost cost = {(AllocationsOnThisThread() - allocations_before) / count,
                       static_cast<int64_t>(HeapBytesInUse() - bytes_before) / size};
    for (const Queue& queue : queues) Await(queue);
    return cost;
  }
};

TEST_P(LayerScalingTest, ChainedQueuesTakeLinearSpace) {
  ExpectLinear([](const Queue& queue, size_t i, const Buffer& pages, const auto& points) {
    return queue.Fill(Page(pages, i), 0, {.wait = {points[i]}, .signal = {points[i + 1]}});
  });
}

TEST_P(LayerScalingTest, ChainedQueuesThatEachReadAPagedCacheTakeLinearSpace) {
  const Kernel mix = Find("mix");
  ExpectLinear([&](const Queue& queue, size_t i, const Buffer& pages, const auto& points) {
    Must(queue.Fill(Page(pages, i), 0, {.wait = {points[i]}}));
    return queue.Dispatch(mix, {}, {Page(pages, i), ReadOnly(pages), 1},
                          {.signal = {points[i + 1]}});
  });
}

// The first half of the queues write a page each, one waits for them all, and the rest follow it.
TEST_P(LayerScalingTest, FanInAndThenFanOutTakesLinearSpace) {
  ExpectLinear([](const Queue& queue, size_t i, const Buffer& pages, const auto& points) {
    const size_t hub = points.size() / 2;
    Order order = {.wait = {points[i < hub ? 0 : hub + 1]}, .signal = {points[i + 1]}};
    if (i == hub) order.wait.assign(points.begin(), points.begin() + hub + 1);
    return queue.Fill(Page(pages, i), 0, order);
  });
}

INSTANTIATE_TEST_SUITE_P(, LayerScalingTest,
                         testing::Values("check=1", "capture=/dev/null", "trace=/dev/null"),
                         [](const testing::TestParamInfo<const char*>& option) {
                           const std::string text = option.param;
                           return text.substr(0, text.find('='));
                         });

}  // namespace
}  // namespace halyard::cts
