#include "drivers/cpu/process_settings.h"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <clocale>
#include <csignal>
#include <exception>
#include <locale>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string>

#include "absl/base/thread_annotations.h"
#include "halyard/driver/thread.h"

namespace halyard::cpu {
namespace {

using Ranges = std::span<const std::pair<uintptr_t, uint64_t>>;

constexpr std::string_view kSetGlobalLocale = "_ZNSt6locale6globalERKS_";

template <typename Function>
bool IsIn(Ranges ranges, Function* function) {
  return std::ranges::any_of(ranges, [function](const auto& range) {
    return reinterpret_cast<uintptr_t>(function) - range.first < range.second;
  });
}

struct sigaction ActionOf(int signal) {
  struct sigaction action = {};
  sigaction(signal, nullptr, &action);
  return action;
}

// The settings from before the guards. Overlapping guards share one copy, or the second would
// mistake what the first one's object has set for the process's own settings.
class SavedSettings {
 public:
  void Acquire() {
    const driver::MutexLock lock(mutex_);
    if (users_ == 0) {
      for (int signal = 1; signal < NSIG; ++signal) actions_[signal] = ActionOf(signal);
      terminate_handler_ = std::get_terminate();
      new_handler_ = std::get_new_handler();
    }
    ++users_;
  }

  // Calls `set`, which changes the action of `signal` for an object, and records the change.
  template <typename Function>
  auto ChangeAction(int signal, const Function& set) {
    const driver::MutexLock lock(mutex_);
    std::optional<Change>& change = changes_[signal];
    const struct sigaction old = ActionOf(signal);
    if (!change || change->handler != old.sa_handler) change = {.old = old, .handler = nullptr};
    const auto result = set();
    change->handler = ActionOf(signal).sa_handler;
    return result;
  }

  // Saves the locale, and calls `set`.
  template <typename Function>
  auto ChangeLocale(const Function& set) {
    const driver::MutexLock lock(mutex_);
    if (locale_ == nullptr) locale_ = new Locale;
    return set();
  }

  void Release(Ranges ranges, bool restores_ignored_signals) {
    const driver::MutexLock lock(mutex_);
    --users_;
    for (int signal = 1; restores_ignored_signals && signal < NSIG; ++signal) {
      const sighandler_t handler = ActionOf(signal).sa_handler;
      if ((handler == SIG_IGN || handler == SIG_DFL) && handler != actions_[signal].sa_handler) {
        sigaction(signal, &actions_[signal], nullptr);
      }
    }
    Restore(ranges);
  }

  // Called in the child of a fork, where only the forking thread's `own_users` guards remain.
  void DropOtherThreads(int own_users) ABSL_NO_THREAD_SAFETY_ANALYSIS {
    std::construct_at(&mutex_);
    if (users_.exchange(own_users) != own_users) Restore({});
  }

 private:
  struct Change {
    struct sigaction old;
    sighandler_t handler;
  };

  struct Locale {
    std::locale of_cxx;
    std::string of_c = std::setlocale(LC_ALL, nullptr);
  };

  // Removes the handlers that lie in `ranges`. If a kernel has set one, the saved handler lies
  // there too, and the default takes its place.
  void Restore(Ranges ranges) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    for (int signal = 1; signal < NSIG; ++signal) {
      const std::optional<Change> change = std::exchange(changes_[signal], std::nullopt);
      if (change && ActionOf(signal).sa_handler == change->handler) {
        sigaction(signal, &change->old, nullptr);
      }
      if (IsIn(ranges, actions_[signal].sa_handler)) actions_[signal] = {};
      if (IsIn(ranges, ActionOf(signal).sa_handler)) sigaction(signal, &actions_[signal], nullptr);
    }
    if (IsIn(ranges, terminate_handler_))
      terminate_handler_ = __gnu_cxx::__verbose_terminate_handler;
    if (IsIn(ranges, std::get_terminate())) std::set_terminate(terminate_handler_);
    if (IsIn(ranges, new_handler_)) new_handler_ = nullptr;
    if (IsIn(ranges, std::get_new_handler())) std::set_new_handler(new_handler_);

    if (locale_ == nullptr) return;
    if (std::locale() != locale_->of_cxx) std::locale::global(locale_->of_cxx);
    if (std::setlocale(LC_ALL, nullptr) != locale_->of_c)
      std::setlocale(LC_ALL, locale_->of_c.c_str());
    if (users_ == 0) delete std::exchange(locale_, nullptr);
  }

  driver::Mutex mutex_;
  std::atomic<int> users_ = 0;
  std::array<struct sigaction, NSIG> actions_ ABSL_GUARDED_BY(mutex_) = {};
  std::array<std::optional<Change>, NSIG> changes_ ABSL_GUARDED_BY(mutex_) = {};
  std::terminate_handler terminate_handler_ ABSL_GUARDED_BY(mutex_) = nullptr;
  std::new_handler new_handler_ ABSL_GUARDED_BY(mutex_) = nullptr;
  const Locale* locale_ ABSL_GUARDED_BY(mutex_) = nullptr;
};

constinit SavedSettings saved_settings;

// A thread has several guards if a constructor itself loads an object.
constinit thread_local int own_guards = 0;

[[gnu::constructor]] void RestoreSettingsInChildren() {
  pthread_atfork(nullptr, nullptr, [] { saved_settings.DropOtherThreads(own_guards); });
}

// Calls `Set` to change the action of `signal`, and records the change if the thread has a guard.
template <auto Set, typename... Arguments>
auto SetAction(int signal, Arguments... arguments) {
  const auto set = [&] { return Set(signal, arguments...); };
  return own_guards != 0 && signal > 0 && signal < NSIG ? saved_settings.ChangeAction(signal, set)
                                                        : set();
}

int SetOrGetAction(int signal, const struct sigaction* action, struct sigaction* old) {
  if (action == nullptr) return sigaction(signal, nullptr, old);
  return SetAction<sigaction>(signal, action, old);
}

char* SetLocale(int category, const char* name) {
  const auto set = [&] { return std::setlocale(category, name); };
  return own_guards != 0 && name != nullptr ? saved_settings.ChangeLocale(set) : set();
}

std::locale SetGlobalLocale(const std::locale& locale) {
  const auto set = [&] { return std::locale::global(locale); };
  return own_guards != 0 ? saved_settings.ChangeLocale(set) : set();
}

}  // namespace

bool MayChangeSettings(const ElfFile& file) {
  const auto is_suspect = [](const ElfFile::Symbol& symbol) {
    const std::string_view name = symbol.name;
    return !symbol.is_defined() &&
           (name.starts_with("sig") || name.ends_with("signal") || name.ends_with("sigaction") ||
            name == "syscall" || name.starts_with("dl") || name == "setlocale" ||
            name == kSetGlobalLocale || name.starts_with("_ZSt13set_terminate") ||
            name.starts_with("_ZSt15set_new_handler"));
  };
  return std::ranges::any_of(file.symbols(), is_suspect) || !file.ExtraLibraries().empty();
}

uintptr_t FindSettingSubstitute(std::string_view name) {
  const auto address = [](auto* function) { return reinterpret_cast<uintptr_t>(function); };
  if (name == "sigaction") return address(SetOrGetAction);
  if (name == "signal") return address(&SetAction<signal, sighandler_t>);
  // A file that is compiled as strict C imports `signal` under this name.
  if (name == "__sysv_signal") return address(&SetAction<sysv_signal, sighandler_t>);
  // A program with a private copy of the C++ library has another locale than the object's.
  if (name == kSetGlobalLocale && dlsym(RTLD_DEFAULT, std::string(name).c_str()) != nullptr)
    return address(SetGlobalLocale);
  return name == "setlocale" ? address(SetLocale) : 0;
}

SettingsGuard::SettingsGuard() {
  saved_settings.Acquire();
  ++own_guards;
}

SettingsGuard::~SettingsGuard() {
  --own_guards;
  saved_settings.Release(handler_ranges_, restores_ignored_signals_);
}

void SettingsGuard::SaveLocaleIfNeeded(const ElfFile& file) {
  const auto is_new = [](std::string_view name) {
    void* library = dlopen(std::string(name).c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library != nullptr) dlclose(library);
    return library == nullptr;
  };
  if (std::ranges::any_of(file.ExtraLibraries(), is_new)) {
    saved_settings.ChangeLocale([] {});
  }
}

}  // namespace halyard::cpu
