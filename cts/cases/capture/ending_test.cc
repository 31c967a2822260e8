// All three layers at once: each way of ending leaves whole files, and a fork leaves them alone.

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <string>

#include "absl/time/clock.h"
#include "cts/support/fixture.h"
#include "cts/support/fork.h"
#include "nlohmann/json.hpp"
#include "tools/halyard/replay/replay.h"

namespace halyard::cts {
namespace {

class AllLayersTest : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directory(folder_); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  Device OpenLayered() const {
    return Must(OpenDevice(UriWith(
        {"check=1", "capture=" + folder_ + "/run.hcap", "trace=" + folder_ + "/run.json"})));
  }

  // Leaves a mix of mapped memory behind a slow `Call`, and a fill that can never run.
  void SubmitWithoutWaiting(const Device& device) const {
    const Queue queue = Must(device.CreateQueue());
    const Buffer word = Must(device.Allocate(4, {.memory = Memory::kHost}));
    std::ranges::copy(AsBytes(Words{2}), word.data());
    Must(queue.Call([] {
      absl::SleepFor(2 * kMoment);
      return absl::OkStatus();
    }));
    Must(queue.Dispatch(LoadKernel(device, "mix"), {}, {word, word, 1}, {.signal = {done_.At(1)}}));
    Must(queue.Fill(word, 0, {.wait = {never_.At(1)}}));
  }

  // Expects that both files are whole, and have the mix.
  void ExpectWholeFiles(const std::string& name = "run") const {
    tools::CaptureFile capture = Must(tools::CaptureFile::Open(folder_ + "/" + name + ".hcap"));
    EXPECT_FALSE(capture.is_cut_off());
    const Device device = Must(OpenDevice(DeviceUri()));
    const tools::ReplayReport report = Must(tools::Replay(capture, device, {.verify = true}));
    EXPECT_EQ(report.operations, 1U);
    EXPECT_EQ(report.compared_bytes, 4U);
    const auto is_mix = [](const nlohmann::json& event) {
      return event.value("cat", "") == "operation" && event["name"] == "Dispatch";
    };
    const auto events = nlohmann::json::parse(std::ifstream(folder_ + "/" + name + ".json"));
    EXPECT_EQ(std::ranges::count_if(events, is_mix), 1);
  }

  std::map<std::string, std::string> Files() const {
    std::map<std::string, std::string> files;
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
      files[entry.path()].assign(
          std::istreambuf_iterator<char>(std::ifstream(entry.path()).rdbuf()), {});
    }
    return files;
  }

  // A death test's process starts the case anew, and takes the folder from the environment.
  static std::string ChooseFolder() {
    const std::string own = testing::TempDir() + "halyard-layers-" + std::to_string(getpid());
    setenv("HALYARD_CTS_LAYERS_FOLDER", own.c_str(), /*overwrite=*/0);
    return std::getenv("HALYARD_CTS_LAYERS_FOLDER");
  }

  const std::string folder_ = ChooseFolder();
  const Semaphore done_;
  const Semaphore never_;
};

TEST_F(AllLayersTest, CloseLeavesWholeFiles) {
  const Device device = OpenLayered();
  SubmitWithoutWaiting(device);
  Must(device.Close());
  ExpectWholeFiles();
  Await(done_.At(1));
  ExpectWholeFiles();
}

TEST_F(AllLayersTest, FinishAllLeavesWholeFiles) {
  FinishAll().IgnoreError();  // Earlier cases may have left failures unheard.
  const Device device = OpenLayered();
  SubmitWithoutWaiting(device);
  Must(FinishAll());
  ExpectWholeFiles();
}

TEST_F(AllLayersTest, WorkThatOutlivesItsDeviceReachesTheFiles) {
  SubmitWithoutWaiting(OpenLayered());
  Await(done_.At(1));
  ExpectWholeFiles();
}

TEST_F(AllLayersTest, ExitLeavesWholeFiles) {
  const auto run = [this] {
    const Device device = OpenLayered();
    SubmitWithoutWaiting(device);
    std::exit(0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
  ExpectWholeFiles();
}

TEST_F(AllLayersTest, CloseReportsAFailureThatOnlyTheLayersHaveSeen) {
  const Device device = OpenLayered();
  const Queue queue = Must(device.CreateQueue());
  const Semaphore gate;
  Must(queue.Call([] { return Injected(); }, {.wait = {gate.At(1)}}));
  Must(queue.Fill(device.Allocate(4, {.memory = Memory::kHost}), 0, {.signal = {done_.At(1)}}));
  Must(gate.Signal(1));
  ExpectInjected(device.Close());
}

TEST_F(AllLayersTest, CheckerSeesRacesOfMappedMemoryAndOfHeldWork) {
  const Device device = OpenLayered();
  const Queue a = Must(device.CreateQueue());
  const Queue b = Must(device.CreateQueue({.label = "b"}));
  const Buffer mapped = Must(device.Allocate(4, {.memory = Memory::kHost}));
  Must(a.Fill(mapped, 1));
  ExpectError(b.Fill(mapped, 2), kFailedPrecondition, {"race", R"(operation 1 of queue "b")"});
  const Semaphore gate;
  Must(b.Fill(mapped, 3, {.wait = {gate.At(1)}}));
  Must(gate.Signal(1));
  ExpectError(b.Finish(kPatience), kFailedPrecondition, {"race"});
  Must(device.Close());
}

TEST_F(AllLayersTest, ChildThatOnlyExitsWritesNothing) {
  if (!kCanForkBesideThreads) GTEST_SKIP() << "a sanitizer's own locks do not survive a fork";
  const Device device = OpenLayered();
  Must(device.Allocate(4));  // Both layers now have something that they have yet to write.
  const auto before = Files();
  ExpectChildSucceeds([] {});
  EXPECT_EQ(Files(), before);
}

TEST_F(AllLayersTest, ChildHasItsOwnOrderAndFilesAndReplacesNoneOfItsParents) {
  if (!kCanForkBesideThreads) GTEST_SKIP() << "a sanitizer's own locks do not survive a fork";
  Words shared = {0};
  const auto in_child = [&] {
    const Device own = Must(
        OpenDevice("cpu?check=1&capture=" + folder_ + "/run.hcap&trace=" + folder_ + "/run.json"));
    const Buffer word = Must(own.Import(std::as_writable_bytes(std::span(shared))));
    Must(Must(own.CreateQueue()).Fill(word, 1));
    Must(own.Close());
  };
  {
    const Device device = OpenLayered();
    SubmitWithoutWaiting(device);
    // The parent's checker knows of a write to the same address, which nothing has waited for.
    const Device checked = Must(OpenDevice("cpu?check=1"));
    const Buffer word = Must(checked.Import(std::as_writable_bytes(std::span(shared))));
    Must(Must(checked.CreateQueue()).Fill(word, 2));
    ExpectChildSucceeds(in_child);
    Must(device.Close());
  }
  const auto before = Files();
  EXPECT_EQ(before.size(), 4U);
  ExpectChildSucceeds(in_child);
  const auto after = Files();
  EXPECT_EQ(after.size(), 6U);
  EXPECT_TRUE(std::ranges::includes(after, before));
  ExpectWholeFiles();
}

}  // namespace
}  // namespace halyard::cts
