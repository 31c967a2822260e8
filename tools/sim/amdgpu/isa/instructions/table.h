// Every instruction that the interpreter knows, under its name in LLVM's assembler.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_TABLE_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_TABLE_H_

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "tools/sim/amdgpu/isa/grid.h"
#include "tools/sim/amdgpu/isa/instruction.h"

namespace halyard::sim::amdgpu::isa {

std::string Name(Encoding encoding);

class Table {
 public:
  using Rows = std::multimap<std::pair<Encoding, unsigned>, Opcode>;

  static const Table& Get();

  // Null if the target has no such instruction, or the interpreter has not.
  const Opcode* Find(Encoding encoding, unsigned number, Target target) const;

  const Rows& rows() const { return rows_; }

 private:
  friend class Section;

  Rows rows_;
};

// Adds the rows of one encoding.
class Section {
 public:
  Section(Table& table, Encoding encoding) : table_(table), encoding_(encoding) {}

  Opcode& Add(unsigned number, std::string_view name, Execute execute) const;

 private:
  Table& table_;
  Encoding encoding_;
};

// Adds the rows of one encoding that differ only in their access. `prefix` begins each name.
class MemorySection {
 public:
  MemorySection(Table& table, Encoding encoding, const char* prefix, Execute execute)
      : section_(table, encoding), prefix_(prefix), execute_(execute) {}

  Opcode& Add(unsigned number, std::string_view name, const Access& access) const {
    Opcode& opcode = section_.Add(number, std::string(prefix_).append(name), execute_);
    opcode.access = access;
    return opcode;
  }

 private:
  Section section_;
  const char* prefix_;
  Execute execute_;
};

// For hints, and for what concerns only caches, which the interpreter does not have.
void Nothing(Wave& wave, const Instruction& instruction);

// Each is in a file of its own.
void AddComparisons(Table& table);
void AddControl(Table& table);
void AddConversions(Table& table);
void AddCrossLane(Table& table);
void AddIntegers(Table& table);
void AddLds(Table& table);
void AddMatrices(Table& table);
void AddMemory(Table& table);
void AddPacked(Table& table);
void AddReals(Table& table);
void AddScalars(Table& table);

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_INSTRUCTIONS_TABLE_H_
