#include "tools/compiler/spirv/data.h"

#include <algorithm>

#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Base64.h"
#include "llvm/Support/Endian.h"
#include "spirv_abi.h"
#include "tools/compiler/spirv/error.h"
#include "tools/compiler/spirv/pointers.h"

namespace halyard::compiler {
namespace {

constexpr uint64_t kMaxDataBytes = 1 << 30;
constexpr uint64_t kNoteBytes = 3 << 10;

}  // namespace

void Data::RefuseVariable(const llvm::GlobalVariable& variable, const llvm::Twine& why) const {
  const std::string message =
      ("the variable '" + llvm::demangle(variable.getName()) + "' " + why).str();
  if (user_ != nullptr) Fail(*user_, message);
  Fail(message);
}

void Data::Write(const llvm::GlobalVariable& variable, const llvm::Constant& value,
                 uint64_t offset_bytes, Content& content) const {
  const llvm::DataLayout& layout = variable.getDataLayout();
  if (value.isNullValue() || llvm::isa<llvm::UndefValue>(value)) return;
  llvm::Type* type = value.getType();
  if (const auto* numbers = llvm::dyn_cast<llvm::ConstantDataSequential>(&value)) {
    const llvm::StringRef bytes = numbers->getRawDataValues();
    content.bytes.replace(offset_bytes, bytes.size(), bytes);
    return;
  }
  if (type->isAggregateType() || type->isVectorTy()) {
    auto* members = llvm::dyn_cast<llvm::StructType>(type);
    for (unsigned i = 0; const llvm::Constant* part = value.getAggregateElement(i); ++i) {
      const uint64_t place = members != nullptr
                                 ? layout.getStructLayout(members)->getElementOffset(i)
                                 : i * layout.getTypeAllocSize(part->getType());
      Write(variable, *part, offset_bytes + place, content);
    }
    return;
  }
  const llvm::Constant* number = &value;
  const auto* expression = llvm::dyn_cast<llvm::ConstantExpr>(&value);
  if (expression != nullptr && expression->getOpcode() == llvm::Instruction::IntToPtr) {
    number = expression->getOperand(0);
  }
  llvm::APInt bits;
  llvm::GlobalValue* target = nullptr;
  if (llvm::isa<llvm::ConstantInt>(number)) {
    bits = number->getUniqueInteger();
  } else if (const auto* real = llvm::dyn_cast<llvm::ConstantFP>(number)) {
    bits = real->getValueAPF().bitcastToAPInt();
  } else if (llvm::IsConstantOffsetFromGlobal(const_cast<llvm::Constant*>(number), target, bits,
                                              layout) &&
             llvm::isa<llvm::GlobalVariable>(target) && !IsShared(*target)) {
    content.addresses[offset_bytes] = llvm::cast<llvm::GlobalVariable>(target);
  } else {
    RefuseVariable(variable, "holds the address of a function or of workgroup memory");
  }
  const unsigned size_bytes = layout.getTypeStoreSize(type);
  llvm::StoreIntToMemory(bits.zextOrTrunc(8 * size_bytes),
                         reinterpret_cast<uint8_t*>(&content.bytes[offset_bytes]), size_bytes);
}

uint64_t Data::Add(const llvm::GlobalVariable& variable, const Content& content,
                   uint64_t alignment) {
  const uint64_t start = llvm::alignTo(bytes_.size(), alignment);
  bytes_.resize(start);
  bytes_ += content.bytes;
  offsets_[&variable] = start;  // The variable may hold its own address.
  for (const auto& [place, target] : content.addresses) {
    const uint64_t target_offset = Place(*target);
    char* address = &bytes_[start + place];
    llvm::support::endian::write64le(address,
                                     llvm::support::endian::read64le(address) + target_offset);
    addresses_.push_back(start + place);
  }
  return start;
}

uint64_t Data::OffsetOf(const llvm::GlobalVariable& variable, const llvm::Instruction* user) {
  user_ = user;
  return Place(variable);
}

uint64_t Data::Place(const llvm::GlobalVariable& variable) {
  if (const auto found = offsets_.find(&variable); found != offsets_.end()) return found->second;
  if (variable.isDeclaration()) RefuseVariable(variable, "has no definition");
  const llvm::DataLayout& layout = variable.getDataLayout();
  const uint64_t size_bytes =
      std::max<uint64_t>(layout.getTypeAllocSize(variable.getValueType()), 1);
  const uint64_t alignment = variable.getPointerAlignment(layout).value();
  if (bytes_.size() + size_bytes > kMaxDataBytes) {
    RefuseVariable(variable, "takes the kernels' variables past Vulkan's limit of 1 GiB");
  }
  if (alignment > spirv_abi::kGlobalAlignment) {
    RefuseVariable(variable, "is aligned to more than Vulkan's limit of 256 bytes");
  }
  Content content = {std::string(size_bytes, '\0')};
  Write(variable, *variable.getInitializer(), 0, content);

  if (!variable.isConstant()) {
    const auto [global, is_new] =
        globals_.try_emplace(variable.getName().str(), Global{0, content.bytes});
    if (is_new) global->second.offset_bytes = Add(variable, content, spirv_abi::kGlobalAlignment);
    if (global->second.initial_bytes != content.bytes) {
      RefuseVariable(variable,
                     "has a size or an initial value that depends on a device's features");
    }
    return offsets_[&variable] = global->second.offset_bytes;
  }
  if (!content.addresses.empty()) return Add(variable, content, alignment);
  const llvm::StringRef name = variable.hasAtLeastLocalUnnamedAddr() ? "" : variable.getName();
  const auto [constant, is_new] = constants_.try_emplace({content.bytes, alignment, name.str()});
  if (is_new) constant->second = Add(variable, content, alignment);
  return offsets_[&variable] = constant->second;
}

std::vector<std::string> Data::Notes() const {
  using llvm::Twine;
  if (bytes_.empty()) return {};
  std::vector<std::string> notes = {(spirv_abi::kDataNote + Twine(bytes_.size())).str()};
  for (const auto& [name, global] : globals_) {
    notes.push_back((spirv_abi::kGlobalNote + Twine(global.offset_bytes) + " " +
                     Twine(global.initial_bytes.size()) + " " + name)
                        .str());
  }
  for (size_t at = 0; (at = bytes_.find_first_not_of('\0', at)) != std::string::npos;
       at += kNoteBytes) {
    const llvm::StringRef piece = llvm::StringRef(bytes_).substr(at, kNoteBytes).rtrim('\0');
    notes.push_back((spirv_abi::kBytesNote + Twine(at) + " " + llvm::encodeBase64(piece)).str());
  }
  for (const uint64_t at : addresses_) notes.push_back((spirv_abi::kAddressNote + Twine(at)).str());
  return notes;
}

}  // namespace halyard::compiler
