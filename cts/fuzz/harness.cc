#include "cts/fuzz/harness.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <string>

namespace halyard::fuzz {
namespace {

using Run = void (*)(Input);

Run chosen = nullptr;

std::map<std::string_view, Run>& Fuzzers() {
  static std::map<std::string_view, Run> fuzzers;
  return fuzzers;
}

struct ScratchFolder {
  ScratchFolder() { std::filesystem::create_directory(path); }
  ~ScratchFolder() { std::filesystem::remove_all(path); }

  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("halyard-fuzz-" + std::to_string(getpid()));
};

void CheckParameter(const ParameterInfo& parameter, const KernelInfo& kernel) {
  Check(uint64_t{parameter.offset_bytes} + parameter.size_bytes <= kernel.argument_bytes);
  Check(parameter.kind != ParameterKind::kPointer || parameter.size_bytes == sizeof(uint64_t));
  Check(std::has_single_bit(parameter.buffer_alignment_bytes));
}

}  // namespace

Fuzzer::Fuzzer(std::string_view name, Run run) { Fuzzers()[name] = run; }

void Check(bool holds, std::source_location where) {
  if (holds) return;
  std::cerr << where.file_name() << ':' << where.line() << ": the check failed\n";
  std::abort();
}

void CheckOk(const absl::Status& status, std::source_location where) {
  if (!status.ok()) std::cerr << status << '\n';
  Check(status.ok(), where);
}

bool Accepted(const absl::Status& status, absl::StatusCode code) {
  const size_t length = status.message().size();
  if (status.code() != code || length < 10 || length > 2000) CheckOk(status);
  return status.ok();
}

void CheckReflection(const ExecutableInfo& info) {
  for (const KernelInfo& kernel : info.kernels) {
    for (const ParameterInfo& parameter : kernel.parameters) CheckParameter(parameter, kernel);
    Check(kernel.argument_bytes <= 1 << 20);
    Check(std::ranges::is_partitioned(kernel.parameters, [](const ParameterInfo& parameter) {
      return parameter.kind == ParameterKind::kDescriptor;
    }));
    Check(!kernel.workgroup_size || std::ranges::count(*kernel.workgroup_size, 0) == 0);
  }
}

std::filesystem::path WriteScratchFile(std::string_view name, std::string_view contents) {
  static const ScratchFolder folder;
  std::filesystem::path path = folder.path / name;
  // File systems flush a file that is truncated and written again, but not a new one.
  std::filesystem::remove(path);
  Check((std::ofstream(path, std::ios::binary) << contents << std::flush).good());
  return path;
}

// libFuzzer leaves flags with two dashes alone.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
  for (const auto& [name, run] : Fuzzers()) {
    const std::string flag = "--parser=" + std::string(name);
    if (std::count(*words, *words + *count, flag) != 0) chosen = run;
  }
  if (chosen != nullptr) return 0;
  std::cerr << "usage: halyard-fuzz --parser=NAME [libFuzzer's flags]; the parsers are";
  for (const auto& [name, run] : Fuzzers()) std::cerr << ' ' << name;
  std::cerr << '\n';
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen(std::as_bytes(std::span(data, size)));
  return 0;
}

}  // namespace halyard::fuzz
