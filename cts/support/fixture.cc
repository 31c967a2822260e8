#include "cts/support/fixture.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cts_portable_kernels.h"

namespace halyard::cts {
namespace {

constexpr size_t kGuardBytes = kAllocationAlignment;

Data Guard() { return Noise(kGuardBytes, /*seed=*/99); }

}  // namespace

std::string UriWith(std::string_view option) { return UriWith({option}); }

std::string UriWith(std::initializer_list<std::string_view> options) {
  std::vector<std::string> parts =
      absl::StrSplit(absl::StripAsciiWhitespace(DeviceUri()), absl::ByAnyChar("?&"));
  for (const std::string_view option : options) {
    const std::string key(option.substr(0, option.find('=') + 1));
    std::erase_if(parts,
                  [&](const std::string& part) { return absl::StartsWithIgnoreCase(part, key); });
    parts.emplace_back(option);
  }
  return parts[0] + "?" + absl::StrJoin(parts.begin() + 1, parts.end(), "&");
}

Kernel LoadKernel(const Device& device, std::string_view name) {
  return Must(Must(device.LoadExecutable(cts_portable_kernels())).FindKernel(name));
}

absl::AnyInvocable<absl::Status()> Tally::Call() const {
  return [count = count_] {
    ++*count;
    return absl::OkStatus();
  };
}

ImportOptions Tally::Release() const {
  return {.release = [count = count_] { ++*count; }};
}

absl::AnyInvocable<absl::Status()> BlockUntil(const Point& point) {
  return [point] { return point.semaphore.Wait(point.value, kPatience); };
}

void DeviceTest::SetUp() { Open(DeviceUri()); }

void DeviceTest::TearDown() {
  for (const Buffer& storage : guarded_) {
    for (const uint64_t offset : {uint64_t{0}, storage.size_bytes() - kGuardBytes}) {
      SCOPED_TRACE(offset == 0 ? "the guard before a buffer" : "the guard after a buffer");
      Data guard(kGuardBytes);
      Must(own_queue_.Download(guard, storage.Slice(offset)));
      ExpectSameBytes(guard, Guard());
    }
  }
  guarded_.clear();
  program_.reset();
  Must(device_.Close());
  ExpectLiveBytesSoon(0);
}

void DeviceTest::Reopen(std::string_view option) {
  TearDown();
  Open(UriWith(option));
}

void DeviceTest::Open(const std::string& uri) {
  device_ = Must(OpenDevice(uri));
  queue_ = NewQueue();
  own_queue_ = NewQueue();
}

Queue DeviceTest::NewQueue() const { return Must(device_.CreateQueue()); }

const Executable& DeviceTest::Program() {
  if (!program_) program_ = Must(device_.LoadExecutable(cts_portable_kernels()));
  return *program_;
}

Kernel DeviceTest::Find(std::string_view name) { return Must(Program().FindKernel(name)); }

bool DeviceTest::Takes(std::span<const std::byte> bundle) const {
  return std::ranges::any_of(Must(InspectExecutable(bundle)), [&](const ExecutableInfo& variant) {
    return std::ranges::count(device_.info().targets, variant.target) != 0;
  });
}

Buffer DeviceTest::MakeBytes(std::span<const std::byte> contents, Memory memory,
                             QueueAffinity affinity) {
  Data image(contents.size() + 2 * kGuardBytes);
  Put(image, 0, Guard());
  Put(image, kGuardBytes, contents);
  Put(image, kGuardBytes + contents.size(), Guard());
  const Buffer storage = Must(device_.Allocate(image.size(), {memory, affinity}));
  Must(own_queue_.Upload(storage, image));
  Await(own_queue_);
  guarded_.push_back(storage);
  return Must(storage.Slice(kGuardBytes, contents.size()));
}

Buffer DeviceTest::MakeWords(const Words& contents, Memory memory) {
  return MakeBytes(AsBytes(contents), memory);
}

Data DeviceTest::ReadBytes(const Buffer& buffer, Where where) {
  Await(queue_, where);
  Data data(buffer.size_bytes());
  Must(queue_.Download(data, buffer), where);
  return data;
}

void DeviceTest::ExpectBytes(const Buffer& buffer, std::span<const std::byte> expected,
                             Where where) {
  ExpectSameBytes(ReadBytes(buffer, where), expected, where);
}

void DeviceTest::ExpectWords(const Buffer& buffer, const Words& expected, Where where) {
  const Data data = ReadBytes(buffer, where);
  Words actual(data.size() / sizeof(uint32_t));
  std::ranges::copy(data, std::as_writable_bytes(std::span(actual)).begin());
  const testing::ScopedTrace trace(where.file_name(), static_cast<int>(where.line()), "here");
  EXPECT_EQ(actual, expected);
}

CommandBuffer DeviceTest::RecordMix(size_t words, uint32_t add, const RecordOptions& options) {
  const uint64_t size_bytes = words * sizeof(uint32_t);
  Recorder recorder = device_.Record(options);
  recorder.Dispatch(Find("mix"), {.workgroups = {words}},
                    {Slot(0, 0, size_bytes), Slot(1, 0, size_bytes), add});
  return Must(recorder.Finish());
}

void DeviceTest::ExpectLiveBytesSoon(uint64_t size_bytes, Where where) const {
  ExpectSoon([&] { return device_.memory().live_bytes == size_bytes; }, where);
}

}  // namespace halyard::cts
