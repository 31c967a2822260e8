// Finding and opening devices, and the methods of `Device` that make no other file's objects.

#include <nanobind/stl/string.h>

#include <bit>
#include <string_view>
#include <utility>

#include "absl/strings/str_join.h"
#include "bindings/python/src/convert.h"
#include "bindings/python/src/info.h"
#include "bindings/python/src/objects.h"

namespace halyard::python {
namespace {

Hint<"list[halyard._info.DriverInfo]"> ListDrivers() {
  nb::list drivers;
  for (const DriverInfo& driver : WithoutGil(ListDevices)) drivers.append(Describe(driver));
  return nb::object(drivers);
}

PyDevice Open(const std::string& uri) {
  Held device(Check(WithoutGil([&] { return OpenDevice(uri); })));
  NoteOpenDevice();
  auto siblings = std::make_shared<std::vector<DeviceInfo>>();
  for (uint32_t i = 0; i < device.get().physical_device_count(); ++i) {
    siblings->push_back(device.get().info(AffinityOf(i)));
  }
  return {std::move(device), std::move(siblings)};
}

void LoadPlugin(const Hint<"str | os.PathLike[str]">& path) {
  const auto encoded = nb::cast<nb::bytes>(Import("os", "fsencode")(path));
  const std::string_view name(encoded.c_str(), encoded.size());
  Check(WithoutGil([&] { return LoadDriverPlugin(name); }));
}

PyBuffer AllocateNow(const PyDevice& self, const Integer& size_bytes, const MemoryName& memory,
                     const Integer& affinity, std::string label) {
  const Device& device = self.device.get();
  const uint64_t size = ToUnsigned(size_bytes, "size_bytes");
  const AllocateOptions options = {
      .memory = ToMemory(memory), .affinity = ToAffinity(affinity), .label = std::move(label)};
  return PyBuffer::Of(Check(WithoutGil([&] { return device.Allocate(size, options); })),
                      self.siblings);
}

auto MemoryOf(const PyDevice& self, const Integer& affinity) {
  const Device& device = self.device.get();
  const QueueAffinity where = ToSelection(self.siblings, affinity);
  return Describe(WithoutGil([&] { return device.memory(where); }));
}

void TrimDevice(const PyDevice& self) {
  const Device& device = self.device.get();
  WithoutGil([&] { device.Trim(); });
}

void CloseDevice(const PyDevice& self) {
  Check(RunInterruptibly([device = self.device.get()] { return device.Close(); }));
}

std::string DeviceRepr(const PyDevice& self) {
  const auto describe = [](std::string* text, const DeviceInfo& info) {
    absl::StrAppend(text, info.uri, QuoteLabel(info.name));
  };
  return absl::StrCat("<halyard.Device ", absl::StrJoin(*self.siblings, ", ", describe), ">");
}

}  // namespace

const DeviceInfo& Select(const Siblings& siblings, QueueAffinity affinity) {
  const auto index = static_cast<size_t>(std::countr_zero(affinity));
  if (index < siblings->size()) return (*siblings)[index];
  RaiseInvalid("the affinity 0x", absl::Hex(affinity), " selects none of the ", siblings->size(),
               " physical devices");
}

QueueAffinity ToSelection(const Siblings& siblings, nb::handle affinity) {
  const QueueAffinity selection = ToAffinity(affinity);
  Select(siblings, selection);
  return selection;
}

void DefineDevices(nb::module_& module, nb::class_<PyDevice>& device) {
  using namespace nb::literals;

  device
      .def_prop_ro("physical_device_count",
                   [](const PyDevice& self) { return self.siblings->size(); })
      .def(
          "info",
          [](const PyDevice& self, const Integer& affinity) {
            return Describe(Select(self.siblings, ToAffinity(affinity)));
          },
          "affinity"_a = nb::none(), "The identity, limits and capabilities of a physical device.")
      .def(
          "peers",
          [](const PyDevice& self, const Integer& affinity) {
            return self.device.get().peers(ToSelection(self.siblings, affinity));
          },
          "affinity"_a = nb::none(), "The physical devices whose allocations this one can use.")
      .def(
          "native",
          [](const PyDevice& self, const Integer& affinity) {
            return Describe(self.device.get().native(ToSelection(self.siblings, affinity)));
          },
          "affinity"_a = nb::none(), "The vendor's own handles.")
      .def("memory", MemoryOf, "affinity"_a = nb::none(),
           "The budget and its use, summed over the physical devices.")
      .def("allocate", AllocateNow, "size_bytes"_a, nb::kw_only(), "memory"_a = "device",
           "affinity"_a = nb::none(), "label"_a = "",
           "Uninitialized memory that never moves. Host memory is pinned and always mapped.")
      .def("trim", TrimDevice, "Gives the vendor back all reserved memory that nothing uses.")
      .def("close", CloseDevice,
           "Finishes all work that can run, and cancels what waits for a missing signal.\n\n"
           "Raises a failure that no call has raised yet. Buffers keep their memory.")
      .def("__enter__", [](nb::handle self) { return Hint<"Device">(nb::borrow(self)); })
      .def(
          "__exit__",
          [](const PyDevice& self, const nb::args&) {
            if (!self.device.is_inherited()) CloseDevice(self);
          },
          nb::sig(kExitSignature))
      .def("__repr__", DeviceRepr);

  module.def("list_devices", ListDrivers,
             "Every driver with its devices, or the reason that it has none. Opens nothing.");
  module.def("open_device", Open, "uri"_a = "auto",
             "Opens `driver[://device[,device...]][?key=value&...]`, such as \"cuda://0,1\".");
  module.def(
      "finish_all", [] { Check(FinishAllInterruptibly()); },
      "Finishes all work that can run, on every device, as the exit does.\n\n"
      "Raises a failure that no call has raised yet.");
  module.def("load_driver_plugin", LoadPlugin, "path"_a,
             "Adds the driver in a shared object to the process. The path must be absolute.");
  module.def(
      "affinity_of",
      [](const Integer& index) { return AffinityOf(ToUnsigned(index, "index", 63)); }, "index"_a,
      "The affinity of one physical device, counted as the URI lists them.");
}

}  // namespace halyard::python
