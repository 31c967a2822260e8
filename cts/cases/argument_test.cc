// How arguments reach a kernel, and how they are checked.

#include <span>
#include <string_view>
#include <vector>

#include "cts/kernels/records.h"
#include "cts/support/fixture.h"

namespace halyard::cts {
namespace {

class ArgumentTest : public DeviceTest {
 protected:
  using Longs = std::vector<uint64_t>;

  // Runs the kernel directly, replayed and as a one-shot, which drivers pass arguments to
  // differently, and expects the same bytes in `result` each time.
  void ExpectEcho(std::string_view name, const Launch& launch, const ArgumentList& arguments,
                  const Buffer& result, std::span<const std::byte> expected) {
    Must(queue_.Dispatch(Find(name), launch, arguments));
    ExpectBytes(result, expected);
    for (const bool one_shot : {false, true}) {
      SCOPED_TRACE(one_shot ? "one-shot" : "replayed");
      Recorder recorder = device_.Record({.one_shot = one_shot});
      recorder.Fill(result, uint8_t{0xEE});
      recorder.Dispatch(Find(name), launch, arguments);
      Must(queue_.Execute(Must(recorder.Finish())));
      ExpectBytes(result, expected);
    }
  }
};

TEST_F(ArgumentTest, ScalarsOfMixedWidthsArriveExactly) {
  const Buffer result = MakeBytes(Data(56));
  ExpectEcho("echo_scalars", {},
             {uint8_t{0xA1}, uint64_t{0x1122'3344'5566'7788}, uint16_t{0xBEEF}, result, -1.5F,
              int8_t{-3}, 0.1, int32_t{-70'000}},
             result,
             AsBytes(Longs{0xA1, 0x1122'3344'5566'7788, 0xBEEF, 0xBFC0'0000, 0xFFFF'FFFF'FFFF'FFFD,
                           0x3FB9'9999'9999'999A, 0xFFFF'FFFF'FFFE'EE90}));
}

TEST_F(ArgumentTest, StructWithPaddingArrivesExactly) {
  const Buffer result = MakeBytes(Data(56));
  const Mixed mixed = {.narrow = 2, .wide = 0x0300'0000'0000'0004, .halves = {5, 0x8006, 7}};
  ExpectEcho("echo_struct", {}, {result, uint8_t{1}, Bytes(mixed), uint32_t{8}}, result,
             AsBytes(Longs{1, 2, 0x0300'0000'0000'0004, 5, 0x8006, 7, 8}));
}

TEST_F(ArgumentTest, KibibyteOfArgumentsArrivesExactly) {
  const Data block = Noise(sizeof(Block));
  const Buffer result = MakeBytes(Data(sizeof(Block)));
  ExpectEcho("echo_block", {.workgroups = {4}, .workgroup_size = {64}},
             {result, Bytes(AsBytes(block))}, result, block);
}

TEST_F(ArgumentTest, PointerIsTheAddressOfItsSlice) {
  const Buffer result = MakeBytes(Data(8));
  for (const Memory memory : kBothMemories) {
    const Buffer slice = Must(MakeWords({0, 0, 0, 0}, memory).Slice(12));
    ExpectEcho("echo_address", {}, {result, slice}, result, AsBytes(Longs{AddressOf(slice)}));
  }
}

TEST_F(ArgumentTest, EachKindOfListGivesTheSameArguments) {
  const Buffer result = MakeBytes(Data(8));
  const Buffer source = MakeWords({0, 0});
  const Longs expected = {AddressOf(source) + 4};
  const Ref slice = source.Slice(4);
  const std::vector<Argument> owned = {result, slice};
  const std::vector<ArgumentView> views = {result, slice};
  ExpectEcho("echo_address", {}, owned, result, AsBytes(expected));
  ExpectEcho("echo_address", {}, {owned.data(), owned.size()}, result, AsBytes(expected));
  ExpectEcho("echo_address", {}, views, result, AsBytes(expected));
  ExpectEcho("echo_address", {}, {owned[0], source.Slice(4)}, result, AsBytes(expected));
}

TEST_F(ArgumentTest, ABracedListKeepsAHandleThatALaterElementReplaces) {
  const Buffer result = MakeBytes(Data(8));
  Buffer current = result;
  Must(queue_.Dispatch(Find("echo_address"), {}, {current, current = MakeWords({0, 0})}));
  ExpectBytes(result, AsBytes(Longs{AddressOf(current)}));
}

TEST_F(ArgumentTest, NullIsTheAddressZero) {
  const Buffer result = MakeBytes(Noise(8));
  ExpectEcho("echo_address", {}, {result, nullptr}, result, Data(8));
}

TEST_F(ArgumentTest, PointerTakesAnAddressAsAnEightByteValue) {
  const Buffer result = MakeWords({0});
  const Buffer source = MakeWords({0, 4});
  ExpectEcho("mix", {.uses = {source}}, {result, AddressOf(source) + 4, 1}, result,
             AsBytes(Words{13}));
}

TEST_F(ArgumentTest, BytesMayStandForAScalarAndAScalarIsNeverConverted) {
  const Buffer result = MakeWords({0});
  const Buffer zero = MakeWords({0});
  ExpectEcho("mix", {}, {result, zero, Bytes(uint32_t{6})}, result, AsBytes(Words{6}));
  ExpectEcho("mix", {}, {result, zero, Scalar(1.0F, NumberKind::kUnknown)}, result,
             AsBytes(Words{0x3F80'0000}));
}

TEST_F(ArgumentTest, ArgumentsAreCopiedWhenTheWorkIsSubmitted) {
  const Buffer result = MakeWords(Words(4));
  const Semaphore gate;
  Block block = {.words = {1, 2, 3, 4}};
  std::vector<Argument> arguments = {result, Bytes(block)};
  block = {};
  Must(queue_.Dispatch(Find("echo_block"), {.workgroups = {4}}, arguments, {.wait = {gate.At(1)}}));
  arguments = {nullptr, Bytes(block)};
  Must(gate.Signal(1));
  ExpectWords(result, {1, 2, 3, 4});
}

TEST_F(ArgumentTest, EachOfManyDispatchesInFlightKeepsItsOwnArguments) {
  constexpr size_t kDispatches = 1500;
  const Buffer results = MakeWords(Words(kDispatches));
  const Kernel echo = Find("echo_block");
  for (uint32_t i = 0; i < kDispatches; ++i) {
    Must(queue_.Dispatch(echo, {}, {results.Slice(4 * i), Bytes(Block{.words = {i}})}));
  }
  ExpectWords(results, Iota(kDispatches));
}

// One signal issues them all behind a slow kernel: more than a driver's ring is likely to hold.
TEST_F(ArgumentTest, MegabytesOfArgumentsInFlightAreNotOverwrittenByLaterOnes) {
  constexpr uint32_t kRuns = 60;
  constexpr uint32_t kDispatches = 50;
  const Buffer word = MakeWords({1});
  const Buffer results = MakeWords(Words(kRuns * kDispatches));
  const Kernel echo = Find("echo_block");
  const Semaphore gate;
  Must(queue_.Barrier({.wait = {gate.At(1)}}));
  for (int i = 0; i < 4; ++i) Must(queue_.Dispatch(Find("churn"), {}, {word, word, kChurnRounds}));
  for (uint32_t run = 0; run < kRuns; ++run) {
    Recorder recorder = device_.Record({.one_shot = true});
    for (uint32_t i = run * kDispatches; i < (run + 1) * kDispatches; ++i) {
      recorder.Dispatch(echo, {}, {results.Slice(4 * i), Bytes(Block{.words = {i}})});
    }
    Must(queue_.Execute(Must(recorder.Finish())));
  }
  Must(gate.Signal(1));
  ExpectWords(results, Iota(kRuns * kDispatches));
}

TEST_F(ArgumentTest, WrongCountIsRefusedByTheKernelsName) {
  const Buffer word = MakeWords({1});
  ExpectError(queue_.Dispatch(Find("mix"), {}, {word, word}), kInvalidArgument, {"mix", "3", "2"});
  ExpectError(queue_.Dispatch(Find("mix"), {}, {word, word, 1, 1}), kInvalidArgument, {"3", "4"});
  ExpectError(queue_.Dispatch(Find("nothing"), {}, {word}), kInvalidArgument);
  ExpectError(queue_.Dispatch(Find("mix"), {.workgroups = {0}}), kInvalidArgument);
  ExpectWords(word, {1});
}

TEST_F(ArgumentTest, WrongSizeIsRefusedWithBothSizes) {
  const Buffer word = MakeWords({1});
  const Kernel mix = Find("mix");
  ExpectError(queue_.Dispatch(mix, {}, {word, word, 2.0}), kInvalidArgument, {"mix", "8", "4"});
  ExpectError(queue_.Dispatch(mix, {}, {word, word, uint16_t{2}}), kInvalidArgument);
  ExpectError(queue_.Dispatch(mix, {}, {word, word, Bytes(AsBytes(Data()))}), kInvalidArgument);
  ExpectError(queue_.Dispatch(Find("echo_block"), {}, {word, Bytes(AsBytes(Data(1020)))}),
              kInvalidArgument, {"1020", "1024"});
  ExpectWords(word, {1});
}

TEST_F(ArgumentTest, WrongKindIsRefused) {
  const Buffer word = MakeWords({1});
  const Kernel mix = Find("mix");
  ExpectError(queue_.Dispatch(mix, {}, {word, word, word}), kInvalidArgument);
  ExpectError(queue_.Dispatch(mix, {}, {word, word, nullptr}), kInvalidArgument);
  ExpectError(queue_.Dispatch(mix, {}, {word, 0, 1}), kInvalidArgument);
  ExpectWords(word, {1});
}

TEST_F(ArgumentTest, BufferMustHaveTheAlignmentThatItsParameterDeclares) {
  const Kernel kernel = Find("echo_address");
  const uint32_t alignment = kernel.info().parameters.at(0).buffer_alignment_bytes;
  if (alignment == 1) GTEST_SKIP() << "the kernel declares no alignment";
  const Buffer result = MakeBytes(Data(64));
  ExpectError(queue_.Dispatch(kernel, {}, {result.Slice(alignment / 2), nullptr}),
              kInvalidArgument);
  Recorder recorder = device_.Record();
  recorder.Dispatch(kernel, {}, {Slot(0), nullptr});
  const CommandBuffer commands = Must(recorder.Finish());
  ExpectError(queue_.Execute(commands, {result.Slice(alignment / 2)}), kInvalidArgument);
  Must(queue_.Execute(commands, {result.Slice(alignment)}));
}

}  // namespace
}  // namespace halyard::cts
