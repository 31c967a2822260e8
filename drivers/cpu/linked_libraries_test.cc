// An object gets the libraries that it was built with, or a refusal.

#include <dlfcn.h>

#include <filesystem>
#include <string>
#include <thread>

#include "drivers/cpu/testing/fixture.h"

// The system's loader allocates and frees its own lists under a lock that ThreadSanitizer cannot
// see. This hides only the calls that the loader itself makes.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] const char* __tsan_default_suppressions() {
  return "called_from_lib:ld-linux";
}

namespace halyard::cpu {
namespace {

using testing::HasSubstr;

const std::filesystem::path kObjects = HALYARD_TEST_OBJECTS;

// Replaces the library that rebuilt_user finds, as a linker would.
void Rebuild(const std::string& folder) {
  std::filesystem::remove_all(kObjects / "rebuilt");
  std::filesystem::copy(kObjects / folder, kObjects / "rebuilt");
}

class LinkedLibrariesTest : public testing::Test, protected Rig {
 protected:
  uint32_t StepOf(const Executable& program) {
    const uint32_t& out = NewWords(1)[0];
    EXPECT_EQ(Perform(program, "step", {}, {buffer}), absl::OkStatus());
    return out;
  }

  std::string RefusalOf(const std::string& name) const {
    const absl::Status status = device.LoadExecutable(BytesOf(ReadObject(name))).status();
    EXPECT_TRUE(absl::IsFailedPrecondition(status)) << name << ": " << status;
    return status.ToString();
  }
};

TEST_F(LinkedLibrariesTest, ARebuiltHelperIsLoadedAfreshOnceNoExecutableHasTheOldOne) {
  Rebuild("step_1");
  {
    const Executable program = Load("rebuilt_user");
    Rebuild("step_1");
    EXPECT_EQ(StepOf(Load("rebuilt_user")), 1);
    Rebuild("step_100");
    EXPECT_THAT(RefusalOf("rebuilt_user"),
                HasSubstr("libstep.so, but the process still has an earlier build"));
    EXPECT_EQ(StepOf(program), 1);
  }
  EXPECT_EQ(StepOf(Load("rebuilt_user")), 100);
}

TEST_F(LinkedLibrariesTest, AHelperDoesNotStandInForAnotherOfItsName) {
  {
    const Executable program = Load("step_1_user");
    EXPECT_THAT(RefusalOf("step_100_user"),
                testing::ContainsRegex("step_100/libstep.so.*step_1/libstep.so"));
    EXPECT_EQ(StepOf(Load("step_1_user")), 1);
  }
  EXPECT_EQ(StepOf(Load("step_100_user")), 100);
}

TEST_F(LinkedLibrariesTest, NorDoesItWhenTwoThreadsLoad) {
  const auto load = [](const char* name, uint32_t step) {
    Rig rig("cpu?threads=1");
    const std::string object = ReadObject(name);
    for (int i = 0; i < 200; ++i) {
      const absl::StatusOr<Executable> program = rig.device.LoadExecutable(BytesOf(object));
      if (absl::IsFailedPrecondition(program.status())) continue;
      const uint32_t& out = rig.NewWords(1)[0];
      ASSERT_EQ(rig.Perform(program.value(), "step", {}, {rig.buffer}), absl::OkStatus());
      ASSERT_EQ(out, step);
    }
  };
  const std::jthread other(load, "step_1_user", 1);
  load("step_100_user", 100);
}

// An installed program's objects may still name the folders of its build.
TEST_F(LinkedLibrariesTest, TheApplicationsOwnLibraryServesEveryObject) {
  void* own = dlopen((kObjects / "step_1/libstep.so").c_str(), RTLD_NOW);
  ASSERT_NE(own, nullptr);
  EXPECT_EQ(StepOf(Load("step_100_user")), 1);
  dlclose(own);
}

TEST_F(LinkedLibrariesTest, AHelperThatStartsThreadsStaysLoaded) {
  EXPECT_EQ(StepOf(Load("threaded_user")), 5);
  EXPECT_NE(dlopen("libthreaded.so", RTLD_NOW | RTLD_NOLOAD), nullptr);
}

TEST_F(LinkedLibrariesTest, HelpersShareOnlyTheInlineVariablesThatAreEqual) {
  const Executable program = Load("table_user");
  EXPECT_EQ(StepOf(Load("same_table_user")), 11);
#ifdef __clang__  // It makes no symbol unique.
  EXPECT_EQ(StepOf(Load("other_table_user")), 12);
  EXPECT_EQ(StepOf(Load("other_text_user")), 21);
#else
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT(RefusalOf("other_table_user"), HasSubstr("kSteps"));
    EXPECT_THAT(RefusalOf("other_text_user"), HasSubstr("kTexts"));
  }
#endif
  EXPECT_EQ(StepOf(Load("table_user")), 11);
}

TEST_F(LinkedLibrariesTest, HelpersShareNoInlineVariableThatIsMutableOrPointsToCode) {
  EXPECT_EQ(StepOf(Load("counter_1_user")), 1);
  EXPECT_EQ(StepOf(Load("function_1_user")), 1);
#ifdef __clang__
  EXPECT_EQ(StepOf(Load("counter_2_user")), 1);
  EXPECT_EQ(StepOf(Load("function_2_user")), 2);
#else
  EXPECT_THAT(RefusalOf("counter_2_user"), HasSubstr("variable counter"));
  EXPECT_THAT(RefusalOf("function_2_user"), HasSubstr("kFunctions"));
#endif
}

}  // namespace
}  // namespace halyard::cpu
