// The cooperative matrices that a device supports. Any other shape is undefined behaviour.

#ifndef HALYARD_DRIVERS_VULKAN_MATRICES_H_
#define HALYARD_DRIVERS_VULKAN_MATRICES_H_

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "drivers/vulkan/constants.h"
#include "drivers/vulkan/device_features.h"
#include "drivers/vulkan/library.h"
#include "drivers/vulkan/module.h"
#include "halyard/device_info.h"

namespace halyard::vulkan {

// What a kernel's matrices ask of its pipeline.
struct MatrixNeeds {
  bool full_subgroups = false;
  uint32_t reserved_shared_bytes = 0;
};

class MatrixSupport {
 public:
  // This has the layout of `VkCooperativeMatrixPropertiesKHR`, and of its twin for NVIDIA's
  // flexible dimensions, whose sizes are granularities.
  struct Product {
    uint32_t sType = 0;
    void* pNext = nullptr;
    uint32_t m = 0, n = 0, k = 0;
    uint32_t a = 0, b = 0, c = 0, result = 0;  // Each is a `VkComponentTypeKHR`.
    VkBool32 saturates = VK_FALSE;
    uint32_t scope = 0;        // Vulkan and SPIR-V number scopes alike.
    uint32_t invocations = 0;  // Only for the scope of a workgroup.
  };

  static absl::StatusOr<MatrixSupport> Query(const Symbols& vk, VkPhysicalDevice device,
                                             const DeviceFeatures& features);

  // Returns the products for `Features::matrix_shapes`.
  std::vector<MatrixShape> Shapes() const;

  // Returns Unimplemented, with the shape, unless the device has all the matrices and products of
  // `entry` in a workgroup of this many `invocations`.
  absl::StatusOr<MatrixNeeds> Check(const Module& module, const EntryPoint& entry,
                                    const Constants& constants, uint64_t invocations) const;

 private:
  struct Matrix;

  bool Fits(const Product& product, const Matrix& matrix, uint32_t rows, uint32_t columns,
            uint32_t type, uint64_t invocations) const;

  std::vector<Product> products_;
  uint32_t max_flexible_size_ = 0;
  uint32_t reserved_shared_bytes_ = 0;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_MATRICES_H_
