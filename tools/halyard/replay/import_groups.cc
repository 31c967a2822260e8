#include "tools/halyard/replay/import_groups.h"

#include <algorithm>
#include <utility>

namespace halyard::tools {

void ImportGroups::Add(format::Id buffer, uint64_t begin_address, uint64_t end_address) {
  auto group = std::make_shared<ImportGroup>(ImportGroup{begin_address, end_address, {buffer}, 1});
  if (!groups_.emplace(buffer, group).second) return;
  live_members_.insert(buffer);
  auto next = live_groups_.upper_bound(begin_address);
  while (next != live_groups_.end() && next->second->begin_address < end_address) {
    std::shared_ptr<ImportGroup> smaller = std::move(next->second);
    next = live_groups_.erase(next);
    if (smaller->members.size() > group->members.size()) std::swap(smaller, group);
    group->begin_address = std::min(group->begin_address, smaller->begin_address);
    group->end_address = std::max(group->end_address, smaller->end_address);
    group->live_count += smaller->live_count;
    for (const format::Id member : smaller->members) {
      group->members.push_back(member);
      groups_[member] = group;
    }
  }
  live_groups_[group->end_address] = group;
}

void ImportGroups::Release(format::Id object) {
  if (live_members_.erase(object) == 0) return;
  ImportGroup& group = *groups_.at(object);
  if (--group.live_count != 0) return;
  live_groups_.erase(group.end_address);
  if (group.members.size() == 1) groups_.erase(object);
}

const ImportGroup* ImportGroups::Find(format::Id buffer) const {
  const auto found = groups_.find(buffer);
  const bool shares = found != groups_.end() && found->second->members.size() > 1;
  return shares ? found->second.get() : nullptr;
}

}  // namespace halyard::tools
