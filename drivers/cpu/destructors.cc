#include "drivers/cpu/destructors.h"

#include <dlfcn.h>
#include <pthread.h>

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "halyard/driver/thread.h"

// The C++ ABI's functions. `library` is an address in the object that the variable belongs to.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" int __cxa_atexit(void (*function)(void*), void* variable, void* library) noexcept;
extern "C" int __cxa_thread_atexit(void (*function)(void*), void* variable, void* library) noexcept;
// NOLINTEND(bugprone-reserved-identifier)

namespace halyard::cpu {
namespace {

struct Destructor {
  void (*function)(void*);
  void* variable;
  void* library;
};

// The destructors of each library, in the order of their registration.
class DestructorTable {
 public:
  void Add(const Destructor& destructor) {
    const driver::MutexLock lock(mutex_);
    if (entries_ == nullptr) entries_ = new Entries;
    entries_->emplace(reinterpret_cast<uintptr_t>(destructor.library), destructor);
  }

  std::vector<Destructor> Take(uintptr_t base, uint64_t size_bytes) {
    const driver::MutexLock lock(mutex_);
    std::vector<Destructor> taken;
    if (entries_ == nullptr) return taken;
    auto entry = entries_->lower_bound(base);
    while (entry != entries_->end() && entry->first - base < size_bytes) {
      taken.push_back(entry->second);
      entry = entries_->erase(entry);
    }
    if (entries_->empty()) delete std::exchange(entries_, nullptr);
    return taken;
  }

 private:
  using Entries = std::multimap<uintptr_t, Destructor>;

  driver::Mutex mutex_;
  Entries* entries_ ABSL_GUARDED_BY(mutex_) = nullptr;  // A pointer, which `exit` leaves alone.
};

constinit DestructorTable static_destructors;
constinit DestructorTable thread_destructors;
constinit thread_local bool keeps_thread_destructors = false;
constinit thread_local bool is_unloading = false;

int RegisterStatic(void (*function)(void*), void* variable, void* library) {
  if (library == nullptr || is_unloading) return __cxa_atexit(function, variable, library);
  static_destructors.Add({function, variable, library});
  return 0;
}

int RegisterThreadLocal(void (*function)(void*), void* variable, void* library) {
  if (!keeps_thread_destructors) return __cxa_thread_atexit(function, variable, library);
  thread_destructors.Add({function, variable, library});
  return 0;
}

// The child of a fork has none of the workers, and one of them may have been changing a table.
[[gnu::constructor]] void ForgetDestructorsInChildren() {
  pthread_atfork(nullptr, nullptr, [] {
    std::construct_at(&static_destructors);
    std::construct_at(&thread_destructors);
  });
}

}  // namespace

uintptr_t FindSubstitute(std::string_view name) {
  if (name == "__cxa_atexit") return reinterpret_cast<uintptr_t>(RegisterStatic);
  // An object with its own copy of the C++ library imports the second name.
  if (name == "__cxa_thread_atexit" || name == "__cxa_thread_atexit_impl") {
    return reinterpret_cast<uintptr_t>(RegisterThreadLocal);
  }
  return 0;
}

void KeepDestructorsOfThisThread() { keeps_thread_destructors = true; }

void DestroyAndUnload(void* handle, uintptr_t base, uint64_t size_bytes) {
  std::vector<Destructor> of_threads = thread_destructors.Take(base, size_bytes);
  for (; !of_threads.empty(); of_threads.pop_back()) {
    of_threads.back().function(of_threads.back().variable);
  }
  // The C library runs these when the object is unloaded, after any other thread's variables.
  for (const auto& [function, variable, library] : static_destructors.Take(base, size_bytes)) {
    __cxa_atexit(function, variable, library);
  }
  const bool was_unloading = std::exchange(is_unloading, true);
  dlclose(handle);
  is_unloading = was_unloading;
}

}  // namespace halyard::cpu
