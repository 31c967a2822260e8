// Allocation, registration and questions about pointers.

#include <algorithm>
#include <cstring>
#include <memory>

#include "tools/sim/cuda/api/call.h"

namespace halyard::sim::cuda {
namespace {

using Kind = Allocation::Kind;

constexpr uint32_t kDeviceAlignment = 256;

const Allocation& FindToFree(const Call& call, uint64_t address, Kind kind) {
  const Context& current = call.Current();
  const Allocation* allocation = call.memory().Find(address);
  call.Require(
      allocation != nullptr && allocation->region.address == address && !allocation->freeing,
      Hex{address}, " was freed already, or is not the start of an allocation");
  call.Require(allocation->kind == kind, Hex{address}, " is another kind of memory");
  call.Require(allocation->context == &current, Hex{address}, " is not of the current context");
  return *allocation;
}

// Hardware usually waits here, but cuda.h only says that it may. So memory that is in use is
// misuse, and the call still blocks behind all other work.
void Free(Call& call, uint64_t address, Kind kind) {
  const ptx::Region& region = FindToFree(call, address, kind).region;
  call.Require(kind != Kind::kRegistered || IsMapped(address, region.size, false), Hex{address},
               " was unmapped while it was registered");
  for (const Context& context : call.driver().contexts) {
    for (const auto& [number, task] : context.pending) {
      call.Require(task->work == nullptr || !Uses(*task->work, region), Hex{address},
                   " is in use by work that has not finished");
    }
  }
  call.Synchronize();
  call.memory().Free(address);
}

// Runs as a stream's host function.
void FreeInOrder(void* address) {
  Driver& driver = Driver::Get();
  const Lock lock(driver.mutex);
  driver.memory.Free(reinterpret_cast<uint64_t>(address));
}

// A card's default pool is known by the handle of its primary context.
CUmemoryPool PoolOf(Context& primary) { return reinterpret_cast<CUmemoryPool>(&primary); }

template <typename T>
void Put(void* to, bool known, T value) {
  if (!known) value = {};
  std::memcpy(to, &value, sizeof(value));
}

// An address that CUDA does not know gets zeros.
void Describe(const Call& call, uint64_t address, CUpointer_attribute attribute, void* to) {
  const Allocation* found = call.memory().Find(address);
  const bool known = found != nullptr;
  const Allocation allocation = known ? *found : Allocation();
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return Put(to, known, reinterpret_cast<uint64_t>(allocation.context));
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return Put<uint32_t>(to, known,
                           allocation.on_host() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return Put(to, known, address);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return Put(to, allocation.on_host(), address);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return Put(to, known, 0U);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return Put(to, true, known ? call.OrdinalOf(*allocation.context) : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return Put(to, known, allocation.region.address);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return Put(to, known, allocation.region.size);
    default:
      Abort("pointer attribute ", attribute, " is not simulated");
  }
}

}  // namespace

extern "C" {

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return Enter(__func__, [&](Call& call) {
    call.Out(total) = call.settings().memory_bytes;
    call.Out(free) = *total - call.memory().used_bytes(call.Current().gpu);
  });
}

CUresult cuMemAlloc(CUdeviceptr* dptr, size_t bytesize) {
  return Enter(__func__, [&](Call& call) {
    Context& context = call.Current();
    if (bytesize == 0) throw Error(CUDA_ERROR_INVALID_VALUE);
    const Allocation& allocation =
        call.memory().AllocateDevice(context, Kind::kDevice, bytesize, kDeviceAlignment, true);
    call.Out(dptr) = allocation.region.address;
  });
}

CUresult cuMemFree(CUdeviceptr dptr) {
  return Enter(__func__, [&](Call& call) {
    if (dptr != 0) Free(call, dptr, Kind::kDevice);
  });
}

CUresult cuMemAllocAsync(CUdeviceptr* dptr, size_t bytesize, CUstream hStream) {
  return Enter(__func__, [&](Call& call) {
    const std::shared_ptr<Stream> stream = call.OwnStream(hStream);
    if (bytesize == 0) throw Error(CUDA_ERROR_INVALID_VALUE);
    Context& context = *stream->context;
    // It may have the memory that the stream frees before it.
    const uint64_t left = call.settings().memory_bytes - call.memory().used_bytes(context.gpu);
    if (bytesize > left) call.Await(stream->last);
    const Allocation& allocation =
        call.memory().AllocateDevice(context, Kind::kPooled, bytesize, kDeviceAlignment, true);
    call.Out(dptr) = allocation.region.address;
  });
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream) {
  return Enter(__func__, [&](Call& call) {
    const std::shared_ptr<Stream> stream = call.OwnStream(hStream);
    FindToFree(call, dptr, Kind::kPooled);
    call.memory().BeginFree(dptr);
    const HostCall free = {FreeInOrder, reinterpret_cast<void*>(dptr)};
    call.scheduler().Append(*stream, std::make_shared<Work>(free));
  });
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool_out, CUdevice dev) {
  return Enter(__func__, [&](Call& call) {
    call.Out(pool_out) = PoolOf(call.driver().contexts[call.GpuOf(dev)]);
  });
}

// A pool here keeps nothing back, so its threshold changes nothing.
CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void* value) {
  return Enter(__func__, [&](Call& call) {
    auto& contexts = call.driver().contexts;
    const auto owner = std::ranges::find(contexts, pool, PoolOf);
    call.Require(owner != contexts.end() && owner->primary, "pool ", pool, " was never made");
    call.Require(attr == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, "the attribute is not simulated");
    call.Require(value != nullptr, "the value is null");
  });
}

CUresult cuMemHostAlloc(void** pp, size_t bytesize, unsigned int Flags) {
  constexpr unsigned kFlags =
      CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
  return Enter(__func__, [&](Call& call) {
    Context& context = call.Current();
    call.Require((Flags & ~kFlags) == 0, "unknown flags");
    if (bytesize == 0) throw Error(CUDA_ERROR_INVALID_VALUE);
    const bool portable = (Flags & CU_MEMHOSTALLOC_PORTABLE) != 0;
    call.Out(pp) = call.memory().AllocatePinned(context, bytesize, portable).region.bytes.get();
  });
}

CUresult cuMemFreeHost(void* p) {
  return Enter(__func__, [&](Call& call) {
    if (p != nullptr) Free(call, reinterpret_cast<uint64_t>(p), Kind::kPinned);
  });
}

CUresult cuMemHostRegister(void* p, size_t bytesize, unsigned int Flags) {
  constexpr unsigned kFlags =
      CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_READ_ONLY;
  return Enter(__func__, [&](Call& call) {
    call.Require((Flags & ~kFlags) == 0, "unknown flags");
    call.memory().Register(call.Current(), p, bytesize, (Flags & CU_MEMHOSTREGISTER_READ_ONLY) == 0,
                           (Flags & CU_MEMHOSTREGISTER_PORTABLE) != 0);
  });
}

CUresult cuMemHostUnregister(void* p) {
  return Enter(__func__,
               [&](Call& call) { Free(call, reinterpret_cast<uint64_t>(p), Kind::kRegistered); });
}

CUresult cuPointerGetAttributes(unsigned int numAttributes, CUpointer_attribute* attributes,
                                void** data, CUdeviceptr ptr) {
  return Enter(__func__, [&](Call& call) {
    for (unsigned i = 0; i < numAttributes; ++i) Describe(call, ptr, attributes[i], data[i]);
  });
}

}  // extern "C"

}  // namespace halyard::sim::cuda
