#include "hal/core/scheduling/failed_writes.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "hal/core/base/errors.h"

namespace halyard::internal {

// A storage owns its one mark, which spans all its failed writes.
struct FailedWrite {
  bool is_reported() const { return failure.stage() == Failure::Stage::kReported; }

  Failure failure;
  uint64_t begin_bytes = 0;
  uint64_t end_bytes = 0;
  Region region = {};  // The marked bytes, for comparison with other imports of them.
};

struct FailedWrites::List {
  std::vector<std::weak_ptr<const FailedWrite>> all;
  size_t changes_until_pruning = 0;
};

namespace {

template <typename Visit>
void ForEachWrite(const Work& work, Visit visit) HALYARD_SCHEDULING {
  for (const MemoryAccess& recorded : work.recording().accesses()) {
    const MemoryAccess access = work.bindings.Resolve(recorded);
    if (access.writes() && access.size_bytes != 0) visit(access);
  }
}

}  // namespace

void FailedWrites::Mark(const Work& work, const Failure& failure) {
  ForEachWrite(work, [&failure](const MemoryAccess& write) HALYARD_SCHEDULING {
    std::shared_ptr<FailedWrite>& mark = write.storage->failed_write;
    if (!mark || mark->is_reported()) {
      mark = std::make_shared<FailedWrite>(FailedWrite{failure, write.offset_bytes});
      if (list_ == nullptr) list_ = new List;
      list_->all.emplace_back(mark);
    }
    mark->begin_bytes = std::min(mark->begin_bytes, write.offset_bytes);
    mark->end_bytes = std::max(mark->end_bytes, write.offset_bytes + write.size_bytes);
    mark->region = write.storage->RegionAt(mark->begin_bytes, mark->end_bytes - mark->begin_bytes);
  });
  if (list_ != nullptr) Prune();
}

void FailedWrites::DropMarksUnder(const Work& work) {
  ForEachWrite(work, [](const MemoryAccess& write) {
    std::shared_ptr<FailedWrite>& mark = write.storage->failed_write;
    if (mark && mark->failure.stage() != Failure::Stage::kUnreported &&
        write.offset_bytes <= mark->begin_bytes &&
        write.offset_bytes + write.size_bytes >= mark->end_bytes) {
      mark.reset();
    }
  });
  Prune();
}

// With n marks, pruning scans them once in n calls, so its amortized cost is constant.
void FailedWrites::Prune() {
  if (list_->changes_until_pruning-- != 0) return;
  std::erase_if(list_->all, [](const std::weak_ptr<const FailedWrite>& each) {
    const std::shared_ptr<const FailedWrite> mark = each.lock();
    return !mark || mark->is_reported();
  });
  list_->changes_until_pruning = list_->all.size();
  if (list_->all.empty()) delete std::exchange(list_, nullptr);
}

absl::Status FailedWrites::Report(const Region& region) {
  if (list_ == nullptr) return absl::OkStatus();
  for (const std::weak_ptr<const FailedWrite>& each : list_->all) {
    const std::shared_ptr<const FailedWrite> mark = each.lock();
    if (!mark || mark->is_reported() || !mark->region.Overlaps(region)) continue;
    return Within(mark->failure.Report(Failure::Stage::kReportedForMemory),
                  "work that was to write it has failed");
  }
  return absl::OkStatus();
}

void FailedWrites::Forget() { delete std::exchange(list_, nullptr); }

}  // namespace halyard::internal
