// For the tests of both AMD drivers: a kernel that cannot run fails alone, with the real ROCm.

#include <fstream>
#include <iterator>
#include <string>

#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

using namespace std::string_literals;

class RefusalTest : public DeviceTest {
 protected:
  RefusalTest() {
    std::ifstream stream(HALYARD_DEMANDING_FILE, std::ios::binary);
    file_.assign(std::istreambuf_iterator<char>(stream), {});
  }

  // Replaces the first `text` in testing/demanding.hip's object.
  void Patch(const std::string& text, const std::string& by) {
    file_.replace(file_.find(text), text.size(), by);
  }

  void ExpectFailsAlone(const char* kernel, absl::StatusCode code, Mentions mentions) {
    const Executable program = Must(device_.LoadExecutable(std::as_bytes(std::span(file_))));
    ExpectError(program.FindKernel(kernel), code, mentions);
    const Buffer to = MakeWords({0});
    Must(queue_.Dispatch(Must(program.FindKernel("plain")), {}, {to}));
    ExpectWords(to, {7});
  }

  std::string file_;
};

TEST_F(RefusalTest, KernelWithTooLargeArgumentsFailsAlone) {
  ExpectFailsAlone("huge_argument", kOutOfRange, {"huge_argument", "2097160", "1048576"});
}

TEST_F(RefusalTest, KernelThatSynchronizesItsGridFailsAlone) {
  ExpectFailsAlone("synchronizes", kUnimplemented, {"synchronizes its grid", "cooperative_launch"});
  const Executable program = Must(device_.LoadExecutable(std::as_bytes(std::span(file_))));
  EXPECT_FALSE(Must(program.FindKernel("synchronizes", {.skips_grid_sync = true}))
                   .info()
                   .needs_cooperative_launch);
}

TEST_F(RefusalTest, KernelWithAnArgumentOfALaterCompilerFailsAlone) {
  Patch(".value_kind\xa8"s + "by_value", ".value_kind\xa8"s + "by_proxy");
  ExpectFailsAlone("by_value", kUnimplemented, {"by_value", "by_proxy"});
}

// The compiler refuses more than 64 KiB, so the descriptor and the metadata are patched to 128.
TEST_F(RefusalTest, KernelWithMoreSharedMemoryThanTheGpuFailsAlone) {
  Patch("\0\0\1\0\0\0\0\0\x08\0\0\0\0\0\0\0"s, "\0\0\2\0\0\0\0\0\x08\0\0\0\0\0\0\0"s);
  Patch(".group_segment_fixed_size\xce\0\1"s, ".group_segment_fixed_size\xce\0\2"s);
  ExpectFailsAlone("all_shared", kOutOfRange, {"all_shared", "131072", "65536"});
}

}  // namespace
}  // namespace halyard::cts
