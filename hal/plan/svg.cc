// Draws a panel for the transients and one for the constants, each at its own scale.

#include <algorithm>
#include <bit>
#include <cmath>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "hal/plan/describe.h"
#include "hal/plan/layout.h"
#include "halyard/memory_plan.h"

namespace halyard {
namespace internal::plan {
namespace {

// These sizes are in pixels.
constexpr int kLeftMargin = 80;
constexpr int kRightMargin = 20;
constexpr int kNarrowest = 720;
constexpr int kWidest = 2000;
constexpr int kStepWidth = 56;
constexpr int kTransientsHeight = 360;
constexpr int kConstantsHeight = 160;
constexpr int kLineHeight = 14;
constexpr double kCharacterWidth = 6.7;
constexpr int kCell = 2;  // The grid size of a silhouette.

// A panel draws this many values one by one, which keeps any plan's file small enough to open.
constexpr size_t kMostBoxes = 2000;

constexpr char kStyle[] = R"(<style>
text { font: 11px monospace; fill: #1c2430; pointer-events: none }
rect { stroke: #3c4a5e; stroke-width: 0.5 }
line { stroke: #3c4a5e }
.paper { fill: white; stroke: none }
.frame { fill: #f6f7f9 }
.constant { fill: #c9e4c5 }
.transient { fill: #b7d4f3 }
.result { fill: #fbd9a5 }
.view { fill: none; stroke-width: 1; stroke-dasharray: 3 3 }
.rest { fill: #aab3bf }
.peak { stroke: #c62828; stroke-dasharray: 8 4 }
</style>
)";

std::string Xml(const std::string& escaped) {
  return absl::StrReplaceAll(escaped, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

void AppendText(std::string& svg, double x, double y, const std::string& escaped,
                const char* anchor = "start") {
  absl::StrAppendFormat(&svg, "<text x='%.1f' y='%.1f' text-anchor='%s'>%s</text>\n", x, y, anchor,
                        Xml(escaped));
}

// Formats `bytes`, a multiple of the power of two `unit_bytes`, in a unit that keeps it whole.
std::string DescribeBytes(uint64_t bytes, uint64_t unit_bytes) {
  static constexpr const char* kUnits[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  const int unit = std::countr_zero(unit_bytes) / 10;
  return absl::StrCat(bytes >> (10 * unit), " ", kUnits[unit]);
}

// The horizontal axis, which spans the steps at which any value is defined or used.
class TimeAxis {
 public:
  explicit TimeAxis(const Graph& graph) {
    for (const Value& value : graph.values) {
      for (const int64_t step : {value.defined, value.first_use, value.last_use}) {
        if (step == kBeforeFirstStep || step >= kAfterLastStep) continue;
        first_ = std::min(first_, step);
        end_ = std::max(end_, step + 1);
      }
    }
    first_ = std::min(first_, end_ - 1);
    width_ =
        static_cast<int>(std::clamp<int64_t>(kStepWidth * (end_ - first_), kNarrowest, kWidest));
  }

  int width() const { return width_; }

  // Returns the position at which `step` begins.
  double X(int64_t step) const {
    const auto steps = static_cast<double>(std::clamp(step, first_, end_) - first_);
    return steps * width_ / static_cast<double>(end_ - first_);
  }

  void Draw(std::string& svg, double y) const {
    const double label_width = kCharacterWidth * static_cast<double>(absl::StrCat(end_).size() + 3);
    int64_t stride = 1;
    for (int i = 0; X(first_ + stride) < label_width; ++i) {
      stride = i % 3 == 1 ? stride / 2 * 5 : stride * 2;  // 1, 2, 5, 10 and so on.
    }
    AppendText(svg, -8, y, "step", "end");
    for (int64_t step = (first_ + stride - 1) / stride * stride; step < end_; step += stride) {
      AppendText(svg, (X(step) + X(step + 1)) / 2, y, absl::StrCat(step), "middle");
    }
  }

 private:
  int64_t first_ = kNever;
  int64_t end_ = 1;
  int width_ = 0;
};

struct Box {
  double area() const { return width * height; }

  uint32_t index;
  double x;
  double y;
  double width;
  double height;
};

// The allocations of one kind, stacked from the bottom up, with their values.
class Panel {
 public:
  Panel(const Layout& layout, const TimeAxis& time, Kind kind, int height)
      : layout_(layout), graph_(*layout.graph), time_(time), kind_(kind), height_(height) {
    for (const Allocation& allocation : layout.allocations) {
      bases_.push_back(total_bytes_);
      if (allocation.kind == kind) total_bytes_ += allocation.size_bytes;
    }
  }

  // Appends the panel to `svg`, and returns its height.
  int Draw(std::string& svg, int top) const {
    if (total_bytes_ == 0) return 0;
    std::vector<Box> boxes = ListBoxes();
    const std::vector<Box> rest = SplitOffSmallest(boxes);
    absl::StrAppendFormat(&svg, "<g transform='translate(%d %d)'>\n", kLeftMargin, top + 24);
    AppendText(svg, 0, -8, Caption(rest.size()));
    absl::StrAppendFormat(&svg, "<rect class='frame' width='%d' height='%d'/>\n", time_.width(),
                          height_);
    if (!rest.empty()) DrawSilhouette(svg, rest);
    for (const Box& box : boxes) DrawBox(svg, box);
    DrawLabels(svg, boxes);
    for (uint32_t i = 0; i < bases_.size(); ++i) DrawOffsets(svg, i);
    if (kind_ == Kind::kTransient) DrawLevel(svg, Y(layout_.summary.peak_live_bytes), "peak");
    time_.Draw(svg, height_ + kLineHeight);
    svg += "</g>\n";
    return height_ + 52;
  }

 private:
  double Pixels(uint64_t bytes) const {
    return static_cast<double>(bytes) * height_ / static_cast<double>(total_bytes_);
  }
  double Y(uint64_t bytes) const { return height_ - Pixels(bytes); }

  std::string Caption(size_t smallest) const {
    return absl::StrCat(kind_ == Kind::kConstant
                            ? "Constants"
                            : "Transients (orange: in place; dashed: view; red: live peak)",
                        smallest > 0 ? absl::StrCat("; grey: the ", smallest, " smallest") : "");
  }

  std::vector<Box> ListBoxes() const {
    std::vector<Box> boxes;
    for (uint32_t index = 0; index < graph_.values.size(); ++index) {
      const Value& value = graph_.values[index];
      const Value& root = graph_.values[value.root];
      if (root.kind != kind_ || value.size_bytes == 0) continue;
      int64_t last = value.writer == index ? root.live_until : value.last_use;
      if (kind_ == Kind::kConstant) last = kAfterLastStep;
      const Placement place = layout_.Locate(index);
      const double x = time_.X(value.defined);
      boxes.push_back({.index = index,
                       .x = x,
                       .y = Y(bases_[*place.allocation] + place.offset_bytes + place.size_bytes),
                       .width = std::max(time_.X(last + 1) - x, 1.0),
                       .height = Pixels(place.size_bytes)});
    }
    return boxes;
  }

  // Removes and returns all but the largest `boxes`. Sorts the remaining ones so that each is
  // painted over what it overwrites or views.
  std::vector<Box> SplitOffSmallest(std::vector<Box>& boxes) const {
    std::vector<Box> rest;
    if (boxes.size() > kMostBoxes) {
      std::ranges::nth_element(boxes, boxes.begin() + kMostBoxes, {},
                               [](const Box& box) { return std::pair(-box.area(), box.index); });
      rest.assign(boxes.begin() + kMostBoxes, boxes.end());
      boxes.resize(kMostBoxes);
    }
    std::ranges::sort(boxes, {}, [this](const Box& box) {
      const Value& value = graph_.values[box.index];
      return std::tuple(value.defined, value.writer != box.index, box.index);
    });
    return rest;
  }

  // Shades each cell that a box touches, in time that does not depend on the boxes' sizes.
  void DrawSilhouette(std::string& svg, const std::vector<Box>& boxes) const {
    const int columns = time_.width() / kCell;
    const int rows = height_ / kCell;
    const auto cells = [](double start, double length, int count) {
      const int first = std::clamp(static_cast<int>(start / kCell), 0, count - 1);
      const int end = static_cast<int>(std::ceil((start + length) / kCell));
      return std::pair(first, std::clamp(end, first + 1, count));
    };
    std::vector<std::vector<int>> corners(rows + 1, std::vector<int>(columns + 1));
    for (const Box& box : boxes) {
      const auto [left, right] = cells(box.x, box.width, columns);
      const auto [top, bottom] = cells(box.y, box.height, rows);
      ++corners[top][left];
      --corners[top][right];
      --corners[bottom][left];
      ++corners[bottom][right];
    }
    absl::StrAppendFormat(&svg, "<path class='rest' transform='scale(%d)' d='", kCell);
    for (int row = 0; row < rows; ++row) {
      int depth = 0;
      for (int column = 0; column <= columns; ++column) {
        const int change = corners[row][column];
        corners[row + 1][column] += change;
        if (change == 0) continue;
        if (depth == 0) absl::StrAppend(&svg, "M", column, " ", row, "v1");
        depth += change;
        if (depth == 0) absl::StrAppend(&svg, "H", column, "v-1z");
      }
    }
    svg += "'/>\n";
  }

  void DrawBox(std::string& svg, const Box& box) const {
    const Value& value = graph_.values[box.index];
    const Placement place = layout_.Locate(box.index);
    const char* style = kind_ == Kind::kConstant ? "constant" : "transient";
    if (value.is_alias()) style = value.overwrites() ? "result" : "view";
    const std::string tooltip = absl::StrFormat(
        "%s: %s; %d bytes at %d in allocation %d; steps %s", graph_.names.Quote(box.index),
        DescribeKind(graph_, box.index), place.size_bytes, place.offset_bytes, *place.allocation,
        DescribeSteps(graph_, box.index));
    absl::StrAppendFormat(&svg,
                          "<rect class='%s' x='%.2f' y='%.2f' width='%.2f' height='%.2f'>"
                          "<title>%s</title></rect>\n",
                          style, box.x, box.y, box.width, box.height, Xml(tooltip));
  }

  // A writer's name is at its top and a view's at its bottom. Where two would collide, the later
  // one cuts the earlier one short.
  void DrawLabels(std::string& svg, const std::vector<Box>& boxes) const {
    std::vector<Box> labels;
    for (Box label : boxes) {
      if (label.height < kLineHeight || label.width < 4 * kCharacterWidth) continue;
      if (graph_.values[label.index].writer != label.index) label.y += label.height - kLineHeight;
      for (Box& earlier : labels) {
        if (std::abs(earlier.y - label.y) >= kLineHeight - 1) continue;
        earlier.width = std::min(earlier.width, label.x - earlier.x);
      }
      labels.push_back(label);
    }
    for (const Box& label : labels) {
      if (label.width < 4 * kCharacterWidth) continue;
      const auto max_characters = static_cast<size_t>((label.width - 2) / kCharacterWidth);
      AppendText(svg, label.x + 2, label.y + 11,
                 Escaped(graph_.names[label.index], max_characters));
    }
  }

  // Draws the offset scale and number of allocation `index`, if it is tall enough for a label.
  void DrawOffsets(std::string& svg, uint32_t index) const {
    const Allocation& allocation = layout_.allocations[index];
    const uint64_t base_bytes = bases_[index];
    if (allocation.kind != kind_ || Pixels(allocation.size_bytes) < kLineHeight) return;
    uint64_t stride_bytes = 1;
    while (Pixels(stride_bytes) < 2 * kLineHeight) stride_bytes *= 2;
    for (uint64_t offset = 0; offset < allocation.size_bytes; offset += stride_bytes) {
      if (Pixels(allocation.size_bytes - offset) < kLineHeight) break;
      const double y = Y(base_bytes + offset);
      absl::StrAppendFormat(&svg, "<line x1='-5' y1='%.2f' y2='%.2f'/>\n", y, y);
      const std::string label =
          offset == 0 ? absl::StrCat("#", index, " at 0") : DescribeBytes(offset, stride_bytes);
      AppendText(svg, -8, y + 4, label, "end");
    }
    DrawLevel(svg, Y(base_bytes), "base");
  }

  void DrawLevel(std::string& svg, double y, const char* style) const {
    absl::StrAppendFormat(&svg, "<line class='%s' x2='%d' y1='%.2f' y2='%.2f'/>\n", style,
                          time_.width(), y, y);
  }

  const Layout& layout_;
  const Graph& graph_;
  const TimeAxis& time_;
  Kind kind_;
  int height_;
  std::vector<uint64_t> bases_;  // By allocation.
  uint64_t total_bytes_ = 0;
};

}  // namespace
}  // namespace internal::plan

std::string MemoryPlan::ToSvg() const {
  namespace plan = internal::plan;
  std::string body;
  plan::AppendText(body, plan::kLeftMargin, 20, plan::DescribeSummary(summary()));
  int width = plan::kNarrowest;
  int height = 32;
  if (layout_) {
    const plan::TimeAxis time(*layout_->graph);
    const plan::Panel transients(*layout_, time, plan::Kind::kTransient, plan::kTransientsHeight);
    const plan::Panel constants(*layout_, time, plan::Kind::kConstant, plan::kConstantsHeight);
    width = time.width();
    height += transients.Draw(body, height);
    height += constants.Draw(body, height);
  }
  width += plan::kLeftMargin + plan::kRightMargin;
  return absl::StrFormat(
      "<svg xmlns='http://www.w3.org/2000/svg' width='%1$d' height='%2$d' viewBox='0 0 %1$d %2$d'>"
      "\n%3$s<rect class='paper' width='%1$d' height='%2$d'/>\n%4$s</svg>\n",
      width, height, plan::kStyle, body);
}

}  // namespace halyard
