#include "bindings/c/guest/engine.h"

#include <dlfcn.h>

#include <cstdint>
#include <stdexcept>
#include <string>

#include "cts/support/runner.h"
#include "cts_portable_kernels.h"
#include "gtest/gtest.h"

// The function of that name in the `library` that is in scope.
#define API(name) reinterpret_cast<decltype(&(name))>(dlsym(library.get(), #name))

namespace halyard::c {
namespace {

constexpr uint32_t kWorkgroups = 64;

void Check(const Owned<void>& library, halyard_error* error) {
  const Owned<halyard_error> owned(error, API(halyard_error_release));
  if (error != nullptr) throw std::runtime_error(API(halyard_error_message)(error));
}

// Calls a function whose last parameter receives a handle.
template <typename Handle, typename Function, typename... Arguments>
Owned<Handle> Make(const Owned<void>& library, void (*release)(Handle*), Function function,
                   Arguments... arguments) {
  Handle* handle = nullptr;
  Check(library, function(arguments..., &handle));
  return {handle, release};
}

Owned<void> OpenLibrary() {
  void* library = dlopen(HALYARD_LIBRARY, RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return {library, dlclose};
}

void Count(const Engine& engine, const halyard_order* order = nullptr) {
  const Owned<void>& library = engine.library;
  const halyard_launch launch = halyard_launch_1d(kWorkgroups, 1);
  const halyard_argument argument = halyard_by_ref(halyard_whole(engine.counter.get()));
  Check(library, API(halyard_queue_dispatch)(engine.queue.get(), engine.count.get(), &launch,
                                             &argument, 1, order));
}

}  // namespace

Engine::Engine()
    : library(OpenLibrary()),
      gate(Make(library, API(halyard_semaphore_release), API(halyard_semaphore_create), nullptr)),
      device(Make(library, API(halyard_device_release), API(halyard_open_device),
                  cts::DeviceUri().c_str())),
      queue(Make(library, API(halyard_queue_release), API(halyard_device_create_queue),
                 device.get(), nullptr)),
      program(Make(library, API(halyard_executable_release), API(halyard_device_load_executable),
                   device.get(), cts_portable_kernels().data(), cts_portable_kernels().size(),
                   nullptr)),
      count(Make(library, API(halyard_kernel_release), API(halyard_executable_find_kernel),
                 program.get(), "count", nullptr)),
      counter(Make(library, API(halyard_buffer_release), API(halyard_device_allocate), device.get(),
                   sizeof(uint32_t), nullptr)) {}

void Engine::Work() const {
  const halyard_ref whole = halyard_whole(counter.get());
  uint32_t value = 7;
  Check(library, API(halyard_queue_fill)(queue.get(), whole, &value, sizeof(value), nullptr));
  // This starts the host's workers.
  const auto nothing = [](void* /*context*/) -> halyard_error* { return nullptr; };
  Check(library, API(halyard_queue_call)(queue.get(), nothing, nullptr, nullptr, nullptr));
  Count(*this);
  Check(library, API(halyard_queue_download)(queue.get(), &value, sizeof(value), whole, nullptr));
  EXPECT_EQ(value, 7 + kWorkgroups);
}

void Engine::LeaveBusy() const {
  Work();
  Count(*this);
  const halyard_point point = {gate.get(), 1};
  const halyard_order held = {sizeof(held), &point, 1, nullptr, 0};
  Count(*this, &held);
}

void Engine::Close() const { Check(library, API(halyard_device_close)(device.get())); }

bool LibraryIsLoaded() {
  void* library = dlopen(HALYARD_LIBRARY, RTLD_NOW | RTLD_NOLOAD);
  if (library != nullptr) dlclose(library);
  return library != nullptr;
}

}  // namespace halyard::c

#undef API
