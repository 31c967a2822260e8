// What a capture makes of memory that the host has mapped.

#include <sys/mman.h>

#include <atomic>
#include <memory>
#include <span>

#include "cts/cases/capture/fixture.h"
#include "cts/kernels/records.h"
#include "cts_poll_kernels.h"

namespace halyard::cts {
namespace {

class CaptureImportTest : public CaptureTest {
 protected:
  void SetUp() override {
    CaptureTest::SetUp();
    if (!device_.info().capabilities.host_import) GTEST_SKIP() << "no imports";
  }

  Buffer ImportWords(size_t first, size_t count) const {
    return Must(device_.Import(std::as_writable_bytes(std::span(*words_).subspan(first, count)),
                               {.release = [words = words_] {}}));
  }

  const std::shared_ptr<Words> words_ = std::make_shared<Words>(Iota(8));
};

TEST_F(CaptureTest, ADifferentResultInMappedMemoryIsNotTakenForTheHostsWrite) {
  if (!device_.info().capabilities.timestamps) GTEST_SKIP() << "no timestamps";
  const Buffer mapped = NewHostWords(4);
  Write(mapped, {1, 2, 3, 4});
  StoreTheTime(Must(mapped.Slice(8)));
  Mix(MakeWords(Words(4)), mapped, 0);
  Await(queue_);
  ExpectError(Replay(), kAborted, {"\"mapped\"", "at byte 8"});
}

TEST_F(CaptureTest, AResultIsComparedEvenIfItIsMappedOnlyAfterwards) {
  const Buffer mapped = NewHostWords(4);
  Mix(mapped, MakeWords({1, 2, 3, 4}), 1);
  Await(queue_);
  ExpectSameBytes({mapped.data(), 16}, AsBytes(Words{4, 7, 10, 13}));
  Must(queue_.Barrier({}));
  Await(queue_);
  ExpectVerified(16);
}

TEST_F(CaptureTest, ASmallResultIsComparedEvenIfItDidNotChange) {
  const Buffer errors = NewHostWords(2);
  Write(errors, {0, 0});
  Must(queue_.Fill(errors, 0));
  Await(queue_);
  ExpectVerified(8);
}

TEST_F(CaptureTest, MemoryThatIsMappedAfterTheDeviceIsDroppedKeepsItsBytes) {
  const Semaphore turn;
  Buffer from;
  Buffer to;
  {
    const Device device = Must(OpenDevice(UriWith("capture=/dev/null")));
    from = Must(device.Allocate(4, {.memory = Memory::kHost}));
    to = Must(device.Allocate(4, {.memory = Memory::kHost}));
    Must(Must(device.CreateQueue()).Copy(to, from, {.wait = {turn.At(1)}, .signal = {turn.At(2)}}));
  }
  Write(from, {7});
  Must(turn.Signal(1));
  Await(turn.At(2));
  ExpectSameBytes({to.data(), 4}, AsBytes(Words{7}));
}

TEST_F(CaptureTest, TheHostMayWriteWhatHeldWorkIsGoingToChange) {
  const Buffer mapped = NewHostWords(2);
  const Semaphore turn;
  for (uint32_t round = 0; round < 3; ++round) {
    Mix(mapped, mapped, 1, {.wait = {turn.At(2 * round + 1)}, .signal = {turn.At(2 * round + 2)}});
  }
  for (uint32_t round = 0; round < 3; ++round) {
    Write(mapped, {round});
    if (round == 0) Write(mapped, {0, 5});
    Must(turn.Signal(2 * round + 1));
    Await(turn.At(2 * round + 2));
  }
  ExpectSameBytes({mapped.data(), 8}, AsBytes(Words{7, 148}));
  ExpectVerified(24);
}

TEST_F(CaptureTest, AnImportKeepsItsContentsAndItsAlignment) {
  if (!device_.info().capabilities.host_import) GTEST_SKIP() << "no imports";
  const auto words = std::make_shared<Words>(Iota(5));
  const Buffer imported = Must(device_.Import(std::as_writable_bytes(std::span(*words)).subspan(1),
                                              {.release = [words] {}}));
  const Buffer result = MakeWords(Words(4));
  for (const uint32_t value : {7U, 9U}) {
    (*words)[2] = value;
    Mix(result, Must(imported.Slice(3)), 0);
    ExpectWords(result, {3, 3 * value, 9, 12});
  }
  ExpectVerified(32);
}

TEST_F(CaptureTest, ACallsWritesTakeEffectInItsTurn) {
  const Buffer mapped = NewHostWords(1);
  const Buffer results = MakeWords(Words(3));
  for (uint32_t i = 0; i < 3; ++i) {
    Must(queue_.Call([mapped, i] {
      Write(mapped, {i + 1});
      return absl::OkStatus();
    }));
    Mix(Must(results.Slice(uint64_t{4} * i, 4)), mapped, 0);
  }
  ExpectWords(results, {3, 6, 9});
  ExpectVerified(12);
}

TEST_F(CaptureTest, TheHostMayFillOnePartWhileAConstParameterIsGivenTheWhole) {
  const Kernel churn = Find("churn");
  if (churn.info().parameters[1].mutability != Mutability::kConst) GTEST_SKIP() << "not declared";
  const Buffer mapped = NewHostWords(2);
  const Buffer results = MakeWords({0, 0});
  Write(mapped, {1, 0});
  for (uint32_t round = 1; round <= 20; ++round) {
    Must(queue_.Dispatch(churn, {}, {results, mapped, kChurnRounds}));
    Write(Must(mapped.Slice(4)), {round});
    Mix(Must(results.Slice(4)), Must(mapped.Slice(4)), 0);
    ExpectWords(results, {AfterChurn(1), 3 * round});
  }
  ExpectVerified(160);
}

class CapturePollTest : public CaptureTest {
 protected:
  void SetUp() override {
    CaptureTest::SetUp();
    if (!Takes(cts_poll_kernels())) GTEST_SKIP() << "the host is not among the targets";
  }

  Kernel Load(const char* name) const {
    return Must(Must(device_.LoadExecutable(cts_poll_kernels())).FindKernel(name));
  }
  static void Send(const Buffer& mailbox, uint32_t word) {
    Write(mailbox, {word});
    std::atomic_ref(reinterpret_cast<uint32_t*>(mailbox.data())[1]).store(1);
  }
};

TEST_F(CapturePollTest, AKernelThatWaitsForTheHostIsGivenWhatItWaitedFor) {
  const Buffer mailbox = NewHostWords(2);
  const Buffer result = MakeWords({0});
  for (const uint32_t word : {7U, 9U}) {
    Write(mailbox, {0, 0});
    Must(queue_.Dispatch(Load("await_flag"), {}, {result, mailbox}));
    Send(mailbox, word);
    ExpectWords(result, {word});
  }
  // The host puts back what the capture last stored.
  Write(mailbox, {0, 0});
  Mix(result, mailbox, 1);
  ExpectWords(result, {1});
  ExpectVerified(12);
}

TEST_F(CapturePollTest, SoIsAKernelThatIsFreeToWriteItsFlag) {
  const Buffer mailbox = NewHostWords(2);
  const Buffer result = MakeWords({0});
  Write(mailbox, {0, 0});
  Must(queue_.Dispatch(Load("await_writable_flag"), {}, {result, mailbox}));
  Send(mailbox, 0);
  ExpectWords(result, {7});
  const tools::ReplayReport report = Must(Replay());
  EXPECT_EQ(report.host_bytes, 1);
  EXPECT_EQ(report.compared_bytes, 4 + 7);
}

TEST_F(CapturePollTest, TheResultOfAKernelThatIsOnlySlowIsCompared) {
  const Buffer word = NewHostWords(1);
  Write(word, {41});
  Must(queue_.Dispatch(Load("add_slowly"), {}, {word, 3000u}));
  Await(queue_);
  const tools::ReplayReport report = Must(Replay());
  EXPECT_EQ(report.host_bytes, 0);
  EXPECT_EQ(report.compared_bytes, 4);
}

TEST_F(CapturePollTest, AHostWriteThatWasTakenForAResultIsNamedAsTheCause) {
  const Buffer mailbox = NewHostWords(2);
  const Buffer ring = NewHostWords(2);
  Write(mailbox, {0, 0});
  Write(ring, {0, 0});
  Must(queue_.Dispatch(Load("await_flag"), {}, {ring, mailbox}));
  Write(Must(ring.Slice(4)), {42});
  Send(mailbox, 1);
  Await(queue_);
  ExpectError(Replay(), kAborted, {"at byte 4", "the host wrote", "slice"});
}

TEST_F(CaptureTest, AnAsynchronousDownloadIsComparedLikeAnyOther) {
  const Buffer words = MakeWords({1, 2});
  Data received(8);
  const Semaphore gate;
  Mix(words, words, 5, {.wait = {gate.At(1)}});
  Must(queue_.DownloadAsync(received, words));
  Must(gate.Signal(1));
  Await(queue_);
  ExpectVerified(8);
  StoreTheTime(words);
  Must(queue_.DownloadAsync(received, words));
  Await(queue_);
  ExpectError(Replay(), kAborted, {"download"});
}

TEST_F(CaptureTest, TheHostMayWriteAResultAsSoonAsItHasWaitedForWrites) {
  const Buffer mapped = NewHostWords(1);
  const Buffer copy = MakeWords({0});
  const Queue other = NewQueue();
  for (uint32_t round = 0; round < 200; ++round) {
    Write(mapped, {round});
    Mix(mapped, mapped, 1);
    Must(mapped.WaitForWrites(kPatience));
    ExpectSameBytes({mapped.data(), 4}, AsBytes(Words{3 * round + 1}));
    Write(mapped, {round + 1000});
    Must(other.Copy(copy, mapped));
    Must(copy.WaitForWrites(kPatience));
  }
  ExpectWords(copy, {1199});
  ExpectVerified(800);
}

TEST_F(CaptureTest, WorkOnMappedMemoryHoldsNoAllocateAndNoFree) {
  Open(UriWith({"capture=/dev/null", "memory_limit=4MiB"}));
  const Buffer mapped = NewHostWords(1);
  const Kernel churn = LoadKernel(device_, "churn");
  const Buffer first = Must(queue_.Allocate(3 * kMiB));
  for (int i = 0; i < 2; ++i) Must(queue_.Dispatch(churn, {}, {mapped, mapped, kChurnRounds}));
  EXPECT_NE(Must(queue_.Allocate(4, {}, {.memory = Memory::kHost})).data(), nullptr);
  Must(queue_.Free(first));
  const Queue other = NewQueue();
  Must(other.Allocate(3 * kMiB));
  Await(other);
}

TEST_F(CaptureImportTest, ImportsOfTheSameBytesShareThemInTheReplay) {
  const Buffer low = ImportWords(0, 3);
  const Buffer high = ImportWords(4, 4);
  const Buffer middle = ImportWords(2, 4);
  const Buffer result = MakeWords(Words(4));
  KeepBusy(queue_);
  Must(queue_.Fill(low, 10));
  Must(queue_.Fill(high, 20));
  Mix(result, middle, 0);
  ExpectWords(result, {30, 9, 60, 60});

  // The host puts back what `middle` last had, after a write through another import.
  Must(queue_.Fill(low, 11));
  Await(queue_);
  (*words_)[2] = 10;
  Mix(result, middle, 1);
  ExpectWords(result, {31, 10, 61, 61});
  ExpectVerified(32);
}

TEST_F(CaptureImportTest, MemoryThatIsImportedAgainIsStoredAgain) {
  const Buffer result = MakeWords(Words(8));
  for (int i = 0; i < 2; ++i) {
    Mix(result, ImportWords(0, 8), 0);
    ExpectWords(result, AfterMix(*words_, 0));
  }
  ExpectVerified(64);
}

TEST_F(CaptureImportTest, AnImportOfTheDevicesOwnAllocationIsRefused) {
  const Buffer mapped = NewHostWords(4);
  ExpectError(device_.Import({mapped.data() + 4, 4}), kUnimplemented, {"capture", "allocated"});
}

TEST_F(CaptureImportTest, APointerToHostMemoryWithinAnArgumentIsRefused) {
  const Buffer echoed = MakeWords(Words(14));
  const auto pass = [&](const void* pointer) {
    const Mixed mixed = {.narrow = 0, .wide = reinterpret_cast<uintptr_t>(pointer), .halves = {}};
    return queue_.Dispatch(Find("echo_struct"), {}, {echoed, uint8_t{0}, Bytes(mixed), 0});
  };
  const Buffer mapped = NewHostWords(4);
  ExpectError(pass(mapped.data()), kUnimplemented, {"raw address"});
  {
    const Buffer imported = ImportWords(0, 4);
    ExpectError(pass(words_->data()), kUnimplemented, {"raw address"});
    // Below 4 GiB, only the start is told from a number.
    if (reinterpret_cast<uintptr_t>(words_->data()) > UINT32_MAX) {
      ExpectError(pass(&(*words_)[3]), kUnimplemented, {"raw address"});
    }
    Must(pass(&(*words_)[4]));
  }
  Must(pass(words_->data()));
  Await(queue_);
  Must(Replay());
}

TEST_F(CaptureImportTest, AReadOnlyImportIsReplayedAndNeverWritten) {
  constexpr size_t kBytes = 4096;
  void* page = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const std::span<std::byte> memory(static_cast<std::byte*>(page), kBytes);
  std::ranges::copy(AsBytes(*words_), memory.begin());
  const Buffer weights = Must(
      device_.Import(memory, {.release = [page] { munmap(page, kBytes); }, .read_only = true}));
  ASSERT_EQ(mprotect(page, kBytes, PROT_READ), 0);
  const Buffer result = MakeWords(Words(8));
  Must(queue_.Dispatch(Find("mix"), {.workgroups = {8}}, {result, weights, 1}));
  ExpectWords(result, AfterMix(*words_, 1));
  Must(queue_.Execute(RecordMix(8, 2), {result, weights}));
  ExpectWords(result, AfterMix(*words_, 2));
  ExpectVerified(64);
}

TEST_F(CaptureImportTest, AReleaseMaySubmitToAQueueThatIsStreamingAnUpload) {
  const Buffer word = MakeWords({0});
  const Buffer large = Must(device_.Allocate(3 * kMiB));
  const Data bytes = Noise(3 * kMiB);
  const Kernel churn = Find("churn");
  for (uint32_t round = 1; round <= 5; ++round) {
    const Semaphore released;
    const auto release = [=, queue = queue_] {
      EXPECT_EQ(queue.Fill(word, round, {.signal = {released.At(1)}}), absl::OkStatus());
    };
    Must(queue_.Dispatch(
        churn, {},
        {word, device_.Import(std::as_writable_bytes(std::span(*words_)), {.release = release}),
         kChurnRounds}));
    Must(queue_.Upload(large, bytes));
    Await(released.At(1));
    ExpectWords(word, {round});
  }
  ExpectVerified(20);
}

}  // namespace
}  // namespace halyard::cts
