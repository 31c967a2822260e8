// Maps between the handles, indices and names of one planner's values.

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

// A copy accepts the handles that the original gave out before it was copied.
class Names {
 public:
  Names();

  // Gives the name the next index.
  void Add(std::string_view name);

  std::string_view operator[](uint32_t index) const {
    return std::string_view(text_).substr(starts_[index], starts_[index + 1] - starts_[index]);
  }

  PlanValue Handle(uint32_t index) const;
  // Returns nullopt for an empty handle, or for one from another planner.
  std::optional<uint32_t> Index(PlanValue value) const;

  // Returns the name as errors and tables show it: escaped, and in double quotes.
  std::string Quote(uint32_t index, size_t longest = 200) const;

 private:
  uint32_t planner_;
  std::string text_;  // All names, concatenated so that a plan copies them at once.
  std::vector<size_t> starts_ = {0};
};

// Returns `name` as valid UTF-8 that stays on one line and is legal in XML. Each offending byte
// becomes \xNN, and a backslash is doubled. A result of over `longest` characters is cut, and ends
// in an ellipsis.
std::string Escaped(std::string_view name, size_t longest);

}  // namespace halyard::internal::plan

#endif  // HAL_PLAN_NAMES_H_
