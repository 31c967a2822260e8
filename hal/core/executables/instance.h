// The code that one physical device has loaded from an executable file.

#ifndef HAL_CORE_EXECUTABLES_INSTANCE_H_
#define HAL_CORE_EXECUTABLES_INSTANCE_H_

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "hal/core/device/physical_device.h"
#include "hal/core/executables/bundle.h"
#include "hal/core/memory/storage.h"
#include "halyard/driver/executable.h"

namespace halyard::internal {

// Each part of the file that has code for the device is a module of its own.
class Instance {
 public:
  // Where a kernel or a global is.
  struct Symbol {
    driver::Executable* module;
    size_t index;  // In `module`.
    size_t part;
    const driver::Format* format;
    size_t position;            // In `outline`.
    bool is_ambiguous = false;  // Another part has something else of the same name.
  };

  // `parts` must outlive the result.
  static absl::StatusOr<Instance> Load(std::shared_ptr<PhysicalDevice> device,
                                       std::span<const Bundle> parts);

  absl::StatusOr<Symbol> FindKernel(std::string_view name) const;
  absl::StatusOr<Symbol> FindGlobal(std::string_view name) const;

  const std::shared_ptr<PhysicalDevice>& device() const { return device_; }
  // It may have only the names of the kernels.
  const ExecutableInfo& outline() const { return outline_; }
  // A placeholder without memory that represents all the globals in a dispatch's accesses. It is
  // null if the executable has no globals.
  Storage* all_globals() const { return all_globals_.get(); }

 private:
  absl::Status Add(size_t part, const driver::Variant& variant);

  std::shared_ptr<PhysicalDevice> device_;
  std::vector<std::unique_ptr<driver::Executable>> modules_;
  ExecutableInfo outline_;
  absl::flat_hash_map<std::string, Symbol> kernels_;
  absl::flat_hash_map<std::string, Symbol> globals_;
  std::unique_ptr<Storage> all_globals_;
};

size_t CodeBytesOf(const driver::Variant& variant);

}  // namespace halyard::internal

#endif  // HAL_CORE_EXECUTABLES_INSTANCE_H_
