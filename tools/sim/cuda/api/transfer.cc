// Copies and fills.

#include <memory>

#include "tools/sim/cuda/api/call.h"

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

void Transfer(Call& call, End to, End from, uint64_t size, CUstream handle, bool synchronous) {
  call.OwnStream(handle);
  if (size == 0) return;
  const Copy copy = {Resolve(call, to, size, synchronous), Resolve(call, from, size, synchronous)};
  call.Require(copy.to.writable, Hex{to.address}, " is read-only");
  call.Require(to.address - from.address >= size && from.address - to.address >= size,
               "the two ranges overlap");
  const auto task = call.Enqueue(handle, std::make_shared<Work>(copy));
  // Whatever the function is called, hardware never waits for a copy within the device, and always
  // for one within the host.
  if (to.on_device() && from.on_device()) return;
  if (synchronous || (!to.on_device() && !from.on_device())) call.Await(task);
}

template <typename T>
void Set(Call& call, CUdeviceptr address, T value, uint64_t count, CUstream handle) {
  call.OwnStream(handle);
  call.Require(address % sizeof(T) == 0, Hex{address}, " is not aligned to ", sizeof(T), " bytes");
  call.Require(count <= UINT64_MAX / sizeof(T), "the size overflows");
  if (count == 0) return;
  const uint32_t pattern = value * (UINT32_MAX / static_cast<T>(UINT32_MAX));
  const Fill fill = {Resolve(call, {address, Side::kDevice}, count * sizeof(T), false), pattern};
  call.Require(fill.to.writable, Hex{address}, " is read-only");
  call.Enqueue(handle, std::make_shared<Work>(fill));
}

}  // namespace

extern "C" {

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
