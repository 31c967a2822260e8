// The file format of a capture, which docs/capture.md describes.
//
// Released captures must stay readable. So the fields of a struct and the alternatives of a variant
// are only ever appended to, and doing so raises `kVersion`. An appended field's default must mean
// what earlier versions did.

#ifndef HAL_LAYERS_CAPTURE_FORMAT_H_
#define HAL_LAYERS_CAPTURE_FORMAT_H_

#include <zlib.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"

// Lists the stored fields of a struct, in order.
#define HALYARD_FIELDS(...)                       \
  auto fields() { return std::tie(__VA_ARGS__); } \
  auto fields() const { return std::tie(__VA_ARGS__); }

namespace halyard::capture::format {

inline constexpr uint32_t kVersion = 2;

// The largest size of a decompressed record. The longest binding table fits in it.
inline constexpr uint32_t kMaxRecordBytes = 32 << 20;
// Longer data is spread over several entries.
inline constexpr uint64_t kPieceBytes = 1 << 20;
inline constexpr uint64_t kMaxBufferBytes = uint64_t{1} << 44;
inline constexpr uint64_t kMaxExecutableBytes = uint64_t{2} << 30;
// Longer labels and messages are cut.
inline constexpr size_t kMaxTextBytes = 4096;

// Both headers are frames that Zstandard skips, so `zstd -d` gives the bare entries.
static_assert(std::endian::native == std::endian::little);

struct FileHeader {
  uint32_t magic = 0x184D2A50;
  uint32_t rest_bytes = 12;
  std::array<char, 8> name = {'H', 'A', 'L', 'Y', 'C', 'A', 'P', 'T'};
  uint32_t version = kVersion;

  bool operator==(const FileHeader&) const = default;
};

// The checksum distinguishes a damaged size from a truncated file, and reveals a missing record.
struct RecordHeader {
  static RecordHeader For(uint64_t index, uint32_t frame_bytes) {
    const uint64_t checked[] = {index, frame_bytes};
    const uLong checksum = crc32(0, reinterpret_cast<const Bytef*>(checked), sizeof(checked));
    return {.frame_bytes = frame_bytes, .checksum = static_cast<uint32_t>(checksum)};
  }

  uint32_t magic = 0x184D2A51;
  uint32_t rest_bytes = 8;
  uint32_t frame_bytes = 0;
  uint32_t checksum = 0;

  bool operator==(const RecordHeader&) const = default;
};

// Identifies an object or a call. No id is used twice, and 0 means none.
using Id = uint64_t;
using Data = std::span<const std::byte>;
using Triple = std::array<int64_t, 3>;

// Memory: a range of a buffer or of a slot, or null.

struct Null {
  HALYARD_FIELDS()
};
struct Range {
  Id buffer = 0;
  uint64_t offset_bytes = 0;
  uint64_t size_bytes = 0;
  bool read_only = false;
  HALYARD_FIELDS(buffer, offset_bytes, size_bytes, read_only)
};
struct SlotRange {
  uint32_t slot = 0;
  uint64_t offset_bytes = 0;
  uint64_t size_bytes = 0;
  bool read_only = false;
  HALYARD_FIELDS(slot, offset_bytes, size_bytes, read_only)
};
using Ref = std::variant<Null, Range, SlotRange>;

// Commands.

struct Fill {
  Ref to;
  Data pattern;
  HALYARD_FIELDS(to, pattern)
};
struct Copy {
  Ref to;
  Ref from;
  HALYARD_FIELDS(to, from)
};
struct InnerRef {
  uint64_t offset_bytes = 0;
  Ref ref;
  HALYARD_FIELDS(offset_bytes, ref)
};
struct Value {
  Data bytes;
  std::vector<InnerRef> refs = {};  // Since version 2.
  HALYARD_FIELDS(bytes, refs)
};
struct Reference {
  Ref ref;
  HALYARD_FIELDS(ref)
};
using Argument = std::variant<Value, Reference>;
struct Dispatch {
  Id kernel = 0;
  Triple workgroups = {};
  Ref indirect;  // If not null, this replaces `workgroups`.
  Triple workgroup_size = {};
  int64_t shared_memory_bytes = 0;
  absl::InlinedVector<Argument, 6> arguments;  // One for each parameter.
  // Since version 2. A `cluster_size` that was left out is all zeros.
  std::string label;
  bool cooperative = false;
  Triple cluster_size = {};
  HALYARD_FIELDS(kernel, workgroups, indirect, workgroup_size, shared_memory_bytes, arguments,
                 label, cooperative, cluster_size)
};
struct Timestamp {
  Ref to;
  HALYARD_FIELDS(to)
};
struct BeginConcurrent {
  HALYARD_FIELDS()
};
struct EndConcurrent {
  HALYARD_FIELDS()
};
using Command = std::variant<Fill, Copy, Dispatch, Timestamp, BeginConcurrent, EndConcurrent>;

// A queue's other operations. None of them blocks.

struct Execute {
  Id commands = 0;
  absl::InlinedVector<Ref, 8> bindings;
  HALYARD_FIELDS(commands, bindings)
};
struct Barrier {
  HALYARD_FIELDS()
};
struct Upload {
  Range to;
  Data bytes;
  HALYARD_FIELDS(to, bytes)
};
// Copies into a new buffer, which stands for the engine's own memory.
struct Download {
  Id result = 0;
  Range from;
  HALYARD_FIELDS(result, from)
};
struct Allocation {
  Id buffer = 0;
  uint64_t size_bytes = 0;
  bool host = false;
  std::string label;
  HALYARD_FIELDS(buffer, size_bytes, host, label)
};
struct Free {
  Range buffer;
  HALYARD_FIELDS(buffer)
};
using Operation = std::variant<Fill, Copy, Dispatch, Timestamp, Execute, Barrier, Upload, Download,
                               Allocation, Free>;

struct Point {
  Id semaphore = 0;
  uint64_t value = 0;
  HALYARD_FIELDS(semaphore, value)
};
struct Constant {
  uint32_t id = 0;
  Data value;
  HALYARD_FIELDS(id, value)
};
struct ArrayLength {
  uint32_t set = 0;
  uint32_t binding = 0;
  uint32_t length = 1;
  HALYARD_FIELDS(set, binding, length)
};

// Entries. A `card` is the index of a physical device.

struct Begin {
  std::vector<std::string> cards;  // Their URIs.
  HALYARD_FIELDS(cards)
};
// A capture that does not end with this entry is truncated.
struct End {
  HALYARD_FIELDS()
};
struct Release {
  Id object = 0;
  HALYARD_FIELDS(object)
};
// Cancels the earlier entries of `call`, which was refused or failed. Only version 1 has this
// entry, and only it gives calls ids.
struct Withdraw {
  Id call = 0;
  HALYARD_FIELDS(call)
};
struct CreateQueue {
  Id queue = 0;
  uint32_t card = 0;
  std::string label;
  // Since version 2: the values of `QueueRole` and `QueuePriority`.
  uint8_t role = 0;
  uint8_t priority = 1;
  HALYARD_FIELDS(queue, card, label, role, priority)
};
struct CreateSemaphore {
  Id semaphore = 0;
  std::string label;
  HALYARD_FIELDS(semaphore, label)
};
struct CreateBuffer {
  Allocation allocation;
  uint32_t card = 0;
  uint8_t skew_bytes = 0;  // How far an import starts past a multiple of 256.
  // Since version 2: an import's address in the captured run, which shows which imports overlap.
  uint64_t host_address = 0;
  HALYARD_FIELDS(allocation, card, skew_bytes, host_address)
};
// The next piece of an executable's file.
struct Code {
  Id executable = 0;
  Data bytes;
  HALYARD_FIELDS(executable, bytes)
};
struct LoadExecutable {
  Id executable = 0;
  HALYARD_FIELDS(executable)
};
struct FindKernel {
  Id kernel = 0;
  Id executable = 0;
  std::string name;
  std::vector<Constant> constants;
  // Since version 2: the rest of `KernelOptions`.
  bool ignore_unknown_constants = false;
  uint32_t subgroup_size = 0;
  std::vector<ArrayLength> array_lengths = {};
  bool awaits_earlier_work = false;
  bool skips_grid_sync = false;
  HALYARD_FIELDS(kernel, executable, name, constants, ignore_unknown_constants, subgroup_size,
                 array_lengths, awaits_earlier_work, skips_grid_sync)
};
struct FindGlobal {
  Id buffer = 0;
  Id executable = 0;
  uint32_t card = 0;
  std::string name;
  HALYARD_FIELDS(buffer, executable, card, name)
};
struct BeginCommands {
  Id commands = 0;
  uint32_t card = 0;
  bool one_shot = false;
  std::string label;
  bool infer_barriers = false;  // Since version 2.
  uint32_t max_threads = 0;     // Since version 2.
  HALYARD_FIELDS(commands, card, one_shot, label, infer_barriers, max_threads)
};
struct Record {
  Id commands = 0;
  Command command;
  HALYARD_FIELDS(commands, command)
};
struct EndCommands {
  Id commands = 0;
  HALYARD_FIELDS(commands)
};
struct Submit {
  Id call = 0;
  Id queue = 0;
  Operation operation;
  absl::InlinedVector<Point, 3> wait;
  absl::InlinedVector<Point, 3> signal;
  HALYARD_FIELDS(call, queue, operation, wait, signal)
};
struct Signal {
  Id call = 0;
  Point point;
  HALYARD_FIELDS(call, point)
};
struct Fail {
  Id semaphore = 0;
  std::string error;
  HALYARD_FIELDS(semaphore, error)
};
// The captured run had reached `point`. All work needed to reach it comes earlier in the capture.
struct Wait {
  Point point;
  HALYARD_FIELDS(point)
};
// Bytes that the host had written at this point of the run.
struct Store {
  Id buffer = 0;
  uint64_t offset_bytes = 0;
  Data bytes;
  HALYARD_FIELDS(buffer, offset_bytes, bytes)
};
// Bytes that the host got from the device at this point of the run.
struct Expect {
  Id buffer = 0;
  uint64_t offset_bytes = 0;
  Data bytes;
  HALYARD_FIELDS(buffer, offset_bytes, bytes)
};
struct Trim {
  HALYARD_FIELDS()
};
// Since version 2: bytes that the host wrote during an operation whose kernels may have been
// polling them. The next `Wait` for the semaphore `progress` waits for the end of that operation.
struct ConcurrentStore {
  Id progress = 0;
  Store store;
  HALYARD_FIELDS(progress, store)
};
using Entry =
    std::variant<Begin, End, Release, Withdraw, CreateQueue, CreateSemaphore, CreateBuffer, Code,
                 LoadExecutable, FindKernel, FindGlobal, BeginCommands, Record, EndCommands, Submit,
                 Signal, Fail, Wait, Store, Expect, Trim, ConcurrentStore>;

}  // namespace halyard::capture::format

#undef HALYARD_FIELDS

#endif  // HAL_LAYERS_CAPTURE_FORMAT_H_
