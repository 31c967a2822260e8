#include "cts/faults/steps.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <source_location>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace halyard::faults {
namespace {

using Where = std::source_location;
using Words = std::vector<uint32_t>;

void Expect(bool is_right, Where where = Where::current()) {
  if (!is_right) Try(absl::AbortedError(absl::StrCat("a wrong result at line ", where.line())));
}

std::span<std::byte> BytesOf(Words& words) { return std::as_writable_bytes(std::span(words)); }

// A new buffer of the queue's physical device, which has these contents from now on in that queue.
Buffer Make(const Engine& engine, const Queue& queue, Words words,
            Memory memory = Memory::kDevice) {
  Buffer buffer = Try(engine.device.Allocate(BytesOf(words).size(), {memory, queue.affinity()}));
  Try(queue.Upload(buffer, BytesOf(words)));
  return buffer;
}

void ExpectWords(const Queue& queue, const Ref& from, const Words& expected,
                 Where where = Where::current()) {
  Words actual(expected.size());
  Try(queue.Download(BytesOf(actual), from));
  Expect(actual == expected, where);
}

std::string Text(size_t size_bytes) {
  std::string text = "The length of this sentence is a prime number. ";
  while (text.size() < size_bytes) text += text;
  return text.substr(0, size_bytes);
}

void Load(Engine& engine) {
  engine.program = Try(engine.device.LoadExecutable(engine.workload.program));
  engine.add = Try(engine.program.FindKernel("add"));
}

void FillAndCopy(Engine& engine) {
  const Queue& queue = engine.first;
  const Buffer near = Make(engine, queue, Words(6));
  const Buffer host = Make(engine, queue, Words(12), Memory::kHost);
  Try(queue.Fill(near.Slice(0, 8), uint64_t{0x200000001}));
  Try(queue.Fill(near.Slice(8, 4), uint32_t{3}));
  Try(queue.Fill(near.Slice(14, 2), uint16_t{4}));
  Try(queue.Fill(near.Slice(17, 1), uint8_t{5}));
  Try(queue.Copy(host, near));
  Try(queue.Copy(host.Slice(24), host.Slice(0, 24)));
  ExpectWords(queue, host.Slice(24), {1, 2, 3, 0x40000, 0x500, 0});
}

// The signal of the download makes it a host step.
void UploadAndDownload(Engine& engine) {
  const std::string text = Text(engine.workload.transfer_bytes);
  const Buffer buffer = Try(engine.device.Allocate(text.size()));
  const Semaphore turn;
  Try(engine.first.Upload(buffer, std::as_bytes(std::span(text)), {.wait = {turn.At(1)}}));
  Try(turn.Signal(1));
  Try(engine.first.Upload(buffer.Slice(1), std::as_bytes(std::span(text).subspan(1))));
  std::string back(text.size(), '-');
  Try(engine.first.Download(std::as_writable_bytes(std::span(back)), buffer,
                            {.signal = {turn.At(2)}}));
  Expect(back == text);
}

// A driver that prefers batches gathers these dispatches.
void DispatchEagerlyWithPriority(Engine& engine) {
  const Queue queue = Try(engine.device.CreateQueue({.priority = QueuePriority::kHigh}));
  const Buffer sum = Make(engine, queue, {0});
  for (uint32_t i = 1; i <= 6; ++i) Try(queue.Dispatch(engine.add, {}, {sum, i}));
  const auto result = std::make_shared<Words>(1);
  Try(queue.DownloadAsync(BytesOf(*result), sum, {}, result));
  Try(queue.Finish(kPatience));
  Expect(result->front() == 21);
}

void ReadAndWriteFiles(Engine& engine) {
  const std::string text = Text(engine.workload.transfer_bytes);
  const auto size = static_cast<ssize_t>(text.size());
  const int file = memfd_create("halyard-faults", MFD_CLOEXEC);
  const absl::Cleanup close_file = [file] { close(file); };
  Expect(write(file, text.data(), size) == size);
  const Buffer buffer = Try(engine.device.Allocate(text.size()));
  Try(engine.first.Read(buffer, file, 0));
  Try(engine.first.Write(file, text.size(), buffer));
  Try(engine.first.Finish(kPatience));
  std::string back(text.size(), '-');
  Expect(pread(file, back.data(), size, size) == size && back == text);
}

// Everything is submitted before the signal that it waits for.
void WaitAcrossQueues(Engine& engine) {
  const Buffer words = Make(engine, engine.first, {1, 0}, Memory::kHost);
  const Semaphore turn;
  const Semaphore never;
  const auto after = [&turn](uint64_t value) {
    return Order{.wait = {turn.At(value)}, .signal = {turn.At(value + 1)}};
  };
  const auto triple = [words, token = engine.token] {
    reinterpret_cast<uint32_t*>(words.data())[1] *= 3;
    return absl::OkStatus();
  };
  Try(engine.second.Copy(words.Slice(4), words.Slice(0, 4), after(2)));
  Try(engine.second.Call(triple, after(4)));
  Try(engine.first.Dispatch(engine.add, {.workgroups = {2}}, {words, 2}, after(1)));
  Try(engine.first.Barrier(after(3)));
  Try(turn.Signal(1));
  Expect(Try(WaitAny({never.At(1), turn.At(3)}, kPatience)) == 1);
  Try(WaitAll({turn.At(4), turn.At(5)}, kPatience));
  Expect(Try(turn.Query()) == 5);
  ExpectWords(engine.first, words, {5, 15});
}

void UseGlobals(Engine& engine) {
  for (const Queue& queue : {engine.first, engine.far}) {
    const Buffer counter = Try(engine.program.FindGlobal("counter", queue.affinity()));
    // The most workgroup memory is more than some vendors give unasked.
    const Launch launch = {
        .workgroup_size = {4},
        .shared_memory_bytes = engine.device.info(queue.affinity()).limits.max_shared_memory_bytes};
    Try(queue.Fill(counter, 1));
    Try(queue.Dispatch(engine.add, launch, {nullptr, 10}));
    ExpectWords(queue, counter, {41});
  }
}

void UseStockSpirv(Engine& engine) {
  const std::vector<KernelInfo>& kernels = engine.program.info().kernels;
  if (std::ranges::count(kernels, "add_stock", &KernelInfo::name) == 0) return;
  const Kernel add = Try(engine.program.FindKernel("add_stock", {.constants = {{7, 10}}}));
  Recorder recorder = engine.device.Record();
  recorder.Dispatch(add, {}, {Slot(0), 2});
  const CommandBuffer commands = Try(recorder.Finish());
  for (const uint32_t start : {1, 2}) {
    const Buffer word = Make(engine, engine.first, {start});
    Try(engine.first.Dispatch(add, {}, {word, 10}));
    Try(engine.first.Execute(commands, {word}));
    ExpectWords(engine.first, word, {start + 120});
  }
}

// Long enough for every driver to replay it in its vendor's own form.
constexpr uint32_t kWideGroup = 64;

void Record(Engine& engine) {
  Recorder recorder = engine.device.Record({.label = "replayed"});
  recorder.Fill(Slot(1), 7);
  for (const uint32_t count : {kWideGroup, 2U}) {
    recorder.BeginConcurrent();
    for (uint64_t i = 0; i < count; ++i) recorder.Dispatch(engine.add, {}, {Slot(0, 4 * i, 4), 1});
    recorder.EndConcurrent();
  }
  recorder.Copy(Slot(1, 4), Slot(0, 0, 4));
  engine.replayed = Try(recorder.Finish());
}

// Tables that change and come again, in flight together.
void Replay(Engine& engine) {
  if (engine.replayed.slot_count() == 0) Record(engine);
  const Queue& queue = engine.first;
  const Buffer sums[] = {Make(engine, queue, Words(kWideGroup, 10)),
                         Make(engine, queue, Words(kWideGroup, 20))};
  const Buffer results = Make(engine, queue, Words(4));
  for (const uint64_t table : {0, 1, 0, 1, 0, 1}) {
    Try(queue.Execute(engine.replayed, {sums[table], results.Slice(8 * table, 8)}));
  }
  ExpectWords(queue, results, {7, 16, 7, 26});
  ExpectWords(queue, sums[1].Slice(8), Words(kWideGroup - 2, 23));
}

void DispatchIndirectly(Engine& engine) {
  const Queue& queue = engine.second;
  const Buffer counts = Make(engine, queue, {1, 2, 1});
  const Buffer sum = Make(engine, queue, {0});
  Try(queue.Dispatch(engine.add, {.workgroups = Indirect(counts), .uses = {counts}}, {sum, 1}));
  for (const bool one_shot : {true, false}) {
    Recorder recorder = engine.device.Record({.one_shot = one_shot});
    recorder.Dispatch(engine.add, {}, {counts, 1});
    recorder.Dispatch(engine.add, {.workgroups = Indirect(Slot(0))}, {sum, 10});
    Try(queue.Execute(Try(recorder.Finish()), {ReadOnly(counts)}));
  }
  ExpectWords(queue, sum, {2 + 40 + 60});
}

void TakeTimestamps(Engine& engine) {
  if (!engine.device.info().capabilities.timestamps) return;
  const Buffer stamps = Make(engine, engine.first, Words(4));
  Recorder recorder = engine.device.Record();
  recorder.Timestamp(Slot(0, 8));
  Try(engine.first.Timestamp(stamps));
  Try(engine.first.Execute(Try(recorder.Finish()), {stamps}));
  uint64_t ticks[2] = {};
  Try(engine.first.Download(std::as_writable_bytes(std::span(ticks)), stamps));
  Expect(0 < ticks[0] && ticks[0] <= ticks[1]);
}

void AllocateInOrder(Engine& engine) {
  constexpr uint64_t kMoreThanASharedSlab = 3 << 20;
  const Buffer result = Make(engine, engine.second, {0});
  const Semaphore turn;
  const Buffer held = Try(engine.first.Allocate(kMoreThanASharedSlab, {.wait = {turn.At(1)}}));
  Try(engine.first.Fill(held.Slice(0, 4), 1));
  Try(engine.first.Dispatch(engine.add, {}, {held, 2}, {.signal = {turn.At(2)}}));
  Try(engine.second.Copy(result, held.Slice(0, 4), {.wait = {turn.At(2)}}));
  Try(engine.second.Free(held));
  Try(turn.Signal(1));
  const Buffer dropped = Try(engine.second.Allocate(4, {}, {.memory = Memory::kHost}));
  Try(engine.second.Copy(dropped, result));
  ExpectWords(engine.second, dropped, {3});
}

// The callback owns the memory, so a sanitizer sees a release that comes too early.
template <typename Owner>
ImportOptions Keeping(const Engine& engine, const Owner& owner) {
  return {.release = [owner, token = engine.token] {}};
}

void ImportHostMemory(Engine& engine) {
  if (!engine.device.info().capabilities.host_import) return;
  constexpr size_t kSeveralPages = 3000;
  const auto words = std::make_shared<Words>(kSeveralPages, 1);
  const std::span<std::byte> bytes = BytesOf(*words);
  const Buffer whole = Try(engine.device.Import(bytes, Keeping(engine, words)));
  const Buffer last = Try(engine.device.Import(bytes.last(4), Keeping(engine, words)));
  Try(engine.first.Dispatch(engine.add, {}, {last, 2}));
  Try(engine.first.Copy(whole, last));
  Try(engine.first.Finish(kPatience));
  Expect(words->front() == 3);
}

void ImportVendorMemory(Engine& engine) {
  const Capabilities& capabilities = engine.device.info().capabilities;
  const Queue& queue = engine.first;
  if (capabilities.device_import) {
    const Buffer word = Make(engine, queue, {1});
    Try(queue.Fill(engine.device.ImportNative(word.native(), Keeping(engine, word)), 2));
    ExpectWords(queue, word, {2});
  }
  // Vulkan does not promise to import what it has mapped itself.
  if (capabilities.host_import && engine.device.native().physical_device == nullptr) {
    const Buffer pinned = Make(engine, queue, {1}, Memory::kHost);
    Try(queue.Fill(engine.device.Import({pinned.data(), 4}, Keeping(engine, pinned)), 2));
    ExpectWords(queue, pinned, {2});
  }
}

void WorkNatively(Engine& engine) {
  const Buffer word = Make(engine, engine.first, {1});
  const auto addresses = std::make_shared<std::vector<uint64_t>>();
  Try(engine.first.Native({word}, [addresses, token = engine.token](const NativeWork& work) {
    addresses->push_back(work.buffers[0].address);
    return absl::OkStatus();
  }));
  ExpectWords(engine.first, word, {1});
  Expect(*addresses == std::vector{word.address()});
}

// A driver may make a node of its own for the function, and for the large copy.
void RecordNativeWork(Engine& engine) {
  constexpr size_t kWords = 16 << 10;
  const Buffer host = Make(engine, engine.first, Words(kWords, 1), Memory::kHost);
  const Buffer near = Try(engine.device.Allocate(host.size_bytes()));
  Recorder recorder = engine.device.Record();
  recorder.Copy(near, host);
  for (const bool capturable : {true, false}) {
    recorder.Native({near}, [token = engine.token](const NativeWork&) { return absl::OkStatus(); },
                    {capturable});
    recorder.Dispatch(engine.add, {}, {near, 1});
  }
  Try(engine.first.Execute(Try(recorder.Finish())));
  ExpectWords(engine.first, near.Slice(0, 8), {3, 1});
}

void LaunchTogether(Engine& engine) {
  const Capabilities& capabilities = engine.device.info().capabilities;
  if (!capabilities.cooperative_launch) return;
  const Buffer sum = Make(engine, engine.first, {0});
  Recorder recorder = engine.device.Record();
  recorder.Dispatch(engine.add, {.cooperative = true}, {sum, 1});
  recorder.Dispatch(engine.add,
                    {.workgroups = {2}, .cluster_size = {capabilities.clusters ? 2 : 1}}, {sum, 2});
  Try(engine.first.Execute(Try(recorder.Finish())));
  Try(engine.first.Dispatch(engine.add, {.cooperative = true}, {sum, 10}));
  ExpectWords(engine.first, sum, {15});
}

// A global is never within a peer's reach, so the copy into one goes through the host.
void CrossCards(Engine& engine) {
  const Buffer near = Make(engine, engine.first, {1});
  const Buffer far = Try(engine.device.Allocate(4, {.affinity = AffinityOf(1)}));
  const Buffer counter = Try(engine.program.FindGlobal("counter"));
  const bool are_peers = (engine.device.peers() & AffinityOf(1)) != 0;
  const Semaphore turn;
  Try(engine.first.Copy(far, near));
  Try(engine.first.Dispatch(engine.add, {}, {are_peers ? far : near, 2}, {.signal = {turn.At(1)}}));
  Recorder recorder = engine.device.Record({.affinity = AffinityOf(1)});
  recorder.Dispatch(engine.add, {}, {far, 10});
  recorder.Copy(counter, far);
  Try(engine.far.Execute(Try(recorder.Finish()), {},
                         {.wait = {turn.At(1)}, .signal = {turn.At(2)}}));
  Try(turn.Wait(2, kPatience));
  ExpectWords(engine.first, counter, {are_peers ? 13U : 11U});
}

void GiveMemoryBack(Engine& engine) {
  engine.replayed = {};
  engine.device.Trim();
  const MemoryUse use = engine.device.memory();
  Expect(use.live_bytes == 0 && use.reserved_bytes == 0);
}

constexpr Step kSteps[] = {
    {"load", Load},
    {"fill and copy", FillAndCopy},
    {"dispatch eagerly with priority", DispatchEagerlyWithPriority},
    {"upload and download", UploadAndDownload},
    {"read and write files", ReadAndWriteFiles},
    {"wait across queues", WaitAcrossQueues},
    {"use globals", UseGlobals},
    {"use stock SPIR-V", UseStockSpirv},
    {"replay", Replay},
    {"dispatch indirectly", DispatchIndirectly},
    {"take timestamps", TakeTimestamps},
    {"allocate in order", AllocateInOrder},
    {"import host memory", ImportHostMemory},
    {"import vendor memory", ImportVendorMemory},
    {"work natively", WorkNatively},
    {"record native work", RecordNativeWork},
    {"launch together", LaunchTogether},
    {"cross cards", CrossCards},
    {"give memory back", GiveMemoryBack},
};

}  // namespace

std::span<const Step> Steps() { return kSteps; }

}  // namespace halyard::faults
