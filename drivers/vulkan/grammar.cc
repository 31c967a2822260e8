#include "drivers/vulkan/grammar.h"

#include <bit>
#include <cstring>
#include <string>

namespace halyard::vulkan {
namespace {

// The capabilities of the newer instructions.
enum : uint16_t {
  kBitcastExtract = 4232,
  kQuadControl = 5087,
  kConversionsExt = 5429,
  kReductions = 5430,
  kConversions = 5431,
  kPerElement = 5432,
  kMatrixTensors = 5433,
  kCoordinate = 5438,
  kTensors = 5439,
  kMatrix = 6022,
  kReplicate = 6024,
  kFma = 6030,
  kSplitBarrier = 6141,
  kDotHalfToFloat = 6912,
  kDotHalfToHalf = 6913,
  kDotBFloat16 = 6914,
  kDotFloat8 = 6915,
};

// The table is sorted by opcode.
constexpr NewerInstruction kNewerInstructions[] = {
    {4195, {kBitcastExtract}, 'i', "in"},  // OpBitcastExtractEXT
    {kOpFma, {kFma}, 'i', "==="},
    {kOpTypeMatrix, {kMatrix}, 't', "tcccc"},
    {kOpMatrixLoad, {kMatrix}, 'x', "pcn?m"},
    {kOpMatrixStore, {kMatrix}, '-', "pxcn?m"},
    {kOpMatrixMulAdd, {kMatrix}, 'x', "xxx?l"},
    {kOpMatrixLength, {kMatrix}, 'n', "t"},
    {kOpConstantReplicate, {kReplicate}, 'i', "i"},
    {kOpSpecConstantReplicate, {kReplicate}, 'i', "i"},
    {kOpConstructReplicate, {kReplicate}, 'i', "i"},
    {5110, {kQuadControl}, 'i', "="},                   // OpGroupNonUniformQuadAllKHR
    {5111, {kQuadControl}, 'i', "="},                   // OpGroupNonUniformQuadAnyKHR
    {5293, {kConversions, kConversionsExt}, 'x', "x"},  // OpCooperativeMatrixConvertNV
    {5363, {kCoordinate}, 'i', "xn"},                   // OpCooperativeMatrixGetCoordinateEXT
    {5366, {kReductions}, 'x', "xlf"},                  // OpCooperativeMatrixReduceNV
    {5367, {kMatrixTensors}, 'x', "p=iml?a*"},          // OpCooperativeMatrixLoadTensorNV
    {kOpMatrixStoreTensor, {kMatrixTensors}, '-', "pximl?a*"},
    {5369, {kPerElement}, 'x', "xf?i*"},  // OpCooperativeMatrixPerElementOpNV
    {kOpTypeTensorLayout, {kTensors}, 't', "cc"},
    {kOpTypeTensorView, {kTensors}, 't', "cc?c*"},
    {5372, {kTensors}, 'i', ""},                          // OpCreateTensorLayoutNV
    {5373, {kTensors}, 'i', "=n*"},                       // OpTensorLayoutSetDimensionNV
    {5374, {kTensors}, 'i', "=n*"},                       // OpTensorLayoutSetStrideNV
    {5375, {kTensors}, 'i', "=n*"},                       // OpTensorLayoutSliceNV
    {5376, {kTensors}, 'i', "=n"},                        // OpTensorLayoutSetClampValueNV
    {5377, {kTensors}, 'i', ""},                          // OpCreateTensorViewNV
    {5378, {kTensors}, 'i', "=n*"},                       // OpTensorViewSetDimensionNV
    {5379, {kTensors}, 'i', "=n*"},                       // OpTensorViewSetStrideNV
    {5382, {kTensors}, 'i', "=nnnn"},                     // OpTensorViewSetClipNV
    {5384, {kTensors}, 'i', "=n*"},                       // OpTensorLayoutSetBlockSizeNV
    {5390, {kConversions}, 'x', "x"},                     // OpCooperativeMatrixTransposeNV
    {6142, {kSplitBarrier}, '-', "ccc"},                  // OpControlBarrierArriveEXT
    {6143, {kSplitBarrier}, '-', "ccc"},                  // OpControlBarrierWaitEXT
    {6916, {kDotHalfToFloat, kDotBFloat16}, 'i', "ii="},  // OpFDot2MixAcc32VALVE
    {6917, {kDotHalfToHalf, kDotBFloat16}, 'i', "ii="},   // OpFDot2MixAcc16VALVE
    {6918, {kDotFloat8}, 'i', "ii="},                     // OpFDot4MixAcc32VALVE
};
static_assert(std::ranges::is_sorted(kNewerInstructions, {}, &NewerInstruction::op));

struct ResultWords {
  bool has_result = false;
  bool has_type = false;
};

ResultWords ResultWordsOf(spv::Op op) {
  if (const NewerInstruction* newer = FindNewer(op)) {
    return {newer->result != '-', newer->result != '-' && newer->result != 't'};
  }
  if (op == kOpExtInstWithForwardRefs) return {true, true};
  ResultWords words;
  spv::HasResultAndType(op, &words.has_result, &words.has_type);
  return words;
}

// Returns a signature that tells only which operands are ids.
Signature SignatureOf(spv::Op op) {
  if (const NewerInstruction* newer = FindNewer(op)) return newer->signature;
  if (op == spv::OpGroupNonUniformBallotBitCount ||
      (op >= spv::OpGroupNonUniformIAdd && op <= spv::OpGroupNonUniformLogicalXor) ||
      (op >= spv::OpGroupIAdd && op <= spv::OpGroupSMax) ||
      (op >= spv::OpGroupIAddNonUniformAMD && op <= spv::OpGroupSMaxNonUniformAMD)) {
    return "ili*";
  }
  switch (op) {
    case spv::OpConstant:
    case spv::OpExtInstImport:
    case spv::OpSpecConstant:
    case spv::OpString:
    case spv::OpTypeFloat:
    case spv::OpTypeInt:
      return "l*";
    case spv::OpFunction:
    case spv::OpSpecConstantOp:
    case spv::OpTypePointer:
    case spv::OpVariable:
      return "li*";
    case spv::OpArrayLength:
    case spv::OpCompositeExtract:
    case spv::OpLine:
    case spv::OpSelectionMerge:
    case spv::OpTypeImage:
    case spv::OpTypeMatrix:
    case spv::OpTypeVector:
      return "il*";
    case spv::OpCompositeInsert:
    case spv::OpLoopMerge:
    case spv::OpSDot:
    case spv::OpSUDot:
    case spv::OpSwitch:
    case spv::OpUDot:
    case spv::OpVectorShuffle:
      return "iil*";
    case spv::OpBranchConditional:
    case spv::OpSDotAccSat:
    case spv::OpSUDotAccSat:
    case spv::OpUDotAccSat:
      return "iiil*";
    case spv::OpExtInst:
      return "ili*";
    case spv::OpLoad:
      return "im";
    case spv::OpCopyMemory:
    case spv::OpStore:
      return "iim*";
    case spv::OpCooperativeMatrixLoadNV:
      return "iiim";
    case spv::OpCooperativeMatrixStoreNV:
      return "iiiim";
    default:
      return "i*";
  }
}

}  // namespace

std::string_view Instruction::Text(size_t first) const {
  const std::span<const uint32_t> rest = words(first);
  const std::string_view all(reinterpret_cast<const char*>(rest.data()), rest.size_bytes());
  return all.substr(0, all.find('\0'));
}

uint32_t Instruction::result() const {
  const auto [has_result, has_type] = ResultWordsOf(op());
  return has_result ? (*this)[has_type ? 2 : 1] : 0;
}

uint32_t Instruction::result_type() const { return ResultWordsOf(op()).has_type ? (*this)[1] : 0; }

std::vector<Instruction> InstructionsOf(std::span<const uint32_t> module) {
  std::vector<Instruction> instructions;
  for (size_t word = kHeaderWords; word < module.size(); word += instructions.back().size()) {
    instructions.emplace_back(&module[word]);
  }
  return instructions;
}

void Emit(std::vector<uint32_t>& out, spv::Op op, std::initializer_list<uint32_t> operands,
          std::span<const uint32_t> more) {
  const auto size = static_cast<uint32_t>(1 + operands.size() + more.size());
  out.push_back(size << spv::WordCountShift | op);
  out.insert(out.end(), operands);
  out.insert(out.end(), more.begin(), more.end());
}

void EmitExtension(std::vector<uint32_t>& out, std::string_view name) {
  std::vector<uint32_t> text(name.size() / sizeof(uint32_t) + 1);
  std::memcpy(text.data(), name.data(), name.size());
  Emit(out, spv::OpExtension, {}, text);
}

const NewerInstruction* FindNewer(spv::Op op) {
  if (op < kNewerInstructions[0].op) return nullptr;
  const auto* found =
      std::ranges::lower_bound(kNewerInstructions, uint32_t{op}, {}, &NewerInstruction::op);
  return found != std::end(kNewerInstructions) && found->op == op ? found : nullptr;
}

bool MatchOperands(Instruction instruction, Signature signature,
                   absl::FunctionRef<void(uint32_t id, char letter)> visit) {
  const auto [has_result, has_type] = ResultWordsOf(instruction.op());
  size_t word = 1 + (has_result ? 1 : 0) + (has_type ? 1 : 0);
  bool is_optional = false;
  for (size_t at = 0; at < signature.size(); ++at) {
    if (signature[at] == '?' || signature[at] == '*') is_optional = true;
    if (signature[at] == '?') continue;
    if (word >= instruction.size()) return is_optional && word == instruction.size();
    if (signature[at] == '*') --at;
    const char letter = signature[at];
    const uint32_t operand = instruction[word++];
    if (letter == 'm') {
      constexpr uint32_t kWithScope = uint32_t{spv::MemoryAccessMakePointerAvailableMask} |
                                      spv::MemoryAccessMakePointerVisibleMask;
      if ((operand & spv::MemoryAccessAlignedMask) != 0) ++word;
      for (int i = 0; i < std::popcount(operand & kWithScope); ++i) visit(instruction[word++], 'c');
    } else if (letter != 'l') {
      visit(operand, letter);
    }
  }
  return word == instruction.size();
}

void ForEachId(Instruction instruction, absl::FunctionRef<void(uint32_t id)> visit) {
  if (const uint32_t type = instruction.result_type()) visit(type);
  std::string nested;
  Signature signature = SignatureOf(instruction.op());
  if (instruction.op() == spv::OpSpecConstantOp) {
    signature = nested.append("l").append(
        SignatureOf(static_cast<spv::Op>(instruction[3] & spv::OpCodeMask)));
  }
  MatchOperands(instruction, signature, [visit](uint32_t id, char /*letter*/) { visit(id); });
}

}  // namespace halyard::vulkan
