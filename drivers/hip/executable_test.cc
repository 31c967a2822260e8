#include <elf.h>

#include <cstddef>
#include <string>
#include <vector>

#include "cts/support/bundle.h"
#include "drivers/hip/testing/fixture.h"

namespace halyard::cts {
namespace {

class CodeObjectTest : public DeviceTest {
 protected:
  void ExpectNeverReachesHip(const Data& file, Mentions mentions, Where where = Where::current()) {
    const CallCounts calls = CountCalls(
        [&] { ExpectError(device_.LoadExecutable(file), kInvalidArgument, mentions, where); });
    EXPECT_THAT(calls, testing::IsEmpty());
  }

  static Data Labelled(const std::string& target, const Data& image) {
    return PlainBundle(std::vector<BundleEntry>{{"hipv4-amdgcn-amd-amdhsa--" + target, image}});
  }
};

TEST_F(CodeObjectTest, CodeForAnotherGpuListsWhatIsWantedAndOffered) {
  ExpectNeverReachesHip(CodeFor("gfx942"), {"takes gfx90a", "gfx942", "hipErrorNoBinaryForGpu"});
}

TEST_F(CodeObjectTest, BundleWhoseLabelLiesIsRefused) {
  ExpectNeverReachesHip(Labelled("gfx90a", CodeFor("gfx942")), {"gfx942"});
}

TEST_F(CodeObjectTest, FileThatIsCutOffAnywhereIsRefused) {
  const Data whole = CodeFor("gfx90a");
  for (size_t size = sizeof(Elf64_Ehdr); size < whole.size(); size += whole.size() / 16) {
    ExpectNeverReachesHip(Data(whole.data(), whole.data() + size), {"hipErrorInvalidImage"});
  }
}

TEST_F(CodeObjectTest, ErrorOfHipsOwnLoaderIsNamed) {
  spy::Fail("hipModuleLoadData", 1, hipErrorSharedObjectInitFailed);
  ExpectError(device_.LoadExecutable(CodeFor("gfx90a")), kInvalidArgument,
              {"hipModuleLoadData", "hipErrorSharedObjectInitFailed"});
}

TEST_F(CodeObjectTest, MisalignedImageWhoseFileIsGoneStillRuns) {
  const Executable program = Must(device_.LoadExecutable(Labelled("gfx90a", CodeFor("gfx90a"))));
  const Buffer counter = MakeWords({0});
  Must(queue_.Dispatch(Must(program.FindKernel("count")), {}, {counter}));
  ExpectWords(counter, {1});
}

TEST(Hip6Test, CodeObjectThatIsNewerThanTheRuntimeIsRefusedWithBothVersions) {
  constexpr std::byte kVersion5{3};
  Data file = CodeFor("gfx90a");
  file[EI_ABIVERSION] = kVersion5;
  const spy::Claim claim(5, 2);
  ExpectError(Must(OpenDevice("hip")).LoadExecutable(file), kInvalidArgument,
              {"version 5", "HIP 5.2", "-mcode-object-version=4", "hipErrorInvalidImage"});
}

}  // namespace
}  // namespace halyard::cts
