// The types behind the public handles. Not part of the API.

#ifndef HALYARD_FWD_H_
#define HALYARD_FWD_H_

namespace halyard::internal {

struct Access;
class CommandBufferState;
class DeviceState;
class ExecutableState;
struct KernelState;
struct LogicalQueue;
class SemaphoreState;
class Storage;

}  // namespace halyard::internal

#endif  // HALYARD_FWD_H_
