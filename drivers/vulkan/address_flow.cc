#include "drivers/vulkan/address_flow.h"

#include <spirv/unified1/GLSL.std.450.h>

namespace halyard::vulkan {
namespace {

bool IsAccessChain(spv::Op op) {
  return op == spv::OpAccessChain || op == spv::OpInBoundsAccessChain ||
         op == spv::OpPtrAccessChain || op == spv::OpInBoundsPtrAccessChain;
}

// Returns true if `op` is an atomic that changes its target and has a result.
bool IsAtomicUpdate(spv::Op op) {
  return (op >= spv::OpAtomicExchange && op <= spv::OpAtomicXor) || op == spv::OpAtomicFAddEXT ||
         op == spv::OpAtomicFMinEXT || op == spv::OpAtomicFMaxEXT;
}

}  // namespace

AddressFlow::AddressFlow(const Module& module, const EntryPoint& entry, uint32_t block)
    : module_(module), block_(block), pending_{{.function = entry.function}} {
  // Tracing each call separately can take exponential time, so the words to visit are bounded.
  size_t budget =
      (1 << 16) + ((1 << 20) + 4 * module.words().size()) / module.entry_points().size();
  for (const uint32_t id : entry.declarations) {
    const Instruction variable = module.Definition(id);
    if (variable.op() != spv::OpVariable || variable.size() <= 4) continue;
    const Node initializer = NodeOf(variable[4]);
    Flow(initializer, NodeOf(id));
  }
  while (is_complete_ && !pending_.empty()) {
    const Call call = std::move(pending_.back());
    pending_.pop_back();
    Visit(call, budget);
  }
  MarkWritten();
}

Mutability AddressFlow::OfVariable(uint32_t variable) const {
  return Classify(declarations_, variable, is_complete_);
}

Mutability AddressFlow::OfArgument(uint32_t member) const {
  return Classify(arguments_, member, is_complete_ && !written_[kAllArguments]);
}

Mutability AddressFlow::Classify(const Nodes& nodes, uint32_t key, bool is_certain) const {
  const auto found = nodes.find(key);
  if (found != nodes.end() && written_[found->second]) return Mutability::kMutable;
  return is_certain ? Mutability::kConst : Mutability::kUnknown;
}

void AddressFlow::Visit(const Call& call, size_t& budget) {
  locals_ = {};
  size_t parameters = 0;
  for (const Instruction instruction : module_.BodyOf(call.function)) {
    if (budget < instruction.size()) {
      is_complete_ = false;
      return;
    }
    budget -= instruction.size();
    if (instruction.op() != spv::OpFunctionParameter) {
      Add(instruction, call);
    } else if (parameters < call.arguments.size()) {
      locals_[instruction[2]] = call.arguments[parameters++];
    }
  }
}

void AddressFlow::Add(Instruction instruction, const Call& call) {
  switch (static_cast<uint32_t>(instruction.op())) {
    case spv::OpStore:
    case spv::OpCooperativeMatrixStoreNV:
    case kOpMatrixStore:
    case kOpMatrixStoreTensor:
      return Write(instruction[1], NodeOf(instruction[2]));
    case spv::OpAtomicStore:
      return Write(instruction[1], NodeOf(instruction[4]));
    case spv::OpCopyMemory:
      return Write(instruction[1], ContentOf(instruction[2]));
    case spv::OpReturnValue:
      return Flow(NodeOf(instruction[1]), call.result);
    case spv::OpFunctionCall: {
      Call callee = {.function = instruction[3], .result = NodeOf(instruction[2])};
      for (const uint32_t id : instruction.words(4)) {
        callee.arguments.push_back(NodeOf(id));
      }
      return pending_.push_back(std::move(callee));
    }
    default:
      if (instruction.result_type() != 0) AddResult(instruction);
  }
}

void AddressFlow::AddResult(Instruction instruction) {
  const spv::Op op = instruction.op();
  const uint32_t id = instruction[2];
  if (IsAccessChain(op) || op == spv::OpCopyObject) {
    // An index only selects a part of the base, so it carries no address.
    const Node base = NodeOf(instruction[3]);
    if (!IsLocal(id)) return Flow(base, NodeOf(id));
    locals_[id] = base;
    return;
  }
  const Node result = NodeOf(id);
  if (op == spv::OpLoad || op == spv::OpAtomicLoad) return Flow(ContentOf(instruction[3]), result);
  if (IsAtomicUpdate(op)) {
    Write(instruction[3], NodeOf(instruction.words().back()));
    if (op == spv::OpAtomicCompareExchange) Write(instruction[3], NodeOf(instruction[7]));
    return Flow(kMemory, result);
  }
  // Modf and Frexp write a second result through a pointer.
  if (op == spv::OpExtInst && instruction.size() == 7 && module_.PointeeOf(instruction[6]) != 0 &&
      (instruction[4] == GLSLstd450Modf || instruction[4] == GLSLstd450Frexp)) {
    return Write(instruction[6], NodeOf(instruction[5]));
  }
  // Neither a condition nor the length of an array carries an address.
  if (module_.Definition(instruction[1]).op() == spv::OpTypeBool || op == spv::OpArrayLength) {
    return;
  }
  ForEachId(instruction, [&](uint32_t operand) {
    if (module_.Definition(operand).op() != spv::OpFunction) return Flow(NodeOf(operand), result);
    // A matrix operation calls this function, with values that it has loaded or been given.
    pending_.push_back({operand, std::vector<Node>(instruction.size(), result), result});
  });
}

void AddressFlow::Write(uint32_t pointer, Node value) {
  const bool is_local = IsLocal(pointer);
  if (!is_local) Flow(NodeOf(pointer), kWrites);
  Flow(value, is_local ? NodeOf(pointer) : kMemory);
}

AddressFlow::Node AddressFlow::ContentOf(uint32_t pointer) {
  if (IsLocal(pointer)) return NodeOf(pointer);
  if (block_ == 0) return kMemory;
  // The walk goes back to the pointer to the whole block, if there is one, and keeps the index that
  // selects its member.
  constexpr int kMaxSteps = 256;
  uint32_t member = 0;
  for (int step = 0; module_.PointeeOf(pointer) != block_; ++step) {
    const Instruction chain = module_.Definition(pointer);
    if (step == kMaxSteps) return kAllArguments;
    if (!IsAccessChain(chain.op()) && chain.op() != spv::OpCopyObject) return kMemory;
    if (chain.size() > 4) member = chain.op() <= spv::OpInBoundsAccessChain ? chain[4] : 0;
    pointer = chain[3];
  }
  const Instruction index = module_.Definition(member);
  return index.op() == spv::OpConstant ? NodeIn(arguments_, index[3]) : kAllArguments;
}

// Returns true if `pointer` points into a variable that belongs to one invocation. Logical
// addressing fixes which variable that is, so the pointer shares the variable's node.
bool AddressFlow::IsLocal(uint32_t pointer) const {
  if (module_.PointeeOf(pointer) == 0) return false;
  const uint32_t storage = module_.TypeOf(pointer)[2];
  return storage == spv::StorageClassFunction || storage == spv::StorageClassPrivate;
}

AddressFlow::Node AddressFlow::NewNode() {
  sources_.emplace_back();
  return static_cast<Node>(sources_.size() - 1);
}

AddressFlow::Node AddressFlow::NodeIn(Nodes& nodes, uint32_t key) {
  const auto [entry, is_new] = nodes.try_emplace(key);
  if (is_new) entry->second = NewNode();
  return entry->second;
}

AddressFlow::Node AddressFlow::NodeOf(uint32_t id) {
  return NodeIn(module_.IsDeclaration(id) ? declarations_ : locals_, id);
}

void AddressFlow::MarkWritten() {
  written_.resize(sources_.size());
  for (std::vector<Node> reached = {kWrites}; !reached.empty();) {
    const Node node = reached.back();
    reached.pop_back();
    if (written_[node]) continue;
    written_[node] = true;
    reached.insert(reached.end(), sources_[node].begin(), sources_[node].end());
  }
}

}  // namespace halyard::vulkan
