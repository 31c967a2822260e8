// The checker's work for an operation hardly grows with the operations before it.

#include <cstdint>
#include <random>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gtest/gtest.h"
#include "hal/core/base/access.h"
#include "hal/layers/check/state.h"
#include "halyard/halyard.h"

namespace halyard::internal::check {
namespace {

// A paged cache on a checked device.
class Cache {
 public:
  explicit Cache(uint64_t pages) : pages(pages), buffer(device.Allocate(256 * pages).value()) {}

  Queue NewQueue() { return queues_.emplace_back(device.CreateQueue().value()); }

  void Write(const Queue& queue, uint64_t page, const Order& order = {}) const {
    EXPECT_EQ(queue.Fill(buffer.Slice(256 * page, 128), 0, order), absl::OkStatus());
  }

  // Uses the first pages as a kernel that only reads them would.
  void Read(const Queue& queue, uint64_t count, const Order& order = {}) const {
    const auto nothing = [](const NativeWork& /*work*/) { return absl::OkStatus(); };
    EXPECT_EQ(queue.Native({ReadOnly(buffer.Slice(0, 256 * count))}, nothing, order),
              absl::OkStatus());
  }

  const uint64_t pages;
  const Device device = OpenDevice("cpu?check=1&wait=block").value();
  const Buffer buffer;

 private:
  std::vector<Queue> queues_;
};

// Ten times the pages would take ten times the steps for each if the work were quadratic.
void ExpectNearlyLinear(absl::FunctionRef<void(Cache&)> run) {
  const auto steps_per_page = [&run](uint64_t pages) {
    Cache cache(pages);
    run(cache);
    EXPECT_EQ(cache.device.Close(), absl::OkStatus());
    return State::Get().RegionOf(*Access::state(cache.buffer)).shadow->steps() / pages;
  };
  EXPECT_LT(steps_per_page(3000), 2 * steps_per_page(300));
}

TEST(WorkTest, PagedCacheIsLinearHoweverTheHostWaits) {
  enum class Wait : uint8_t { kNever, kFinish, kForWrites };
  for (const Wait wait : {Wait::kNever, Wait::kFinish, Wait::kForWrites}) {
    ExpectNearlyLinear([wait](Cache& cache) {
      const Queue queue = cache.NewQueue();
      for (uint64_t page = 0; page < cache.pages; ++page) {
        cache.Write(queue, page);
        cache.Read(queue, cache.pages);
        cache.Read(queue, page + 1);
        cache.Write(queue, page / 2);
        if (page % 16 != 0 || wait == Wait::kNever) continue;
        EXPECT_EQ(wait == Wait::kFinish ? queue.Finish() : cache.buffer.WaitForWrites(),
                  absl::OkStatus());
      }
    });
  }
}

TEST(WorkTest, PagedCacheOfSeveralWritersAndUnorderedReadersIsLinear) {
  ExpectNearlyLinear([](Cache& cache) {
    const Queue writers[] = {cache.NewQueue(), cache.NewQueue(), cache.NewQueue()};
    const Queue readers[] = {cache.NewQueue(), cache.NewQueue()};
    for (uint64_t page = 0; page < cache.pages; ++page) {
      const Point written = Semaphore().At(1);
      cache.Write(writers[page % 3], page, {.signal = {written}});
      for (const Queue& reader : readers) cache.Read(reader, page + 1, {.wait = {written}});
    }
  });
}

TEST(WorkTest, PagedCacheWithAQueueForEachStepIsLinear) {
  ExpectNearlyLinear([](Cache& cache) {
    const Semaphore step;
    for (uint64_t page = 0; page < cache.pages; ++page) {
      const Queue queue = cache.NewQueue();
      cache.Write(queue, page, {.wait = {step.At(page)}});
      cache.Read(queue, cache.pages, {.signal = {step.At(page + 1)}});
    }
  });
}

TEST(WorkTest, FanInAndThenFanOutIsLinear) {
  ExpectNearlyLinear([](Cache& cache) {
    Order hub = {.signal = {Semaphore().At(1)}};
    for (uint64_t page = 0; page < cache.pages; ++page) {
      cache.Write(cache.NewQueue(), page, {.signal = {hub.wait.emplace_back(Semaphore().At(1))}});
    }
    EXPECT_EQ(cache.NewQueue().Barrier(hub), absl::OkStatus());
    for (uint64_t page = 0; page < cache.pages; ++page) {
      cache.Read(cache.NewQueue(), cache.pages, {.wait = hub.signal});
    }
  });
}

TEST(WorkTest, ReplaysBetweenOtherUsesOfThePagesAreLinear) {
  ExpectNearlyLinear([](Cache& cache) {
    const Queue queue = cache.NewQueue();
    Recorder recorder = cache.device.Record();
    recorder.Fill(cache.buffer.Slice(128, 4), 0);
    const CommandBuffer step = recorder.Finish().value();
    for (uint64_t page = 0; page < cache.pages; ++page) {
      for (int i = 0; i < 2; ++i) EXPECT_EQ(queue.Execute(step), absl::OkStatus());
      cache.Write(queue, page);
    }
  });
}

// `run` is given a number of queues, and a function that adds one with a barrier of that order.
void ExpectJoinsNearlyLinear(auto run) {
  const auto steps_per_queue = [&run](uint64_t count) {
    Cache cache(1);
    const auto steps = [] {
      driver::MutexLock lock(check_mutex);
      return State::Get().clocks.steps();
    };
    const uint64_t before = steps();
    run(count, [&cache](const Order& order) {
      EXPECT_EQ(cache.NewQueue().Barrier(order), absl::OkStatus());
    });
    EXPECT_EQ(cache.device.Close(), absl::OkStatus());
    return static_cast<double>(steps() - before) / static_cast<double>(count);
  };
  const double few = steps_per_queue(2000);
  EXPECT_LT(steps_per_queue(20'000), 3 * few);
}

TEST(WorkTest, QueuesThatEachMergeTwoGrowingChainsAreLinear) {
  ExpectJoinsNearlyLinear([](uint64_t count, auto add_queue) {
    const Semaphore a;
    const Semaphore b;
    for (uint64_t step = 0; step < count / 3; ++step) {
      add_queue({.wait = {a.At(step)}, .signal = {a.At(step + 1)}});
      add_queue({.wait = {b.At(step)}, .signal = {b.At(step + 1)}});
      add_queue({.wait = {a.At(step + 1), b.At(step + 1)}});
    }
  });
}

TEST(WorkTest, QueuesThatEachWaitForTwoRecentOnesAreLinear) {
  ExpectJoinsNearlyLinear([](uint64_t count, auto add_queue) {
    std::mt19937 random(count);
    std::vector<Point> ends = {Semaphore().At(0)};
    const auto recent = [&] { return ends[ends.size() - 1 - random() % 50 % ends.size()]; };
    while (ends.size() < count) {
      add_queue({.wait = {recent(), recent()}, .signal = {ends.emplace_back(Semaphore().At(1))}});
    }
  });
}

}  // namespace
}  // namespace halyard::internal::check
