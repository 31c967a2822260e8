#include "tools/compiler/spirv/error.h"

#include <cstdlib>

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Function.h"
#include "llvm/Support/raw_ostream.h"

namespace halyard::compiler {
namespace {

void PrintPlace(const llvm::DILocation& place) {
  llvm::errs() << place.getFilename() << ":" << place.getLine() << ":" << place.getColumn() << ": ";
}

}  // namespace

void Fail(const llvm::Twine& message) {
  llvm::errs() << "halyard-spirv: error: " << message << "\n";
  std::exit(EXIT_FAILURE);
}

void Refuse(const llvm::Instruction& instruction, const llvm::Twine& what) {
  Fail(instruction, "kernel '" + instruction.getFunction()->getName() + "' " + what +
                        ", which cannot be translated for Vulkan");
}

void Fail(const llvm::Instruction& instruction, const llvm::Twine& message) {
  const llvm::DILocation* place = instruction.getDebugLoc().get();
  for (const llvm::User* user : instruction.users()) {
    if (place == nullptr) place = llvm::cast<llvm::Instruction>(user)->getDebugLoc().get();
  }
  while (place != nullptr && place->getInlinedAt() != nullptr &&
         (place->getLine() == 0 || place->getFilename().contains("include/halyard/"))) {
    place = place->getInlinedAt();
  }
  if (place != nullptr && place->getLine() != 0) {
    PrintPlace(*place);
  } else if (const llvm::DISubprogram* start = instruction.getFunction()->getSubprogram()) {
    llvm::errs() << start->getFilename() << ":" << start->getLine() << ": ";
  }
  llvm::errs() << "error: " << message << "\n";
  while (place != nullptr && (place = place->getInlinedAt()) != nullptr) {
    PrintPlace(*place);
    llvm::errs() << "note: called from here\n";
  }
  std::exit(EXIT_FAILURE);
}

}  // namespace halyard::compiler
