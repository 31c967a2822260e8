// The table's numbers and names against LLVM's disassembler.

#include "tools/sim/amdgpu/isa/decoder.h"

#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "tools/sim/amdgpu/isa/instructions/table.h"
#include "tools/sim/amdgpu/isa/testing/built.h"
#include "tools/sim/testing/functions.h"
#include "tools/sim/testing/inputs.h"
#include "tools/sim/text.h"

namespace halyard::sim::amdgpu::isa {
namespace {

// Encodings of the opcode with various operands, of which LLVM accepts some.
std::vector<uint64_t> Guesses(const Opcode& opcode) {
  const uint64_t n = opcode.number;
  constexpr uint64_t kTwoVectors = Join(0, 256 | 256 << 9);
  constexpr uint64_t kHighHalves = Join(1 << 14, 3 << 27);
  constexpr uint64_t kNoBase = Join(0, 0x7f << 16);
  const auto vop3 = [](uint64_t number) { return 0xd000'0000 | number << 16 | kTwoVectors; };
  switch (opcode.encoding) {
    case Encoding::kSop1:
      return {0xbe80'0000 | n << 8};
    case Encoding::kSop2:
      return {0x8000'0000 | n << 23, 0x8000'00ff | n << 23};
    case Encoding::kSopc:
      return {0xbf00'0000 | n << 16};
    case Encoding::kSopk:
      return {0xb000'0001 | n << 23};
    case Encoding::kSopp:
      return {0xbf80'0000 | n << 16};
    case Encoding::kSmem:
      return {0xc000'0000 | n << 18};
    case Encoding::kVop1:
      return {0x7e00'0100 | n << 9, 0x7e00'0000 | n << 9};
    case Encoding::kVop2:
      return {0x100 | n << 25, vop3(256 + n)};
    case Encoding::kVopc:
      return {0x7c00'0100 | n << 17, vop3(n)};
    case Encoding::kVop3:
      return {vop3(n), 0xd000'0000 | n << 16 | Join(0, 256), 0xd000'0000 | n << 16};
    case Encoding::kVop3p:
      if (opcode.operands == Operands::kMatrices) return {vop3(896 + n) | Join(0, 256 << 18)};
      return {vop3(896 + n) | kHighHalves, 0xd380'0000 | n << 16 | Join(0, 256) | kHighHalves};
    case Encoding::kDs:
      return {0xd800'0000 | n << 17};
    case Encoding::kFlat:
      return {0xdc00'0000 | n << 18};
    case Encoding::kScratch:
      return {0xdc00'4000 | n << 18};
    case Encoding::kGlobal:
      return {0xdc00'8000 | n << 18 | kNoBase};
    case Encoding::kMubuf:
      return {0xe000'0000 | n << 18};
  }
  return {};
}

struct Disassembled {
  std::string name;
  uint64_t bits = 0;
  unsigned size_bytes = 0;
};

// From `name operands ; encoding: [0x01,0x02,...]`.
Disassembled Parse(const std::string& line) {
  Disassembled result;
  std::istringstream(line) >> result.name;
  if (result.name.ends_with("_e32") || result.name.ends_with("_e64")) {
    result.name.resize(result.name.size() - 4);
  }
  std::istringstream bytes(line.substr(line.rfind('[')));
  char separator = 0;
  for (uint64_t byte = 0; bytes >> separator >> std::hex >> byte; ++result.size_bytes) {
    result.bits |= byte << (8 * result.size_bytes);
  }
  return result;
}

std::vector<Disassembled> Disassemble(const std::vector<uint64_t>& instructions,
                                      const std::string& processor) {
  const std::string stem = SIM_BUILT_FOLDER "/table-" + processor;
  std::ofstream input(stem + ".txt");
  for (const uint64_t bits : instructions) {
    input << '[';
    for (unsigned first = 0; first < 64; first += 8) input << Hex{Field(bits, first, 8)} << ' ';
    input << "]\n";
  }
  input.close();
  // It fails on the guesses that are wrong, and prints the rest.
  const std::string command =
      Text("'" SIM_LLVM_MC "' -disassemble -show-encoding -triple=amdgcn -mcpu=", processor, " <'",
           stem, ".txt' >'", stem, ".s' 2>/dev/null");
  EXPECT_NE(std::system(command.c_str()), -1);  // NOLINT(bugprone-command-processor)
  std::vector<Disassembled> results;
  std::ifstream output(stem + ".s");
  for (std::string line; std::getline(output, line);) {
    if (line.find("encoding:") != std::string::npos) results.push_back(Parse(line));
  }
  return results;
}

class DecoderTest : public testing::TestWithParam<Build> {};

TEST_P(DecoderTest, EveryRowHasTheNameAndSizeThatLlvmGivesIt) {
  const auto& [target, processor] = GetParam();
  std::set<std::string> unconfirmed;
  std::vector<uint64_t> instructions;
  for (const auto& [key, opcode] : Table::Get().rows()) {
    if (target < opcode.first_target || target > opcode.last_target) continue;
    EXPECT_EQ(Table::Get().Find(opcode.encoding, opcode.number, target), &opcode) << opcode.name;
    unconfirmed.insert(opcode.name);
    for (const uint64_t bits : Guesses(opcode)) instructions.push_back(bits);
  }
  for (const Disassembled& theirs : Disassemble(instructions, processor)) {
    const Instruction ours = Decode(theirs.bits, target);
    EXPECT_EQ(ours.opcode->name, theirs.name);
    EXPECT_EQ(ours.size_bytes, theirs.size_bytes) << theirs.name;
    unconfirmed.erase(theirs.name);
  }
  EXPECT_THAT(unconfirmed, testing::IsEmpty());
}

TEST_P(DecoderTest, RandomWordsDecodeOrAreRefusedAsIllegal) {
  int decoded = 0;
  for (const uint64_t word : samples::RandomWords(4000, 25)) {
    try {
      decoded +=
          Decode(samples::Stir(1, word), GetParam().target).opcode->execute != nullptr ? 1 : 0;
    } catch (const Fault& fault) {
      ASSERT_EQ(fault.kind(), Fault::Kind::kIllegalInstruction);
    }
  }
  EXPECT_GT(decoded, 2000);
}

INSTANTIATE_TEST_SUITE_P(Targets, DecoderTest,
                         testing::Values(Build{Target::kGfx908, "gfx908"}, kGfx90a, kGfx942,
                                         kGfx950));

}  // namespace
}  // namespace halyard::sim::amdgpu::isa
