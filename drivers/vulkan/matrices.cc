#include "drivers/vulkan/matrices.h"

#include <algorithm>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "halyard/driver/errors.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

constexpr uint32_t kFixedProduct = 1000506001;  // The structure types.
constexpr uint32_t kFlexibleProduct = 1000593001;
constexpr uint32_t kMatrix2Properties = 1000593002;

// The bits of the operand of `OpCooperativeMatrixMulAddKHR`.
enum : uint8_t { kSignedA = 1, kSignedB = 2, kSignedC = 4, kSignedResult = 8, kSaturating = 16 };

enum : uint8_t { kUseA, kUseB, kUseAccumulator };

constexpr uint32_t kPlain = ~uint32_t{0};  // No encoding.

struct Component {
  uint32_t vulkan;
  const char* name;
  std::optional<ElementType> element;
  spv::Op op;
  uint32_t bits;
  uint32_t variant;  // An integer's signedness, or a float's encoding.
};

constexpr Component kComponents[] = {
    {0, "float16", ElementType::kFloat16, spv::OpTypeFloat, 16, kPlain},
    {1, "float32", ElementType::kFloat32, spv::OpTypeFloat, 32, kPlain},
    {2, "float64", ElementType::kFloat64, spv::OpTypeFloat, 64, kPlain},
    {3, "int8", ElementType::kInt8, spv::OpTypeInt, 8, 1},
    {4, "int16", ElementType::kInt16, spv::OpTypeInt, 16, 1},
    {5, "int32", ElementType::kInt32, spv::OpTypeInt, 32, 1},
    {6, "int64", ElementType::kInt64, spv::OpTypeInt, 64, 1},
    {7, "uint8", ElementType::kUint8, spv::OpTypeInt, 8, 0},
    {8, "uint16", ElementType::kUint16, spv::OpTypeInt, 16, 0},
    {9, "uint32", ElementType::kUint32, spv::OpTypeInt, 32, 0},
    {10, "uint64", ElementType::kUint64, spv::OpTypeInt, 64, 0},
    {1000141000, "bfloat16", ElementType::kBFloat16, spv::OpTypeFloat, 16, 0},
    {1000491002, "float8_e4m3", ElementType::kFloat8E4M3, spv::OpTypeFloat, 8, 4214},
    {1000491003, "float8_e5m2", ElementType::kFloat8E5M2, spv::OpTypeFloat, 8, 4215},
    {1000672000, "float6_e2m3", std::nullopt, spv::OpTypeFloat, 6, 4223},
    {1000672001, "float6_e3m2", std::nullopt, spv::OpTypeFloat, 6, 4224},
    {1000672002, "float4_e2m1", std::nullopt, spv::OpTypeFloat, 4, 4225},
    {1000672003, "float8_e8m0", std::nullopt, spv::OpTypeFloat, 8, 4226},
    {1000672004, "mxint8", std::nullopt, spv::OpTypeFloat, 8, 4227},
};

constexpr Component kUnknownComponent = {kPlain, "an unknown type", std::nullopt, spv::OpNop, 0, 0};

// An integer's own signedness does not count: each product states that of its operands.
const Component& ComponentOf(Instruction type, bool is_signed) {
  uint32_t variant = is_signed ? 1 : 0;
  if (type.op() == spv::OpTypeFloat) variant = type.size() > 3 ? type[3] : kPlain;
  const auto* found = std::ranges::find_if(kComponents, [&](const Component& component) {
    return component.op == type.op() && component.bits == type[2] && component.variant == variant;
  });
  return found != std::end(kComponents) ? *found : kUnknownComponent;
}

std::optional<ElementType> ElementOf(uint32_t vulkan) {
  const auto* found = std::ranges::find(kComponents, vulkan, &Component::vulkan);
  return found != std::end(kComponents) ? found->element : std::nullopt;
}

// The two structures have the same size, since the last member of one is the other's padding.
absl::Status AppendProducts(ListMatrices list, VkPhysicalDevice device, uint32_t type,
                            std::vector<MatrixSupport::Product>& to) {
  using Product = MatrixSupport::Product;
  if (list == nullptr) return absl::OkStatus();
  HALYARD_ASSIGN_OR_RETURN(
      const std::vector<Product> products,
      ListAll<Product>("listing cooperative matrices", [&](uint32_t* count, Product* items) {
        if (items != nullptr) std::fill_n(items, *count, Product{.sType = type});
        return list(device, count, items);
      }));
  to.insert(to.end(), products.begin(), products.end());
  return absl::OkStatus();
}

absl::Status Lacks(const std::string& what) {
  return absl::UnimplementedError(absl::StrCat("the device's VK_KHR_cooperative_matrix has no ",
                                               what, "; see Features::matrix_shapes"));
}

}  // namespace

struct MatrixSupport::Matrix {
  std::string Describe(bool is_signed) const {
    return absl::StrCat(rows, "x", columns, " ", ComponentOf(component, is_signed).name);
  }

  // Whether this can be the result of `instruction`, which works on each element of `operand`.
  bool HasShapeOf(const Matrix& operand, const Module& module, Instruction instruction) const {
    constexpr auto kTranspose = static_cast<spv::Decoration>(5440);
    if (scope != operand.scope) return false;
    if (module.Decoration(instruction[2], kTranspose)) {
      return rows == operand.columns && columns == operand.rows;
    }
    return rows == operand.rows && columns == operand.columns &&
           (use == operand.use || instruction.op() <= spv::OpFConvert);
  }

  Instruction component = {};
  uint64_t scope = 0;
  uint64_t rows = 0;
  uint64_t columns = 0;
  uint64_t use = 0;
};

absl::StatusOr<MatrixSupport> MatrixSupport::Query(const Symbols& vk, VkPhysicalDevice device,
                                                   const DeviceFeatures& features) {
  MatrixSupport support;
  if (!features.Has("cooperativeMatrix")) return support;
  HALYARD_RETURN_IF_ERROR(
      AppendProducts(vk.list_matrices, device, kFixedProduct, support.products_));
  if (!features.Has("cooperativeMatrixFlexibleDimensions")) return support;
  HALYARD_RETURN_IF_ERROR(
      AppendProducts(vk.list_flexible_matrices, device, kFlexibleProduct, support.products_));
  struct {
    uint32_t sType = kMatrix2Properties;
    void* pNext = nullptr;
    uint32_t max_workgroup_size = 0;
    uint32_t max_flexible_size = 0;
    uint32_t reserved_shared_bytes = 0;
  } limits;
  VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                            .pNext = &limits};
  vk.vkGetPhysicalDeviceProperties2(device, &properties);
  support.max_flexible_size_ = limits.max_flexible_size;
  support.reserved_shared_bytes_ = limits.reserved_shared_bytes;
  return support;
}

std::vector<MatrixShape> MatrixSupport::Shapes() const {
  std::vector<MatrixShape> shapes;
  for (const Product& each : products_) {
    const auto a = ElementOf(each.a), b = ElementOf(each.b), c = ElementOf(each.c),
               result = ElementOf(each.result);
    if (each.sType == kFixedProduct && each.scope == spv::ScopeSubgroup && !each.saturates && a &&
        b && c && result) {
      shapes.push_back({each.m, each.n, each.k, *a, *b, *c, *result});
    }
  }
  return shapes;
}

// Whether `matrix`, with components of `type`, can be the operand of `product` that has these
// sizes.
bool MatrixSupport::Fits(const Product& product, const Matrix& matrix, uint32_t rows,
                         uint32_t columns, uint32_t type, uint64_t invocations) const {
  const auto fits = [&](uint64_t size, uint32_t listed) {
    if (product.sType == kFixedProduct || listed == 0) return size == listed;
    return size != 0 && size % listed == 0 && size <= max_flexible_size_;
  };
  const bool suits_workgroup = product.sType == kFixedProduct ||
                               product.scope != spv::ScopeWorkgroup ||
                               product.invocations == invocations;
  return matrix.scope == product.scope && suits_workgroup && fits(matrix.rows, rows) &&
         fits(matrix.columns, columns) &&
         (ComponentOf(matrix.component, true).vulkan == type ||
          ComponentOf(matrix.component, false).vulkan == type);
}

absl::StatusOr<MatrixNeeds> MatrixSupport::Check(const Module& module, const EntryPoint& entry,
                                                 const Constants& constants,
                                                 uint64_t invocations) const {
  MatrixNeeds needs;
  absl::flat_hash_map<uint32_t, Matrix> matrices;
  for (const uint32_t id : entry.declarations) {
    const Instruction type = module.Definition(id);
    if (type.op() != kOpTypeMatrix && type.op() != spv::OpTypeCooperativeMatrixNV) continue;
    const auto value = [&](size_t word) { return constants.Scalar(type[word]).value_or(0); };
    const Matrix& matrix =
        matrices[id] = {module.Definition(type[2]), value(3), value(4), value(5), value(6)};
    if (matrix.use > kUseAccumulator) {
      return driver::Invalid("it has a matrix of the unknown use ", matrix.use);
    }
    const auto is_operand = [&](const Product& p) {
      return Fits(p, matrix, p.m, p.k, p.a, invocations) ||
             Fits(p, matrix, p.k, p.n, p.b, invocations) ||
             Fits(p, matrix, p.m, p.n, p.c, invocations) ||
             Fits(p, matrix, p.m, p.n, p.result, invocations);
    };
    const bool of_workgroup = matrix.scope == spv::ScopeWorkgroup;
    // A device with only NVIDIA's first extension lists no products here.
    if (std::ranges::none_of(products_, is_operand) &&
        (type.op() == kOpTypeMatrix || !products_.empty())) {
      return Lacks(
          absl::StrCat("matrix of ", matrix.Describe(matrix.component[3] != 0),
                       of_workgroup ? absl::StrCat(" for a workgroup of ", invocations) : ""));
    }
    needs.full_subgroups = true;
    if (of_workgroup) needs.reserved_shared_bytes = reserved_shared_bytes_;
  }

  for (const Instruction instruction : module.instructions()) {
    const auto result = matrices.find(instruction.result_type());
    if (result == matrices.end() || instruction.op() < spv::OpConvertFToU ||
        instruction.op() > spv::OpFDiv) {
      continue;
    }
    for (const uint32_t id : instruction.words(3)) {
      const auto operand = matrices.find(module.Definition(id).result_type());
      if (operand == matrices.end() ||
          result->second.HasShapeOf(operand->second, module, instruction)) {
        continue;
      }
      return driver::Invalid("it combines the elements of matrices whose shapes do not match");
    }
  }

  for (const Instruction product : module.instructions()) {
    if (product.op() != kOpMatrixMulAdd || !matrices.contains(product[1])) continue;
    const auto operand = [&](size_t word) {
      return matrices[module.Definition(product[word]).result_type()];
    };
    const Matrix a = operand(3), b = operand(4), c = operand(5), result = operand(2);
    if (a.scope == 0 || b.scope == 0 || c.scope == 0) continue;  // It is another entry point's.
    if (a.columns != b.rows || a.rows != c.rows || b.columns != c.columns ||
        c.rows != result.rows || c.columns != result.columns) {
      return driver::Invalid("it multiplies matrices whose sizes do not match");
    }
    if (a.use != kUseA || b.use != kUseB || c.use != kUseAccumulator ||
        result.use != kUseAccumulator) {
      return driver::Invalid("it multiplies matrices that are declared for other uses");
    }
    const uint32_t flags = product[6];
    const auto is_listed = [&](const Product& p) {
      const auto fits = [&](const Matrix& matrix, uint32_t rows, uint32_t columns, uint32_t type,
                            uint32_t sign) {
        return Fits(p, matrix, rows, columns, type, invocations) &&
               ComponentOf(matrix.component, (flags & sign) != 0).vulkan == type;
      };
      return fits(a, p.m, p.k, p.a, kSignedA) && fits(b, p.k, p.n, p.b, kSignedB) &&
             fits(c, p.m, p.n, p.c, kSignedC) && fits(result, p.m, p.n, p.result, kSignedResult) &&
             (p.saturates != VK_FALSE) == ((flags & kSaturating) != 0);
    };
    if (std::ranges::any_of(products_, is_listed)) continue;
    return Lacks(absl::StrCat((flags & kSaturating) != 0 ? "saturating " : "", "product of ",
                              a.Describe((flags & kSignedA) != 0), " and ",
                              b.Describe((flags & kSignedB) != 0), " into ",
                              result.Describe((flags & kSignedResult) != 0)));
  }
  return needs;
}

}  // namespace halyard::vulkan
