// The methods of `Device` that borrow other libraries' memory.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "absl/strings/str_join.h"
#include "bindings/python/src/convert.h"
#include "bindings/python/src/dlpack.h"
#include "bindings/python/src/objects.h"

namespace halyard::python {
namespace {

using Release = Hint<"collections.abc.Callable[[], object]">;

std::shared_ptr<Lender> MakeLender(nb::handle release) {
  std::shared_ptr<Lender> lender = Kept<Lender>(new Lender());
  if (release.is_none()) return lender;
  if (PyCallable_Check(release.ptr()) == 0) RaiseWrongType("release", "callable", release);
  lender->release = nb::borrow(release);
  return lender;
}

template <typename Range>
PyBuffer Borrow(const PyDevice& self, const Range& range, bool read_only,
                std::shared_ptr<Lender> lender, QueueAffinity affinity, std::string label) {
  const Device& device = self.device.get();
  Leases leases(lender);
  ImportOptions options = {.affinity = affinity, .label = std::move(label), .read_only = read_only};
  options.release = [lender = std::move(lender)]() mutable {
    WithGil([&] {
      const std::shared_ptr<Lender> returned = std::move(lender);
      returned->bytes.reset();  // So that `release` may close or resize the memory.
      if (returned->delete_tensor) returned->delete_tensor();
      if (returned->release.is_valid()) returned->release();
    });
  };
  absl::StatusOr<Buffer> buffer = WithoutGil([&] {
    if constexpr (std::is_same_v<Range, NativeBuffer>) {
      return device.ImportNative(range, std::move(options));
    } else {
      return device.Import(range, std::move(options));
    }
  });
  PyBuffer result = PyBuffer::Of(Check(std::move(buffer)), self.siblings);
  result.leases = std::move(leases);
  return result;
}

PyBuffer ImportHost(const PyDevice& self, const Hint<"halyard._types.HostMemory">& memory,
                    const Release& release, const Integer& affinity, std::string label) {
  std::shared_ptr<Lender> lender = MakeLender(release);
  const HostBytes& bytes = lender->bytes.emplace(memory, "memory");
  return Borrow(self, bytes.span(), bytes.read_only(), std::move(lender), ToAffinity(affinity),
                std::move(label));
}

PyBuffer ImportNative(const PyDevice& self, const Hint<"halyard._info.NativeBuffer">& memory,
                      const Release& release, const Integer& affinity, std::string label) {
  if (!nb::isinstance(memory, Import("halyard._info", "NativeBuffer"))) {
    RaiseWrongType("memory", "a NativeBuffer", memory);
  }
  const auto field = [&](const char* name) { return ToUnsigned(memory.attr(name), name); };
  const NativeBuffer native = {.address = field("address"),
                               .size_bytes = field("size_bytes"),
                               .handle = field("handle"),
                               .offset_bytes = field("offset_bytes")};
  return Borrow(self, native, /*read_only=*/false, MakeLender(release), ToAffinity(affinity),
                std::move(label));
}

bool IsOnHost(dlpack::Place place) {
  return place.device_type == dlpack::kCpu || place.device_type == dlpack::kCudaHost ||
         place.device_type == dlpack::kRocmHost;
}

std::string NameOf(dlpack::Place place) {
  if (place.device_type == dlpack::kCuda) return absl::StrCat("CUDA device ", place.device_id);
  if (place.device_type == dlpack::kRocm) return absl::StrCat("ROCm device ", place.device_id);
  return absl::StrCat("the DLPack device (", place.device_type, ", ", place.device_id, ")");
}

// Narrows `affinity` to the physical device that can take memory from this place.
QueueAffinity FindOwner(const PyDevice& self, dlpack::Place place, QueueAffinity affinity) {
  Select(self.siblings, affinity);
  if (IsOnHost(place)) return affinity;
  std::vector<std::string> uris;
  for (size_t i = 0; i < self.siblings->size(); ++i) {
    if ((affinity & AffinityOf(i)) == 0) continue;
    const DeviceInfo& info = (*self.siblings)[i];
    const std::optional<dlpack::Place> own = dlpack::PlaceOf(info);
    if (own && own->device_type == place.device_type && own->device_id == place.device_id) {
      return AffinityOf(i);
    }
    uris.push_back(info.uri);
  }
  RaiseInvalid("the tensor is on ", NameOf(place), ", not on the host or on ",
               absl::StrJoin(uris, " or "));
}

uint64_t ContiguousBytes(const dlpack::Tensor& tensor, bool padded) {
  if (tensor.ndim < 0) RaiseInvalid("the tensor has ", tensor.ndim, " axes");
  const std::span<const int64_t> shape(tensor.shape, tensor.ndim);
  if (std::ranges::find(shape, 0) != shape.end()) return 0;

  int64_t elements = 1;
  int64_t bits = (padded ? std::max<int>(tensor.dtype.bits, 8) : tensor.dtype.bits) *
                 int64_t{tensor.dtype.lanes};
  for (size_t axis = shape.size(); axis-- > 0;) {
    // The stride of an axis of length 1 means nothing, and producers put anything there.
    if (tensor.strides != nullptr && shape[axis] != 1 && tensor.strides[axis] != elements) {
      RaiseInvalid("the tensor is strided: its shape is (", absl::StrJoin(shape, ", "),
                   ") and its strides are (",
                   absl::StrJoin(std::span(tensor.strides, shape.size()), ", "),
                   "); make it contiguous in C order first");
    }
    if (shape[axis] < 0 || __builtin_mul_overflow(bits, shape[axis], &bits) ||
        __builtin_mul_overflow(elements, shape[axis], &elements)) {
      RaiseInvalid("no memory has the tensor's shape, (", absl::StrJoin(shape, ", "), ")");
    }
  }
  return (static_cast<uint64_t>(bits) + 7) / 8;
}

template <typename Managed>
PyBuffer Consume(const PyDevice& self, nb::handle capsule, QueueAffinity affinity,
                 std::string label) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::kName));
  uint64_t flags = 0;
  if constexpr (std::is_same_v<Managed, dlpack::Versioned>) {
    if (managed->major_version != dlpack::kMajorVersion) {
      RaiseInvalid("the tensor is of DLPack ", managed->major_version, ", not 1");
    }
    flags = managed->flags;
  }
  const dlpack::Tensor& tensor = managed->tensor;
  affinity = FindOwner(self, tensor.device, affinity);
  const uint64_t size_bytes = ContiguousBytes(tensor, (flags & dlpack::kPaddedFlag) != 0);
  const uint64_t address = reinterpret_cast<uint64_t>(tensor.data) + tensor.byte_offset;
  const bool read_only = (flags & dlpack::kReadOnlyFlag) != 0;

  std::shared_ptr<Lender> lender = MakeLender(nb::none());
  if (managed->deleter != nullptr) lender->delete_tensor = [managed] { managed->deleter(managed); };
  // The import lets other threads run, so the capsule is claimed first, and given back on failure.
  PyCapsule_SetName(capsule.ptr(), Managed::kUsedName);
  try {
    if (IsOnHost(tensor.device)) {
      const std::span bytes(reinterpret_cast<std::byte*>(address), size_bytes);
      return Borrow(self, bytes, read_only, std::move(lender), affinity, std::move(label));
    }
    const NativeBuffer native = {.address = address, .size_bytes = size_bytes};
    return Borrow(self, native, read_only, std::move(lender), affinity, std::move(label));
  } catch (const std::exception&) {
    PyCapsule_SetName(capsule.ptr(), Managed::kName);
    throw;
  }
}

nb::object AskForCapsule(nb::handle tensor, nb::handle stream) {
  using namespace nb::literals;
  const nb::object method = tensor.attr("__dlpack__");
  try {
    return method("stream"_a = stream, "copy"_a = false,
                  "max_version"_a = nb::make_tuple(dlpack::kMajorVersion, dlpack::kMinorVersion));
  } catch (nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return method("stream"_a = stream);  // The producer is from before DLPack 1.0.
}

// The producer can only make a stream wait for its work. Any queue may use the buffer, so the host
// then waits for that stream.
nb::object AskAndSynchronize(const PyDevice& self, nb::handle tensor, QueueAffinity affinity) {
  const DeviceInfo& info = Select(self.siblings, affinity);
  if (!info.capabilities.native_stream) {
    Raise(absl::UnimplementedError(
        absl::StrCat(info.uri,
                     " has no stream by which to wait for the tensor's producer; wait for it "
                     "yourself, and pass synchronize=False")));
  }
  const Device& device = self.device.get();
  const Held<Queue> held(
      Check(WithoutGil([&] { return device.CreateQueue({.affinity = affinity}); })));
  const Queue& queue = held.get();
  void* stream = nullptr;
  // Nothing holds a new queue, so the function has run when this returns.
  const auto visit_stream = [&] {
    return queue.Native({}, [&stream](const NativeWork& work) {
      stream = work.stream;
      return absl::OkStatus();
    });
  };
  Check(WithoutGil(visit_stream));
  nb::object capsule = AskForCapsule(tensor, nb::int_(reinterpret_cast<uintptr_t>(stream)));
  Check(WithoutGil(visit_stream));  // This one lies behind the producer's wait.
  Check(FinishInterruptibly(queue));
  return capsule;
}

nb::object CapsuleOf(const PyDevice& self, nb::handle tensor, bool synchronize,
                     QueueAffinity affinity) {
  if (PyCapsule_CheckExact(tensor.ptr())) return nb::borrow(tensor);
  if (!nb::hasattr(tensor, "__dlpack__")) {
    RaiseWrongType("tensor", "an object with __dlpack__, or a DLPack capsule", tensor);
  }
  const auto [type, id] = nb::cast<std::pair<int32_t, int32_t>>(tensor.attr("__dlpack_device__")());
  const dlpack::Place place = {type, id};
  affinity = FindOwner(self, place, affinity);
  if (IsOnHost(place)) return AskForCapsule(tensor, nb::none());
  return synchronize ? AskAndSynchronize(self, tensor, affinity)
                     : AskForCapsule(tensor, nb::int_(dlpack::kNoStream));
}

PyBuffer FromDlpack(const PyDevice& self, const Hint<"object">& tensor, bool synchronize,
                    const Integer& affinity, std::string label) {
  const QueueAffinity candidates = ToAffinity(affinity);
  const nb::object capsule = CapsuleOf(self, tensor, synchronize, candidates);
  if (PyCapsule_IsValid(capsule.ptr(), dlpack::Versioned::kName) != 0) {
    return Consume<dlpack::Versioned>(self, capsule, candidates, std::move(label));
  }
  if (PyCapsule_IsValid(capsule.ptr(), dlpack::Legacy::kName) != 0) {
    return Consume<dlpack::Legacy>(self, capsule, candidates, std::move(label));
  }
  RaiseInvalid(Repr(capsule), " is no DLPack capsule, or has been used already");
}

}  // namespace

void DefineImports(nb::class_<PyDevice>& device) {
  using namespace nb::literals;

  device.def("import_host", ImportHost, "memory"_a, nb::kw_only(), "release"_a = nb::none(),
             "affinity"_a = nb::none(), "label"_a = "",
             "Makes an array's own memory a host buffer, which keeps the array alive.\n\n"
             "`release` is called on any thread once no buffer and no work uses the memory.");
  device.def("import_native", ImportNative, "memory"_a, nb::kw_only(), "release"_a = nb::none(),
             "affinity"_a = nb::none(), "label"_a = "",
             "Makes a vendor library's device memory a buffer. It must last until `release`.");
  device.def("from_dlpack", FromDlpack, "tensor"_a, nb::kw_only(), "synchronize"_a = true,
             "affinity"_a = nb::none(), "label"_a = "",
             "Makes a contiguous tensor's own memory a buffer, which keeps the tensor alive.\n\n"
             "For a tensor on a GPU, `synchronize` blocks until its producer's work is done.");
}

}  // namespace halyard::python
