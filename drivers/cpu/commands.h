// Runs command lists on the worker pool.

#ifndef DRIVERS_CPU_COMMANDS_H_
#define DRIVERS_CPU_COMMANDS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "drivers/cpu/machine.h"
#include "drivers/cpu/saved_stacks.h"
#include "drivers/cpu/worker_pool.h"
#include "drivers/cpu/workgroup_runner.h"
#include "halyard/driver/commands.h"

namespace halyard::cpu {

// All the commands between two barriers make one run of the pool. Lists need no compiling.
class Interpreter {
 public:
  Interpreter(WorkerPool& pool, const Machine& machine)
      : pool_(pool), workers_{machine, pool.size()} {}

  // Reserves scratch memory for each worker.
  absl::Status Reserve();

  // After an error, the interpreter must not be used again.
  absl::Status Run(const driver::CommandList& list, const driver::Bindings& bindings);

 private:
  struct Fill {
    std::byte* to;
    uint64_t size_bytes;
    uint64_t pattern;
  };

  struct Copy {
    std::byte* to;
    const std::byte* from;
    uint64_t size_bytes;
  };

  // A command as a range of the pool's items, which are workgroups or pieces of a fill or a copy.
  struct Task {
    std::variant<Grid, Fill, Copy> action;
    uint64_t begin;
    uint64_t end;
  };

  void Add(const driver::FillCommand& command);
  void Add(const driver::CopyCommand& command);
  void Add(const driver::DispatchCommand& command);
  void Add(const driver::TimestampCommand& command);
  void AddGrid(const driver::DispatchCommand& command, const std::array<uint32_t, 3>& counts);
  template <typename Action>
  void AddTask(const Action& action, uint64_t items);

  void RunTasks();
  void RunItems(uint32_t worker, uint64_t begin, uint64_t end);

  WorkerPool& pool_;
  WorkerGroup workers_;
  std::unique_ptr<driver::Buffer> scratch_;
  std::vector<std::unique_ptr<WorkgroupRunner>> runners_;

  const driver::CommandList* list_ = nullptr;
  driver::Bindings bindings_;
  const std::byte* arguments_ = nullptr;
  std::vector<std::byte> patched_arguments_;
  std::vector<Task> tasks_;
  uint32_t max_threads_ = 0;  // That of the latest dispatch. Fills and copies keep to it too.
  bool is_alone_ = false;     // The current command is alone between barriers, so it needs no task.
  const driver::Kernel* last_kernel_ = nullptr;  // The last kernel in the current list.
  uint64_t epoch_ = 0;
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_COMMANDS_H_
