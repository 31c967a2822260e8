// What the driver does for the modules that halyard-spirv translates from C++.

#ifndef HALYARD_DRIVERS_VULKAN_TRANSLATED_H_
#define HALYARD_DRIVERS_VULKAN_TRANSLATED_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "drivers/vulkan/blocks.h"
#include "halyard/device_info.h"
#include "halyard/executable.h"

namespace halyard::vulkan {

// Returns the constants that size the kernels' cooperative matrices on a device, or none if it
// lacks the matrices of level 2.
std::vector<Constant> TileConstants(const Features& features);

// Returns the highest level of module that a device takes.
uint32_t LevelOf(const Features& features);

// Returns the level that a module's `note` states, if it states one.
std::optional<uint32_t> LevelIn(std::string_view note);

// The initial content of the variables and tables of translated kernels. They lie at the start of
// the buffer of globals.
class InitialData {
 public:
  // Reads one of a module's notes, which may be damaged, and declares its variable in `globals`.
  absl::Status Read(std::string_view note, Globals& globals);

  // Writes the content to a buffer of zeros, which has this `address` on the device.
  void Write(std::byte* data, uint64_t address) const;

  bool empty() const { return size_bytes_ == 0; }

 private:
  uint32_t size_bytes_ = 0;
  std::vector<std::pair<uint32_t, std::string>> pieces_;  // Each has its offset.
  std::vector<uint32_t> address_offsets_;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_TRANSLATED_H_
