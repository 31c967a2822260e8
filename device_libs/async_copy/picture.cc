// Prints docs/async-copy.svg.

#include <cstdint>
#include <string>

#include "absl/strings/str_format.h"
#include "halyard/async_copy/layout.h"

namespace halyard::kernel {
namespace {

constexpr Dims kShape = {32, 64};
constexpr CopyLayoutOptions kOptions = {.element_bytes = 2,
                                        .subgroup_size = 64,
                                        .invocations = 128,
                                        .transfer_bytes = {4, 16},
                                        .swizzle_bytes = 16};
constexpr CopyLayout kLayout = LayOutCopy(kShape, kOptions);
static_assert(kLayout.ok());

// In pixels.
constexpr uint32_t kColumnWidth = 5;
constexpr uint32_t kRowHeight = 15;
constexpr uint32_t kCellWidth = kLayout.element[1] * kColumnWidth;
constexpr uint32_t kPanelWidth = kShape[1] * kColumnWidth;
constexpr uint32_t kTop = 84;
constexpr uint32_t kLanesLeft = 104;
constexpr uint32_t kSourcesLeft = kLanesLeft + kPanelWidth + 30;
constexpr uint32_t kWidth = kSourcesLeft + kPanelWidth + 16;
constexpr uint32_t kHeight = kTop + kShape[0] * kRowHeight + 16;

std::string Spell(const Dims<2>& dims) { return absl::StrFormat("%d×%d", dims[0], dims[1]); }

void Label(uint32_t x, uint32_t y, uint32_t size, const std::string& text) {
  absl::PrintF("<text x='%d' y='%d' font-size='%d'>%s</text>\n", x, y, size, text);
}

// One transfer.
void Cell(uint32_t left, const Dims<2>& position, const char* color, uint32_t number) {
  const uint32_t x = left + position[1] * kColumnWidth;
  const uint32_t y = kTop + position[0] * kRowHeight;
  absl::PrintF("<path d='M%d %dh%dv%dH%dz' fill='%s'/><text x='%d' y='%d'>%d</text>\n", x, y,
               kCellWidth - 1, kRowHeight - 1, x, color, x + kCellWidth / 2, y + 11, number);
}

void DrawTurn(uint32_t subgroup, uint32_t turn) {
  constexpr const char* kTurnColors[2][2] = {{"#9ecae1", "#d6e9f5"}, {"#fdbe85", "#fee6ce"}};
  const uint32_t middle = kLayout.Position(subgroup, turn, kOptions.subgroup_size / 2)[0];
  Label(kLanesLeft / 2, kTop + middle * kRowHeight - 4, 13,
        absl::StrFormat("subgroup %d", subgroup));
  Label(kLanesLeft / 2, kTop + middle * kRowHeight + 13, 13, absl::StrFormat("turn %d", turn));
  for (uint32_t lane = 0; lane < kOptions.subgroup_size; ++lane) {
    const Dims position = kLayout.Position(subgroup, turn, lane);
    const uint32_t source = internal::Swizzle(position[0], position[1], kShape[1],
                                              kOptions.element_bytes, kOptions.swizzle_bytes);
    Cell(kLanesLeft, position, kTurnColors[subgroup][turn], lane);
    Cell(kSourcesLeft, position, source == 0 ? "#74c476" : "#ececec", source);
  }
}

void Draw() {
  absl::PrintF(
      "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' "
      "font-size='10' text-anchor='middle'>\n<rect width='100%%' height='100%%' fill='white'/>\n",
      kWidth, kHeight);
  Label(kWidth / 2, 24, 15,
        absl::StrFormat("A %s tile of %d-byte elements in workgroup memory; each cell is one "
                        "%d-byte transfer",
                        Spell(kShape), kOptions.element_bytes, kLayout.transfer_bytes));
  Label(kWidth / 2, 44, 13,
        absl::StrFormat("element %s, thread %s, outer %s, subgroup %s, batch %s",
                        Spell(kLayout.element), Spell(kLayout.thread), Spell(kLayout.outer),
                        Spell(kLayout.subgroup), Spell(kLayout.batch)));
  Label(kLanesLeft + kPanelWidth / 2, kTop - 8, 13, "The lane that writes it");
  Label(kSourcesLeft + kPanelWidth / 2, kTop - 8, 13,
        absl::StrFormat("Its first column, with a swizzle of %d bytes", kOptions.swizzle_bytes));
  for (uint32_t subgroup = 0; subgroup < kLayout.subgroup.Product(); ++subgroup) {
    for (uint32_t turn = 0; turn < kLayout.batch.Product(); ++turn) DrawTurn(subgroup, turn);
  }
  absl::PrintF("</svg>\n");
}

}  // namespace
}  // namespace halyard::kernel

int main() { halyard::kernel::Draw(); }
