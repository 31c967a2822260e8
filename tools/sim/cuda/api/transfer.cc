// Copies, fills, and the words that streams write and wait for.

#include "tools/sim/cuda/api/transfer.h"

#include <memory>

namespace halyard::sim::cuda {
namespace {

enum class Side { kAny, kHost, kDevice };

struct End {
  End(CUdeviceptr pointer, Side expected) : address(pointer), side(expected) {}
  explicit End(const void* pointer) : End(reinterpret_cast<uint64_t>(pointer), Side::kHost) {}

  bool on_device() const { return Memory::IsDeviceAddress(address); }

  uint64_t address;
  Side side;
};

// The `size` bytes at `end`, which one allocation must hold unless they may be pageable.
ptx::Region Resolve(const Call& call, End end, uint64_t size, bool may_be_pageable) {
  const uint64_t address = end.address;
  call.Require(end.side != Side::kHost || !end.on_device(), Hex{address}, " is not host memory");
  const Allocation* allocation = call.memory().Find(address);
  if (allocation == nullptr) {
    call.Require(!end.on_device() && end.side != Side::kDevice, "no allocation holds ",
                 Hex{address});
    call.Require(may_be_pageable, Hex{address}, " is pageable, so the copy would block");
    return {address, size, {std::shared_ptr<void>(), reinterpret_cast<std::byte*>(address)}, true};
  }
  call.Require(allocation->IsReachableFrom(call.Current()), Hex{address},
               " is another context's, and is neither portable nor open to peer access");
  const ptx::Region& whole = allocation->region;
  const uint64_t offset = address - whole.address;
  call.Require(size <= whole.size - offset, size, " bytes at ", Hex{address},
               " pass the end of their allocation");
  // The host writes a module's constants.
  const bool writable = whole.writable || allocation->kind == Allocation::Kind::kVariable;
  return {address, size, {whole.bytes, whole.bytes.get() + offset}, writable};
}

Copy CheckCopy(const Call& call, End to, End from, uint64_t size, bool synchronous) {
  const Copy copy = {Resolve(call, to, size, synchronous), Resolve(call, from, size, synchronous)};
  call.Require(copy.to.writable, Hex{to.address}, " is read-only");
  call.Require(to.address - from.address >= size && from.address - to.address >= size,
               "the two ranges overlap");
  return copy;
}

void Transfer(Call& call, End to, End from, uint64_t size, CUstream handle, bool synchronous) {
  if (call.CaptureOf(handle) == nullptr) call.OwnStream(handle);
  if (size == 0) return;
  const auto task =
      call.Enqueue(handle, std::make_shared<Work>(CheckCopy(call, to, from, size, synchronous)));
  // Whatever the function is called, hardware never waits for a copy within the device, and always
  // for one within the host.
  if (to.on_device() && from.on_device()) return;
  if (synchronous || (!to.on_device() && !from.on_device())) call.Await(task);
}

template <typename T>
void Set(Call& call, CUdeviceptr address, T value, uint64_t count, CUstream handle) {
  if (call.CaptureOf(handle) == nullptr) call.OwnStream(handle);
  call.Require(address % sizeof(T) == 0, Hex{address}, " is not aligned to ", sizeof(T), " bytes");
  call.Require(count <= UINT64_MAX / sizeof(T), "the size overflows");
  if (count == 0) return;
  const uint32_t pattern = value * (UINT32_MAX / static_cast<T>(UINT32_MAX));
  const Fill fill = {Resolve(call, {address, Side::kDevice}, count * sizeof(T), false), pattern};
  call.Require(fill.to.writable, Hex{address}, " is read-only");
  call.Enqueue(handle, std::make_shared<Work>(fill));
}

ptx::Region ResolveWord(const Call& call, CUstream stream, CUdeviceptr address, unsigned flags) {
  call.OwnStream(stream);
  call.Require(flags == 0, "flags are not simulated");
  call.Require(address % sizeof(uint64_t) == 0, Hex{address}, " is not aligned to 8 bytes");
  return Resolve(call, {address, Side::kDevice}, sizeof(uint64_t), false);
}

}  // namespace

Copy MakeCopy(const Call& call, CUdeviceptr to, CUdeviceptr from, uint64_t size) {
  return CheckCopy(call, {to, Side::kAny}, {from, Side::kAny}, size, false);
}

extern "C" {

CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr addr, cuuint64_t value,
                              unsigned int flags) {
  return Enter(__func__, [&](Call& call) {
    const auto task = call.Enqueue(
        stream, std::make_shared<Work>(Signal{ResolveWord(call, stream, addr, flags), value}));
    auto& writes = call.driver().signals[addr];
    while (!writes.empty() && writes.begin()->second->done) writes.erase(writes.begin());
    writes[value] = task;
  });
}

// CUDA's scheduler does not see this wait, and could put a later write behind it.
CUresult cuStreamWaitValue64(CUstream stream, CUdeviceptr addr, cuuint64_t value,
                             unsigned int flags) {
  return Enter(__func__, [&](Call& call) {
    const ptx::Region word = ResolveWord(call, stream, addr, flags);
    if (__atomic_load_n(reinterpret_cast<const uint64_t*>(word.bytes.get()), __ATOMIC_ACQUIRE) >=
        value)
      return;
    const auto& writes = call.driver().signals[addr];
    const auto write = writes.lower_bound(value);
    call.Require(write != writes.end(),
                 "no stream has been told to write the value yet, so the wait may deadlock");
    call.Enqueue(stream, nullptr, write->second);
  });
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream) {
  return Enter(__func__, [&](Call& call) {
    Transfer(call, {dst, Side::kAny}, {src, Side::kAny}, ByteCount, hStream, false);
  });
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void* srcHost, size_t ByteCount) {
  return Enter(__func__, [&](Call& call) {
    Transfer(call, {dstDevice, Side::kDevice}, End(srcHost), ByteCount, nullptr, true);
  });
}

CUresult cuMemcpyDtoH(void* dstHost, CUdeviceptr srcDevice, size_t ByteCount) {
  return Enter(__func__, [&](Call& call) {
    Transfer(call, End(dstHost), {srcDevice, Side::kDevice}, ByteCount, nullptr, true);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
  return Enter(__func__, [&](Call& call) { Set(call, dstDevice, uc, N, hStream); });
}

CUresult cuMemsetD16Async(CUdeviceptr dstDevice, unsigned short us, size_t N, CUstream hStream) {
  return Enter(__func__, [&](Call& call) { Set(call, dstDevice, us, N, hStream); });
}

CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned int ui, size_t N, CUstream hStream) {
  return Enter(__func__, [&](Call& call) { Set(call, dstDevice, ui, N, hStream); });
}

}  // extern "C"

}  // namespace halyard::sim::cuda
