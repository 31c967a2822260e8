// Finds a host object's large stack frames in its code, since compilers record their sizes nowhere.

#ifndef DRIVERS_CPU_FRAMES_H_
#define DRIVERS_CPU_FRAMES_H_

#include <cstdint>

#include "absl/status/status.h"
#include "drivers/cpu/elf_file.h"

namespace halyard::cpu {

// Returns OutOfRange if the largest kernel frame, plus the frames of all other functions, which a
// kernel might call, exceeds `max_bytes`. Frames of up to `max_bytes` / 32 do not count. The check
// knows only x86-64 code, and cannot see recursion or variable-length arrays.
absl::Status CheckFrames(const ElfFile& file, uint64_t max_bytes);

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_FRAMES_H_
