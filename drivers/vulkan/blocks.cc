#include "drivers/vulkan/blocks.h"

#include <algorithm>
#include <map>
#include <optional>
#include <span>

#include "halyard/driver/align.h"
#include "halyard/driver/errors.h"
#include "halyard/status_macros.h"
#include "spirv_abi.h"

namespace halyard::vulkan {
namespace {

using driver::Printable;
using spirv_abi::kGlobalAlignment;

// Rounds each member's size up as the host's struct is padded, unless a scalar layout has put the
// next member there. It also checks the layout, which the validator does not for a block that is
// reached by address.
absl::Status PadMembers(const Module& module, std::span<Member> members) {
  std::multimap<uint64_t, Member*> by_offset;
  for (Member& member : members) {
    if (member.size_bytes != 0) by_offset.emplace(member.offset_bytes, &member);
  }
  for (auto next = by_offset.begin(); next != by_offset.end();) {
    Member& member = *(next++)->second;
    const uint64_t available_bytes =
        next != by_offset.end() ? next->first - member.offset_bytes : UINT64_MAX;
    const uint32_t scalar_bytes = module.ScalarBytes(member.type);
    // Offsets stay as they were compiled when a constant makes an array longer.
    const uint64_t needed_bytes = module.IsSettable(member.type) ? member.size_bytes : scalar_bytes;
    if (available_bytes < needed_bytes || !driver::IsAligned(member.offset_bytes, scalar_bytes)) {
      return driver::Invalid("'", Printable(member.name),
                             "' is misaligned or overlaps another member");
    }
    member.size_bytes = std::min(driver::AlignUp(member.size_bytes, scalar_bytes), available_bytes);
  }
  return absl::OkStatus();
}

absl::Status NoFixedSize(const Member& member) {
  return driver::Invalid("'", Printable(member.name), "' must have a fixed size");
}

}  // namespace

absl::StatusOr<std::vector<Member>> MembersOf(const Module& module, const TypeSizes& sizes,
                                              uint32_t block) {
  const std::span<const uint32_t> types = module.Definition(block).words(2);
  std::vector<Member> members;
  for (uint32_t i = 0; i < types.size(); ++i) {
    const Member& member = members.emplace_back(
        Member{.name = std::string(module.NameOf(block, i)),
               .type = types[i],
               .offset_bytes = module.Decoration(block, spv::DecorationOffset, i).value_or(0),
               .size_bytes = sizes.OfMember(block, i)});
    const bool may_be_empty =
        module.IsSettable(member.type) || module.Definition(member.type).op() == spv::OpTypeStruct;
    if (member.size_bytes == 0 && !may_be_empty) return NoFixedSize(member);
  }
  HALYARD_RETURN_IF_ERROR(PadMembers(module, members));
  return members;
}

void Globals::Reserve(uint64_t size_bytes) {
  size_bytes_ = driver::AlignUp(size_bytes, kGlobalAlignment);
}

bool Globals::Declare(const std::string& name, uint32_t offset_bytes, uint64_t size_bytes) {
  if (!indices_.try_emplace(name, all_.size()).second) return false;
  all_.push_back({.name = name, .size_bytes = size_bytes});
  offsets_.push_back(offset_bytes);
  return true;
}

absl::Status Globals::Add(const Module& module) {
  for (const EntryPoint& entry : module.entry_points()) {
    std::optional<TypeSizes> sizes;
    for (const uint32_t id : entry.declarations) {
      const uint32_t block = module.PointeeOf(id);
      if (module.Decoration(id, spv::DecorationDescriptorSet) != kGlobalsSet ||
          module.Definition(block).op() != spv::OpTypeStruct) {
        continue;
      }
      if (!sizes) sizes.emplace(module, entry, std::span<const Constant>());
      HALYARD_ASSIGN_OR_RETURN(const std::vector<Member> members, MembersOf(module, *sizes, block));
      for (const Member& member : members) {
        HALYARD_RETURN_IF_ERROR(module.IsSettable(member.type) ? NoFixedSize(member) : Add(member));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status Globals::Add(const Member& member) {
  if (member.name.empty()) {
    return driver::Invalid(
        "a kernel's globals have lost their names; compile it without -O, or with -g");
  }
  if (!Declare(member.name, static_cast<uint32_t>(size_bytes_), member.size_bytes)) {
    const uint64_t known_bytes = all_[indices_[member.name]].size_bytes;
    if (known_bytes == member.size_bytes) return absl::OkStatus();
    return driver::Invalid("global '", Printable(member.name), "' has ", member.size_bytes,
                           " bytes here and ", known_bytes, " in another kernel");
  }
  size_bytes_ += driver::AlignUp(member.size_bytes, kGlobalAlignment);
  if (size_bytes_ <= UINT32_MAX) return absl::OkStatus();
  return driver::Invalid("global '", Printable(member.name), "' takes the globals past 4 GiB");
}

std::vector<uint32_t> Globals::OffsetsOf(const Module& module, uint32_t block) const {
  std::vector<uint32_t> offsets;
  for (uint32_t i = 0; i + 2 < module.Definition(block).size(); ++i) {
    const auto found = indices_.find(std::string(module.NameOf(block, i)));
    if (found != indices_.end()) offsets.push_back(offsets_[found->second]);
  }
  return offsets;
}

}  // namespace halyard::vulkan
