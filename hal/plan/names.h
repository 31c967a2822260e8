// What tells one planner's values apart: their handles, their indices and their names.

#ifndef HAL_PLAN_NAMES_H_
#define HAL_PLAN_NAMES_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "halyard/memory_plan.h"

namespace halyard::internal::plan {

// A copy accepts the handles that the original had given by then.
class Names {
 public:
  Names();

  // Gives the name the next index.
  void Add(std::string_view name);

  std::string_view operator[](uint32_t index) const {
    return std::string_view(text_).substr(starts_[index], starts_[index + 1] - starts_[index]);
  }

  PlanValue Handle(uint32_t index) const;
  // None for an empty handle or a foreign one.
  std::optional<uint32_t> Index(PlanValue value) const;

  // The name as errors and tables show it: legible, and between quotes that it cannot close.
  std::string Quote(uint32_t index, size_t longest = 200) const;

 private:
  uint32_t planner_;
  std::string text_;  // End to end, so that a plan copies them all at once.
  std::vector<size_t> starts_ = {0};
};

// Valid UTF-8 that stays on its line and is legal in XML: each byte of anything else becomes \xNN,
// and a backslash is doubled. A result of over `longest` characters is cut, and ends in an
// ellipsis.
std::string Legible(std::string_view name, size_t longest);

}  // namespace halyard::internal::plan

#endif  // HAL_PLAN_NAMES_H_
