#include "hal/src/check/shadow.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace halyard::internal::check {

template <typename Visit>
void Shadow::ForEachCell(ByteRange range, Visit visit) {
  if (run_.id != 0) EndRun();
  // Gives the lower part.
  const auto cut = [this](Cells::iterator cell, uint64_t at) {
    const auto lower = cells_.emplace_hint(cell, at, cell->second);
    cell->second.begin = at;
    return lower;
  };
  auto cell = cells_.upper_bound(range.begin);
  if (cell->second.begin < range.begin) cut(cell, range.begin);
  for (;; ++cell) {
    if (cell->first > range.end) cell = cut(cell, range.end);
    visit(cell);
    if (cell->first == range.end) return;
  }
}

Shadow::Finding Shadow::Inspect(ByteRange range, Mode mode, const Clock& clock,
                                const Lanes& lanes) {
  if (run_.id != 0) EndRun();
  Finding finding;
  for (auto next = cells_.upper_bound(range.begin);; ++next) {
    const auto& [end, cell] = *next;
    finding.all_written &= cell.written;
    if (!lanes.Precedes(cell.write.stamp, clock)) finding.rival = &cell.write;
    if (IsExclusive(mode)) {
      for (const Event& read : cell.reads) {
        if (!lanes.Precedes(read.stamp, clock)) finding.rival = &read;
      }
    }
    if (finding.rival != nullptr) {
      finding.range = {std::max(cell.begin, range.begin), std::min(end, range.end)};
      return finding;
    }
    if (end >= range.end) return finding;
  }
}

std::optional<ByteRange> Shadow::FindUnwritten(ByteRange range) const {
  std::optional<ByteRange> gap;
  for (auto next = cells_.upper_bound(range.begin);; ++next) {
    const auto& [end, cell] = *next;
    if (!cell.written) {
      gap = {gap ? gap->begin : std::max(cell.begin, range.begin), std::min(end, range.end)};
    }
    if (end >= range.end || (gap && cell.written)) return gap;
  }
}

void Shadow::Note(ByteRange range, const Event& event, const Clock& clock, const Lanes& lanes) {
  if (IsExclusive(event.action.mode)) {
    ForEachCell(range, [&](Cells::iterator position) {
      Cell& cell = position->second;
      cell.written = IsWrite(event.action.mode);
      cell.write = event;
      cell.reads.clear();
      if (cell.begin == range.begin) return;
      if (const auto before = std::prev(position); before->second.claims == cell.claims) {
        cell.begin = before->second.begin;
        cells_.erase(before);
      }
    });
  } else {
    ForEachCell(range, [&](Cells::iterator position) {
      std::vector<Event>& reads = position->second.reads;
      std::erase_if(reads, [&](const Event& read) { return lanes.Precedes(read.stamp, clock); });
      reads.push_back(event);
    });
  }
  CompactIfDue(lanes);
}

void Shadow::NoteRun(uint64_t id, Stamp stamp) {
  if (!IsInRun(id, stamp.lane)) run_ = {id, stamp};
  run_.latest = stamp.time;
}

void Shadow::EndRun() {
  const Run run = std::exchange(run_, Run());
  if (run.latest == run.first.time) return;
  const auto move_later = [&run](Event& event) {
    if (event.stamp.lane == run.first.lane && event.stamp.time == run.first.time) {
      event.stamp.time = run.latest;
    }
  };
  for (auto& [end, cell] : cells_) {
    move_later(cell.write);
    std::ranges::for_each(cell.reads, move_later);
  }
}

void Shadow::Claim(ByteRange range, bool written) {
  ForEachCell(range, [written](Cells::iterator position) {
    ++position->second.claims;
    position->second.written |= written;
  });
}

void Shadow::Unclaim(ByteRange range, const Lanes& lanes) {
  ForEachCell(range, [](Cells::iterator position) {
    Cell& cell = position->second;
    if (--cell.claims == 0) cell = {.begin = cell.begin};
  });
  CompactIfDue(lanes);
}

void Shadow::Forget(ByteRange range) {
  ForEachCell(range, [](Cells::iterator position) {
    Cell& cell = position->second;
    cell = {.begin = cell.begin, .claims = cell.claims};
  });
}

void Shadow::CompactIfDue(const Lanes& lanes) {
  constexpr size_t kFewCells = 256;
  if (cells_.size() < 2 * compacted_size_ + kFewCells) return;
  const auto seen = [&lanes](const Event& event) { return lanes.Seen(event.stamp); };
  const auto is_quiet = [&seen](const Cell& cell) {
    return seen(cell.write) && std::ranges::all_of(cell.reads, seen);
  };
  for (auto next = std::next(cells_.begin()); next != cells_.end(); ++next) {
    const Cell& before = std::prev(next)->second;
    Cell& cell = next->second;
    if (before.claims == cell.claims && before.written == cell.written && is_quiet(before) &&
        is_quiet(cell)) {
      cell.begin = before.begin;
      cells_.erase(std::prev(next));
    }
  }
  compacted_size_ = cells_.size();
}

}  // namespace halyard::internal::check
