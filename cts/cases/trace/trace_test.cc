// `?trace=FILE`.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "cts/support/fixture.h"
#include "nlohmann/json.hpp"

namespace halyard::cts {
namespace {

class TraceTest : public DeviceTest {
 protected:
  using Json = nlohmann::json;

  void SetUp() override {
    std::filesystem::create_directory(folder_);
    Open(UriWith("trace=" + path_));
  }

  void TearDown() override {
    DeviceTest::TearDown();
    std::filesystem::remove_all(folder_);
  }

  void Reopen(const std::string& option) {
    DeviceTest::TearDown();
    Open(UriWith(option));
  }

  // What has been written so far.
  std::vector<Json> Events(const char* category, const char* phase = "X") const {
    const std::string text(std::istreambuf_iterator<char>(std::ifstream(path_).rdbuf()), {});
    std::vector<Json> events = Json::parse(text);
    std::erase_if(events, [&](const Json& event) {
      return event.value("cat", "") != category || event["ph"] != phase;
    });
    return events;
  }

  Json Last(const char* category, const char* name) const {
    std::vector<Json> events = Events(category);
    std::erase_if(events, [&](const Json& event) { return event["name"] != name; });
    EXPECT_FALSE(events.empty()) << name;
    return events.empty() ? Json() : events.back();
  }

  // From now on the trace's descriptor leads to a device that has no room.
  void FillTheDisk() const {
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
      if (std::error_code error; !std::filesystem::equivalent(entry, path_, error)) continue;
      const int full = open("/dev/full", O_WRONLY | O_CLOEXEC);
      EXPECT_GE(dup3(full, std::stoi(entry.path().filename()), O_CLOEXEC), 0);
      close(full);
      return;
    }
    FAIL() << path_ << " is not open";
  }

  static int64_t Start(const Json& event) { return std::llround(1e3 * event["ts"].get<double>()); }
  static int64_t End(const Json& event) {
    return Start(event) + std::llround(1e3 * event.value("dur", 0.0));
  }
  static bool Contains(const Json& outer, const Json& inner) {
    return outer["pid"] == inner["pid"] && outer["tid"] == inner["tid"] &&
           Start(outer) <= Start(inner) && End(inner) <= End(outer);
  }

  const std::string folder_ = testing::TempDir() + "Halyard-Trace-" + std::to_string(getpid());
  const std::string path_ = folder_ + "/Run.json";
};

TEST_F(TraceTest, KernelsLieInOrderWithinTheirOperationBetweenTheHostsCalls) {
  if (!device_.info().capabilities.timestamps) GTEST_SKIP() << "no timestamps";
  const Buffer words = MakeWords({5, 0, 0, 0});
  const Buffer counts = MakeWords({1, 1, 1});
  for (const bool indirect : {false, true}) {
    Recorder recorder = device_.Record({.label = "step"});
    recorder.Dispatch(Find("churn"), {}, {Slot(0, 4), Slot(0), kChurnRounds});
    recorder.Dispatch(Find("mix"), {.workgroups = indirect ? Workgroups(Indirect(counts)) : 1},
                      {Slot(0, 4), Slot(0, 4), 1});
    recorder.Fill(Slot(0, 8), 7);
    Must(queue_.Execute(Must(recorder.Finish()), {words}));
    Await(queue_);

    const Json operation = Last("operation", "Execute");
    const Json steps[] = {Last("kernel", "churn"), Last("kernel", "mix"), Last("transfer", "Fill")};
    EXPECT_EQ(operation["args"]["commands"], "step");
    EXPECT_EQ(steps[2]["args"]["bytes"], 8);
    for (const Json& step : steps) EXPECT_TRUE(Contains(operation, step)) << step;
    EXPECT_LT(Start(steps[0]), End(steps[0]));
    EXPECT_LE(End(steps[0]), Start(steps[1]));
    EXPECT_LE(End(steps[1]), Start(steps[2]));
    EXPECT_LE(Start(Last("host", "Execute")), Start(operation));
    EXPECT_LE(End(operation), End(Last("host", "Finish")));
    ExpectWords(words, {5, AfterMix({AfterChurn(5)}, 1)[0], 7, 7});
  }
}

TEST_F(TraceTest, LabelledDispatchGoesByItsLabel) {
  if (!device_.info().capabilities.timestamps) GTEST_SKIP() << "no timestamps";
  Recorder recorder = device_.Record();
  recorder.Dispatch(Find("nothing"), {.label = "recorded"});
  Must(queue_.Execute(Must(recorder.Finish())));
  Must(queue_.Dispatch(Find("nothing"), {.label = "single"}));
  Await(queue_);
  for (const char* label : {"recorded", "single"}) {
    EXPECT_EQ(Last("kernel", label)["args"]["kernel"], "nothing");
  }
}

TEST_F(TraceTest, ConcurrentGroupSharesOneInterval) {
  if (!device_.info().capabilities.timestamps) GTEST_SKIP() << "no timestamps";
  Recorder recorder = device_.Record({.one_shot = true});
  recorder.BeginConcurrent();
  for (int i = 0; i < 2; ++i) recorder.Dispatch(Find("count"), {}, {MakeWords({0})});
  recorder.Dispatch(Find("nothing"), {});
  recorder.EndConcurrent();
  Must(queue_.Execute(Must(recorder.Finish())));
  Await(queue_);
  EXPECT_EQ(Last("kernel", "count")["args"], Json({{"count", 2}, {"concurrent", 3}}));
  EXPECT_EQ(Last("kernel", "count")["dur"], Last("kernel", "nothing")["dur"]);
}

TEST_F(TraceTest, ArrowsLeadFromEachSignalToItsWait) {
  const Buffer word = MakeWords({0});
  const Semaphore turn({.label = "turn"});
  Must(NewQueue().Call(Tally().Call(), {.wait = {turn.At(2)}, .signal = {turn.At(4)}}));
  Must(queue_.Fill(word, 1, {.wait = {turn.At(1)}, .signal = {turn.At(3)}}));
  Must(turn.Signal(1));
  Await(turn.At(4));

  const Json chain[] = {Last("host", "Signal"), Last("operation", "Fill"),
                        Last("operation", "Call"), Last("host", "Wait")};
  const std::vector<Json> tails = Events("semaphore", "s");
  const std::vector<Json> heads = Events("semaphore", "f");
  ASSERT_EQ(tails.size(), 3U);
  ASSERT_EQ(heads.size(), 3U);
  EXPECT_EQ(heads[1]["name"], "turn = 2");
  for (size_t i = 0; i < 3; ++i) {
    EXPECT_EQ(tails[i]["id"], heads[i]["id"]);
    EXPECT_TRUE(Contains(chain[i], tails[i])) << tails[i];
    EXPECT_TRUE(Contains(chain[i + 1], heads[i])) << heads[i];
    EXPECT_LE(Start(tails[i]), Start(heads[i]));
  }
}

TEST_F(TraceTest, TransfersHaveTheirSizesAndMemoryItsCounters) {
  const Buffer large = Must(queue_.Allocate(3 * kMiB, {}, {.label = "large"}));
  Must(queue_.Upload(large, Data(2 * kMiB)));
  Await(queue_);
  EXPECT_EQ(Events("memory", "C").back()["args"]["live_bytes"], 3 * kMiB);
  Must(queue_.Free(large));
  Await(queue_);
  EXPECT_EQ(Events("memory", "C").back()["args"]["live_bytes"], 0);
  EXPECT_EQ(Last("operation", "Upload")["args"], Json({{"bytes", 2 * kMiB}, {"buffer", "large"}}));
}

TEST_F(TraceTest, WaitForWritesIsAHostCallAndMappingIsNone) {
  const Buffer mapped = Must(device_.Allocate(4, {.memory = Memory::kHost}));
  for (const Buffer& buffer : {mapped, Must(queue_.Allocate(4))}) {
    Must(queue_.Fill(buffer, 1));
    EXPECT_NE(mapped.data(), nullptr);
    Must(buffer.WaitForWrites(kPatience));
    const std::vector<Json> calls = Events("host");
    EXPECT_EQ(calls.back()["name"], "WaitForWrites");
    EXPECT_EQ(calls[calls.size() - 2]["name"], "Fill");
  }
}

TEST_F(TraceTest, RefusedAndCancelledWorkLeavesOnlyItsHostCall) {
  ExpectMisuse(queue_.Fill(nullptr, 0));
  const Semaphore never;
  Must(queue_.Barrier({.wait = {never.At(1)}}));
  Must(device_.Close());
  EXPECT_TRUE(Last("host", "Fill")["args"].contains("error"));
  EXPECT_TRUE(Events("operation").empty());
}

TEST_F(TraceTest, FailedHostStepShowsItsErrorOnItsQueue) {
  Must(queue_.Call([] { return Injected("out of luck"); }));
  ExpectError(queue_.Finish(kPatience), Injected().code());
  const Json failure = Last("failure", "Failed");
  EXPECT_TRUE(Contains(Last("operation", "Call"), failure));
  EXPECT_EQ(failure["args"]["error"], Injected("out of luck").ToString());
}

TEST_F(TraceTest, AnyLabelStaysTextInAFileThatIsWholeOnceTheHandlesAreGone) {
  const std::string label = std::string("\"},\n\\\0\x1b é", 10);
  const std::string path = folder_ + "/Run.2.json";  // The fixture's device has Run.json.
  Must(Must(OpenDevice(UriWith("trace=" + path_))).CreateQueue({.label = label + "\xff"}));
  const Json events = Json::parse(std::ifstream(path));
  EXPECT_TRUE(std::ranges::any_of(events, [&](const Json& event) {
    return event["name"] == "thread_name" && event["args"]["name"] == label + "\uFFFD";
  }));
}

TEST_F(TraceTest, VariableGivesEachDeviceAFileOfItsOwn) {
  setenv("HALYARD_TRACE", (folder_ + "/Variable.json").c_str(), 1);
  for (int i = 0; i < 2; ++i) Must(OpenDevice(device_.info().uri));
  unsetenv("HALYARD_TRACE");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder_), {}), 3);
}

TEST_F(TraceTest, MovedFromHandlesAreEmpty) {
  Device device = Must(OpenDevice(UriWith("trace=/dev/null")));
  Queue queue = Must(device.CreateQueue());
  std::ignore = std::pair(std::move(device), std::move(queue));
  // NOLINTBEGIN(bugprone-use-after-move)
  ExpectError(device.Allocate(4), kInvalidArgument);
  ExpectError(queue.Barrier({}), kInvalidArgument);
  // NOLINTEND(bugprone-use-after-move)
}

TEST_F(TraceTest, LongRunReachesTheFileWithoutAWait) {
  for (int i = 0; i < 5000; ++i) Must(queue_.Barrier({}));
  EXPECT_GT(Events("host").size(), 3000U);
}

TEST_F(TraceTest, UnwritablePathOrAFullDiskIsRefusedAtOpen) {
  ExpectError(OpenDevice(UriWith("trace=" + folder_ + "/no/t.json")), kNotFound, {"no/t.json"});
  ExpectError(OpenDevice(UriWith("trace=/dev/full")), kResourceExhausted, {"/dev/full"});
}

TEST_F(TraceTest, DiskThatFillsIsReportedByOneFinishAndByCloseAndStopsNoWork) {
  // The fixture's device must close without an error, so it gives the path up.
  Reopen("trace=/dev/null");
  const Device device = Must(OpenDevice(UriWith("trace=" + path_)));
  const Queue queue = Must(device.CreateQueue());
  const Buffer byte = Must(device.Allocate(1, {.memory = Memory::kHost}));
  Must(queue.Fill(byte, uint8_t{1}));
  Await(queue);
  const std::vector<Json> written = Events("operation");
  EXPECT_EQ(written.size(), 1U);

  FillTheDisk();
  const Semaphore done;
  Must(queue.Fill(byte, uint8_t{2}, {.signal = {done.At(1)}}));
  Await(done.At(1));
  ExpectError(queue.Finish(kPatience), kResourceExhausted, {"cannot write"});
  EXPECT_EQ(*byte.data(), std::byte{2});

  Must(queue.Fill(byte, uint8_t{3}));
  Await(queue);
  EXPECT_EQ(*byte.data(), std::byte{3});
  ExpectError(device.Close(), kResourceExhausted, {"cannot write"});
  EXPECT_EQ(Events("operation"), written);
}

}  // namespace
}  // namespace halyard::cts
