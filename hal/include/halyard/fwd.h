// The types behind the public handles. Not part of the API.

#ifndef HALYARD_FWD_H_
#define HALYARD_FWD_H_

namespace halyard::internal {

struct Access;
struct CommandBufferState;
struct DeviceState;
class ExecutableState;
struct KernelState;
struct LogicalQueue;
struct SemaphoreState;
class Storage;

}  // namespace halyard::internal

#endif  // HALYARD_FWD_H_
