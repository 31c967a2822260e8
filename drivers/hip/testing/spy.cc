#include "drivers/hip/testing/spy.h"

#include <dlfcn.h>

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <string_view>

#include "drivers/hip/api.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
extern "C" void* __real_dlopen(const char* file, int flags);
extern "C" void* __real_dlsym(void* handle, const char* name);

namespace halyard::cts::spy {
namespace {

constinit std::atomic<const char*> hidden_part = nullptr;
constinit std::atomic<int> claimed_version = 0;
constinit std::atomic<hipError_t> sticky_error = hipSuccess;

struct Function {
  // Counts a call, and gives the error that it is to have.
  hipError_t Enter() {
    const std::lock_guard lock(mutex);
    const auto failure = failures.extract(++count);
    return failure ? failure.mapped() : sticky_error.load();
  }

  void* stand_in = nullptr;
  std::atomic<void*> real = nullptr;
  std::mutex mutex;
  uint64_t count = 0;
  std::map<uint64_t, hipError_t> failures;  // By the count at which they happen.
};
using Functions = std::map<std::string, Function, std::less<>>;

// Each member of the `Api` has a function of its own.
template <auto kMember, typename... Parameters>
void Add(Functions& all, const stream::Symbol<hipError_t (*)(Parameters...)>& symbol) {
  static Function& function = all[symbol.name];
  const auto stand_in = +[](Parameters... arguments) {
    if (const hipError_t error = function.Enter(); error != hipSuccess) return error;
    return reinterpret_cast<hipError_t (*)(Parameters...)>(function.real.load())(arguments...);
  };
  function.stand_in = reinterpret_cast<void*>(stand_in);
}

template <auto kMember>
void Add(Functions& /*all*/, const decltype(hip::Api::get_error_name)& /*symbol*/) {}

// Never destroyed, since HIP is still called at exit.
Functions& All() {
  static Functions* const all = [] {
    auto* functions = new Functions;
    const hip::Api api;
#define HALYARD_ADD(feature, name, member) Add<&hip::Api::member>(*functions, api.member);
    HALYARD_HIP_SYMBOLS(HALYARD_ADD)
#undef HALYARD_ADD
    return functions;
  }();
  return *all;
}

hipError_t ClaimVersion(int* version) {
  *version = claimed_version;
  return hipSuccess;
}

bool IsHidden(std::string_view name) {
  const char* part = hidden_part;
  return part != nullptr && name.find(part) != std::string_view::npos;
}

void* FindSymbol(void* handle, const char* name) {
  if (IsHidden(name)) return nullptr;
  if (claimed_version != 0 && name == std::string_view("hipRuntimeGetVersion")) {
    return reinterpret_cast<void*>(&ClaimVersion);
  }
  void* const real = __real_dlsym(handle, name);
  const auto entry = All().find(name);
  if (real == nullptr || entry == All().end()) return real;
  entry->second.real = real;
  return entry->second.stand_in;
}

}  // namespace

std::vector<std::string> Names() {
  std::vector<std::string> names;
  for (const auto& [name, function] : All()) names.push_back(name);
  return names;
}

uint64_t Count(const char* name) {
  Function& function = All().at(name);
  const std::lock_guard lock(function.mutex);
  return function.count;
}

void Fail(const char* name, uint64_t nth, hipError_t error) {
  Function& function = All().at(name);
  const std::lock_guard lock(function.mutex);
  function.failures[function.count + nth] = error;
}

void FailAll(hipError_t error) { sticky_error.store(error); }

Hidden::Hidden(const char* part) { hidden_part = part; }
Hidden::~Hidden() { hidden_part = nullptr; }

Claim::Claim(int major, int minor) { claimed_version = major * 10'000'000 + minor * 100'000; }
Claim::~Claim() { claimed_version = 0; }

extern "C" void* __wrap_dlopen(const char* file, int flags) {
  if (file == nullptr || !IsHidden(file)) return __real_dlopen(file, flags);
  return __real_dlopen((std::string("/nonexistent/") + file).c_str(), flags);
}

// A sanitizer's own runtime comes through here before it is ready.
extern "C" [[gnu::no_sanitize_address]] void* __wrap_dlsym(void* handle, const char* name) {
  const bool is_of_a_library = handle != RTLD_DEFAULT && handle != RTLD_NEXT;
  return is_of_a_library ? FindSymbol(handle, name) : __real_dlsym(handle, name);
}
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace halyard::cts::spy
