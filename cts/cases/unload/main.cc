// halyard-cts-unload --device URI [GoogleTest flags]: the case that needs a process without
// Halyard.

#include <dlfcn.h>

#include <chrono>
#include <filesystem>
#include <thread>

#include "absl/status/status.h"
#include "cts/support/runner.h"
#include "gtest/gtest.h"

namespace halyard::cts {
namespace {

absl::Status LoadUseAndUnload() {
  const std::filesystem::path path =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("halyard-cts-module.so");
  void* module = dlopen(path.c_str(), RTLD_NOW);
  if (module == nullptr) return absl::NotFoundError(dlerror());
  absl::Status status;
  const auto use =
      reinterpret_cast<void (*)(const char*, absl::Status*)>(dlsym(module, "CtsUseDevice"));
  use(DeviceUri().c_str(), &status);
  dlclose(module);
  if (dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr) {
    status.Update(absl::InternalError("the module is still loaded"));
  }
  return status;
}

TEST(ExitTest, IsCleanAfterAModuleWithTheLibraryWasUnloadedTwice) {
  ExpectCleanExits([] {
    EXPECT_EQ(LoadUseAndUnload(), absl::OkStatus());
    // The end of a thread runs the destructors of its thread-local variables.
    std::thread([] { EXPECT_EQ(LoadUseAndUnload(), absl::OkStatus()); }).join();
    // A thread that outlived the module gets the time to crash.
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  });
}

}  // namespace
}  // namespace halyard::cts

int main(int argc, char** argv) {
  return halyard::cts::RunSuite(argc, argv, halyard::cts::LoadUseAndUnload);
}
