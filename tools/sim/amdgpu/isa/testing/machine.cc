#include "tools/sim/amdgpu/isa/testing/machine.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "halyard/driver/elf_tables.h"
#include "tools/sim/amdgpu/isa/descriptor.h"

namespace halyard::sim::amdgpu::isa {
namespace {

constexpr size_t kPageBytes = 4096;

uint64_t AddressOf(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// As far as kernels read it.
struct DispatchPacket {
  uint32_t header_and_setup = 3 << 16;
  std::array<uint16_t, 3> workgroup_size;
  uint16_t reserved = 0;
  std::array<uint32_t, 3> grid_size;
  uint32_t private_segment_bytes;
  uint32_t group_segment_bytes;
};

struct HiddenArguments {
  std::array<uint32_t, 3> workgroups;
  std::array<uint16_t, 3> workgroup_size;
  std::array<uint16_t, 23> remainders_and_offsets = {};
  uint16_t dimensions = 3;
  std::array<uint16_t, 27> services = {};
  uint32_t dynamic_lds_bytes;
  std::array<uint32_t, 33> rest = {};
};
static_assert(offsetof(HiddenArguments, dynamic_lds_bytes) == 120);

void Relocate(std::byte* base, const Elf64_Rela& relocation, std::span<const Elf64_Sym> symbols) {
  constexpr uint32_t kAbsolute64 = 3;
  constexpr uint32_t kRelative64 = 13;
  const uint32_t type = ELF64_R_TYPE(relocation.r_info);
  if (type != kAbsolute64 && type != kRelative64) throw std::runtime_error("an unknown relocation");
  const uint64_t value =
      AddressOf(base) + symbols[ELF64_R_SYM(relocation.r_info)].st_value + relocation.r_addend;
  std::memcpy(base + relocation.r_offset, &value, sizeof(value));
}

}  // namespace

Machine::Machine(Target target, std::span<const std::byte> code_object) : target_(target) {
  const driver::ElfTables elf = driver::ElfTables::Read(code_object).value();
  size_t size = 0;
  for (const Elf64_Phdr& segment : elf.segments) {
    size = std::max(size, segment.p_vaddr + segment.p_memsz);
  }
  storage_.resize(size + 2 * kPageBytes);
  std::byte* base = storage_.data() + -AddressOf(storage_.data()) % kPageBytes;
  for (const Elf64_Phdr& segment : elf.segments) {
    if (segment.p_type != PT_LOAD) continue;
    std::ranges::copy(code_object.subspan(segment.p_offset, segment.p_filesz),
                      base + segment.p_vaddr);
    MapBytes({base + segment.p_vaddr, segment.p_memsz}, (segment.p_flags & PF_W) != 0,
             (segment.p_flags & PF_X) != 0);
  }
  for (const Elf64_Shdr& section : elf.sections) {
    if (section.sh_type == SHT_DYNSYM) {
      for (const Elf64_Sym& symbol : driver::ReadTable<Elf64_Sym>(elf.Content(section))) {
        symbols_.emplace(elf.String(section.sh_link, symbol.st_name).value(),
                         base + symbol.st_value);
      }
    } else if (section.sh_type == SHT_RELA) {
      const auto symbols = driver::ReadTable<Elf64_Sym>(elf.Content(elf.sections[section.sh_link]));
      for (const Elf64_Rela& relocation : driver::ReadTable<Elf64_Rela>(elf.Content(section))) {
        Relocate(base, relocation, symbols);
      }
    }
  }
}

std::byte* Machine::Symbol(const std::string& name) {
  const auto found = symbols_.find(name);
  if (found == symbols_.end()) throw std::runtime_error("the code object has no " + name);
  return found->second;
}

// The latest first, since the host may have reused an address.
Region Machine::Find(uint64_t address) {
  const auto found = std::find_if(regions_.rbegin(), regions_.rend(), [&](const Region& region) {
    return address - region.address < region.size;
  });
  return found == regions_.rend() ? Region() : *found;
}

void Machine::Append(std::vector<std::byte>& bytes, std::span<const std::byte> value,
                     size_t alignment) {
  const size_t offset = bytes.size() + -bytes.size() % alignment;
  bytes.resize(offset + value.size());
  std::ranges::copy(value, bytes.data() + offset);
}

void Machine::MapBytes(std::span<const std::byte> bytes, bool writable, bool executable) {
  const std::shared_ptr<std::byte> unowned(std::shared_ptr<void>(),
                                           const_cast<std::byte*>(bytes.data()));
  regions_.push_back({AddressOf(bytes.data()), bytes.size(), unowned, writable, executable});
}

void Machine::RunPacked(const std::string& kernel, const Shape& shape,
                        std::vector<std::byte> arguments) {
  const HiddenArguments hidden = {.workgroups = shape.workgroups,
                                  .workgroup_size = shape.workgroup_size,
                                  .dynamic_lds_bytes = shape.dynamic_lds_bytes};
  Append(arguments, std::as_bytes(std::span(&hidden, 1)), 8);

  const auto* descriptor = reinterpret_cast<const Descriptor*>(Symbol(kernel + ".kd"));
  Launch launch = {.target = target_,
                   .workgroup_size = shape.workgroup_size,
                   .private_segment_bytes = descriptor->private_segment_bytes + shape.stack_bytes,
                   .group_segment_bytes = descriptor->group_segment_bytes + shape.dynamic_lds_bytes,
                   .kernel_object = AddressOf(descriptor),
                   .kernarg_address = AddressOf(Map(std::as_const(arguments))),
                   .dispatch_id = runs_,
                   .seed = ++runs_};
  for (size_t axis = 0; axis < 3; ++axis) {
    launch.grid_size[axis] =
        shape.workgroups[axis] * shape.workgroup_size[axis] - shape.short_by[axis];
  }
  const std::array packet = {DispatchPacket{.workgroup_size = launch.workgroup_size,
                                            .grid_size = launch.grid_size,
                                            .private_segment_bytes = launch.private_segment_bytes,
                                            .group_segment_bytes = launch.group_segment_bytes}};
  launch.packet_address = AddressOf(Map(packet));

  Grid grid(launch, *this);
  while (!grid.Step()) {
  }
  regions_.resize(regions_.size() - 2);
}

}  // namespace halyard::sim::amdgpu::isa
