// The checker's messages. Each is FailedPrecondition.

#ifndef HAL_LAYERS_CHECK_REPORT_H_
#define HAL_LAYERS_CHECK_REPORT_H_

#include <string>

#include "absl/status/status.h"
#include "hal/layers/check/region.h"

namespace halyard::internal::check {

// Returns text such as `Fill (operation 3 of queue "upload")`.
std::string DescribeEvent(const Event& event, const QueueClocks& clocks);

// Returns text such as `bytes [0, 16) of the buffer "cache"`. `range` is in the region's shadow.
std::string DescribeBytes(const Region& region, ByteRange range);
std::string DescribeBytes(const std::string& owner, ByteRange range);

// Reports a conflict between two commands of one concurrent group.
absl::Status OverlapError(const Action& first, const Action& second, const std::string& bytes,
                          const Labels* labels);
absl::Status RaceError(const Event& event, const Event& conflict, const std::string& bytes,
                       const QueueClocks& clocks);
absl::Status LifetimeError(const Event& event, const RegionAccess& access,
                           const QueueClocks& clocks);
absl::Status UnwrittenError(const Event& event, const std::string& bytes,
                            const QueueClocks& clocks);

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_REPORT_H_
