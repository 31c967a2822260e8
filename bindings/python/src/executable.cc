// `Executable`, `Kernel` and reflection.

#include <nanobind/stl/string.h>

#include <algorithm>
#include <utility>

#include "bindings/python/src/convert.h"
#include "bindings/python/src/info.h"
#include "bindings/python/src/objects.h"

namespace halyard::python {
namespace {

using Source = Hint<"halyard._types.Source">;
using TypeList = Hint<"collections.abc.Sequence[ScalarType | None]">;
using ConstantMap = Hint<"halyard._types.Constants">;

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

uint32_t ConstantId(const KernelInfo& kernel, nb::handle key) {
  if (!PyUnicode_Check(key.ptr())) return ToUint32(key, "a constant's id");
  for (const ConstantInfo& constant : kernel.constants) {
    if (!constant.name.empty() && key.equal(ToText(constant.name))) return constant.id;
  }
  RaiseInvalid("the kernel", QuoteLabel(kernel.name), " has no constant named ", Repr(key));
}

KernelOptions ToKernelOptions(const ExecutableInfo& executable, const std::string& name,
                              nb::handle constants) {
  KernelOptions options;
  const auto kernel = std::ranges::find(executable.kernels, name, &KernelInfo::name);
  if (kernel == executable.kernels.end()) return options;
  for (const auto [key, value] : ToDict(constants, "constants")) {
    const std::optional<Scalar> scalar =
        PyBool_Check(value.ptr()) ? Scalar(uint32_t{nb::cast<bool>(value)}) : AsScalar(value);
    if (!scalar) RaiseNotScalar("a constant", "a typed number or a bool", value);
    options.constants.push_back({ConstantId(*kernel, key), *scalar});
  }
  return options;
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
                    const ConstantMap& constants) {
  const Executable& executable = self.executable.get();
  const KernelOptions options = ToKernelOptions(executable.info(), name, constants);
  Held kernel(Check(WithoutGil([&] { return executable.FindKernel(name, options); })));
  std::vector<const ScalarType*> declared = ToTypes(kernel.get().info(), types);
  return {std::move(kernel), self.siblings, std::move(declared)};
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
      .def("__repr__", [](const PyKernel& self) {
        return absl::StrCat("<halyard.Kernel", QuoteLabel(self.kernel.get().info().name), ">");
      });

  nb::class_<PyExecutable>(module, "Executable", "Device code, loaded on each physical device.")
      .def(
          "info",
          [](const PyExecutable& self, const Integer& affinity) {
            return Describe(self.executable.get().info(ToSelection(self.siblings, affinity)));
          },
          "affinity"_a = nb::none(), "The variant that was chosen.")
      .def("find_kernel", FindKernel, "name"_a, nb::kw_only(), "types"_a = nb::none(),
           "constants"_a = nb::none(),
           "Finds an entry point, which the vendor may have to compile.\n\n"
           "`types` has one entry for each parameter, None for buffers and structs, and lets\n"
           "dispatches pass plain numbers. `constants` specializes SPIR-V, by id or by name.")
      .def("find_global", FindGlobal, "name"_a, "affinity"_a = nb::none(),
           "The executable's own variable, as a buffer that keeps the executable alive.")
      .def("__repr__", [](const PyExecutable& self) {
        const ExecutableInfo& info = self.executable.get().info();
        return absl::StrCat("<halyard.Executable of ", info.kernels.size(), " kernels for",
                            QuoteLabel(info.target), ">");
      });

  device.def("load_executable", LoadSource, "source"_a,
             "Loads the best variant in a path, a binary file or bytes.");
  module.def("inspect_executable", InspectSource, "source"_a,
             "Describes each variant in a path, a binary file or bytes, without running any.");
}

}  // namespace halyard::python
