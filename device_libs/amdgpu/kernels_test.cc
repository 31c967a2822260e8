// The prebuilt builtin kernels, in the interpreter. It faults on any byte that was not mapped.

#include "device_libs/amdgpu/kernels.h"

#include <gtest/gtest.h>
#include <hsa/hsa.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <fstream>
#include <iterator>
#include <span>
#include <string>
#include <vector>

#include "tools/sim/amdgpu/isa/testing/machine.h"

namespace halyard::amd::builtin {
namespace {

namespace isa = sim::amdgpu::isa;
using reference::Binding;
using reference::BufferRef;
using reference::Kind;
using Bytes = std::vector<uint8_t>;
using Counts = std::array<uint32_t, 3>;

constexpr Kind kKinds[] = {Kind::kPointer, Kind::kHandle, Kind::kSlot};
constexpr uint8_t kGuard = 0xee;
constexpr size_t kGuardBytes = 32;  // A multiple of the unit, as is a vector's own address.

struct Library {
  const char* name;
  isa::Target runs_on;
};

void PrintTo(const Library& library, std::ostream* out) { *out << library.name; }

class BuiltinTest : public testing::TestWithParam<Library> {
 protected:
  static isa::Machine Load() {
    std::ifstream file(std::string(HALYARD_PREBUILT_FOLDER "/") + GetParam().name + ".co");
    const std::string image(std::istreambuf_iterator<char>(file), {});
    return {GetParam().runs_on, std::as_bytes(std::span(image))};
  }

  template <typename Range>
  uint64_t Map(Range&& range) {
    return reinterpret_cast<uintptr_t>(machine_.Map(range));
  }

  template <typename T>
  uint64_t MapOne(T& value) {
    return Map(std::span(&value, 1));
  }

  template <typename Arguments>
  void RunWide(const Arguments& arguments, uint32_t workgroups) {
    machine_.Run(Arguments::kName, {{workgroups, 1, 1}, {kWorkgroupSize, 1, 1}}, arguments);
  }

  template <typename Arguments>
  void RunOne(const Arguments& arguments) {
    machine_.Run(Arguments::kName, {.workgroup_size = {1, 1, 1}}, arguments);
  }

  // A reference of this kind to the address, by way of an offset.
  BufferRef RefTo(Kind kind, uint64_t address, uint64_t length) {
    constexpr uint64_t kOffset = (uint64_t{1} << 33) + 24;
    const uint64_t base = address - kOffset;
    if (kind == Kind::kPointer) return BufferRef::Make(kind, base, kOffset, length);
    if (kind == Kind::kHandle) {
      handle_.address = base;
      return BufferRef::Make(kind, MapOne(handle_), kOffset, length);
    }
    table_[2] = {base, kOffset + 4096};
    return BufferRef::Make(kind, 2, kOffset, length);
  }

  isa::Machine machine_ = Load();
  reference::Handle handle_ = {};
  std::array<Binding, 3> table_ = {};
};

struct Blit {
  size_t offset;
  size_t size;
  uint32_t workgroups;
};

// Every alignment with sizes round a unit, then grids that are too small and too large.
std::vector<Blit> Blits() {
  std::vector<Blit> blits = {{3, 20'011, 1}, {0, 20'000, 3}, {9, 4096, 2}, {15, 100, 4}};
  for (size_t offset = 0; offset < kUnitBytes; ++offset) {
    for (const size_t size : {0, 1, 15, 16, 17, 30, 47}) blits.push_back({offset, size, 1});
  }
  return blits;
}

TEST_P(BuiltinTest, AFillWritesItsRangeAndNoMore) {
  constexpr uint64_t kPattern = 0x0807060504030201;
  for (const auto [offset, size, workgroups] : Blits()) {
    const size_t start = kGuardBytes + offset;
    Bytes actual(start + size + kGuardBytes, kGuard);
    Bytes expected = actual;
    for (size_t i = start; i < start + size; ++i) expected[i] = 1 + i % 8;
    RunWide(Fill{Map(actual) + start, kPattern, size}, workgroups);
    ASSERT_EQ(actual, expected) << size << " bytes at " << offset;
  }
}

TEST_P(BuiltinTest, ACopyReadsAndWritesItsRangesAndNoMore) {
  for (const auto [offset, size, workgroups] : Blits()) {
    for (const size_t from_offset : {0, 4, 7}) {
      Bytes source(from_offset + size);
      for (size_t i = 0; i < source.size(); ++i) source[i] = i % 211;
      const std::span<const uint8_t> from = std::span(source).subspan(from_offset);
      const size_t start = kGuardBytes + offset;
      Bytes actual(start + size + kGuardBytes, kGuard);
      Bytes expected = actual;
      std::ranges::copy(from, expected.data() + start);
      RunWide(Copy{Map(actual) + start, Map(from), size}, workgroups);
      ASSERT_EQ(actual, expected) << size << " bytes from " << from_offset << " to " << offset;
    }
  }
}

TEST_P(BuiltinTest, ReferencesResolveAsOnTheHost) {
  constexpr uint32_t kCount = 600;
  constexpr uint32_t kStrideBytes = 21;  // Unaligned, with guard bytes between.
  const reference::Handle handles[] = {{0x7f00'ffff'ff00, 1}, {0x1000, 2}};
  const Binding table[] = {{0x5500'0000'0000, uint64_t{1} << 61}, {0xffff'fff0, 1 << 20}};
  const uint64_t first_handle = Map(handles);
  std::vector<Fixup> fixups;
  Bytes actual(kCount * kStrideBytes, kGuard);
  Bytes expected = actual;
  for (uint32_t i = 0; i < kCount; ++i) {
    const uint64_t values[] = {uint64_t{i} << 31, first_handle + i % 2 * sizeof(handles[0]), i % 2};
    const Kind kind = kKinds[i % 3];
    const bool is_open = kind == Kind::kSlot && i % 5 == 0;
    const uint64_t length = is_open ? reference::kRestOfSlot : (uint64_t{i} << 50) + i;
    Fixup fixup = {BufferRef::Make(kind, values[i % 3], i * 37, length), i * kStrideBytes};
    const Binding range = reference::Resolve(fixup.ref, table);
    std::memcpy(&expected[fixup.address_offset], &range.address, sizeof(range.address));
    if (i % 7 != 0) {
      fixup.length_offset = fixup.address_offset + 10;
      std::memcpy(&expected[fixup.length_offset], &range.length, sizeof(range.length));
    }
    fixups.push_back(fixup);
  }
  for (const uint32_t workgroups : {1, 4}) {
    std::ranges::fill(actual, kGuard);
    RunWide(Resolve{Map(fixups), kCount, Map(table), Map(actual)}, workgroups);
    EXPECT_EQ(actual, expected);
  }
}

TEST_P(BuiltinTest, ATimestampIsTheClockAtTheAddressThatTheHostResolves) {
  const auto expect_stamp = [&](auto run) {
    std::array<uint64_t, 3> words = {kGuard, 0, kGuard};
    const uint64_t before = isa::RealTimeTicks();
    run(Map(words) + sizeof(uint64_t));
    EXPECT_GE(words[1], before);
    EXPECT_LE(words[1], isa::RealTimeTicks());
    EXPECT_EQ(words, (std::array<uint64_t, 3>{kGuard, words[1], kGuard}));
  };
  expect_stamp([&](uint64_t to) { RunOne(Timestamp{to}); });
  for (const Kind kind : kKinds) {
    expect_stamp([&](uint64_t to) {
      const auto ref = reference::Uint64Ref::From(RefTo(kind, to, sizeof(uint64_t)));
      ASSERT_EQ(reference::Resolve(ref, table_.data()).address, to);
      RunOne(TimestampAt{ref, kind == Kind::kSlot ? Map(table_) : 0});
    });
  }
}

// The packets are laid out by HSA's own header.
class PatchTest : public BuiltinTest {
 protected:
  static constexpr uint16_t kOrder =
      1 << HSA_PACKET_HEADER_BARRIER |
      HSA_FENCE_SCOPE_AGENT << HSA_PACKET_HEADER_ACQUIRE_FENCE_SCOPE |
      HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_RELEASE_FENCE_SCOPE;
  static constexpr hsa_signal_t kCompletion = {0x1234'5678'9abc};
  static constexpr Counts kUntouched = {77, 77, 77};

  static hsa_kernel_dispatch_packet_t Waiting() {
    hsa_kernel_dispatch_packet_t packet = {};
    packet.header = HSA_PACKET_TYPE_INVALID;
    packet.workgroup_size_x = 64;
    packet.workgroup_size_y = 2;
    packet.workgroup_size_z = 3;
    packet.grid_size_x = packet.grid_size_y = packet.grid_size_z = 1;
    packet.private_segment_size = 48;
    packet.group_segment_size = 1024;
    packet.kernel_object = 0x7f00'1111'2200;
    packet.kernarg_address = reinterpret_cast<void*>(0x7f00'3333'4400);
    packet.completion_signal = kCompletion;
    return packet;
  }

  void Patch(const Counts& counts, Kind kind = Kind::kPointer, bool reports = true) {
    packet_ = Waiting();
    hidden_ = kUntouched;
    refusal_ = {};
    const auto ref = reference::WorkgroupCountRef::From(RefTo(kind, Map(counts), sizeof(counts)));
    ASSERT_EQ(reference::Resolve(ref, table_.data()), (Binding{Map(counts), sizeof(counts)}));
    RunOne(PatchDispatch{
        .workgroups = ref,
        .table = kind == Kind::kSlot ? Map(table_) : 0,
        .packet = MapOne(packet_),
        .hidden_workgroups = reports ? Map(hidden_) : 0,
        .refusal = reports ? MapOne(refusal_) : 0,
        .first_word = 3 << 16 | kOrder | HSA_PACKET_TYPE_KERNEL_DISPATCH,
        .max_workgroups = {UINT32_MAX, 65535, 100},
    });
  }

  void ExpectPacket(const auto& expected) {
    using Words = std::array<uint32_t, 16>;
    EXPECT_EQ(std::bit_cast<Words>(packet_), std::bit_cast<Words>(expected));
  }

  void ExpectDispatch(const Counts& grid) {
    hsa_kernel_dispatch_packet_t expected = Waiting();
    expected.header = kOrder | HSA_PACKET_TYPE_KERNEL_DISPATCH;
    expected.setup = 3;
    expected.grid_size_x = grid[0];
    expected.grid_size_y = grid[1];
    expected.grid_size_z = grid[2];
    ExpectPacket(expected);
    EXPECT_EQ(refusal_.refused, 0U);
  }

  void ExpectBarrier() {
    hsa_barrier_and_packet_t expected = {};
    expected.header = kOrder | HSA_PACKET_TYPE_BARRIER_AND;
    expected.completion_signal = kCompletion;
    ExpectPacket(expected);
    EXPECT_EQ(hidden_, kUntouched);
  }

  hsa_kernel_dispatch_packet_t packet_ = {};
  Counts hidden_ = {};
  Refusal refusal_ = {};
};

TEST_P(PatchTest, CountsBecomeTheGridThroughEachKindOfReference) {
  for (const Kind kind : kKinds) {
    Patch({5, 6, 7}, kind);
    ExpectDispatch({320, 12, 21});
    EXPECT_EQ(hidden_, (Counts{5, 6, 7}));
  }
}

TEST_P(PatchTest, CountsAtTheLimitsRun) {
  Patch({(1 << 26) - 1, 65535, 100});
  ExpectDispatch({UINT32_MAX - 63, 131070, 300});
}

TEST_P(PatchTest, AZeroLeavesABarrierWhateverTheOtherCounts) {
  for (const Counts& counts : {Counts{0, 1, 1}, {1, 0, 1}, {1, 1, 0}, {UINT32_MAX, 0, 101}}) {
    Patch(counts);
    ExpectBarrier();
    EXPECT_EQ(refusal_.refused, 0U);
  }
}

TEST_P(PatchTest, CountsOverTheLimitLeaveABarrierAndAreReported) {
  for (const Counts& counts : {Counts{1 << 26, 1, 1}, {1, 65536, 1}, {1, 1, 101}}) {
    Patch(counts);
    ExpectBarrier();
    EXPECT_EQ(refusal_.refused, 1U);
    EXPECT_EQ(std::to_array(refusal_.workgroups), counts);
  }
}

TEST_P(PatchTest, TheHiddenCountsAndTheReportMayBeLeftOut) {
  Patch({1, 1, 1}, Kind::kPointer, /*reports=*/false);
  ExpectDispatch({64, 2, 3});
  Patch({1, 1, 101}, Kind::kPointer, /*reports=*/false);
  ExpectBarrier();
}

constexpr Library kLibraries[] = {
    {"gfx908", isa::Target::kGfx908},         {"gfx90a", isa::Target::kGfx90a},
    {"gfx942", isa::Target::kGfx942},         {"gfx9-generic", isa::Target::kGfx908},
    {"gfx9-4-generic", isa::Target::kGfx942},
};
INSTANTIATE_TEST_SUITE_P(In, BuiltinTest, testing::ValuesIn(kLibraries));
INSTANTIATE_TEST_SUITE_P(In, PatchTest, testing::ValuesIn(kLibraries));

TEST(GeometryTest, AGridHasAnInvocationForEachItemUpToWhatFillsTheGpu) {
  EXPECT_EQ(WorkgroupsFor(0, 4), 1U);
  EXPECT_EQ(WorkgroupsFor(256, 4), 1U);
  EXPECT_EQ(WorkgroupsFor(257, 4), 2U);
  EXPECT_EQ(WorkgroupsFor(UINT64_MAX, 4), 128U);
}

}  // namespace
}  // namespace halyard::amd::builtin
