// The atomic operations of <halyard/kernel.h>.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "cts/cases/kernel_library/fixture.h"

namespace halyard::cts::library {
namespace {

// Whether there is an order of the invocations in which each one finds what the one before it left,
// from `first` to `last`. `update` gives what an invocation leaves, from what it found and its
// value.
template <typename T>
bool IsSerial(T first, T last, std::span<const AtomicCells<T>> olds, T AtomicCells<T>::* cell,
              const std::vector<T>& values, T (*update)(T old, T value)) {
  // Each change is a step from one value to another. Between changes, any number may only look.
  std::vector<bool> done(values.size());
  for (T current = first;;) {
    T next = current;
    for (size_t i = 0; i < values.size(); ++i) {
      if (done[i] || olds[i].*cell != current) continue;
      const T left = update(current, values[i]);
      if (left != current && next != current) return false;
      if (left != current) next = left;
      done[i] = true;
    }
    if (next == current) return current == last && std::ranges::count(done, false) == 0;
    current = next;
  }
}

class KernelAtomicsTest : public LibraryTest {
 protected:
  // `values` are distinct, and no partial sum of them comes twice.
  template <typename T>
  void ExpectSerial(const char* kernel, const std::vector<T>& values) {
    using Cells = AtomicCells<T>;
    const Cells first = {.sum = 1, .least = 5, .greatest = 5, .exchanged = 5, .claimed = 0};
    const Buffer cells = Make(std::vector<Cells>(2, first));
    const Buffer olds = MakeRoom<Cells>(2 * kContenders);
    Must(queue_.Dispatch(FindKernel(kernel),
                         {.workgroups = {kContenders + 1}, .workgroup_size = {kContenders}},
                         {cells, olds, Make(values)}));
    const std::vector<Cells> lasts = Read<Cells>(cells);
    const std::vector<Cells> found = Read<Cells>(olds);
    for (size_t memory = 0; memory < 2; ++memory) {
      SCOPED_TRACE(testing::Message()
                   << kernel << (memory == 0 ? " in a buffer" : " in workgroup memory"));
      const auto is_serial = [&](T Cells::* cell, T (*update)(T, T)) {
        return IsSerial<T>(first.*cell, lasts[memory].*cell,
                           std::span(found).subspan(memory * kContenders, kContenders), cell,
                           values, update);
      };
      EXPECT_TRUE(is_serial(&Cells::sum, [](T old, T value) -> T { return old + value; }));
      EXPECT_TRUE(is_serial(&Cells::least, [](T old, T value) { return std::min(old, value); }));
      EXPECT_TRUE(is_serial(&Cells::greatest, [](T old, T value) { return std::max(old, value); }));
      EXPECT_TRUE(is_serial(&Cells::exchanged, [](T, T value) { return value; }));
      EXPECT_TRUE(
          is_serial(&Cells::claimed, [](T old, T value) { return old == 0 ? value : old; }));
    }
  }

  // Multiples of `unit` with either sign. Each has 1 more, so that no run of them adds up to zero.
  template <typename T>
  std::vector<T> Contenders(int64_t unit) {
    std::vector<T> values;
    for (int64_t i = 1; i <= kContenders; ++i) {
      values.push_back(static_cast<T>((i % 2 == 0 ? i : -i) * unit + 1));
    }
    std::ranges::shuffle(values, random_);
    return values;
  }

 private:
  std::mt19937 random_{NoteSeed()};
};

TEST_F(KernelAtomicsTest, OperationsOnWordsHappenOneAtATime) {
  ExpectSerial("contend_i32", Contenders<int32_t>(1 << 20));
  ExpectSerial("contend_u32", Contenders<uint32_t>(1 << 20));
  ExpectSerial("contend_f32", Contenders<float>(1 << 10));
}

TEST_F(KernelAtomicsTest, OperationsOnDoubleWordsHappenOneAtATime) {
  ExpectSerial("contend_i64", Contenders<int64_t>(int64_t{1} << 40));
  ExpectSerial("contend_u64", Contenders<uint64_t>(int64_t{1} << 40));
}

TEST_F(KernelAtomicsTest, ExtremesOfFloatsPassOverNanAndOrderZeros) {
  std::vector<float> values(kContenders, NAN);
  values[3] = -NAN;
  values[7] = 0.0f;
  values[9] = -0.0f;
  const Buffer cells = Make(std::vector<AtomicCells<float>>(2, {0, INFINITY, -INFINITY, 0, 0}));
  Must(queue_.Dispatch(FindKernel("contend_f32"),
                       {.workgroups = {kContenders + 1}, .workgroup_size = {kContenders}},
                       {cells, MakeRoom<AtomicCells<float>>(2 * kContenders), Make(values)}));
  for (const AtomicCells<float>& last : Read<AtomicCells<float>>(cells)) {
    EXPECT_TRUE(std::isnan(last.sum));
    EXPECT_EQ(std::bit_cast<uint32_t>(last.least), 0x8000'0000);
    EXPECT_EQ(std::bit_cast<uint32_t>(last.greatest), 0U);
  }
}

}  // namespace
}  // namespace halyard::cts::library
