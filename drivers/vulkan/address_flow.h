// Finds which of a kernel's buffers its code may write.

#ifndef HALYARD_DRIVERS_VULKAN_ADDRESS_FLOW_H_
#define HALYARD_DRIVERS_VULKAN_ADDRESS_FLOW_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "drivers/vulkan/module.h"
#include "halyard/reflection.h"

namespace halyard::vulkan {

// Traces the address of each write back to its possible sources, through arithmetic, variables,
// memory and calls. The analysis ignores the order of instructions, and treats a variable or a
// composite as a whole. Each call is traced separately, so that a function that is called with
// several pointers does not mix them up.
class AddressFlow {
 public:
  // `block` is the struct type of the kernel's arguments, or 0.
  AddressFlow(const Module& module, const EntryPoint& entry, uint32_t block);

  // These return kConst if no written address derives from `variable` or from the argument
  // `member`, and kUnknown if the analysis could not tell.
  Mutability OfVariable(uint32_t variable) const;
  Mutability OfArgument(uint32_t member) const;

 private:
  // A node stands for a value, or for the content of a Function or Private variable.
  using Node = uint32_t;
  using Nodes = absl::flat_hash_map<uint32_t, Node>;

  // These nodes exist from the start.
  static constexpr Node kWrites = 0;        // The addresses that are written to.
  static constexpr Node kMemory = 1;        // The content of buffers and workgroup memory.
  static constexpr Node kAllArguments = 2;  // The block of arguments, loaded in one piece.

  // One call of a function.
  struct Call {
    uint32_t function = 0;
    std::vector<Node> arguments = {};
    Node result = kMemory;
  };

  void Visit(const Call& call, size_t& budget);
  void Add(Instruction instruction, const Call& call);
  void AddResult(Instruction instruction);
  void Write(uint32_t pointer, Node value);
  Node ContentOf(uint32_t pointer);
  bool IsLocal(uint32_t pointer) const;

  Node NewNode();
  Node NodeIn(Nodes& nodes, uint32_t key);
  Node NodeOf(uint32_t id);
  void Flow(Node from, Node to) { sources_[to].push_back(from); }
  void MarkWritten();
  Mutability Classify(const Nodes& nodes, uint32_t key, bool is_certain) const;

  const Module& module_;
  const uint32_t block_;
  std::vector<std::vector<Node>> sources_{kAllArguments + 1};  // Indexed by destination node.
  std::vector<Call> pending_;
  Nodes locals_;        // Keyed by id, for the current call.
  Nodes declarations_;  // Keyed by id.
  Nodes arguments_;     // Keyed by member index.
  bool is_complete_ = true;
  std::vector<bool> written_;  // True for each node that flows to `kWrites`.
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_ADDRESS_FLOW_H_
