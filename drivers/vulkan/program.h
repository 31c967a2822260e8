// The SPIR-V modules of one executable. Each is read and validated when a kernel first needs it.

#ifndef HALYARD_DRIVERS_VULKAN_PROGRAM_H_
#define HALYARD_DRIVERS_VULKAN_PROGRAM_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/vulkan/blocks.h"
#include "drivers/vulkan/device_features.h"
#include "drivers/vulkan/module.h"
#include "drivers/vulkan/translated.h"
#include "halyard/driver/executable.h"
#include "halyard/reflection.h"
#include "spirv_abi.h"

namespace halyard::vulkan {

class Program {
 public:
  // An entry point of a valid module. It lasts as long as its program.
  struct Entry {
    const Module& module;
    const EntryPoint& entry;
    bool is_translated;
  };

  // The device that the kernels are for. The defaults are for reading them without one.
  struct Target {
    bool keeps_printf = true;
    uint32_t level = spirv_abi::kLevelCount - 1;
    const DeviceFeatures* features = nullptr;
  };

  // Finds the kernels' names and lays out the globals. Returns InvalidArgument if that meets
  // damage, or if the variant is one module and that has any. The images must outlive the result.
  static absl::StatusOr<Program> Open(const driver::Variant& variant, const Target& target);

  // Lists the globals, and the kernels by name alone.
  const ExecutableInfo& outline() const { return outline_; }
  const Globals& globals() const { return globals_; }
  const InitialData& initial_data() const { return initial_data_; }

  // These two are not thread-safe. `index` is a kernel's. Of a translated kernel's modules, they
  // take that of the highest level that the device supports.
  absl::StatusOr<Entry> Load(size_t index);
  absl::StatusOr<KernelInfo> Describe(size_t index);

  // Describes every kernel. Only damage is an error, and any other is the kernel's `problem`.
  absl::StatusOr<ExecutableInfo> DescribeAll();

 private:
  struct Image {
    std::span<const std::byte> bytes;
    std::optional<uint32_t> level = {};              // Set if it is translated.
    std::unique_ptr<const Module> module = nullptr;  // Set once it has been validated.
    absl::Status error = absl::OkStatus();
  };
  struct Place {
    size_t image;
    size_t entry_point;
  };

  absl::StatusOr<const Module*> LoadImage(Image& image) const;
  absl::Status AddKernel(std::string_view name, Place place);
  absl::Status AddGlobals(const Image& image);

  Target target_;
  std::vector<Image> images_;
  std::vector<std::vector<Place>> places_;  // For each kernel, with the highest level first.
  absl::flat_hash_map<std::string_view, size_t> indices_;
  ExecutableInfo outline_;
  Globals globals_;
  InitialData initial_data_;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_PROGRAM_H_
