#include "drivers/cpu/destructors.h"

#include <dlfcn.h>
#include <pthread.h>
#include <threads.h>

#include <array>
#include <atomic>
#include <climits>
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
extern "C" void __cxa_finalize(void* library);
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
  Entries* entries_ ABSL_GUARDED_BY(mutex_) = nullptr;  // A pointer, so `exit` does not destroy it.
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

// A key for thread-specific data that an object has made.
struct Key {
  std::atomic<void (*)(void*)> destructor = nullptr;
  std::atomic<bool> is_released = false;  // The destructor's object is about to be unloaded.
};

constinit std::array<Key, PTHREAD_KEYS_MAX> keys;

int CreateKey(pthread_key_t* key, void (*destructor)(void*)) {
  const int error = pthread_key_create(key, destructor);
  if (error == 0) {
    keys[*key].is_released = false;
    keys[*key].destructor = destructor;
  }
  return error;
}

int CreateC11Key(tss_t* key, void (*destructor)(void*)) {
  return CreateKey(key, destructor) == 0 ? thrd_success : thrd_error;
}

int DeleteKey(pthread_key_t key) {
  if (key < keys.size()) keys[key].destructor = nullptr;
  return pthread_key_delete(key);
}

const void* BaseOf(const void* address) {
  Dl_info info = {};
  return dladdr(address, &info) != 0 ? info.dli_fbase : nullptr;
}

// Replaces `__cxa_finalize`, which an object calls after its own destructors. It deletes the keys
// that remain, or each thread that ends would call into the unloaded object.
void Finalize(void* library) {
  __cxa_finalize(library);
  for (pthread_key_t key = 0; key < keys.size(); ++key) {
    if (!keys[key].is_released) continue;
    void (*destructor)(void*) = keys[key].destructor;
    if (destructor != nullptr && BaseOf(reinterpret_cast<void*>(destructor)) == BaseOf(library))
      DeleteKey(key);
  }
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
  if (name == "__cxa_finalize") return reinterpret_cast<uintptr_t>(Finalize);
  if (name == "pthread_key_create") return reinterpret_cast<uintptr_t>(CreateKey);
  if (name == "tss_create") return reinterpret_cast<uintptr_t>(CreateC11Key);
  return name == "pthread_key_delete" || name == "tss_delete"
             ? reinterpret_cast<uintptr_t>(DeleteKey)
             : 0;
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
  for (Key& key : keys) {
    if (reinterpret_cast<uintptr_t>(key.destructor.load()) - base < size_bytes)
      key.is_released = true;
  }
  const bool was_unloading = std::exchange(is_unloading, true);
  dlclose(handle);
  is_unloading = was_unloading;
}

}  // namespace halyard::cpu
