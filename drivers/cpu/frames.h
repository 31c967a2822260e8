// Finds a host object's large stack frames in its code, since compilers record their sizes nowhere.

#ifndef DRIVERS_CPU_FRAMES_H_
#define DRIVERS_CPU_FRAMES_H_

#include <cstdint>

#include "absl/status/status.h"
#include "drivers/cpu/elf_file.h"

namespace halyard::cpu {

// OutOfRange if the largest frame of a kernel, and those of all other functions, which it might
// call, add up to more than `max_bytes`. Frames of up to a 32nd of that do not count. This knows
// x86-64 code only, and cannot see recursion or arrays of variable length.
absl::Status CheckFrames(const ElfFile& file, uint64_t max_bytes);

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_FRAMES_H_
