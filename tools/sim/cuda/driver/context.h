// Contexts, and the objects that they own.

#ifndef HALYARD_TOOLS_SIM_CUDA_DRIVER_CONTEXT_H_
#define HALYARD_TOOLS_SIM_CUDA_DRIVER_CONTEXT_H_

#include <cuda.h>

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <vector>

namespace halyard::sim::cuda {

struct Context;
struct Task;

// What a handle names.
struct Object {
  virtual ~Object() = default;

  // For a leak report; null for a part of another object.
  virtual const char* kind() const { return nullptr; }

  Context* context = nullptr;  // Null for graphs, which belong to none.
};

struct Stream : Object {
  const char* kind() const override { return "stream"; }

  std::shared_ptr<Task> last;
  std::deque<std::shared_ptr<Task>> launch_queue;  // The latest commands, some of which are done.
  bool blocking = true;                            // Ordered with the null stream.
};

struct Event : Object {
  const char* kind() const override { return "event"; }

  std::shared_ptr<Task> record;
};

// It is never freed, so that a stale handle can be recognized.
struct Context {
  int gpu = 0;
  bool primary = false;
  int references = 0;  // It exists while there are any.
  CUresult error = CUDA_SUCCESS;
  std::set<const Context*> peers;  // Those whose device memory it may use.
  std::shared_ptr<Stream> null_stream;
  std::vector<std::weak_ptr<Stream>> blocking_streams;
  std::map<uint64_t, const Task*> pending;  // By the order of submission.
};

}  // namespace halyard::sim::cuda

#endif  // HALYARD_TOOLS_SIM_CUDA_DRIVER_CONTEXT_H_
