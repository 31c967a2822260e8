// `RecordOptions::infer_barriers` gives the results of running in order.

#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include "cts/support/fixture.h"
#include "cts_inference_kernels.h"

namespace halyard::cts {
namespace {

// Random commands on a few short buffers and slots, and what they do on the host.
class RandomProgram {
 public:
  static constexpr uint32_t kBuffers = 6;
  static constexpr uint32_t kNamedBuffers = 2;  // The others are only ever bound to slots.
  static constexpr uint32_t kSlots = 3;
  static constexpr uint32_t kWords = 16;
  using Table = std::array<uint32_t, kSlots>;  // The buffer of each slot.

  explicit RandomProgram(std::mt19937& random) {
    const auto below = [&random](uint32_t end) { return static_cast<uint32_t>(random() % end); };
    for (Step& step : steps_) {
      // A source and a destination lie in different halves, so no binding makes them overlap.
      const uint32_t half = below(2);
      const auto place = [&](uint32_t its_half) {
        return Place{below(kNamedBuffers + kSlots), its_half * kWords / 2 + below(5)};
      };
      step = {static_cast<Kind>(below(3)), place(half), place(1 - half), 1 + below(4), below(1000)};
    }
  }

  void Record(Recorder& recorder, const Kernel& mix, const std::vector<Buffer>& buffers) const {
    for (const Step& step : steps_) {
      const auto ref = [&](Place place) -> Ref {
        if (place.base < kNamedBuffers) {
          return buffers[place.base].Slice(4 * place.word, 4 * step.count);
        }
        return Slot(place.base - kNamedBuffers, 4 * place.word, 4 * step.count);
      };
      if (step.kind == Kind::kFill) recorder.Fill(ref(step.to), step.value);
      if (step.kind == Kind::kCopy) recorder.Copy(ref(step.to), ref(step.from));
      if (step.kind == Kind::kMix) {
        recorder.Dispatch(mix, {.workgroups = {step.count}},
                          {ref(step.to), ReadOnly(ref(step.from)), step.value});
      }
    }
  }

  void Apply(const Table& table, std::vector<Words>& contents) const {
    const auto at = [&](Place place) {
      return &contents[place.base < kNamedBuffers ? place.base : table[place.base - kNamedBuffers]]
                      [place.word];
    };
    for (const auto& [kind, to, from, count, value] : steps_) {
      for (uint32_t i = 0; i < count; ++i) {
        const uint32_t computed = kind == Kind::kCopy ? at(from)[i] : 3 * at(from)[i] + value;
        at(to)[i] = kind == Kind::kFill ? value : computed;
      }
    }
  }

 private:
  enum class Kind : uint8_t { kFill, kCopy, kMix };
  struct Place {
    uint32_t base;  // A named buffer, or after those a slot.
    uint32_t word;
  };
  struct Step {
    Kind kind;
    Place to;
    Place from;
    uint32_t count;
    uint32_t value;
  };

  std::array<Step, 30> steps_;
};

class InferredBarriersTest : public DeviceTest {
 protected:
  // The race checker refuses any conflict between two commands that have no barrier between them.
  void SetUp() override { Open(UriWith("check=1")); }
};

TEST_F(InferredBarriersTest, RandomProgramsHaveTheResultsOfRunningInOrderWhateverIsBound) {
  const int seed = testing::UnitTest::GetInstance()->random_seed();
  SCOPED_TRACE(testing::Message() << "--gtest_random_seed=" << seed);
  std::mt19937 random(seed);
  const Kernel mix = Must(Must(device_.LoadExecutable(cts_inference_kernels())).FindKernel("mix"));
  std::vector<Words> expected(RandomProgram::kBuffers, Iota(RandomProgram::kWords));
  std::vector<Buffer> buffers(expected.size());
  for (Buffer& buffer : buffers) buffer = MakeWords(expected.front());

  for (int round = 0; round < 12; ++round) {
    const RandomProgram program(random);
    const bool one_shot = round % 4 == 3;
    Recorder recorder =
        device_.Record({.one_shot = one_shot, .infer_barriers = true, .max_threads = round % 3U});
    program.Record(recorder, mix, buffers);
    const CommandBuffer commands = Must(recorder.Finish());
    for (int run = 0; run < (one_shot ? 1 : 4); ++run) {
      RandomProgram::Table table = {3, 4, 5};
      if (random() % 2 == 0) table[random() % table.size()] = random() % buffers.size();
      Must(queue_.Execute(commands, {buffers[table[0]], buffers[table[1]], buffers[table[2]]}));
      program.Apply(table, expected);
    }
    for (size_t i = 0; i < buffers.size(); ++i) ExpectWords(buffers[i], expected[i]);
  }
}

TEST_F(InferredBarriersTest, GlobalsAndIndirectCountsAreAccessesToo) {
  if (!device_.info().capabilities.globals) GTEST_SKIP() << "no globals";
  const Buffer counts = MakeWords({0, 0, 0});
  const Buffer ones = MakeWords({1, 1, 1});
  const Buffer result = MakeWords({0});
  Recorder recorder = device_.Record({.infer_barriers = true});
  recorder.Fill(Slot(0), 20);
  recorder.Copy(counts, ones);
  recorder.Dispatch(Find("add_totals"), {.workgroups = Indirect(counts)}, {ReadOnly(ones)});
  recorder.Copy(result, Slot(0, 0, 4));
  Must(queue_.Execute(Must(recorder.Finish()), {Program().FindGlobal("totals")}));
  ExpectWords(result, {21});
}

}  // namespace
}  // namespace halyard::cts
