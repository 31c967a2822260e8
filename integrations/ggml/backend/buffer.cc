#include "integrations/ggml/backend/buffer.h"

#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <utility>

#include "integrations/ggml/log.h"
#include "integrations/ggml/ops/storage.h"

namespace halyard::ggml {
namespace {

Context& ContextOf(ggml_backend_buffer_t buffer) { return Context::Of(buffer->buft->device); }

Buffer& MemoryOf(ggml_backend_buffer_t buffer) { return *static_cast<Buffer*>(buffer->context); }

void FreeOnDevice(ggml_backend_buffer_t buffer) {
  Context& context = ContextOf(buffer);
  context.Forget();
  delete &MemoryOf(buffer);
  // Other libraries of the process may need the memory next.
  context.Finish();
  context.device().Trim();
}

ggml_backend_buffer_i DeviceBufferFunctions() {
  ggml_backend_buffer_i functions = {};
  functions.free_buffer = FreeOnDevice;
  functions.get_base = BufferBase;
  functions.memset_tensor = [](ggml_backend_buffer_t buffer, Tensor* tensor, uint8_t value,
                               size_t offset, size_t size) {
    Context& context = ContextOf(buffer);
    context.Check(context.Flushed().Fill(BytesOf(*tensor, offset, size), value));
  };
  // The caller may reuse `data` at once, so even pinned memory is not read in place.
  functions.set_tensor = [](ggml_backend_buffer_t buffer, Tensor* tensor, const void* data,
                            size_t offset, size_t size) {
    ContextOf(buffer).Write(BytesOf(*tensor, offset, size),
                            {static_cast<const std::byte*>(data), size});
  };
  functions.get_tensor = [](ggml_backend_buffer_t buffer, const Tensor* tensor, void* data,
                            size_t offset, size_t size) {
    StartReading(*tensor, data, offset, size);
    ContextOf(buffer).Finish();
  };
  functions.cpy_tensor = [](ggml_backend_buffer_t, const Tensor* from, Tensor* to) {
    return StartCopy(*to, *from);
  };
  functions.clear = [](ggml_backend_buffer_t buffer, uint8_t value) {
    Context& context = ContextOf(buffer);
    context.Check(context.Flushed().Fill(MemoryOf(buffer), value));
  };
  return functions;
}

ggml_backend_buffer_t AllocateOnDevice(ggml_backend_buffer_type_t type, size_t size_bytes) {
  Context& context = Context::Of(type->device);
  absl::StatusOr<Buffer> memory = context.device().Allocate(
      size_bytes, {.affinity = context.affinity(), .label = "ggml buffer"});
  if (!memory.ok()) {
    Log(GGML_LOG_LEVEL_ERROR, context.name(), ": ", memory.status().message());
    return nullptr;
  }
  return ggml_backend_buffer_init(type, DeviceBufferFunctions(), new Buffer(*std::move(memory)),
                                  size_bytes);
}

// The pinned buffers of all devices, by the address after their last byte.
struct PinnedBuffers {
  struct Entry {
    const Context* context;
    Buffer memory;
  };

  std::mutex mutex;
  std::map<const std::byte*, Entry> by_end;
};

PinnedBuffers& Pinned() {
  static auto* const buffers = new PinnedBuffers;
  return *buffers;
}

// Returns the part of one of the context's pinned buffers that is `memory`, if there is one.
std::optional<Buffer> FindPinned(const Context& context, std::span<const std::byte> memory) {
  const std::scoped_lock lock(Pinned().mutex);
  const auto found = Pinned().by_end.lower_bound(memory.data() + memory.size());
  if (found == Pinned().by_end.end()) return std::nullopt;
  const auto& [owner, buffer] = found->second;
  if (owner != &context || memory.data() < buffer.data()) return std::nullopt;
  return *buffer.Slice(memory.data() - buffer.data(), memory.size());
}

void FreePinned(ggml_backend_buffer_t buffer) {
  const auto* start = static_cast<const std::byte*>(ggml_backend_buffer_get_base(buffer));
  const std::scoped_lock lock(Pinned().mutex);
  Pinned().by_end.erase(start + buffer->size);
}

// To ggml this is a buffer of its CPU backend. Pinning only makes transfers faster, so where it
// fails, plain memory serves.
ggml_backend_buffer_t AllocatePinned(ggml_backend_buffer_type_t type, size_t size_bytes) {
  const Context& context = Context::Of(type->device);
  const absl::StatusOr<Buffer> memory = context.device().Allocate(
      size_bytes,
      {.memory = Memory::kHost, .affinity = context.affinity(), .label = "ggml pinned"});
  if (!memory.ok()) {
    Log(GGML_LOG_LEVEL_WARN, context.name(), ": cannot pin: ", memory.status().message());
    return ggml_backend_buft_alloc_buffer(ggml_backend_cpu_buffer_type(), size_bytes);
  }
  ggml_backend_buffer_t buffer = ggml_backend_cpu_buffer_from_ptr(memory->data(), size_bytes);
  buffer->buft = type;
  buffer->iface.free_buffer = FreePinned;
  const std::scoped_lock lock(Pinned().mutex);
  Pinned().by_end[memory->data() + size_bytes] = {&context, *memory};
  return buffer;
}

}  // namespace

void SetUpBufferTypes(Context& context) {
  ggml_backend_buffer_type& on_device = context.device_buffer_type;
  on_device.device = &context.handle;
  on_device.iface.get_name = [](ggml_backend_buffer_type_t type) {
    return Context::Of(type->device).name().c_str();
  };
  on_device.iface.alloc_buffer = AllocateOnDevice;
  on_device.iface.get_alignment = [](ggml_backend_buffer_type_t) -> size_t {
    return kAllocationAlignment;
  };
  on_device.iface.get_max_size = [](ggml_backend_buffer_type_t type) -> size_t {
    return Context::Of(type->device).info().limits.max_allocation_bytes;
  };

  ggml_backend_buffer_type& pinned = context.pinned_buffer_type = on_device;
  pinned.iface.get_name = [](ggml_backend_buffer_type_t) { return "HALYARD_Host"; };
  pinned.iface.alloc_buffer = AllocatePinned;
  pinned.iface.is_host = [](ggml_backend_buffer_type_t) { return true; };
}

void StartWriting(const Tensor& tensor, const void* data, size_t offset, size_t size) {
  Context& context = ContextOf(OwnerOf(tensor).buffer);
  const std::span from(static_cast<const std::byte*>(data), size);
  const absl::StatusOr<Buffer> to = BytesOf(tensor, offset, size);
  const std::optional<Buffer> pinned = FindPinned(context, from);
  if (!pinned) return context.Write(to, from);
  context.Check(context.Flushed().Copy(to, *pinned));
}

void StartReading(const Tensor& tensor, void* data, size_t offset, size_t size) {
  Context& context = ContextOf(OwnerOf(tensor).buffer);
  const std::span to(static_cast<std::byte*>(data), size);
  context.StartDownload(to, BytesOf(tensor, offset, size), FindPinned(context, to));
}

bool StartCopy(const Tensor& to, const Tensor& from) {
  if (!IsOnDevice(from) || !IsOnDevice(to)) return false;
  Context* source = &ContextOf(OwnerOf(from).buffer);
  Context* target = &ContextOf(OwnerOf(to).buffer);
  if (!source->SharesDeviceWith(*target)) return false;
  if (source == target) {
    target->Check(target->Flushed().Copy(BytesOf(to), BytesOf(from)));
    return true;
  }
  const Semaphore progress;
  const Point ready = progress.At(1), copied = progress.At(2);
  if (target->Check(source->Flushed().Barrier({.signal = {ready}})) &&
      target->Check(target->Flushed().Copy(BytesOf(to), BytesOf(from), {{ready}, {copied}}))) {
    source->Check(source->Flushed().Barrier({.wait = {copied}}));
  }
  return true;
}

}  // namespace halyard::ggml
