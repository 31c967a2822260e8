#include <algorithm>
#include <array>
#include <string>

#include "absl/strings/str_cat.h"
#include "hal/plan/describe.h"
#include "hal/plan/layout.h"
#include "halyard/memory_plan.h"

namespace halyard {
namespace internal::plan {
namespace {

// The columns that line up. Names come after them, since their width on a screen is unknown.
using Cells = std::array<std::string, 4>;
using Widths = std::array<size_t, 4>;

Cells CellsOf(const Layout& layout, uint32_t index) {
  const Placement placement = layout.Locate(index);
  return {placement.allocation ? absl::StrCat(*placement.allocation) : "-",
          absl::StrCat(placement.offset_bytes), absl::StrCat(placement.size_bytes),
          DescribeSteps(*layout.graph, index)};
}

void Widen(Widths& widths, const Cells& cells) {
  for (size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
}

void AppendCells(std::string& table, const Widths& widths, const Cells& cells) {
  for (size_t i = 0; i < cells.size(); ++i) {
    table.append(widths[i] - cells[i].size(), ' ');
    absl::StrAppend(&table, cells[i], "  ");
  }
}

void AppendRows(std::string& table, const Layout& layout) {
  const Graph& graph = *layout.graph;
  const Cells headings = {"allocation", "offset", "bytes", "steps"};
  Widths widths = {};
  Widen(widths, headings);
  for (uint32_t index = 0; index < graph.values.size(); ++index) {
    Widen(widths, CellsOf(layout, index));
  }
  AppendCells(table, widths, headings);
  table += "value\n";
  for (uint32_t index = 0; index < graph.values.size(); ++index) {
    AppendCells(table, widths, CellsOf(layout, index));
    absl::StrAppend(&table, graph.names.Quote(index, std::string::npos), ": ",
                    DescribeKind(graph, index), "\n");
  }
}

}  // namespace
}  // namespace internal::plan

std::string MemoryPlan::ToTable() const {
  std::string table = internal::plan::DescribeSummary(summary()) + "\n";
  if (layout_) internal::plan::AppendRows(table, *layout_);
  return table;
}

}  // namespace halyard
