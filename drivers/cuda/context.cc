// Implements `Context`, except for `Describe`, modules, launches, graphs and imports, which have
// their own files.

#include "drivers/cuda/context.h"

#include <iterator>

#include "halyard/status_macros.h"

namespace halyard::cuda {

absl::StatusOr<std::shared_ptr<const Context>> Context::Open(const Library& cu, CUdevice device,
                                                             const DeviceInfo& info,
                                                             stream::Switches switches) {
  constexpr int kFirstMajorToOverlap = 9;
  HALYARD_ASSIGN_OR_RETURN(
      const int major,
      cu.Get(cu.device_get_attribute, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
  HALYARD_ASSIGN_OR_RETURN(
      const int has_words,
      cu.Get(cu.device_get_attribute, CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS, device));
  switches.overlap &= major >= kFirstMajorToOverlap && cu.has(stream::Feature::kLaunchAttributes);
  switches.signal_words &= has_words != 0 && cu.has(stream::Feature::kSignalWords);
  auto context = std::make_shared<Context>(cu, device, info, switches);
  HALYARD_RETURN_IF_ERROR(context->Retain());
  return context;
}

absl::Status Context::Retain() {
  const absl::StatusOr<CUcontext> retained = api_.Get(api_.primary_ctx_retain, device_);
  // A compute mode that prohibits contexts gives CUDA_ERROR_UNKNOWN, and MPS has errors of its own.
  if (absl::IsInternal(retained.status())) {
    return absl::UnavailableError(retained.status().message());
  }
  HALYARD_RETURN_IF_ERROR(retained.status());
  auto gate = common::ExitGate::Create([this] { DrainAtExit(); });
  if (!gate.ok()) {
    api_.primary_ctx_release(device_);
    return gate.status();
  }
  driver::MutexLock lock(mutex_);
  streams_.reserve(stream::kQueueCount +
                   stream::kCallbackStreamCount);  // A wait must not allocate.
  context_ = *retained;
  gate_ = *std::move(gate);
  return absl::OkStatus();
}

Context::~Context() {
  if (gate_ == nullptr) return;
  const Scope scope(*this);
  api_.Call(api_.primary_ctx_release, device_).IgnoreError();
}

// Waits only for Halyard's streams, since another library's kernel in the context may never end.
void Context::DrainAtExit() const {
  driver::MutexLock lock(mutex_);
  if (streams_.empty() || api_.ctx_push_current(context_) != CUDA_SUCCESS) return;
  for (Stream stream : streams_) api_.stream_synchronize(stream);  // A lost device is idle too.
  CUcontext popped = nullptr;
  api_.ctx_pop_current(&popped);
}

bool Context::EnableAccessTo(const Context& other) const {
  return other.context_ == context_ || EnablePeer(device_, other.device_, other.context_);
}

absl::StatusOr<bool> Context::OwnsAddress(uint64_t address) const {
  unsigned type = 0;
  int ordinal = -1;
  CUcontext owner = nullptr;  // Pools and virtual mappings have no context.
  CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                      CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                      CU_POINTER_ATTRIBUTE_CONTEXT};
  void* values[] = {&type, &ordinal, static_cast<void*>(&owner)};
  HALYARD_RETURN_IF_ERROR(
      api_.Call(api_.pointer_get_attributes, std::size(attributes), attributes, values, address));
  return type == CU_MEMORYTYPE_DEVICE && ordinal == device_ &&
         (owner == nullptr || owner == context_);
}

absl::StatusOr<Context::Owned<CUstream>> Context::CreateStream(
    stream::StreamPurpose purpose) const {
  constexpr int kHighestPriority = -100;  // CUDA clamps it to the device's range.
  HALYARD_ASSIGN_OR_RETURN(
      Owned<Stream> stream,
      purpose == stream::StreamPurpose::kHighPriorityWork
          ? Make<Stream>(api_.stream_create_with_priority, CU_STREAM_NON_BLOCKING, kHighestPriority)
          : Make<Stream>(api_.stream_create, CU_STREAM_NON_BLOCKING));
  driver::MutexLock lock(mutex_);
  streams_.push_back(stream.get());
  return stream;
}

void Context::Destroy(Stream stream) const {
  {
    driver::MutexLock lock(mutex_);
    std::erase(streams_, stream);
  }
  ContextBase::Destroy(stream);
}

absl::Status Context::Memset(Stream stream, uint64_t to, uint32_t value, uint32_t width_bytes,
                             uint64_t count) const {
  switch (width_bytes) {
    case sizeof(uint8_t):
      return api_.Call(api_.memset_d8_async, to, static_cast<uint8_t>(value), count, stream);
    case sizeof(uint16_t):
      return api_.Call(api_.memset_d16_async, to, static_cast<uint16_t>(value), count, stream);
    default:
      return api_.Call(api_.memset_d32_async, to, value, count, stream);
  }
}

absl::Status Context::Memcpy(Stream stream, uint64_t to, uint64_t from, uint64_t size_bytes) const {
  return api_.Call(api_.memcpy_async, to, from, size_bytes, stream);
}

}  // namespace halyard::cuda
