#include "drivers/vulkan/translated.h"

#include <cstring>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "halyard/driver/align.h"
#include "halyard/driver/errors.h"
#include "spirv_abi.h"

namespace halyard::vulkan {
namespace {

// Returns the largest shape for these types that tiles 16 by 16 by `most_k`, or null.
const MatrixShape* FindTile(const Features& features, ElementType factor, ElementType sum,
                            uint32_t most_k) {
  const auto tiles = [](uint32_t size, uint32_t whole) { return size >= 8 && whole % size == 0; };
  const auto volume = [](const MatrixShape& shape) { return shape.m * shape.n * shape.k; };
  const MatrixShape* best = nullptr;
  for (const MatrixShape& shape : features.matrix_shapes) {
    if (shape == MatrixShape{shape.m, shape.n, shape.k, factor, factor, sum, sum} &&
        tiles(shape.m, 16) && tiles(shape.n, 16) && tiles(shape.k, most_k) &&
        (best == nullptr || volume(shape) > volume(*best))) {
      best = &shape;
    }
  }
  return best;
}

// Removes a number and the space after it from the start of `text`.
bool TakeNumber(absl::string_view& text, uint32_t& number) {
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(text, absl::MaxSplits(' ', 1));
  text = parts.second;
  return absl::SimpleAtoi(parts.first, &number);
}

}  // namespace

std::vector<Constant> TileConstants(const Features& features) {
  std::vector<Constant> constants;
  uint32_t id = spirv_abi::kTileSizeId;
  for (const MatrixShape* tile :
       {FindTile(features, ElementType::kFloat16, ElementType::kFloat32, 16),
        FindTile(features, ElementType::kInt8, ElementType::kInt32, 32)}) {
    if (tile == nullptr) return {};
    for (const uint32_t size : {tile->m, tile->n, tile->k}) constants.push_back({id++, size});
  }
  return constants;
}

uint32_t LevelOf(const Features& features) {
  if (!features.integer_dot_product) return 0;
  return TileConstants(features).empty() ? 1 : 2;
}

std::optional<uint32_t> LevelIn(std::string_view note) {
  absl::string_view rest(note.data(), note.size());
  uint32_t level = 0;
  if (absl::ConsumePrefix(&rest, spirv_abi::kLevelNote) && TakeNumber(rest, level)) return level;
  return std::nullopt;
}

absl::Status InitialData::Read(std::string_view note, Globals& globals) {
  absl::string_view rest(note.data(), note.size());
  uint32_t offset = 0;
  const auto fits = [&](uint64_t size_bytes) { return offset + size_bytes <= size_bytes_; };
  bool is_valid = true;
  if (absl::ConsumePrefix(&rest, spirv_abi::kDataNote)) {
    is_valid = empty() && TakeNumber(rest, size_bytes_);
    globals.Reserve(size_bytes_);
  } else if (absl::ConsumePrefix(&rest, spirv_abi::kGlobalNote)) {
    uint32_t size_bytes = 0;
    is_valid = TakeNumber(rest, offset) && TakeNumber(rest, size_bytes) && size_bytes > 0 &&
               fits(size_bytes) && driver::IsAligned(offset, spirv_abi::kGlobalAlignment) &&
               globals.Declare(std::string(rest), offset, size_bytes);
  } else if (absl::ConsumePrefix(&rest, spirv_abi::kBytesNote)) {
    std::string bytes;
    is_valid = TakeNumber(rest, offset) && absl::Base64Unescape(rest, &bytes) && fits(bytes.size());
    pieces_.emplace_back(offset, std::move(bytes));
  } else if (absl::ConsumePrefix(&rest, spirv_abi::kAddressNote)) {
    is_valid = TakeNumber(rest, offset) && fits(sizeof(uint64_t));
    address_offsets_.push_back(offset);
  }
  if (is_valid) return absl::OkStatus();
  return driver::Invalid("the SPIR-V module's description of its variables is damaged at '",
                         driver::Printable(note.substr(0, 40)), "'");
}

void InitialData::Write(std::byte* data, uint64_t address) const {
  for (const auto& [offset, bytes] : pieces_) {
    std::memcpy(data + offset, bytes.data(), bytes.size());
  }
  for (const uint32_t offset : address_offsets_) {
    uint64_t target = 0;
    std::memcpy(&target, data + offset, sizeof(target));
    target += address;
    std::memcpy(data + offset, &target, sizeof(target));
  }
}

}  // namespace halyard::vulkan
