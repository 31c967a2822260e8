// libhalyard.so in someone else's process: halyard_c_guest_test --device URI [GoogleTest flags]

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <optional>
#include <stdexcept>
#include <thread>

#include "bindings/c/guest/engine.h"
#include "cts/support/runner.h"
#include "gtest/gtest.h"

namespace halyard::c {
namespace {

using cts::ExpectCleanExits;

// It is constructed before any library is opened, and so destroyed after their statics.
std::optional<Engine> global_engine;

// Keeps a leak checker from reporting what is leaked on purpose.
const Engine* volatile leaked_engine = nullptr;

TEST(ExitTest, IsCleanWithEverythingReleasedAndTheLibraryStillOpen) {
  ExpectCleanExits([] {
    const Engine engine;
    engine.LeaveBusy();
    static const Owned<void> library = engine.library;
  });
}

TEST(ExitTest, IsCleanWithEverythingLeaked) {
  ExpectCleanExits([] {
    leaked_engine = new Engine;
    leaked_engine->LeaveBusy();
  });
}

TEST(ExitTest, IsCleanWithEverythingHeldByAFunctionStatic) {
  ExpectCleanExits([] {
    static const Engine engine;
    engine.LeaveBusy();
  });
}

TEST(ExitTest, IsCleanWithEverythingHeldByAGlobal) {
  ExpectCleanExits([] { global_engine.emplace().LeaveBusy(); });
}

TEST(ExitTest, IsCleanAfterTheLibraryWasUnloadedTwice) {
  ExpectCleanExits([] {
    const auto use_and_unload = [] {
      Engine().LeaveBusy();
      EXPECT_FALSE(LibraryIsLoaded());
    };
    use_and_unload();
    // The end of a thread runs the destructors of its thread-local variables.
    std::thread(use_and_unload).join();
    // A thread that outlived the library gets the time to crash.
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  });
}

TEST(ReleaseTest, DeviceThatIsOpenTwiceWorksOnAfterTheOtherIsClosed) {
  const Engine kept;
  {
    const Engine other;
    other.LeaveBusy();
    other.Close();
    EXPECT_THROW(other.Work(), std::runtime_error);
    kept.Work();
  }
  kept.Work();
}

TEST(ReleaseTest, HandlesGoInEveryOrderAndWhatIsLeftWorks) {
  const Engine bystander;
  std::array order = {0, 1, 2, 3};
  do {
    Engine engine;
    const std::function<void()> releases[] = {
        [&] { engine.device.reset(); },
        [&] { engine.program.reset(); },
        [&] { engine.counter.reset(); },
        [&] { engine.queue.reset(); },
    };
    for (const int next : order) {
      if (engine.queue && engine.counter) engine.Work();
      releases[next]();
    }
  } while (std::ranges::next_permutation(order).found);
  bystander.Work();
}

}  // namespace
}  // namespace halyard::c

// A device that does not open fails every case.
int main(int argc, char** argv) {
  return halyard::cts::RunSuite(argc, argv, [] { return absl::OkStatus(); });
}
