// A plugin with its own copy of Halyard, as an engine's Python extension would be.

#include <cstdint>
#include <span>

#include "cts_portable_kernels.h"
#include "halyard/halyard.h"

namespace halyard::cts {
namespace {

// Starts every kind of thread that the library has, and leaves work in flight and work held.
absl::Status UseDevice(const char* uri) {
  HALYARD_ASSIGN_OR_RETURN(const Device device, OpenDevice(uri));
  HALYARD_ASSIGN_OR_RETURN(const Queue queue, device.CreateQueue());
  HALYARD_ASSIGN_OR_RETURN(const Executable program, device.LoadExecutable(cts_portable_kernels()));
  HALYARD_ASSIGN_OR_RETURN(const Kernel count, program.FindKernel("count"));
  HALYARD_ASSIGN_OR_RETURN(const Buffer counter, device.Allocate(sizeof(uint32_t)));
  HALYARD_RETURN_IF_ERROR(queue.Fill(counter, 0));
  HALYARD_RETURN_IF_ERROR(queue.Call([] { return absl::OkStatus(); }));
  HALYARD_RETURN_IF_ERROR(queue.Dispatch(count, {.workgroups = {64}}, {counter}));
  uint32_t result = 0;
  HALYARD_RETURN_IF_ERROR(queue.Download(std::as_writable_bytes(std::span(&result, 1)), counter));
  if (result != 64) return absl::InternalError("the kernel gave a wrong count");
  const Semaphore gate;
  HALYARD_RETURN_IF_ERROR(queue.Dispatch(count, {.workgroups = {64}}, {counter}));
  return queue.Barrier({.wait = {gate.At(1)}});
}

}  // namespace

extern "C" void CtsUseDevice(const char* uri, absl::Status* status) { *status = UseDevice(uri); }

}  // namespace halyard::cts
