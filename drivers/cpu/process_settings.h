// Undoes what a host object's constructors and destructors set for the whole process, and keeps
// what the application's other threads set meanwhile.

#ifndef DRIVERS_CPU_PROCESS_SETTINGS_H_
#define DRIVERS_CPU_PROCESS_SETTINGS_H_

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "drivers/cpu/elf_file.h"

namespace halyard::cpu {

// Whether the object imports anything through which it could set a handler or the locale.
bool MayChangeSettings(const ElfFile& file);

// The address of the function that an object must call instead of the one that it imports as
// `name`, or 0. The substitutes note what the object sets while its thread has a `SettingsGuard`.
uintptr_t FindSettingSubstitute(std::string_view name);

// Covers the handlers of signals, of `std::terminate` and of `new`, and the locale.
class SettingsGuard {
 public:
  SettingsGuard();
  SettingsGuard(const SettingsGuard&) = delete;
  SettingsGuard& operator=(const SettingsGuard&) = delete;
  ~SettingsGuard();

  // Has the handlers at these addresses removed, however they were set.
  void RemoveHandlersIn(uintptr_t base, uint64_t size_bytes) {
    handler_ranges_.emplace_back(base, size_bytes);
  }

  // Has each change to `SIG_IGN` or `SIG_DFL` undone, whichever thread made it: those have no
  // address that tells a library's change from the application's.
  void RestoreIgnoredSignals() { restores_ignored_signals_ = true; }

  // Has the locale restored if `file` is about to bring in a library, which has no substitutes.
  void SaveLocaleIfNeeded(const ElfFile& file);

 private:
  std::vector<std::pair<uintptr_t, uint64_t>> handler_ranges_;
  bool restores_ignored_signals_ = false;
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_PROCESS_SETTINGS_H_
