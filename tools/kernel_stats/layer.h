// What the layer that reports on pipelines shares with its readers.

#ifndef HALYARD_TOOLS_KERNEL_STATS_LAYER_H_
#define HALYARD_TOOLS_KERNEL_STATS_LAYER_H_

namespace halyard::tools {

inline constexpr char kStatsLayer[] = "VK_LAYER_HALYARD_kernel_stats";

// Names the file to which the layer appends a line for each compute pipeline. Without it, the lines
// go to standard error. A line has NAME=VALUE pairs between tabs, under the vendor's names.
inline constexpr char kStatsFileVariable[] = "HALYARD_KERNEL_STATS_FILE";

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_KERNEL_STATS_LAYER_H_
