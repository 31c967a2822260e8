// `Executable`, `Kernel` and reflection.

#include <nanobind/stl/string.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "bindings/python/src/commands.h"
#include "bindings/python/src/convert.h"
#include "bindings/python/src/info.h"
#include "bindings/python/src/objects.h"

namespace halyard::python {
namespace {

using Source = Hint<"halyard._types.Source">;
using TypeList = Hint<"collections.abc.Sequence[ScalarType | None]">;
using ConstantMap = Hint<"halyard._types.Constants">;
using LengthMap = Hint<"collections.abc.Mapping[tuple[int, int], int]">;

struct PyExecutable {
  Held<Executable> executable;
  Siblings siblings;
};

HostBytes ReadSource(nb::handle source) {
  return HostBytes(Import("halyard._files", "contents")(source), "source");
}

PyExecutable LoadSource(const PyDevice& self, const Source& source) {
  const Device& device = self.device.get();
  const HostBytes bytes = ReadSource(source);
  return {Held(Check(WithoutGil([&] { return device.LoadExecutable(bytes.span()); }))),
          self.siblings};
}

Hint<"list[halyard._info.ExecutableInfo]"> InspectSource(const Source& source) {
  const HostBytes bytes = ReadSource(source);
  nb::list variants;
  for (const auto& info : Check(WithoutGil([&] { return InspectExecutable(bytes.span()); }))) {
    variants.append(Describe(info));
  }
  return nb::object(variants);
}

KernelInfo DescribeKernel(const Executable& executable, const std::string& name,
                          QueueAffinity affinity = kAnyAffinity) {
  return Check(WithoutGil([&] { return executable.DescribeKernel(name, affinity); }));
}

// Adds `constants` to `options`. It reads the kernel's declaration only to look up a name.
void AddConstants(const Executable& executable, const std::string& name, nb::handle constants,
                  KernelOptions& options) {
  std::optional<KernelInfo> kernel;
  for (const auto [key, value] : ToDict(constants, "constants")) {
    const std::optional<Scalar> scalar =
        PyBool_Check(value.ptr()) ? Scalar(uint32_t{nb::cast<bool>(value)}) : AsScalar(value);
    if (!scalar) RaiseNotScalar("a constant", "a typed number or a bool", value);
    if (!PyUnicode_Check(key.ptr())) {
      options.constants.push_back({ToUint32(key, "a constant's id"), *scalar});
      continue;
    }
    if (!kernel) kernel = DescribeKernel(executable, name);
    const auto has_that_name = [wanted = key](const ConstantInfo& constant) {
      return !constant.name.empty() && wanted.equal(ToText(constant.name));
    };
    const auto found = std::ranges::find_if(kernel->constants, has_that_name);
    if (found != kernel->constants.end()) {
      options.constants.push_back({found->id, *scalar});
    } else if (!options.ignore_unknown_constants) {
      RaiseInvalid("the kernel", QuoteLabel(name), " has no constant named ", Repr(key));
    }
  }
}

void AddArrayLengths(nb::handle lengths, KernelOptions& options) {
  for (const auto [key, length] : ToDict(lengths, "array_lengths")) {
    const nb::tuple place = ToItems(key, "a key of array_lengths");
    if (place.size() != 2) RaiseInvalid("the key ", Repr(key), " is not a set and a binding");
    options.array_lengths.push_back({ToUint32(place[0], "a set"), ToUint32(place[1], "a binding"),
                                     ToUint32(length, "an array's length")});
  }
}

std::vector<const ScalarType*> ToTypes(const KernelInfo& kernel, nb::handle sequence) {
  std::vector<const ScalarType*> types;
  if (sequence.is_none()) return types;
  const nb::tuple items = ToItems(sequence, "types");
  if (items.size() != kernel.parameters.size()) {
    RaiseInvalid("the kernel", QuoteLabel(kernel.name), " has ", kernel.parameters.size(),
                 " parameters, not ", items.size());
  }
  for (const nb::handle item : items) {
    const ScalarType* type = nullptr;
    if (!item.is_none() && !nb::try_cast(item, type)) {
      RaiseWrongType("a type", "a ScalarType or None", item);
    }
    const ParameterInfo& parameter = kernel.parameters[types.size()];
    if (type != nullptr && type->size_bytes != parameter.size_bytes) {
      RaiseInvalid("parameter ", types.size(), QuoteLabel(parameter.name), " of the kernel",
                   QuoteLabel(kernel.name), " has ", parameter.size_bytes, " bytes, and ",
                   type->name, " has ", type->size_bytes);
    }
    types.push_back(type);
  }
  return types;
}

PyKernel FindKernel(const PyExecutable& self, const std::string& name, const TypeList& types,
                    const ConstantMap& constants, bool ignore_unknown_constants,
                    const Integer& subgroup_size, const LengthMap& array_lengths,
                    bool awaits_earlier_work, bool skips_grid_sync) {
  const Executable& executable = self.executable.get();
  KernelOptions options = {.ignore_unknown_constants = ignore_unknown_constants,
                           .awaits_earlier_work = awaits_earlier_work,
                           .skips_grid_sync = skips_grid_sync};
  if (!subgroup_size.is_none()) options.subgroup_size = ToUint32(subgroup_size, "subgroup_size");
  AddConstants(executable, name, constants, options);
  AddArrayLengths(array_lengths, options);
  Held kernel(Check(WithoutGil([&] { return executable.FindKernel(name, options); })));
  std::vector<const ScalarType*> declared = ToTypes(kernel.get().info(), types);
  return {std::move(kernel), self.siblings, std::move(declared)};
}

uint32_t CountResident(const PyKernel& self, const ExtentLike& workgroup_size,
                       const ExtentLike& cluster_size, const Integer& shared_memory_bytes,
                       const Integer& affinity) {
  const Kernel& kernel = self.kernel.get();
  const Launch launch = {
      .workgroup_size = ToOptionalExtent(workgroup_size, "workgroup_size"),
      .shared_memory_bytes = ToUnsigned(shared_memory_bytes, "shared_memory_bytes"),
      .cluster_size = ToOptionalExtent(cluster_size, "cluster_size")};
  const QueueAffinity where = ToSelection(self.siblings, affinity);
  return Check(WithoutGil([&] { return kernel.MaxResidentWorkgroups(launch, where); }));
}

PyBuffer FindGlobal(const PyExecutable& self, const std::string& name, const Integer& affinity) {
  const Executable& executable = self.executable.get();
  const QueueAffinity where = ToAffinity(affinity);
  return PyBuffer::Of(Check(WithoutGil([&] { return executable.FindGlobal(name, where); })),
                      self.siblings);
}

}  // namespace

void DefineExecutables(nb::module_& module, nb::class_<PyDevice>& device) {
  using namespace nb::literals;

  nb::class_<PyKernel>(module, "Kernel", "An entry point. It keeps its executable alive.")
      .def(
          "info",
          [](const PyKernel& self, const Integer& affinity) {
            return Describe(self.kernel.get().info(ToSelection(self.siblings, affinity)));
          },
          "affinity"_a = nb::none(), "What the kernel declares.")
      .def("max_resident_workgroups", CountResident, nb::kw_only(), "workgroup_size"_a = nb::none(),
           "cluster_size"_a = nb::none(), "shared_memory_bytes"_a = 0, "affinity"_a = nb::none(),
           "The most workgroups that a cooperative dispatch of this shape can have.")
      .def("__repr__", [](const PyKernel& self) {
        return absl::StrCat("<halyard.Kernel", QuoteLabel(self.kernel.get().info().name), ">");
      });

  nb::class_<PyExecutable>(module, "Executable", "Device code, loaded on each physical device.")
      .def(
          "info",
          [](const PyExecutable& self, const Integer& affinity) {
            const Executable& executable = self.executable.get();
            const QueueAffinity where = ToSelection(self.siblings, affinity);
            return Describe(*WithoutGil([&] { return &executable.info(where); }));
          },
          "affinity"_a = nb::none(), "The variant that was chosen. This reads all its kernels.")
      .def(
          "describe_kernel",
          [](const PyExecutable& self, const std::string& name, const Integer& affinity) {
            return Describe(
                DescribeKernel(self.executable.get(), name, ToSelection(self.siblings, affinity)));
          },
          "name"_a, "affinity"_a = nb::none(), "What one kernel declares. This compiles nothing.")
      .def(
          "find_kernel", FindKernel, "name"_a, nb::kw_only(), "types"_a = nb::none(),
          "constants"_a = nb::none(), "ignore_unknown_constants"_a = false,
          "subgroup_size"_a = nb::none(), "array_lengths"_a = nb::none(),
          "awaits_earlier_work"_a = false, "skips_grid_sync"_a = false,
          "Finds an entry point, which the vendor may have to compile.\n\n"
          "`types` has one entry for each parameter, None for buffers and structs, and lets\n"
          "dispatches pass plain numbers. `constants` specializes SPIR-V, by id or by name.\n"
          "`array_lengths` maps the set and binding of an unsized descriptor array to its length.\n"
          "`awaits_earlier_work` states that a stock CUDA kernel waits for earlier grids on every\n"
          "path, and `skips_grid_sync` that its launches never reach its `grid.sync()`.")
      .def("find_global", FindGlobal, "name"_a, "affinity"_a = nb::none(),
           "The executable's own variable, as a buffer that keeps the executable alive.")
      .def("__repr__", [](const PyExecutable& self) {
        return absl::StrCat("<halyard.Executable on ", self.siblings->front().uri, ">");
      });

  device.def("load_executable", LoadSource, "source"_a,
             "Loads the best variant in a path, a binary file or bytes.");
  module.def("inspect_executable", InspectSource, "source"_a,
             "Describes each variant in a path, a binary file or bytes, without running any.");
}

}  // namespace halyard::python
