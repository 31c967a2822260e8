// Prints what the reader makes of each code object named, as a line of JSON.

#include <fstream>
#include <iostream>
#include <iterator>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "drivers/amd/code_object.h"
#include "drivers/common/testing/traits.h"

namespace halyard::amd {
namespace {

using Json = nlohmann::json;

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json DescribeKernel(const CodeObject& object, size_t index) {
  const KernelInfo& info = object.info.kernels[index];
  const KernelAbi& abi = object.abis[index];
  Json kernel;
  kernel["parameters"] = Json::array();
  for (const ParameterInfo& parameter : info.parameters) {
    const bool is_pointer = parameter.kind == ParameterKind::kPointer;
    kernel["parameters"].push_back(
        Json::array({parameter.name, is_pointer, parameter.offset_bytes, parameter.size_bytes}));
  }
  kernel[".symbol"] = abi.symbol;
  kernel[".kernarg_segment_size"] = abi.kernarg_bytes;
  kernel[".kernarg_segment_align"] = abi.kernarg_alignment;
  kernel[".group_segment_fixed_size"] = abi.group_bytes;
  kernel[".private_segment_fixed_size"] = abi.private_bytes;
  kernel[".uses_dynamic_stack"] = abi.dynamic_stack;
  if (abi.preloads_kernargs) kernel["preloads_kernargs"] = true;
  kernel[".wavefront_size"] = abi.wave_size;
  kernel[".max_flat_workgroup_size"] = abi.max_workgroup_invocations;
  kernel[".reqd_workgroup_size"] = OrNull(info.workgroup_size);
  kernel["hidden_block_count_x"] = OrNull(abi.hidden.workgroups);
  kernel["hidden_group_size_x"] = OrNull(abi.hidden.workgroup_size);
  kernel["hidden_grid_dims"] = OrNull(abi.hidden.grid_dimensions);
  kernel["hidden_dynamic_lds_size"] = OrNull(abi.hidden.dynamic_shared_bytes);
  kernel["hidden_queue_ptr"] = OrNull(abi.hidden.queue);
  return kernel;
}

Json Describe(std::span<const std::byte> image) {
  Json json;
  json["target"] = NameTarget(image);
  const absl::StatusOr<CodeObject> object = ReadCodeObject(image);
  if (!object.ok()) {
    json["error"] = object.status().ToString();
    return json;
  }
  json["version"] = object->version;
  json["globals"] = json["kernels"] = json["refusals"] = json["traits"] = Json::object();
  json["constants"] = Json::array();
  for (const GlobalInfo& global : object->info.globals) {
    json["globals"][global.name] = global.size_bytes;
    if (global.constant) json["constants"].push_back(global.name);
  }
  for (size_t i = 0; i < object->abis.size(); ++i) {
    const std::string& name = object->info.kernels[i].name;
    json["kernels"][name] = DescribeKernel(*object, i);
    json["traits"][name] = common::TraitsOf(object->info.kernels[i]);
    const absl::Status status = CheckNeedsNoRuntime(*object, i);
    if (!status.ok()) json["refusals"][name] = status.ToString();
  }
  return json;
}

}  // namespace
}  // namespace halyard::amd

int main(int count, char** words) {
  for (const char* path : std::span(words, count).subspan(1)) {
    std::ifstream file(path, std::ios::binary);
    const std::string image(std::istreambuf_iterator<char>(file), {});
    std::cout << halyard::amd::Describe(std::as_bytes(std::span(image))) << '\n';
  }
}
