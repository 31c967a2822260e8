// <halyard/async_copy.h> and its GLSL twin give the same tiles on every device.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "cts/cases/async_copy/kernels/request.h"
#include "cts/support/fixture.h"
#include "cts_async_copy_glsl_kernels.h"
#include "cts_async_copy_kernels.h"

namespace halyard::cts {
namespace {

// The parameter is the header's language.
class AsyncCopyTest : public DeviceTest, public testing::WithParamInterface<std::string> {
 protected:
  // A kernel, and the tile that it copies and writes out. A tile of rank 2 ends in a 1.
  struct Copier {
    std::string_view kernel;
    std::array<uint32_t, 3> shape;
    uint32_t element_bytes;
  };

  static constexpr Copier kWords = {"copy_words", {16, 64, 1}, 4};
  static constexpr Copier kHalves = {"copy_halves", {4, 64, 1}, 2};
  static constexpr Copier kBytes = {"copy_bytes", {4, 64, 1}, 1};
  static constexpr Copier kPadded = {"copy_padded", {4, 64, 1}, 4};
  static constexpr Copier kBox = {"copy_box", {8, 32, 2}, 4};
  static constexpr Copier kSwizzled = {"copy_swizzled", {32, 16, 1}, 4};
  static constexpr Copier kGathered = {"gather_pages", {16, 32, 1}, 4};

  void SetUp() override {
    DeviceTest::SetUp();
    const bool is_glsl = GetParam() == "Glsl";
    const auto bundle = is_glsl ? cts_async_copy_glsl_kernels() : cts_async_copy_kernels();
    if (is_glsl && !Takes(bundle)) GTEST_SKIP() << "SPIR-V is not among the targets";
    kernels_ = Must(device_.LoadExecutable(bundle));
  }

  void TearDown() override {
    kernels_ = {};
    DeviceTest::TearDown();
  }

  void Run(std::string_view kernel, absl::Span<const Argument> arguments) {
    Must(queue_.Dispatch(Must(kernels_.FindKernel(kernel)), launch_, arguments));
  }

  static Data Expected(const Copier& copier, std::span<const std::byte> source,
                       const CopyRequest& request) {
    const auto& [extent, strides, origin] = request;
    const auto [size_0, size_1, size_2] = copier.shape;
    const size_t width = copier.element_bytes;
    Data tile(width * size_0 * size_1 * size_2);
    for (uint32_t i = 0; i < size_0 * size_1 * size_2; ++i) {
      const uint32_t x = origin[0] + i / size_2 / size_1;
      const uint32_t y = origin[1] + i / size_2 % size_1;
      const uint32_t z = origin[2] + i % size_2;
      if (x >= extent[0] || y >= extent[1] || (size_2 > 1 && z >= extent[2])) continue;
      const size_t index = x * strides[0] + y * strides[1] + z * strides[2];
      Put(tile, i * width, source.subspan(index * width, width));
    }
    return tile;
  }

  // The source begins `skipped` elements after an aligned address, and ends at its last element.
  void ExpectCopied(const Copier& copier, const CopyRequest& request, size_t skipped = 0,
                    Where where = Where::current()) {
    size_t count = skipped + 1;
    for (size_t d = 0; d < 3; ++d) {
      if (request.extent[d] != 0) count += size_t{request.extent[d] - 1} * request.strides[d];
    }
    const Data source = Noise(count * copier.element_bytes);
    const size_t offset_bytes = skipped * copier.element_bytes;
    const Data expected = Expected(copier, std::span(source).subspan(offset_bytes), request);
    const Buffer out = MakeBytes(Noise(expected.size(), 2));
    Run(copier.kernel, {MakeBytes(source).Slice(offset_bytes), out, Bytes(request)});
    ExpectBytes(out, expected, where);
  }

  Executable kernels_;
  Launch launch_ = {.workgroup_size = {128}, .shared_memory_bytes = 4096};
};

INSTANTIATE_TEST_SUITE_P(, AsyncCopyTest, testing::Values("Cpp", "Glsl"),
                         [](const auto& language) { return language.param; });

TEST_P(AsyncCopyTest, TakesTheWidestDirectTransferThatItsTargetHas) {
  if (GetParam() == "Glsl") GTEST_SKIP() << "the GLSL header has one form";
  const std::string& target = kernels_.info().target;
  uint32_t expected = 0;
  if (target.starts_with("gfx9") || target.starts_with("gfx10")) expected = 4;
  if (target.starts_with("gfx950")) expected = 16;
  if (target.starts_with("ptx-sm_") && std::stoi(target.substr(7)) >= 80) expected = 16;
  const Buffer out = MakeWords({99});
  launch_ = {.workgroup_size = {1}};
  Run("report_form", {out});
  ExpectWords(out, {expected});
}

TEST_P(AsyncCopyTest, DenseTileArrivesExactly) {
  ExpectCopied(kWords, {.extent = {16, 64}, .strides = {64, 1}});
}

TEST_P(AsyncCopyTest, StridedSourceGivesItsWindow) {
  ExpectCopied(kWords, {.extent = {20, 90}, .strides = {100, 1}, .origin = {3, 24}});
  ExpectCopied(kWords, {.extent = {16, 64}, .strides = {1, 16}});  // Transposed.
  ExpectCopied(kWords, {.extent = {16, 64}, .strides = {0, 1}});   // One row, repeated.
}

TEST_P(AsyncCopyTest, NarrowElementsLeaveNoHoles) {
  for (const Copier& copier : {kHalves, kBytes}) {
    ExpectCopied(copier, {.extent = {5, 72}, .strides = {72, 1}, .origin = {1, 8}});
    ExpectCopied(copier, {.extent = {3, 37}, .strides = {40, 1}});
  }
}

TEST_P(AsyncCopyTest, EdgeTilesArePaddedWithZeros) {
  ExpectCopied(kWords, {.extent = {21, 88}, .strides = {88, 1}, .origin = {16, 64}});
  ExpectCopied(kWords, {.extent = {16, 61}, .strides = {64, 1}});  // Within a transfer.
  ExpectCopied(kWords, {.extent = {9, 32}, .strides = {32, 1}, .origin = {-2U, -4U}});
}

TEST_P(AsyncCopyTest, TileBeyondTheSourceReadsNothing) {
  const CopyRequest request = {.extent = {16, 64}, .strides = {64, 1}, .origin = {0, 64}};
  const Buffer out = MakeBytes(Noise(4096));
  Run(kWords.kernel, {nullptr, out, Bytes(request)});
  ExpectBytes(out, Data(4096));
}

TEST_P(AsyncCopyTest, MisalignedSourceArrivesExactly) {
  for (const Copier& copier : {kWords, kHalves}) {
    ExpectCopied(copier, {.extent = {16, 64}, .strides = {64, 1}}, /*skipped=*/1);
    ExpectCopied(copier, {.extent = {16, 64}, .strides = {65, 1}});
    ExpectCopied(copier, {.extent = {16, 72}, .strides = {72, 1}, .origin = {0, 3}});
  }
}

TEST_P(AsyncCopyTest, SourceMayReachPastFourGibibytes) {
  constexpr uint32_t kStride = 1U << 30;
  const Words row = Iota(64, 1);
  // Only the sixth row exists, and only that one is within both the tile and the extent.
  const uint64_t data = AddressOf(MakeWords(row)) - uint64_t{5} * kStride * 4;
  const CopyRequest request = {.extent = {6, 64}, .strides = {kStride, 1}, .origin = {5, 0}};
  const Buffer out = MakeBytes(Noise(4096));
  Run(kWords.kernel, {data, out, Bytes(request)});
  Data expected(4096);
  Put(expected, 0, AsBytes(row));
  ExpectBytes(out, expected);
}

TEST_P(AsyncCopyTest, TileOfRankThreeArrivesExactly) {
  ExpectCopied(kBox, {.extent = {9, 36, 2}, .strides = {72, 2, 1}, .origin = {2, 6, 0}});
  ExpectCopied(kBox, {.extent = {8, 32, 4}, .strides = {128, 4, 1}, .origin = {0, 0, 2}});
  ExpectCopied(kBox, {.extent = {8, 31, 2}, .strides = {64, 2, 1}});
}

TEST_P(AsyncCopyTest, PaddedRowsArriveExactly) {
  ExpectCopied(kPadded, {.extent = {3, 70}, .strides = {71, 1}, .origin = {0, 9}});
}

TEST_P(AsyncCopyTest, WorkgroupOfAnyShapeGivesTheSameTile) {
  launch_.workgroup_size = {16, 8};
  ExpectCopied(kWords, {.extent = {16, 64}, .strides = {64, 1}});
  launch_.workgroup_size = {40};  // Not what the tile is laid out for.
  ExpectCopied(kWords, {.extent = {16, 64}, .strides = {64, 1}});
}

TEST_P(AsyncCopyTest, SwizzleMovesPiecesWithinRowsAndReadsUndoIt) {
  for (const uint32_t stride : {20, 21}) {
    const CopyRequest request = {.extent = {30, 12}, .strides = {stride, 1}};
    const Data source = Noise(size_t{30} * stride * 4);
    const Data tile = Expected(kSwizzled, source, request);
    // A row has four pieces of 16 bytes, and two rows cover the banks once.
    Data swizzled(tile.size());
    for (size_t piece = 0; piece < tile.size() / 16; ++piece) {
      Put(swizzled, 16 * (piece ^ (piece / 8 % 4)), std::span(tile).subspan(16 * piece, 16));
    }
    const Buffer out = MakeBytes(Noise(tile.size(), 2));
    const Buffer stored = MakeBytes(Noise(tile.size(), 3));
    Run(kSwizzled.kernel, {MakeBytes(source), out, Bytes(request), stored});
    ExpectBytes(out, tile);
    ExpectBytes(stored, swizzled);
  }
}

TEST_P(AsyncCopyTest, GatherFollowsThePageTable) {
  // The guard bytes after the table would be a wild page.
  const Words pages = {5, 0, 7, 0, 2};
  for (const uint32_t stride : {32, 33}) {
    const size_t page_bytes = size_t{4} * stride * 4;
    const Data cache = Noise(8 * page_bytes);
    Data sequence(pages.size() * page_bytes);
    for (size_t i = 0; i < pages.size(); ++i) {
      Put(sequence, i * page_bytes, std::span(cache).subspan(pages[i] * page_bytes, page_bytes));
    }
    const CopyRequest request = {.extent = {19, 32}, .strides = {stride, 1}, .origin = {6, 0}};
    const Data expected = Expected(kGathered, sequence, request);
    const Buffer out = MakeBytes(Noise(expected.size(), 2));
    Run(kGathered.kernel, {MakeBytes(cache), out, Bytes(request), MakeWords(pages)});
    ExpectBytes(out, expected);
  }
}

TEST_P(AsyncCopyTest, ThreeStagesInFlightMultiplyMatrices) {
  constexpr uint32_t kRows = 21;
  constexpr uint32_t kStride = 160;
  const Words a = AfterMix(Iota(size_t{kRows} * kStride), 1);
  const Words b = AfterMix(Iota(size_t{8} * kStride, 5000), 2);
  const Words scales = Iota(kStride, 1);
  launch_.workgroups = {2};
  // The second edge cuts a transfer, so that the last stages are copied otherwise than the first.
  for (const uint32_t k : {148, 139, 4}) {
    Words expected = Iota(size_t{kRows} * 8);
    const Buffer out = MakeWords(expected);
    for (uint32_t i = 0; i < expected.size(); ++i) {
      for (uint32_t l = 0; l < k; ++l) {
        expected[i] += a[i / 8 * kStride + l] * b[i % 8 * kStride + l] * scales[l];
      }
    }
    Run("multiply", {MakeWords(a), MakeWords(b), MakeWords(scales), out, kRows, k, kStride});
    ExpectWords(out, expected);
  }
}

TEST_P(AsyncCopyTest, RandomWindowsArriveExactly) {
  std::mt19937 random(NoteSeed());
  const auto below = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
  // Mostly a multiple of 4, or few windows would suit a wide transfer.
  const auto length = [&](uint32_t limit) { return below(limit) & (below(5) == 0 ? ~0U : ~3U); };
  for (int i = 0; i < 6; ++i) {
    const CopyRequest matrix = {.extent = {below(20), length(100)},
                                .strides = {length(100), 1},
                                .origin = {below(8) - 2, length(40) - 8}};
    ExpectCopied(i % 2 == 0 ? kWords : kHalves, matrix, length(8));
    const CopyRequest box = {.extent = {below(10), length(40), 2},
                             .strides = {length(100), 2, 1},
                             .origin = {below(4), length(16) - 4, 0}};
    ExpectCopied(kBox, box, length(8));
  }
}

}  // namespace
}  // namespace halyard::cts
