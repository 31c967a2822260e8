// The members of the blocks that hold a kernel's arguments and its globals.

#ifndef HALYARD_DRIVERS_VULKAN_BLOCKS_H_
#define HALYARD_DRIVERS_VULKAN_BLOCKS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/vulkan/module.h"
#include "drivers/vulkan/type_sizes.h"
#include "halyard/reflection.h"

namespace halyard::vulkan {

inline constexpr uint32_t kGlobalsSet = 31;  // As in <halyard/kernel.glsl>.

struct Member {
  std::string name;
  uint32_t type;
  uint64_t offset_bytes;
  uint64_t size_bytes;  // With the padding that the host's struct would have.
};

// Returns InvalidArgument if the members of the struct `block` overlap or have no size.
absl::StatusOr<std::vector<Member>> MembersOf(const Module& module, const TypeSizes& sizes,
                                              uint32_t block);

// The globals of all of an executable's modules, which share one buffer.
class Globals {
 public:
  // These two come before any `Add`. They set the start of the buffer aside, and place a global in
  // that part. `Declare` returns false if the name is taken.
  void Reserve(uint64_t size_bytes);
  bool Declare(const std::string& name, uint32_t offset_bytes, uint64_t size_bytes);

  // Adds those that the entry points of `module` use.
  absl::Status Add(const Module& module);
  // Returns the offsets in the buffer of the members of `block`, whose module has been added.
  std::vector<uint32_t> OffsetsOf(const Module& module, uint32_t block) const;

  const std::vector<GlobalInfo>& all() const { return all_; }
  uint32_t offset_bytes(size_t index) const { return offsets_[index]; }
  uint64_t size_bytes() const { return size_bytes_; }

 private:
  absl::Status Add(const Member& member);

  std::vector<GlobalInfo> all_;
  std::vector<uint32_t> offsets_;
  absl::flat_hash_map<std::string, size_t> indices_;
  uint64_t size_bytes_ = 0;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_BLOCKS_H_
