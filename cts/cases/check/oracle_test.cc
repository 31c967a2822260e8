// On random programs, the checker agrees with a model that keeps every operation's ancestors and
// every word's users.

#include <algorithm>
#include <bitset>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "cts/cases/check/fixture.h"

namespace halyard::cts::oracle {
namespace {

constexpr size_t kSteps = 60;
constexpr size_t kWords = 16;

using Operations = std::bitset<kSteps>;

struct IndexRange {
  bool Has(size_t word) const { return word >= first && word < first + count; }

  size_t first = 0;
  size_t count = 0;
};

// A fill has only `to`, and a dispatch only one of the two.
struct Command {
  enum class Kind : uint8_t { kFill, kCopy, kWritingKernel, kReadingKernel };

  Kind kind = Kind::kFill;
  IndexRange to;
  IndexRange from;
};

class Model {
 public:
  // What a wait for the value comes after, if anything is to signal it.
  std::optional<Operations> Behind(size_t semaphore, uint64_t value) const {
    std::optional<Operations> common;
    for (const Signal& signal : signals_) {
      if (signal.semaphore != semaphore || signal.value < value) continue;
      common = common.value_or(signal.after) & signal.after;
    }
    return common;
  }

  void AddSignal(size_t semaphore, uint64_t value, Operations after) {
    signals_.push_back({semaphore, value, after});
  }

  bool Accepts(const std::vector<Command>& commands, bool concurrent, Operations after) const {
    std::bitset<kWords> written = written_;
    for (const Command& command : commands) {
      size_t unwritten = 0;
      for (size_t word = 0; word < kWords; ++word) {
        const bool writes = command.to.Has(word);
        const bool reads = command.from.Has(word);
        if (writes && reads) return false;
        if ((writes || reads) && (writers_[word] & ~after).any()) return false;
        if (writes && (readers_[word] & ~after).any()) return false;
        for (const Command& other : commands) {
          const bool uses = other.to.Has(word) || other.from.Has(word);
          if (concurrent && &other != &command && writes && uses) return false;
        }
        if (reads && !written[word]) ++unwritten;
        if (writes) written.set(word);
      }
      const bool is_kernel = command.kind == Command::Kind::kReadingKernel;
      if (is_kernel ? unwritten == command.from.count : unwritten != 0) return false;
    }
    return true;
  }

  void Add(const std::vector<Command>& commands, size_t operation) {
    for (const Command& command : commands) {
      for (size_t word = 0; word < kWords; ++word) {
        if (command.from.Has(word)) readers_[word].set(operation);
        if (command.to.Has(word)) writers_[word].set(operation);
        if (command.to.Has(word)) written_.set(word);
      }
    }
  }

 private:
  struct Signal {
    size_t semaphore;
    uint64_t value;
    Operations after;
  };

  std::vector<Signal> signals_;
  Operations readers_[kWords];
  Operations writers_[kWords];
  std::bitset<kWords> written_;
};

class RandomProgram {
 public:
  RandomProgram(const Device& device, Kernel kernel, uint32_t seed)
      : device_(device), kernel_(std::move(kernel)), random_(seed) {
    for (Queue& queue : queues_) queue = Must(device.CreateQueue());
    // Most of the buffer starts written, so that races get their share of the verdicts.
    const Command first = {Command::Kind::kFill, {0, kWords - Below(kWords / 2)}, {}};
    Must(queues_[0].Fill(buffer_.Slice(0, 4 * first.to.count), 0));
    Await(queues_[0]);
    model_.Add({first}, 0);
    seen_.set(0);
  }

  // Counts the verdicts: those that refuse, and those that accept.
  void Run(size_t (&verdicts)[2]) {
    for (size_t step = 1; step < kSteps && !ended_; ++step) {
      SCOPED_TRACE(testing::Message() << "step " << step);
      if (Below(6) == 0) {
        StepOnHost();
      } else {
        ++verdicts[Submit(step) ? 1 : 0];
      }
    }
  }

 private:
  static constexpr size_t kQueues = 3;
  static constexpr size_t kSemaphores = 3;

  size_t Below(size_t end) { return random_() % end; }

  Command PickCommand() {
    const auto kind = static_cast<Command::Kind>(Below(4));
    const size_t count = 1 + Below(4);
    const IndexRange to = {Below(kWords - count + 1), count};
    const IndexRange from = {Below(kWords - count + 1), count};
    if (kind == Command::Kind::kCopy) return {kind, to, from};
    return kind == Command::Kind::kReadingKernel ? Command{kind, {}, from} : Command{kind, to, {}};
  }

  uint64_t RecentValue(size_t semaphore) {
    return highest_[semaphore] - std::min<uint64_t>(Below(3), highest_[semaphore] - 1);
  }

  void StepOnHost() {
    const size_t semaphore = Below(kSemaphores);
    const size_t choice = Below(5);
    if (choice == 0 || highest_[semaphore] == 0) {
      Must(semaphores_[semaphore].Signal(++highest_[semaphore]));
      model_.AddSignal(semaphore, highest_[semaphore], seen_);
    } else if (choice < 3) {
      const uint64_t value = RecentValue(semaphore);
      Await(semaphores_[semaphore].At(value));
      seen_ |= model_.Behind(semaphore, value).value_or(Operations());
    } else {
      const size_t queue = Below(kQueues);
      Await(queues_[queue]);
      seen_ |= tails_[queue];
    }
  }

  bool Submit(size_t step) {
    // A replay, mostly on the same queue.
    const bool again = recorded_.ok() && Below(2) == 0;
    if (!again || Below(4) == 0) queue_ = Below(kQueues);
    const size_t queue = queue_;
    Order order;
    Operations after = tails_[queue] | seen_;
    for (size_t semaphore = 0; semaphore < kSemaphores; ++semaphore) {
      if (highest_[semaphore] == 0 || Below(2) == 0) continue;
      order.wait.push_back(semaphores_[semaphore].At(RecentValue(semaphore)));
      after |= model_.Behind(semaphore, order.wait.back().value).value_or(Operations());
    }
    // Now and then the signal comes late, below one that was submitted before.
    const size_t signalled = Below(kSemaphores);
    const bool late = order.wait.empty() && highest_[signalled] != 0 && Below(4) == 0;
    const uint64_t value = late ? RecentValue(signalled) : highest_[signalled] + 1 + Below(2);
    order.signal.push_back(semaphores_[signalled].At(value));
    const Semaphore gate;
    const bool gated = Below(20) == 0;
    if (gated) order.wait.push_back(gate.At(1));

    if (!again) {
      commands_.resize(1 + Below(3));
      for (Command& command : commands_) command = PickCommand();
      concurrent_ = Below(2) == 0;
      Record();
    }
    const bool expected = model_.Accepts(commands_, concurrent_, after);
    absl::Status status = recorded_.status();
    if (absl::IsUnimplemented(status)) Must(status);  // It is no verdict.
    if (status.ok()) status = queues_[queue].Execute(*recorded_, table_, order);
    Must(gate.Signal(1));
    if (gated && status.ok() && !expected) {
      status = queues_[queue].Finish(kPatience);
      ended_ = true;
    }
    absl::StrAppend(&log_, step, ": queue ", queue, concurrent_ ? " concurrent" : "", " after ",
                    after.to_string(), expected ? " accepts" : " refuses");
    for (const auto& [kind, to, from] : commands_) {
      absl::StrAppend(&log_, "; kind ", static_cast<int>(kind), " to ", to.first, "+", to.count,
                      " from ", from.first, "+", from.count);
    }
    log_ += "\n";
    EXPECT_EQ(status.ok(), expected) << status << "\n" << log_;
    ended_ |= status.ok() != expected;
    if (!expected) return false;

    model_.Add(commands_, step);
    tails_[queue] = after.set(step);
    model_.AddSignal(signalled, value, after);
    highest_[signalled] = std::max(highest_[signalled], value);
    return true;
  }

  // Names the words directly, by a slot that they fill, or within a slot that all may share.
  Ref Name(IndexRange words, bool direct) {
    Ref slice = buffer_.Slice(4 * words.first, 4 * words.count);
    const size_t way = direct ? 0 : Below(3);
    if (way == 0) return slice;
    if (way == 1) return Slot(0, 4 * words.first, 4 * words.count);
    table_.push_back(slice);
    return Slot(static_cast<uint32_t>(table_.size() - 1));
  }

  void Record() {
    table_ = {buffer_};
    const bool direct = Below(2) == 0;
    Recorder recorder = device_.Record();
    if (concurrent_) recorder.BeginConcurrent();
    for (const auto& [kind, to, from] : commands_) {
      const Ref first = Name(to.count != 0 ? to : from, direct);
      if (kind == Command::Kind::kFill) {
        recorder.Fill(first, 0);
      } else if (kind == Command::Kind::kCopy) {
        recorder.Copy(first, Name(from, direct));
      } else {
        recorder.Dispatch(kernel_, {.uses = {to.count != 0 ? first : ReadOnly(first)}});
      }
    }
    if (concurrent_) recorder.EndConcurrent();
    recorded_ = recorder.Finish();
  }

  const Device device_;
  const Kernel kernel_;
  std::mt19937 random_;
  const Buffer buffer_ = Must(device_.Allocate(4 * kWords));
  Queue queues_[kQueues];
  Semaphore semaphores_[kSemaphores];
  uint64_t highest_[kSemaphores] = {};
  Operations tails_[kQueues];
  Operations seen_;
  Model model_;
  size_t queue_ = 0;  // This and the next four are of the latest submission.
  std::vector<Command> commands_;
  bool concurrent_ = false;
  absl::StatusOr<CommandBuffer> recorded_;
  std::vector<Ref> table_;
  std::string log_;
  bool ended_ = false;
};

using CheckOracleTest = CheckedTest;
CTS_DRIVER_INDEPENDENT(CheckOracleTest);

TEST_F(CheckOracleTest, EveryVerdictOnRandomProgramsIsTheModels) {
  const absl::Time start = absl::Now();
  size_t verdicts[2] = {};
  for (uint32_t seed = 0; seed < 400 && !HasFailure(); ++seed) {
    if (seed >= 10 && OutOfTime(start, absl::Milliseconds(300))) break;
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    RandomProgram(device_, nothing_, seed).Run(verdicts);
  }
  EXPECT_GT(verdicts[0], 40U);
  EXPECT_GT(verdicts[1], 40U);
}

}  // namespace
}  // namespace halyard::cts::oracle
