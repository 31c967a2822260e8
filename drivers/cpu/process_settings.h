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

// Returns true if `file` imports anything through which it could set a handler or the locale.
bool MayChangeSettings(const ElfFile& file);

// Returns the address of the function that an object must call instead of its import `name`, or 0.
// The substitutes record what the object sets while its thread has a `SettingsGuard`.
uintptr_t FindSettingSubstitute(std::string_view name);

// On destruction, undoes an object's changes to the locale and to the handlers of signals, of
// `std::terminate` and of `new`.
class SettingsGuard {
 public:
  SettingsGuard();
  SettingsGuard(const SettingsGuard&) = delete;
  SettingsGuard& operator=(const SettingsGuard&) = delete;
  ~SettingsGuard();

  // Makes the destructor remove any handler whose code lies in this range, however it was set.
  void RemoveHandlersIn(uintptr_t base, uint64_t size_bytes) {
    handler_ranges_.emplace_back(base, size_bytes);
  }

  // Makes the destructor undo each change to `SIG_IGN` or `SIG_DFL`, whichever thread made it.
  // These values have no address that would tell a library's change from the application's.
  void RestoreIgnoredSignals() { restores_ignored_signals_ = true; }

  // Saves the locale if `file` is about to bring in a library, whose calls have no substitutes.
  void SaveLocaleIfNeeded(const ElfFile& file);

 private:
  std::vector<std::pair<uintptr_t, uint64_t>> handler_ranges_;
  bool restores_ignored_signals_ = false;
};

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_PROCESS_SETTINGS_H_
