// Writes into a `__constant__` global. Each driver's test program has an executable with the
// constant `table`, and a kernel `read_table` that copies it out and counts itself in `reads`.

#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "drivers/common/testing/process.h"

namespace halyard::cts {
namespace {

class ConstantTest : public DeviceTest {
 protected:
  static constexpr size_t kTableBytes = 4096;

  enum class Form : uint8_t { kDirect, kOneShot, kReusable, kOneShotWithSlot, kReusableWithSlot };
  static constexpr Form kForms[] = {Form::kDirect, Form::kOneShot, Form::kReusable,
                                    Form::kOneShotWithSlot, Form::kReusableWithSlot};

  void SetUp() override {
    // The same card twice, since the cards may differ in their code.
    Open(DriverName() + "://0,0");
    program_ = Load();
    table_ = Must(program_.FindGlobal("table"));
    seen_ = MakeBytes(expected_);
  }

  void TearDown() override {
    program_ = {};
    table_ = seen_ = {};
    DeviceTest::TearDown();
  }

  Executable Load() const {
    std::ifstream file(HALYARD_CONSTANTS_FILE, std::ios::binary);
    const std::vector<char> image(std::istreambuf_iterator<char>(file), {});
    return Must(device_.LoadExecutable(AsBytes(image)));
  }

  auto ReadTable(auto& queue_or_recorder, const Executable& program) {
    return queue_or_recorder.Dispatch(Must(program.FindKernel("read_table")),
                                      {.workgroups = {16}, .workgroup_size = {64}}, {seen_});
  }

  // `write(queue or recorder, to)` must put `bytes` at the offset, for the next kernel to see.
  void ExpectWrites(Form form, size_t offset_bytes, const Data& bytes, auto write) {
    SCOPED_TRACE(testing::Message() << "form " << static_cast<int>(form) << ", " << bytes.size()
                                    << " bytes at " << offset_bytes);
    const Buffer to = Must(table_.Slice(offset_bytes, bytes.size()));
    if (form == Form::kDirect) {
      Must(write(queue_, Ref(to)));
      Must(ReadTable(queue_, program_));
    } else {
      const bool has_slot = form == Form::kOneShotWithSlot || form == Form::kReusableWithSlot;
      const bool one_shot = form == Form::kOneShot || form == Form::kOneShotWithSlot;
      Recorder recorder = device_.Record({.one_shot = one_shot});
      // With these, the list is long enough for any vendor's graph.
      for (int i = 0; i < 16; ++i) recorder.Dispatch(Find("nothing"), {});
      write(recorder, has_slot ? Ref(Slot(0)) : Ref(to));
      ReadTable(recorder, program_);
      const CommandBuffer commands = Must(recorder.Finish());
      // A table gets a graph of its own when it comes again.
      for (int run = 0; run < (one_shot ? 1 : 2); ++run) {
        Must(has_slot ? queue_.Execute(commands, {to}) : queue_.Execute(commands));
      }
    }
    Put(expected_, offset_bytes, bytes);
    ExpectBytes(seen_, expected_);
  }

  void ExpectCopiesFrom(absl::FunctionRef<Buffer(const Data&)> make_source) {
    for (const Form form : kForms) {
      const size_t offset_bytes = ++round_ % 7;
      const Data noise = Noise(kTableBytes - 2 * offset_bytes, round_);
      const Buffer source = make_source(noise);
      ExpectWrites(form, offset_bytes, noise,
                   [&](auto& target, const Ref& to) { return target.Copy(to, source); });
    }
  }

  template <typename Pattern>
  void ExpectFills() {
    for (const Form form : kForms) {
      const auto pattern = static_cast<Pattern>(0x0102'0304'0506'0708 + ++round_);
      const size_t offset_bytes = round_ * sizeof(Pattern);
      ExpectWrites(form, offset_bytes, Repeated(pattern, sizeof(Pattern), 101 * sizeof(Pattern)),
                   [&](auto& target, const Ref& to) { return target.Fill(to, pattern); });
    }
  }

  Executable program_;
  Buffer table_;
  Buffer seen_;
  Data expected_ = Data(kTableBytes);
  uint64_t round_ = 0;
};

TEST_F(ConstantTest, IsReflectedAsSuch) {
  for (const GlobalInfo& global : program_.info().globals) {
    EXPECT_EQ(global.constant, global.name == "table") << global.name;
  }
}

TEST_F(ConstantTest, TakesFillsOfEveryWidthInEveryForm) {
  ExpectFills<uint8_t>();
  ExpectFills<uint16_t>();
  ExpectFills<uint32_t>();
  ExpectFills<uint64_t>();
}

TEST_F(ConstantTest, StaysAConstantWhenItIsImportedByItsAddress) {
  const Buffer global = table_;
  table_ = Must(device_.ImportNative(global.native()));
  ExpectFills<uint32_t>();
  ExpectFills<uint64_t>();
  ExpectError(queue_.Dispatch(Find("count"), {}, {table_}), kInvalidArgument, {"constant"});

  const Device other = Must(OpenDevice(DriverName()));
  const Buffer part = Must(other.ImportNative({.address = global.address() + 8, .size_bytes = 8}));
  const Queue queue = Must(other.CreateQueue());
  Must(queue.Fill(part, uint64_t{7}));
  Await(queue);
  ExpectWords(Must(global.Slice(8, 8)), {7, 0});
}

TEST_F(ConstantTest, TakesCopiesFromItsOwnMemoryAndAPeersInEveryForm) {
  for (const Memory memory : kBothMemories) {
    for (const QueueAffinity card : {AffinityOf(0), AffinityOf(1)}) {
      ExpectCopiesFrom([&](const Data& noise) { return MakeBytes(noise, memory, card); });
    }
  }
}

TEST_F(ConstantTest, TakesCopiesFromAnotherDriverInEveryForm) {
  const Device cpu = Must(OpenDevice("cpu"));
  ExpectCopiesFrom([&](const Data& noise) {
    Buffer source = Must(cpu.Allocate(noise.size(), {.memory = Memory::kHost}));
    std::ranges::copy(noise, source.data());
    return source;
  });
}

TEST_F(ConstantTest, TakesCopiesFromImportsThatOverlapOrNotInEveryForm) {
  Data memory(kTableBytes + 1);
  const auto import = [&](const Data& noise) {
    Put(memory, 1, noise);
    return Must(device_.Import(std::span(memory).subspan(1, noise.size())));
  };
  ExpectCopiesFrom(import);
  const Buffer middle = Must(device_.Import(std::span(memory).subspan(100, 100)));
  ExpectCopiesFrom(import);
}

TEST_F(ConstantTest, TakesCopiesFromItsOwnOtherPart) {
  Put(expected_, 0, Noise(100));
  Must(queue_.Upload(table_, Noise(100)));
  for (const Form form : kForms) {
    ExpectWrites(form, ++round_ * 101, Noise(100), [&](auto& target, const Ref& to) {
      return target.Copy(to, table_.Slice(0, 100));
    });
  }
}

TEST_F(ConstantTest, TakesUploadsAndFileReads) {
  Must(queue_.Upload(table_.Slice(3), Noise(1000)));
  Put(expected_, 3, Noise(1000));
  const int file = memfd_create("table", MFD_CLOEXEC);
  const absl::Cleanup close_file = [file] { close(file); };
  const Data stored = Noise(1000, 2);
  ASSERT_EQ(write(file, stored.data(), stored.size()), std::ssize(stored));
  Must(queue_.Read(table_.Slice(2001, 1000), file, 0));
  Put(expected_, 2001, stored);
  Must(ReadTable(queue_, program_));
  ExpectBytes(seen_, expected_);
}

TEST_F(ConstantTest, AnotherLoadSharesNeitherItNorAWeakVariable) {
  const Executable other = Load();
  Must(queue_.Fill(table_, uint32_t{7}));
  Must(ReadTable(queue_, other));
  ExpectBytes(seen_, Data(kTableBytes));
  ExpectWords(Must(other.FindGlobal("reads")), {1});
  ExpectWords(Must(program_.FindGlobal("reads")), {0});
}

}  // namespace
}  // namespace halyard::cts
