#include "tools/sim/amdgpu/isa/instructions/table.h"

namespace halyard::sim::amdgpu::isa {

std::string Name(Encoding encoding) {
  constexpr const char* kNames[] = {"SOP1", "SOP2",    "SOPC",   "SOPK", "SOPP",  "SMEM",
                                    "VOP1", "VOP2",    "VOPC",   "VOP3", "VOP3P", "DS",
                                    "FLAT", "SCRATCH", "GLOBAL", "MUBUF"};
  return kNames[static_cast<int>(encoding)];
}

const Table& Table::Get() {
  // Never destroyed, since kernels may run while the process exits.
  static const Table* const kTable = [] {
    auto* table = new Table;
    for (const auto add : {AddComparisons, AddControl, AddConversions, AddCrossLane, AddIntegers,
                           AddLds, AddMatrices, AddMemory, AddPacked, AddReals, AddScalars}) {
      add(*table);
    }
    return table;
  }();
  return *kTable;
}

const Opcode* Table::Find(Encoding encoding, unsigned number, Target target) const {
  for (auto [row, end] = rows_.equal_range({encoding, number}); row != end; ++row) {
    const Opcode& opcode = row->second;
    if (target >= opcode.first_target && target <= opcode.last_target) return &opcode;
  }
  return nullptr;
}

Opcode& Section::Add(unsigned number, std::string_view name, Execute execute) const {
  Opcode& opcode = table_.rows_.emplace(std::pair(encoding_, number), Opcode())->second;
  opcode.name = name;
  opcode.encoding = encoding_;
  opcode.number = number;
  opcode.execute = execute;
  return opcode;
}

void Nothing(Wave& /*wave*/, const Instruction& /*instruction*/) {}

}  // namespace halyard::sim::amdgpu::isa
