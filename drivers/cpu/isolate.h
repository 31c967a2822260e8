// Edits a copy of a host object, so that the system's loader keeps it apart from all else.

#ifndef DRIVERS_CPU_ISOLATE_H_
#define DRIVERS_CPU_ISOLATE_H_

#include <cstddef>
#include <vector>

#include "drivers/cpu/elf_file.h"

namespace halyard::cpu {

// Returns an image that binds to its own definition of every symbol, except an allocator's. The
// image exports nothing, can be unloaded, and calls the substitutes of destructors.h and
// process_settings.h. This function may call the system's loader.
std::vector<std::byte> Isolate(const ElfFile& file);

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_ISOLATE_H_
