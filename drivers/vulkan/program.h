// The SPIR-V modules of one executable. Each is read and validated when a kernel first needs it.

#ifndef HALYARD_DRIVERS_VULKAN_PROGRAM_H_
#define HALYARD_DRIVERS_VULKAN_PROGRAM_H_

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "drivers/vulkan/blocks.h"
#include "drivers/vulkan/module.h"
#include "halyard/driver/executable.h"
#include "halyard/reflection.h"

namespace halyard::vulkan {

class Program {
 public:
  // An entry point of a valid module. It lasts as long as its program.
  struct Entry {
    const Module& module;
    const EntryPoint& entry;
  };

  // Finds the kernels' names and lays out the globals. Returns InvalidArgument if that meets
  // damage, or if the variant is one module and that has any. The images must outlive the result.
  static absl::StatusOr<Program> Open(const driver::Variant& variant, bool keeps_printf);

  // Lists the globals, and the kernels by name alone.
  const ExecutableInfo& outline() const { return outline_; }
  const Globals& globals() const { return globals_; }

  // These two are not thread-safe. `index` is a kernel's.
  absl::StatusOr<Entry> Load(size_t index);
  absl::StatusOr<KernelInfo> Describe(size_t index);

  // Describes every kernel. Only damage is an error, and any other is the kernel's `problem`.
  absl::StatusOr<ExecutableInfo> DescribeAll();

 private:
  struct Image {
    std::span<const std::byte> bytes;
    std::unique_ptr<const Module> module = nullptr;  // Set once it has been validated.
    absl::Status error = absl::OkStatus();
  };
  struct Place {
    size_t image;
    size_t entry_point;
  };

  absl::StatusOr<const Module*> LoadImage(Image& image) const;
  absl::Status AddImage(std::span<const std::byte> bytes, bool is_alone);

  bool keeps_printf_ = false;
  std::vector<Image> images_;
  std::vector<Place> places_;  // One for each kernel.
  ExecutableInfo outline_;
  Globals globals_;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_PROGRAM_H_
