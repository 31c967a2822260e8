#include "drivers/cpu/commands.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "drivers/cpu/buffer.h"
#include "drivers/cpu/executable.h"
#include "halyard/driver/errors.h"
#include "halyard/status_macros.h"

namespace halyard::cpu {
namespace {

// The smallest piece of a fill or a copy that is worth handing to another worker.
constexpr uint64_t kPieceBytes = 256 << 10;

uint64_t PieceCount(uint64_t size_bytes) { return (size_bytes + kPieceBytes - 1) / kPieceBytes; }

std::byte* PointerTo(const driver::Range& range) {
  return reinterpret_cast<std::byte*>(range.address);
}

void FillBytes(std::byte* to, uint64_t size_bytes, uint64_t pattern) {
  if (pattern == (pattern & 0xff) * 0x0101010101010101) {
    std::memset(to, static_cast<int>(pattern & 0xff), size_bytes);
    return;
  }
  std::array<uint64_t, 8> line;
  line.fill(pattern);
  for (; size_bytes >= sizeof(line); size_bytes -= sizeof(line), to += sizeof(line)) {
    std::memcpy(to, line.data(), sizeof(line));
  }
  std::memcpy(to, line.data(), size_bytes);
}

[[gnu::cold, gnu::noinline]] void ReportCounts(Fault& fault, std::array<uint32_t, 3> counts,
                                               std::string_view label) {
  fault.Report(
      absl::StrCat("the indirect workgroup counts ", absl::StrJoin(counts, "x"),
                   label.empty() ? "" : absl::StrCat(" of the dispatch ", driver::Quoted(label)),
                   " are over the limit of ", absl::StrJoin(kMaxWorkgroups, "x")));
}

}  // namespace

absl::Status Interpreter::Reserve() {
  static_assert(WorkgroupRunner::kScratchBytes % (64 << 10) == 0, "a whole number of any page");
  HALYARD_ASSIGN_OR_RETURN(scratch_, ReservePages(workers_.size * WorkgroupRunner::kScratchBytes));
  for (uint32_t worker = 0; worker < workers_.size; ++worker) {
    runners_.push_back(std::make_unique<WorkgroupRunner>(
        workers_, scratch_->data() + worker * WorkgroupRunner::kScratchBytes));
  }
  return absl::OkStatus();
}

// Everything is inlined, since the calls that lead to a small kernel would cost more than it does.
[[gnu::flatten]] absl::Status Interpreter::Run(const driver::CommandList& list,
                                               const driver::Bindings& bindings) {
  list_ = &list;
  bindings_ = bindings;
  last_kernel_ = nullptr;
  arguments_ = list.arguments.data();
  if (!list.patches.empty()) {
    patched_arguments_ = list.arguments;
    driver::ApplyPatches(list.patches, bindings, patched_arguments_.data());
    arguments_ = patched_arguments_.data();
  }
  const auto end = list.commands.end();
  for (auto command = list.commands.begin(); command != end; ++command) {
    const bool ends_group = command + 1 == end || command[1].barrier;
    is_alone_ = ends_group && tasks_.empty();
    std::visit([this](const auto& action) { Add(action); }, command->action);
    if (ends_group) RunTasks();
    if (workers_.fault.happened()) return workers_.fault.status();
  }
  return absl::OkStatus();
}

void Interpreter::Add(const driver::FillCommand& command) {
  const driver::Range to = bindings_.Resolve(command.to);
  AddTask(Fill{PointerTo(to), to.size_bytes, command.pattern}, PieceCount(to.size_bytes));
}

void Interpreter::Add(const driver::CopyCommand& command) {
  const driver::Range from = bindings_.Resolve(command.from);
  AddTask(Copy{PointerTo(bindings_.Resolve(command.to)), PointerTo(from), from.size_bytes},
          PieceCount(from.size_bytes));
}

void Interpreter::Add(const driver::DispatchCommand& command) {
  if (const auto* counts = std::get_if<0>(&command.workgroups)) return AddGrid(command, *counts);
  std::array<uint32_t, 3> counts;
  const driver::Range source = bindings_.Resolve(std::get<1>(command.workgroups));
  std::memcpy(counts.data(), PointerTo(source), sizeof(counts));
  if (std::ranges::count(counts, 0U) != 0) return;
  if (std::ranges::equal(counts, kMaxWorkgroups, std::less_equal())) {
    return AddGrid(command, counts);
  }
  ReportCounts(workers_.fault, counts, list_->LabelOf(command));
}

void Interpreter::AddGrid(const driver::DispatchCommand& command,
                          const std::array<uint32_t, 3>& counts) {
  const std::array<uint32_t, 3>& size = command.shape.size;
  if (command.kernel != last_kernel_) {
    last_kernel_ = command.kernel;
    ++epoch_;
  }
  const Grid grid = {static_cast<const Kernel*>(command.kernel)->entry(),
                     arguments_ + command.arguments.first,
                     {counts[0], counts[1], counts[2]},
                     {size[0], size[1], size[2]},
                     epoch_};
  const uint64_t workgroups = uint64_t{counts[0]} * counts[1] * counts[2];
  max_threads_ = command.max_threads;
  if (command.cooperative) [[unlikely]] {
    RunTasks();  // Each workgroup needs a worker of its own.
    pool_.EnableReserve();
    max_threads_ = 0;
  } else if (!is_alone_) {
    return AddTask(grid, workgroups);
  }
  if (workgroups == 0) return;
  pool_.Run(workgroups, max_threads_, [this, &grid](uint32_t worker, uint64_t begin, uint64_t end) {
    runners_[worker]->Run(grid, begin, end);
  });
}

void Interpreter::Add(const driver::TimestampCommand& command) {
  RunTasks();
  const auto now = std::chrono::nanoseconds(driver::Clock::now().time_since_epoch()).count();
  std::memcpy(PointerTo(bindings_.Resolve(command.to)), &now, sizeof(now));
}

template <typename Action>
void Interpreter::AddTask(const Action& action, uint64_t items) {
  const uint64_t begin = tasks_.empty() ? 0 : tasks_.back().end;
  if (items != 0) tasks_.push_back({action, begin, begin + items});
}

void Interpreter::RunTasks() {
  if (tasks_.empty()) return;
  pool_.Run(tasks_.back().end, max_threads_, [this](uint32_t worker, uint64_t begin, uint64_t end) {
    RunItems(worker, begin, end);
  });
  tasks_.clear();
}

void Interpreter::RunItems(uint32_t worker, uint64_t begin, uint64_t end) {
  for (auto task = std::ranges::upper_bound(tasks_, begin, {}, &Task::end); begin < end; ++task) {
    const uint64_t first = begin - task->begin;
    begin = std::min(end, task->end);
    const uint64_t last = begin - task->begin;
    const uint64_t offset = first * kPieceBytes;
    if (const Grid* grid = std::get_if<Grid>(&task->action)) {
      runners_[worker]->Run(*grid, first, last);
    } else if (const Fill* fill = std::get_if<Fill>(&task->action)) {
      FillBytes(fill->to + offset, std::min(last * kPieceBytes, fill->size_bytes) - offset,
                fill->pattern);
    } else {
      const Copy& copy = std::get<Copy>(task->action);
      std::memmove(copy.to + offset, copy.from + offset,
                   std::min(last * kPieceBytes, copy.size_bytes) - offset);
    }
  }
}

}  // namespace halyard::cpu
