// What the fuzzers share. Each gives one parser an input, and checks what comes back.

#ifndef HALYARD_CTS_FUZZ_HARNESS_H_
#define HALYARD_CTS_FUZZ_HARNESS_H_

#include <cstddef>
#include <filesystem>
#include <source_location>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "halyard/reflection.h"

namespace halyard::fuzz {

using Input = std::span<const std::byte>;

// A global of this type makes a fuzzer known as --parser=NAME.
struct Fuzzer {
  Fuzzer(std::string_view name, void (*run)(Input));
};

// These abort, so that libFuzzer saves the input.
void Check(bool holds, std::source_location where = std::source_location::current());
void CheckOk(const absl::Status& status,
             std::source_location where = std::source_location::current());

// Whether a parser took its input. A refusal must have this code, and a cause of readable length.
bool Accepted(const absl::Status& status,
              absl::StatusCode code = absl::StatusCode::kInvalidArgument);

// What the core relies on when it lays out a kernel's arguments.
void CheckReflection(const ExecutableInfo& info);

// Writes to a folder that goes with the process, and gives the file's path.
std::filesystem::path WriteScratchFile(std::string_view name, std::string_view contents);

}  // namespace halyard::fuzz

#endif  // HALYARD_CTS_FUZZ_HARNESS_H_
