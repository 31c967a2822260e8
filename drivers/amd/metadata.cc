#include "drivers/amd/metadata.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <map>
#include <msgpack/object.hpp>
#include <msgpack/unpack.hpp>
#include <optional>
#include <set>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "drivers/amd/damaged.h"
#include "drivers/common/mangled_name.h"
#include "halyard/status_macros.h"

namespace halyard::amd {
namespace {

using driver::Quoted;
using Node = msgpack::object;
using NodeType = msgpack::type::object_type;

constexpr uint32_t kMaxKernargBytes = 1 << 20;
constexpr uint32_t kMaxKernargAlignment = 4096;
constexpr uint32_t kMaxInvocations = 1024;

// The known kinds of argument. HIP treats any other as a parameter, and reads past the caller's.
constexpr std::string_view kOpenClKinds[] = {"dynamic_shared_pointer", "image", "pipe", "queue",
                                             "sampler"};
constexpr std::string_view kHiddenKinds[] = {"block_count_x",
                                             "block_count_y",
                                             "block_count_z",
                                             "completion_action",
                                             "default_queue",
                                             "dynamic_lds_size",
                                             "global_offset_x",
                                             "global_offset_y",
                                             "global_offset_z",
                                             "grid_dims",
                                             "group_size_x",
                                             "group_size_y",
                                             "group_size_z",
                                             "heap_v1",
                                             "hostcall_buffer",
                                             "multigrid_sync_arg",
                                             "none",
                                             "printf_buffer",
                                             "private_base",
                                             "queue_ptr",
                                             "remainder_x",
                                             "remainder_y",
                                             "remainder_z",
                                             "shared_base"};

bool IsOneOf(std::string_view kind, std::span<const std::string_view> kinds) {
  return std::ranges::count(kinds, kind) != 0;
}

std::string_view TextOf(const Node& node) { return {node.via.str.ptr, node.via.str.size}; }
std::span<const Node> ItemsOf(const Node& node) {
  return {node.via.array.ptr, node.via.array.size};
}
auto EntriesOf(const Node& node) { return std::span(node.via.map.ptr, node.via.map.size); }

// Returns true if `node` holds only what JSON could. HIP's own reader is safe for nothing else.
bool IsPlain(const Node& node) {
  if (node.type == NodeType::ARRAY) return std::ranges::all_of(ItemsOf(node), IsPlain);
  if (node.type != NodeType::MAP) return node.type != NodeType::BIN && node.type != NodeType::EXT;
  std::set<std::string_view> keys;
  return std::ranges::all_of(EntriesOf(node), [&](const msgpack::object_kv& entry) {
    return entry.key.type == NodeType::STR && keys.insert(TextOf(entry.key)).second &&
           IsPlain(entry.val);
  });
}

absl::StatusOr<msgpack::object_handle> Unpack(std::span<const std::byte> note) {
  constexpr size_t kMaxDepth = 16;
  // The parser allocates a list before it reads the items, each of which takes at least a byte.
  const size_t most = note.size();
  try {
    msgpack::object_handle root =
        msgpack::unpack(reinterpret_cast<const char*>(note.data()), note.size(), nullptr, nullptr,
                        msgpack::unpack_limit(most, most, most, most, most, kMaxDepth));
    if (!IsPlain(*root)) return Damaged("its metadata has an impossible key or value");
    return root;
  } catch (const std::exception& error) {
    return Damaged("its metadata is no MessagePack: ", error.what());
  }
}

// Reads the fields of one map. `status()` names the first that is missing or mistyped.
class Fields {
 public:
  explicit Fields(const Node& map) : map_(map) {}

  const absl::Status& status() const { return status_; }
  bool Has(const char* key) const { return Find(key) != nullptr; }

  uint32_t Number(const char* key) {
    const Node* node = Typed(key, NodeType::POSITIVE_INTEGER);
    if (node != nullptr && node->via.u64 > UINT32_MAX) Refuse(key);
    return node != nullptr ? static_cast<uint32_t>(node->via.u64) : 0;
  }

  std::string_view Text(const char* key) {
    const Node* node = Typed(key, NodeType::STR);
    const std::string_view text = node != nullptr ? TextOf(*node) : "";
    if (text.find('\0') != std::string_view::npos) Refuse(key);
    return text;
  }

  // These three accessors accept a missing key.
  std::string_view OptionalText(const char* key) { return Has(key) ? Text(key) : ""; }

  bool Flag(const char* key) {
    const Node* node = Has(key) ? Typed(key, NodeType::BOOLEAN) : nullptr;
    return node != nullptr && node->via.boolean;
  }

  std::span<const Node> List(const char* key) {
    const Node* node = Has(key) ? Typed(key, NodeType::ARRAY) : nullptr;
    return node != nullptr ? ItemsOf(*node) : std::span<const Node>();
  }

  void Refuse(const char* key) { status_.Update(Damaged("its metadata has no valid ", key)); }

 private:
  const Node* Find(std::string_view key) const {
    if (map_.type != NodeType::MAP) return nullptr;
    for (const msgpack::object_kv& entry : EntriesOf(map_)) {
      if (TextOf(entry.key) == key) return &entry.val;
    }
    return nullptr;
  }

  const Node* Typed(const char* key, NodeType type) {
    const Node* node = Find(key);
    if (node != nullptr && node->type == type) return node;
    Refuse(key);
    return nullptr;
  }

  const Node& map_;
  absl::Status status_;
};

struct Place {
  uint32_t offset_bytes;
  uint32_t size_bytes;

  friend bool operator==(const Place&, const Place&) = default;
};

// Reads the hidden arguments from `places`, which is keyed by their kind without "hidden_".
absl::Status ReadHidden(const std::map<std::string, Place>& places, KernelMetadata& kernel) {
  absl::Status status;
  // Returns the offset of the first of `kinds`, which must follow each other in the kernargs.
  const auto find = [&](std::initializer_list<const char*> kinds, uint32_t size_bytes) {
    const auto is_declared = [&](const char* kind) { return places.contains(kind); };
    std::optional<uint32_t> first;
    if (std::ranges::none_of(kinds, is_declared)) return first;
    uint32_t distance = 0;
    for (const char* kind : kinds) {
      const auto place = places.find(kind);
      if (!first && place != places.end()) first = place->second.offset_bytes;
      if (place == places.end() || place->second != Place{*first + distance, size_bytes}) {
        status.Update(Damaged("its metadata misplaces hidden_", kind));
      }
      distance += size_bytes;
    }
    return first;
  };
  kernel.abi.hidden = {
      .workgroups = find({"block_count_x", "block_count_y", "block_count_z"}, sizeof(uint32_t)),
      .workgroup_size = find({"group_size_x", "group_size_y", "group_size_z"}, sizeof(uint16_t)),
      .grid_dimensions = find({"grid_dims"}, sizeof(uint16_t)),
      .dynamic_shared_bytes = find({"dynamic_lds_size"}, sizeof(uint32_t)),
      .queue = find({"queue_ptr"}, sizeof(uint64_t)),
  };
  kernel.services.printf_buffer = find({"printf_buffer"}, sizeof(uint64_t)).has_value();
  kernel.services.hostcall = find({"hostcall_buffer"}, sizeof(uint64_t)).has_value();
  kernel.services.heap = find({"heap_v1"}, sizeof(uint64_t)).has_value();
  kernel.services.grid_sync = find({"multigrid_sync_arg"}, sizeof(uint64_t)).has_value();
  kernel.services.default_queue = find({"default_queue"}, sizeof(uint64_t)).has_value();
  return status;
}

// Only OpenCL C has a `.type_name`, which is as the source spells it. A ushort may carry the bits
// of a half.
NumberKind ReadNumberKind(const Node& argument) {
  constexpr std::string_view kFloats[] = {"double", "float", "half"};
  constexpr std::string_view kIntegers[] = {"char",  "int",  "long", "short",
                                            "uchar", "uint", "ulong"};
  const std::string_view type = Fields(argument).OptionalText(".type_name");
  if (IsOneOf(type, kFloats)) return NumberKind::kFloat;
  return IsOneOf(type, kIntegers) ? NumberKind::kInteger : NumberKind::kUnknown;
}

// `.actual_access` is what the compiler has proved of a restrict pointer. The lack of `.is_const`
// means something only beside a `.type_name`, since HIP writes neither.
Mutability ReadMutability(const Node& argument) {
  Fields fields(argument);
  const std::string_view access = fields.OptionalText(".actual_access");
  if (access == "write_only" || access == "read_write") return Mutability::kMutable;
  if (access == "read_only" || fields.Flag(".is_const") ||
      fields.OptionalText(".address_space") == "constant") {
    return Mutability::kConst;
  }
  return fields.Has(".type_name") ? Mutability::kMutable : Mutability::kUnknown;
}

absl::Status ReadArguments(std::span<const Node> arguments, KernelMetadata& kernel) {
  constexpr std::string_view kHidden = "hidden_";
  std::map<std::string, Place> hidden;
  uint64_t end = 0;
  for (const Node& argument : arguments) {
    Fields fields(argument);
    const std::string_view kind = fields.Text(".value_kind");
    const std::string_view name = fields.OptionalText(".name");
    const Place place = {fields.Number(".offset"), fields.Number(".size")};
    HALYARD_RETURN_IF_ERROR(fields.status());
    const bool is_in_order = place.offset_bytes >= end;
    end = uint64_t{place.offset_bytes} + place.size_bytes;
    if (!is_in_order || end > kernel.abi.kernarg_bytes) {
      return Damaged("the argument at ", place.offset_bytes,
                     " overlaps another or ends past the kernargs");
    }
    if (kind.starts_with(kHidden) && IsOneOf(kind.substr(kHidden.size()), kHiddenKinds)) {
      hidden.emplace(kind.substr(kHidden.size()), place);
      continue;
    }

    const bool is_pointer = kind == "global_buffer" && place.size_bytes == sizeof(uint64_t);
    const bool is_object = IsOneOf(kind, kOpenClKinds);
    if (!is_object && kind != "global_buffer" && kind != "by_value") {
      kernel.refusal.Update(driver::Error(absl::StatusCode::kUnimplemented, "the argument at ",
                                          place.offset_bytes, " is of the unknown kind ",
                                          Quoted(kind)));
      continue;
    }
    if (!hidden.empty() || !(is_pointer || is_object || kind == "by_value")) {
      return Damaged("the argument at ", place.offset_bytes, " cannot be a ", Quoted(kind));
    }
    kernel.services.opencl_object |= is_object;
    kernel.info.parameters.push_back({
        .name = std::string(name),
        .kind = is_pointer ? ParameterKind::kPointer : ParameterKind::kValue,
        .offset_bytes = place.offset_bytes,
        .size_bytes = place.size_bytes,
        .number_kind = kind == "by_value" ? ReadNumberKind(argument) : NumberKind::kUnknown,
        .mutability = is_pointer ? ReadMutability(argument) : Mutability::kUnknown,
    });
    kernel.info.argument_bytes = static_cast<uint32_t>(end);
  }
  common::CompleteFromMangledName(kernel.info);
  return ReadHidden(hidden, kernel);
}

// A size of three zeros means that no size is required.
std::optional<std::array<uint32_t, 3>> ReadRequiredSize(Fields& fields, uint32_t most) {
  constexpr char kKey[] = ".reqd_workgroup_size";
  if (!fields.Has(kKey)) return std::nullopt;
  const std::span<const Node> list = fields.List(kKey);
  const auto is_extent = [](const Node& node) {
    return node.type == NodeType::POSITIVE_INTEGER && node.via.u64 <= kMaxInvocations;
  };
  std::array<uint32_t, 3> size = {};
  if (list.size() == size.size() && std::ranges::all_of(list, is_extent)) {
    std::ranges::transform(list, size.begin(), [](const Node& node) { return node.via.u64; });
    if (size == std::array<uint32_t, 3>{}) return std::nullopt;
  }
  const uint32_t invocations = size[0] * size[1] * size[2];
  if (invocations == 0 || invocations > most) fields.Refuse(kKey);
  return size;
}

absl::Status ReadKernel(Fields& fields, KernelMetadata& kernel) {
  const auto checked = [&](const char* key, auto is_valid) {
    const uint32_t value = fields.Number(key);
    if (!is_valid(value)) fields.Refuse(key);
    return value;
  };
  KernelAbi& abi = kernel.abi;
  abi.symbol = fields.Text(".symbol");
  abi.kernarg_bytes = fields.Number(".kernarg_segment_size");
  const uint32_t alignment =
      checked(".kernarg_segment_align", [](uint32_t bytes) { return std::has_single_bit(bytes); });
  if (abi.kernarg_bytes > kMaxKernargBytes) {
    kernel.refusal = driver::OutOfRange("its arguments take ", abi.kernarg_bytes,
                                        " bytes, over the limit of ", kMaxKernargBytes);
  } else if (alignment > kMaxKernargAlignment) {
    kernel.refusal = driver::OutOfRange("its arguments are aligned to ", alignment,
                                        " bytes, over the limit of ", kMaxKernargAlignment);
  }
  abi.kernarg_alignment = std::max(abi.kernarg_alignment, alignment);
  abi.group_bytes = fields.Number(".group_segment_fixed_size");
  abi.private_bytes = fields.Number(".private_segment_fixed_size");
  abi.dynamic_stack = fields.Flag(".uses_dynamic_stack");
  abi.wave_size =
      checked(".wavefront_size", [](uint32_t size) { return size == 32 || size == 64; });
  abi.max_workgroup_invocations = checked(".max_flat_workgroup_size", [](uint32_t invocations) {
    return invocations > 0 && invocations <= kMaxInvocations;
  });
  kernel.info.shared_memory_bytes = abi.group_bytes;
  kernel.info.workgroup_size = ReadRequiredSize(fields, abi.max_workgroup_invocations);
  const std::span<const Node> arguments = fields.List(".args");
  HALYARD_RETURN_IF_ERROR(fields.status());
  return ReadArguments(arguments, kernel);
}

absl::Status ReadNote(const Node& root, Metadata& metadata) {
  Fields top(root);
  metadata.target = top.OptionalText("amdhsa.target");  // Assembly may leave it out.
  metadata.has_printf_formats |= !top.List("amdhsa.printf").empty();
  const std::span<const Node> version = top.List("amdhsa.version");
  if (version.size() != 2 || version[0].type != NodeType::POSITIVE_INTEGER ||
      version[0].via.u64 != 1 || version[1].type != NodeType::POSITIVE_INTEGER) {
    top.Refuse("amdhsa.version");
  }
  if (!top.Has("amdhsa.kernels")) top.Refuse("amdhsa.kernels");
  for (const Node& node : top.List("amdhsa.kernels")) {
    Fields fields(node);
    KernelMetadata kernel;
    kernel.info.name = fields.Text(".name");
    const std::string_view kind = fields.OptionalText(".kind");
    HALYARD_RETURN_IF_ERROR(
        driver::Within(ReadKernel(fields, kernel), "the kernel ", Quoted(kernel.info.name)));
    metadata.has_constructors |= kind == "init";
    if (kind != "init" && kind != "fini") {
      metadata.kernels.push_back(std::move(kernel));
    } else if (!kernel.refusal.ok()) {  // HIP would launch it unasked.
      return Damaged("in its constructor or destructor, ", kernel.refusal.message());
    }
  }
  return top.status();
}

}  // namespace

absl::StatusOr<Metadata> ReadMetadata(std::span<const std::span<const std::byte>> notes) {
  if (notes.empty()) return Damaged("it has no metadata");
  Metadata metadata;
  for (const std::span<const std::byte> note : notes) {
    HALYARD_ASSIGN_OR_RETURN(const msgpack::object_handle root, Unpack(note));
    HALYARD_RETURN_IF_ERROR(ReadNote(*root, metadata));
  }
  return metadata;
}

}  // namespace halyard::amd
