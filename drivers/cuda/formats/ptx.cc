#include "drivers/cuda/formats/ptx.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "drivers/common/mangled_name.h"
#include "drivers/cuda/formats/ptx_overlap.h"
#include "drivers/cuda/formats/ptx_tokens.h"
#include "drivers/cuda/formats/rules.h"
#include "halyard/status_macros.h"

namespace halyard::cuda {
namespace {

constexpr uint64_t kMaxVariableBytes = uint64_t{1} << 40;
constexpr uint64_t kMaxDeclarations = 1 << 20;  // Kernels, parameters and variables together.

std::string ParametersTooLarge() {
  return absl::StrCat("its parameters are over the limit of ", kMaxArgumentBytes, " bytes");
}

// Returns the size of the type `token`, or 0 if it is not a type of plain data.
uint64_t TypeBytes(std::string_view token) {
  static constexpr std::pair<std::string_view, uint64_t> kTypes[] = {
      {".b8", 1},  {".s8", 1},  {".u8", 1},  {".b16", 2}, {".s16", 2},  {".u16", 2},
      {".f16", 2}, {".b32", 4}, {".s32", 4}, {".u32", 4}, {".f32", 4},  {".f16x2", 4},
      {".b64", 8}, {".s64", 8}, {".u64", 8}, {".f64", 8}, {".b128", 16}};
  const auto* found = std::ranges::find(kTypes, token, [](const auto& type) { return type.first; });
  return found != std::end(kTypes) ? found->second : 0;
}

struct Variable {
  std::string_view name;
  std::string_view type;  // Empty for a texture and the like.
  uint64_t size_bytes = 0;
  uint64_t alignment = 1;
  uint64_t pointee_alignment = 1;
  bool is_scalar = true;
  bool is_pointer = false;
  bool points_to_constant = false;

  // Places the variable after `end`, advances `end` past it, and returns its offset.
  uint64_t Place(uint64_t& end) const {
    const uint64_t offset = (end + alignment - 1) / alignment * alignment;
    end = std::min(offset + size_bytes, kMaxVariableBytes);
    return offset;
  }
};

// Compilers declare signed integers as unsigned too. The .b types are mere bits, and a .u16 may
// carry those of a half.
NumberKind NumberKindOf(const Variable& parameter) {
  const std::string_view type = parameter.type;
  if (!parameter.is_scalar || parameter.is_pointer || type == ".u16" || type == ".f16x2") {
    return NumberKind::kUnknown;
  }
  if (type.starts_with(".f")) return NumberKind::kFloat;
  return type.starts_with(".b") ? NumberKind::kUnknown : NumberKind::kInteger;
}

// Returns `name`, or "" if the compiler made it up from the parameter's position.
std::string ParameterName(std::string_view kernel, std::string_view name) {
  const bool is_made_up =
      name.starts_with(kernel) && name.substr(kernel.size()).starts_with("_param_");
  return is_made_up ? "" : std::string(name);
}

// The reader keeps the first error, and every loop ends once there is one.
class PtxReader {
 public:
  explicit PtxReader(std::string_view text) : tokens_(text) {}

  absl::StatusOr<ExecutableInfo> Read() {
    if (tokens_.next() != ".version") Expected(".version");
    bool has_wide_addresses = false;
    bool is_extern = false;
    while (More()) {
      const std::string_view token = tokens_.Take();
      if (token == ".address_size") {
        has_wide_addresses = Number() == 64;
      } else if (token == ".entry") {
        ReadKernel();
      } else if (token == ".global" || token == ".const" || token == ".shared") {
        for (const Variable& variable : ReadVariables()) {
          if (!is_extern) Define(token, variable);
        }
      } else if (token == "(" || token == "{") {
        SkipGroup(token);  // Parts of device functions, and debugging data.
      }
      is_extern = token == ".extern";
    }
    if (!has_wide_addresses) Fail("it does not declare .address_size 64");
    if (!status_.ok()) return status_;
    return std::move(info_);
  }

 private:
  bool More() const { return status_.ok() && !tokens_.next().empty(); }

  void Fail(const std::string& problem) {
    if (!status_.ok()) return;
    status_ = absl::InvalidArgumentError(absl::StrCat("the PTX is damaged at line ", tokens_.line(),
                                                      ": ", problem, " (CUDA_ERROR_INVALID_PTX)"));
  }

  void Expected(std::string_view what) {
    constexpr size_t kLongestQuote = 40;
    const std::string found(tokens_.next().substr(0, kLongestQuote));
    Fail(absl::StrCat("expected ", std::string(what), ", but ",
                      found.empty() ? "it is cut off" : "found '" + absl::CHexEscape(found) + "'"));
  }

  void Expect(std::string_view token) {
    if (!tokens_.TakeIf(token)) Expected("'" + std::string(token) + "'");
  }

  std::string_view Name() {
    if (!More() || !PtxTokens::IsWordCharacter(tokens_.next().front())) Expected("a name");
    if (++declarations_ > kMaxDeclarations) {
      Fail(absl::StrCat("its declarations are over the limit of ", kMaxDeclarations));
    }
    return tokens_.Take();
  }

  uint64_t Number(uint64_t least = 0, uint64_t most = kMaxVariableBytes) {
    const std::optional<uint64_t> value = ParseInteger(tokens_.next());
    if (!value || *value < least || *value > most) {
      Expected(absl::StrCat("a size from ", least, " to ", most));
      return 1;
    }
    tokens_.Take();
    return *value;
  }

  uint64_t Alignment() {
    const uint64_t alignment = Number();
    if (std::has_single_bit(alignment) && alignment <= UINT32_MAX) return alignment;
    Fail(absl::StrCat(alignment, " is no alignment"));
    return 1;
  }

  // Skips past the bracket that closes `open`, and returns the number of items between the two.
  uint64_t SkipGroup(std::string_view open) {
    const std::string_view close = open == "(" ? ")" : "}";
    uint64_t items = 1;
    for (uint64_t depth = 1; More() && (depth > 1 || tokens_.next() != close);) {
      const std::string_view token = tokens_.Take();
      if (token == open) ++depth;
      if (token == close) --depth;
      if (token == "," && depth == 1) ++items;
    }
    Expect(close);
    return items;
  }

  // Reads the tokens between a declaration's state space and its first name.
  Variable ReadType() {
    Variable variable;
    uint64_t lanes = 1;
    while (More() && tokens_.next().starts_with('.')) {
      const std::string_view token = tokens_.Take();
      if (token == ".align") {
        (variable.is_pointer ? variable.pointee_alignment : variable.alignment) = Alignment();
      } else if (token == ".ptr") {
        variable.is_pointer = true;
        variable.points_to_constant = tokens_.next() == ".const";
      } else if (token == ".v2" || token == ".v4") {
        lanes = token == ".v2" ? 2 : 4;
      } else if (token == ".attribute") {
        Expect("(");
        SkipGroup("(");
      } else if (TypeBytes(token) != 0) {
        variable.type = token;
      }
    }
    variable.size_bytes = lanes * TypeBytes(variable.type);
    variable.alignment = std::max(variable.alignment, variable.size_bytes);
    variable.is_scalar = lanes == 1;
    return variable;
  }

  void Multiply(Variable& variable, uint64_t count) {
    if (count != 0 && variable.size_bytes > kMaxVariableBytes / count) {
      return Fail("an array is too large");
    }
    variable.size_bytes *= count;
  }

  // Reads a name with its dimensions and its initial value.
  Variable ReadDeclarator(Variable variable) {
    variable.name = Name();
    bool is_unsized = false;
    while (More() && tokens_.TakeIf("[")) {
      variable.is_scalar = false;
      if (tokens_.next() == "]") {
        is_unsized = true;
      } else {
        Multiply(variable, Number());
      }
      Expect("]");
    }
    uint64_t items = 0;
    if (tokens_.TakeIf("=")) {
      if (tokens_.TakeIf("{")) items = SkipGroup("{");
      while (More() && tokens_.next() != "," && tokens_.next() != ";") tokens_.Take();
    }
    if (is_unsized) Multiply(variable, items);
    return variable;
  }

  std::vector<Variable> ReadVariables() {
    const Variable type = ReadType();
    std::vector<Variable> variables;
    do {
      variables.push_back(ReadDeclarator(type));
    } while (More() && tokens_.TakeIf(","));
    Expect(";");
    return variables;
  }

  void Define(std::string_view space, const Variable& variable) {
    if (space == ".shared") {
      module_shared_.emplace(variable.name, variable);
    } else if (!variable.type.empty() && IsUsersGlobal(variable.name)) {
      info_.globals.push_back({std::string(variable.name), variable.size_bytes, space == ".const"});
    }
  }

  void ReadKernel() {
    KernelInfo kernel = {.name = std::string(Name())};
    if (tokens_.TakeIf("(") && !tokens_.TakeIf(")")) ReadParameters(kernel);
    while (More() && tokens_.next() != "{") {
      const std::string_view token = tokens_.Take();
      if (token == ";") return;  // Only a declaration.
      if (token == ".reqntid") kernel.workgroup_size = ReadSize();
      if (token == ".reqnctapercluster") kernel.cluster_size = ReadSize();
      if (token == ".pragma") {
        while (More() && tokens_.Take() != ";") continue;
      }
    }
    Expect("{");
    ReadBody(kernel);
    if (!kernel.problem.empty()) kernel = {.name = kernel.name, .problem = kernel.problem};
    common::CompleteFromMangledName(kernel);
    info_.kernels.push_back(std::move(kernel));
  }

  void ReadParameters(KernelInfo& kernel) {
    uint64_t end = 0;
    do {
      Expect(".param");
      const Variable parameter = ReadDeclarator(ReadType());
      const uint64_t offset = parameter.Place(end);
      if (parameter.type.empty()) kernel.problem = "a parameter is not plain data";
      if (end > kMaxArgumentBytes) kernel.problem = ParametersTooLarge();
      // Not every compiler marks pointers, so any 64-bit integer may be one.
      const bool may_point = parameter.is_scalar && parameter.size_bytes == sizeof(uint64_t) &&
                             parameter.type != ".f64";
      kernel.parameters.push_back(
          {.name = ParameterName(kernel.name, parameter.name),
           .kind = may_point ? ParameterKind::kPointer : ParameterKind::kValue,
           .offset_bytes = static_cast<uint32_t>(offset),
           .size_bytes = static_cast<uint32_t>(parameter.size_bytes),
           .buffer_alignment_bytes = static_cast<uint32_t>(parameter.pointee_alignment),
           .number_kind = NumberKindOf(parameter),
           .mutability = parameter.points_to_constant ? Mutability::kConst : Mutability::kUnknown});
    } while (More() && tokens_.TakeIf(","));
    Expect(")");
    kernel.argument_bytes = static_cast<uint32_t>(end);
  }

  std::array<uint32_t, 3> ReadSize() {
    std::array<uint32_t, 3> size = {1, 1, 1};
    for (uint32_t& extent : size) {
      extent = static_cast<uint32_t>(Number(1, UINT32_MAX));
      if (!tokens_.TakeIf(",")) break;
    }
    return size;
  }

  // Adds up the shared variables that the body declares or names. It also looks for `grid.sync()`,
  // which traps unless a cooperative launch has put an address in %envreg2.
  void ReadBody(KernelInfo& kernel) {
    uint64_t shared_bytes = 0;
    std::set<std::string_view> named;
    bool reads_workspace = false;
    bool traps = false;
    std::string_view previous = "{";
    for (uint64_t depth = 1; More() && (depth > 1 || tokens_.next() != "}");) {
      const std::string_view token = tokens_.Take();
      if (token == "{") ++depth;
      if (token == "}") --depth;
      reads_workspace |= token == "%envreg2";
      traps |= token == "trap";
      // In an instruction, such as ld.shared, ".shared" adjoins the token before it.
      const bool adjoins = previous.data() + previous.size() == token.data() &&
                           PtxTokens::IsWordCharacter(previous.back());
      if (token == ".shared" && !adjoins && previous != ".extern") {
        for (const Variable& variable : ReadVariables()) variable.Place(shared_bytes);
      } else if (const auto found = module_shared_.find(token);
                 found != module_shared_.end() && named.insert(token).second) {
        found->second.Place(shared_bytes);
      }
      previous = token;
    }
    Expect("}");
    kernel.needs_cooperative_launch = reads_workspace && traps;
    kernel.shared_memory_bytes =
        static_cast<uint32_t>(std::min<uint64_t>(shared_bytes, UINT32_MAX));
  }

  PtxTokens tokens_;
  absl::Status status_;
  ExecutableInfo info_;
  uint64_t declarations_ = 0;
  std::map<std::string_view, Variable> module_shared_;
};

}  // namespace

absl::StatusOr<ExecutableInfo> ReflectPtx(std::string_view text) {
  HALYARD_ASSIGN_OR_RETURN(ExecutableInfo info, PtxReader(text).Read());
  const std::set<std::string_view> awaiting = KernelsThatAwait(text);
  for (KernelInfo& kernel : info.kernels)
    kernel.awaits_earlier_work = awaiting.contains(kernel.name);
  return info;
}

absl::Status RefusalOfPtx(const KernelInfo& kernel) {
  return kernel.problem == ParametersTooLarge() ? absl::OutOfRangeError(kernel.problem)
                                                : absl::UnimplementedError(kernel.problem);
}

std::string PtxVersion(std::string_view text) {
  PtxTokens tokens(text);
  tokens.Take();
  std::string version(tokens.Take());
  return version.append(tokens.Take());
}

}  // namespace halyard::cuda
