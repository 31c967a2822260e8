// What a bundle declares about a kernel holds on every driver, whichever variant records it.

#include <bit>
#include <span>

#include "cts/support/file.h"
#include "cts/support/fixture.h"
#include "cts_sized_kernels.h"

namespace halyard::cts {
namespace {

using DeclarationTest = DeviceTest;

class ReadOnlyImportTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!device_.info().capabilities.host_import) GTEST_SKIP() << "the device has no host_import";
    immutable_ =
        Must(device_.Import(std::as_writable_bytes(std::span(words_)), {.read_only = true}));
  }

  void TearDown() override {
    if (!IsSkipped()) Await(queue_);
    EXPECT_EQ(words_, Words(4, 2));
    immutable_ = {};
    DeviceTest::TearDown();
  }

  Words words_ = Words(4, 2);
  Buffer immutable_;
};

TEST_F(DeclarationTest, OmittedWorkgroupSizeIsTheOneThatAnyVariantDeclares) {
  const Kernel number =
      Must(Must(device_.LoadExecutable(cts_sized_kernels())).FindKernel("number"));
  const Buffer direct = MakeWords(Words(96));
  const Buffer indirect = MakeWords(Words(96));
  Must(queue_.Dispatch(number, {.workgroups = {3}}, {direct}));
  Recorder recorder = device_.Record();
  recorder.Dispatch(number, {.workgroups = Indirect(MakeWords({3, 1, 1}))}, {Slot(0)});
  Must(queue_.Execute(Must(recorder.Finish()), {indirect}));
  ExpectWords(direct, Iota(96, 1));
  ExpectWords(indirect, Iota(96, 1));
}

TEST_F(DeclarationTest, IntegerForAFloatIsRefusedAndSoIsTheReverse) {
  const Kernel saxpy = Find("saxpy");
  const Buffer x = MakeWords({std::bit_cast<uint32_t>(3.0f)});
  const Buffer y = MakeWords({0});
  EXPECT_EQ(saxpy.info().parameters[2].number_kind, NumberKind::kFloat);
  EXPECT_EQ(saxpy.info().parameters[3].number_kind, NumberKind::kInteger);
  ExpectError(queue_.Dispatch(saxpy, {}, {x, y, 2, 1}), kInvalidArgument,
              {"argument 2", "a float, not an integer"});
  ExpectError(queue_.Dispatch(saxpy, {}, {x, y, 2.0f, 1.0f}), kInvalidArgument,
              {"argument 3", "an integer, not a float"});
  Recorder recorder = device_.Record();
  recorder.Dispatch(saxpy, {}, {Slot(0), y, 2U, 1});
  ExpectError(recorder.Finish(), kInvalidArgument, {"argument 2"});

  const auto two = std::bit_cast<uint32_t>(2.0f);
  Must(queue_.Dispatch(saxpy, {}, {x, y, Bytes(two), 1}));
  Must(queue_.Dispatch(saxpy, {}, {x, y, Scalar(two, NumberKind::kFloat), 1}));
  ExpectWords(y, {std::bit_cast<uint32_t>(12.0f)});
}

TEST_F(ReadOnlyImportTest, MayBeReadInEveryWay) {
  const Buffer word = MakeWords({0});
  EXPECT_TRUE(immutable_.Slice(4)->read_only());
  EXPECT_FALSE(word.read_only());
  Must(queue_.Dispatch(Find("mix"), {}, {word, immutable_, 1}));
  ExpectWords(word, {7});
  Must(queue_.Execute(RecordMix(1, 2), {word, immutable_.Slice(4)}));
  ExpectWords(word, {8});
  Must(queue_.Copy(word, immutable_.Slice(0, 4)));
  ExpectWords(word, {2});
}

TEST_F(ReadOnlyImportTest, IsRefusedByAParameterThatIsNotConst) {
  const Buffer word = MakeWords({1});
  const Mentions cause = {"read-only import", "not const"};
  ExpectError(queue_.Dispatch(Find("count"), {}, {immutable_}), kInvalidArgument, cause);
  ExpectError(queue_.Dispatch(Find("count"), {}, {ReadOnly(immutable_.Slice(4))}), kInvalidArgument,
              cause);
  ExpectError(queue_.Execute(RecordMix(1, 0), {immutable_, word}), kInvalidArgument, cause);

  // A `ReadOnly` reference to other memory is the caller's word, and is taken.
  Must(queue_.Dispatch(Find("saxpy"), {}, {word, ReadOnly(word), 0.0f, 0}));
}

TEST_F(ReadOnlyImportTest, IsRefusedByEveryCommandThatWrites) {
  const Descriptor file = FileWith(Noise(16));
  Recorder recorder = device_.Record();
  recorder.Fill(Slot(0), 0);
  for (const absl::Status& status :
       {queue_.Fill(immutable_, 0), queue_.Copy(immutable_, MakeWords({0})),
        queue_.Upload(immutable_, Noise(4)), queue_.Read(immutable_, file.get(), 0),
        queue_.Execute(Must(recorder.Finish()), {immutable_})}) {
    ExpectError(status, kInvalidArgument, {"read-only import"});
  }
}

}  // namespace
}  // namespace halyard::cts
