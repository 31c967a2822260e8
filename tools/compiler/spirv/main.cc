// halyard-spirv: translates kernels from clang's LLVM IR to SPIR-V for Vulkan. The compile driver
// runs it; docs/vulkan.md describes what it takes.
//
// For each level of device, program.cc links and optimizes the sources, and expand.cc simplifies
// what is left. Then each kernel becomes a module: pointers.cc finds what its pointers refer to,
// structure.cc nests its blocks, and instructions.cc and the files that it calls emit the code.

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/raw_ostream.h"
#include "spirv_abi.h"
#include "tools/compiler/spirv/data.h"
#include "tools/compiler/spirv/error.h"
#include "tools/compiler/spirv/program.h"
#include "tools/compiler/spirv/translate.h"

namespace halyard::compiler {
namespace {

namespace cl = llvm::cl;

cl::OptionCategory options("Options");
cl::opt<std::string> folder("o", cl::Required, cl::cat(options), cl::value_desc("folder"),
                            cl::desc("Where to write KERNEL.LEVEL.spv"));
cl::list<std::string> excepted("except", cl::cat(options), cl::value_desc("kernel"),
                               cl::desc("Leave this kernel out"));
cl::list<std::string> levels[spirv_abi::kLevelCount] = {
    cl::list<std::string>("level0", cl::Positional, cl::PositionalEatsArgs, cl::cat(options),
                          cl::desc("<bitcode>...")),
    cl::list<std::string>("level1", cl::Positional, cl::PositionalEatsArgs, cl::cat(options),
                          cl::desc("<bitcode>...")),
    cl::list<std::string>("level2", cl::Positional, cl::PositionalEatsArgs, cl::cat(options),
                          cl::desc("<bitcode>..."))};

// The optimizer's settings. Unrolling beyond what the source asks for costs registers, and the
// vendor's compiler knows better where it pays. Closed forms of sums need wide integers. Two nested
// loops must not become one, in which lanes would reach a subgroup operation at different times.
constexpr const char* kTuning[] = {"-unroll-runtime=false", "-unroll-allow-partial=false",
                                   "-replexitval=never", "-keep-loops=true",
                                   "-expand-fp-convert-bits=64"};

using Sources = std::vector<std::unique_ptr<llvm::MemoryBuffer>>;

struct Module {
  std::string kernel;
  uint32_t level;
  Writer writer;
};

Sources Read(llvm::ArrayRef<std::string> paths) {
  Sources sources;
  for (const std::string& path : paths) {
    auto content = llvm::MemoryBuffer::getFile(path);
    if (!content) Fail(path + ": " + content.getError().message());
    sources.push_back(std::move(*content));
  }
  return sources;
}

void Write(const Module& module, std::vector<std::string> notes) {
  notes.push_back(spirv_abi::kLevelNote + std::to_string(module.level));
  const Words words = module.writer.Finish(module.kernel, notes);
  const std::string path =
      folder + "/" + module.kernel + "." + std::to_string(module.level) + ".spv";
  llvm::Error error = llvm::writeToOutput(path, [&](llvm::raw_ostream& out) {
    out.write(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint32_t));
    return llvm::Error::success();
  });
  if (error) Fail(llvm::toString(std::move(error)));
  llvm::outs() << path << "\n";
}

// A loop that LLVM could not unroll as asked is left to the vendor, so its warnings are dropped.
void ReportErrors(const llvm::DiagnosticInfo* diagnostic, void* /*context*/) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  std::string text;
  llvm::raw_string_ostream out(text);
  llvm::DiagnosticPrinterRawOStream printer(out);
  diagnostic->print(printer);
  Fail(text);
}

void Run() {
  llvm::LLVMContext context;
  context.setDiagnosticHandlerCallBack(ReportErrors);
  Data data;
  std::deque<Program> programs;
  std::deque<Module> modules;
  std::map<std::string, const Module*> below;  // Each kernel's latest module.
  Sources previous;
  for (uint32_t level = 0; level < spirv_abi::kLevelCount; ++level) {
    Sources sources = Read(levels[level]);
    if (sources.empty()) continue;
    const auto same = [](const auto& a, const auto& b) { return a->getBuffer() == b->getBuffer(); };
    const bool is_new = !std::ranges::equal(sources, previous, same);
    if (is_new) programs.push_back(BuildProgram(context, sources, excepted));
    previous = std::move(sources);
    for (const llvm::GlobalVariable* global : programs.back().globals) {
      data.OffsetOf(*global, nullptr);
    }
    for (const Kernel& kernel : programs.back().kernels) {
      const std::string name = kernel.function->getName().str();
      const Module*& latest = below[name];
      if (!is_new && latest->writer.Serves(level)) continue;
      Writer writer = Translate(kernel, level, data);
      if (latest != nullptr && latest->writer.Finish(name, {}) == writer.Finish(name, {})) continue;
      latest = &modules.emplace_back(Module{name, level, std::move(writer)});
    }
  }
  if (modules.empty() && (excepted.empty() || !data.Notes().empty())) {
    // A module that no device takes keeps the variant, and the globals that GLSL kernels share.
    Writer carrier(0);
    carrier.AddMode(spv::ExecutionModeLocalSize, {1, 1, 1});
    modules.push_back({"halyard_data", spirv_abi::kNoDeviceLevel, std::move(carrier)});
  }
  for (const Module& module : modules) {
    Write(module, &module == &modules.front() ? data.Notes() : std::vector<std::string>());
  }
}

}  // namespace
}  // namespace halyard::compiler

int main(int argc, char** argv) {
  namespace compiler = halyard::compiler;
  const llvm::InitLLVM init(argc, argv);
  llvm::setBugReportMsg("halyard-spirv has a fault. Please report it with the kernel's source.\n");
  std::vector<const char*> arguments(argv, argv + argc);
  arguments.insert(arguments.begin() + 1, std::begin(compiler::kTuning),
                   std::end(compiler::kTuning));
  llvm::cl::HideUnrelatedOptions(compiler::options);
  llvm::cl::ParseCommandLineOptions(
      static_cast<int>(arguments.size()), arguments.data(),
      "Translates kernels from LLVM's bitcode to SPIR-V for Vulkan.\n");
  compiler::Run();
}
