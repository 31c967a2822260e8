#include <cstddef>
#include <utility>

#include "bindings/c/src/convert.h"
#include "bindings/c/src/handles.h"

namespace halyard::c {
namespace {

absl::StatusOr<ImportOptions> ToImportOptions(const halyard_import_options* given) {
  HALYARD_ASSIGN_OR_RETURN(
      const auto options,
      ReadGrown("halyard_import_options", given, offsetof(halyard_import_options, read_only)));
  if (options.read_only > 1) return Invalid("read_only is ", options.read_only, ", not 0 or 1");
  ImportOptions result = {.affinity = ToAffinity(options.affinity),
                          .label = ToLabel(options.label),
                          .read_only = options.read_only != 0};
  if (options.release != nullptr) {
    result.release = [release = options.release, context = options.context] { release(context); };
  }
  return result;
}

absl::StatusOr<KernelOptions> ToKernelOptions(const halyard_kernel_options* given) {
  HALYARD_ASSIGN_OR_RETURN(const auto options,
                           ReadGrown("halyard_kernel_options", given,
                                     offsetof(halyard_kernel_options, ignore_unknown_constants)));
  if (options.ignore_unknown_constants > 1) {
    return Invalid("ignore_unknown_constants is ", options.ignore_unknown_constants,
                   ", not 0 or 1");
  }
  KernelOptions result = {.ignore_unknown_constants = options.ignore_unknown_constants != 0,
                          .subgroup_size = options.subgroup_size,
                          .awaits_earlier_work = options.awaits_earlier_work != 0,
                          .skips_grid_sync = options.skips_grid_sync != 0};
  HALYARD_ASSIGN_OR_RETURN(const auto constants,
                           ListOf("constants", options.constants, options.constant_count));
  for (const halyard_constant& constant : constants) {
    HALYARD_ASSIGN_OR_RETURN(const Scalar value,
                             ToScalar("a constant's value", constant.value, constant.size_bytes));
    result.constants.push_back({constant.id, value});
  }
  HALYARD_ASSIGN_OR_RETURN(const auto arrays, ListOf("array_lengths", options.array_lengths,
                                                     options.array_length_count));
  for (const auto& [set, binding, length] : arrays) {
    result.array_lengths.push_back({set, binding, length});
  }
  return result;
}

absl::Status CheckAffinity(const halyard_device* device, halyard_affinity affinity) {
  if (halyard_device_get_info(device, affinity) != nullptr) return absl::OkStatus();
  return Invalid("the affinity 0x", absl::Hex(affinity), " names no physical device");
}

}  // namespace
}  // namespace halyard::c

using namespace halyard::c;

halyard_error* halyard_load_driver_plugin(const char* path) {
  return Guard([&] {
    HALYARD_C_NEED(path);
    return halyard::LoadDriverPlugin(path);
  });
}

halyard_error* halyard_open_device(const char* uri, halyard_device** device) {
  return Guard([&] {
    HALYARD_C_NEED(uri, device);
    return Give(halyard::OpenDevice(uri), device);
  });
}

halyard_error* halyard_device_close(const halyard_device* device) {
  return Guard([&] {
    HALYARD_C_NEED(device);
    return device->value.Close();
  });
}

halyard_error* halyard_finish_all() { return Guard(halyard::FinishAll); }

uint32_t halyard_device_physical_device_count(const halyard_device* device) {
  return ValueOf(device).physical_device_count();
}

halyard_affinity halyard_device_peers(const halyard_device* device, halyard_affinity affinity) {
  return OrZero([&] { return ValueOf(device).peers(ToAffinity(affinity)); });
}

halyard_error* halyard_device_native(const halyard_device* device, halyard_affinity affinity,
                                     halyard_native_device* native) {
  return Guard([&] {
    HALYARD_C_NEED(device);
    HALYARD_RETURN_IF_ERROR(CheckAffinity(device, affinity));
    const halyard::NativeDevice handles = device->value.native(ToAffinity(affinity));
    return Write("native",
                 {.device = handles.device,
                  .context = handles.context,
                  .physical_device = handles.physical_device,
                  .queue_family = handles.queue_family},
                 native);
  });
}

halyard_error* halyard_device_memory(const halyard_device* device, halyard_affinity affinity,
                                     halyard_memory_use* use) {
  return Guard([&] {
    HALYARD_C_NEED(device);
    HALYARD_RETURN_IF_ERROR(CheckAffinity(device, affinity));
    const halyard::MemoryUse memory = device->value.memory(ToAffinity(affinity));
    return Write("use",
                 {.budget_bytes = memory.budget_bytes,
                  .live_bytes = memory.live_bytes,
                  .peak_bytes = memory.peak_bytes,
                  .reserved_bytes = memory.reserved_bytes,
                  .vendor_free_bytes = memory.vendor_free_bytes.value_or(UINT64_MAX),
                  .host_live_bytes = memory.host_live_bytes,
                  .host_reserved_bytes = memory.host_reserved_bytes},
                 use);
  });
}

halyard_error* halyard_device_trim(const halyard_device* device) {
  return Guard([&] {
    HALYARD_C_NEED(device);
    device->value.Trim();
    return absl::OkStatus();
  });
}

halyard_error* halyard_device_allocate(const halyard_device* device, uint64_t size_bytes,
                                       const halyard_allocate_options* options,
                                       halyard_buffer** buffer) {
  return Guard([&] {
    HALYARD_C_NEED(device, buffer);
    HALYARD_ASSIGN_OR_RETURN(const auto allocate, ToOptions(options));
    return Give(device->value.Allocate(size_bytes, allocate), buffer);
  });
}

halyard_error* halyard_device_import(const halyard_device* device, void* memory, size_t size_bytes,
                                     const halyard_import_options* options,
                                     halyard_buffer** buffer) {
  return Guard([&] {
    HALYARD_C_NEED(device, buffer);
    HALYARD_ASSIGN_OR_RETURN(const auto bytes, ToBytes("memory", memory, size_bytes));
    HALYARD_ASSIGN_OR_RETURN(auto converted, ToImportOptions(options));
    return GiveMade([&] { return device->value.Import(bytes, std::move(converted)); }, buffer);
  });
}

halyard_error* halyard_device_import_native(const halyard_device* device,
                                            halyard_native_buffer memory,
                                            const halyard_import_options* options,
                                            halyard_buffer** buffer) {
  return Guard([&] {
    HALYARD_C_NEED(device, buffer);
    HALYARD_ASSIGN_OR_RETURN(auto converted, ToImportOptions(options));
    const halyard::NativeBuffer range = {memory.address, memory.size_bytes, memory.handle,
                                         memory.offset_bytes};
    return GiveMade([&] { return device->value.ImportNative(range, std::move(converted)); },
                    buffer);
  });
}

uint64_t halyard_buffer_size_bytes(const halyard_buffer* buffer) {
  return ValueOf(buffer).size_bytes();
}

uint64_t halyard_buffer_offset_bytes(const halyard_buffer* buffer) {
  return ValueOf(buffer).offset_bytes();
}

uint64_t halyard_buffer_memory(const halyard_buffer* buffer) {
  return ValueOf(buffer).memory() == halyard::Memory::kHost ? HALYARD_MEMORY_HOST
                                                            : HALYARD_MEMORY_DEVICE;
}

halyard_affinity halyard_buffer_affinity(const halyard_buffer* buffer) {
  return ValueOf(buffer).affinity();
}

const char* halyard_buffer_label(const halyard_buffer* buffer) { return LabelOf(buffer); }

uint64_t halyard_buffer_read_only(const halyard_buffer* buffer) {
  return ValueOf(buffer).read_only();
}

uint64_t halyard_buffer_alignment_bytes(const halyard_buffer* buffer) {
  return ValueOf(buffer).alignment_bytes();
}

uint64_t halyard_buffer_address(const halyard_buffer* buffer) {
  return OrZero([&] { return ValueOf(buffer).address(); });
}

void* halyard_buffer_data(const halyard_buffer* buffer) {
  return OrZero([&] { return ValueOf(buffer).data(); });
}

halyard_native_buffer halyard_buffer_native(const halyard_buffer* buffer) {
  return OrZero([&] { return FromNative(ValueOf(buffer).native()); });
}

halyard_error* halyard_buffer_slice(const halyard_buffer* buffer, uint64_t offset_bytes,
                                    uint64_t size_bytes, halyard_buffer** slice) {
  return Guard([&] {
    HALYARD_C_NEED(buffer, slice);
    return Give(buffer->value.Slice(offset_bytes, size_bytes), slice);
  });
}

halyard_error* halyard_buffer_wait_for_writes(const halyard_buffer* buffer, uint64_t timeout_ns) {
  return Guard([&] {
    HALYARD_C_NEED(buffer);
    return buffer->value.WaitForWrites(ToDuration(timeout_ns));
  });
}

halyard_error* halyard_device_load_executable(const halyard_device* device, const void* bytes,
                                              size_t size_bytes,
                                              const halyard_load_options* options,
                                              halyard_executable** executable) {
  return Guard([&] {
    HALYARD_C_NEED(device, executable);
    HALYARD_RETURN_IF_ERROR(Read("halyard_load_options", options).status());
    HALYARD_ASSIGN_OR_RETURN(const auto file, ToBytes("bytes", bytes, size_bytes));
    return Give(device->value.LoadExecutable(file), executable);
  });
}

halyard_error* halyard_executable_find_kernel(const halyard_executable* executable,
                                              const char* name,
                                              const halyard_kernel_options* options,
                                              halyard_kernel** kernel) {
  return Guard([&] {
    HALYARD_C_NEED(executable, name, kernel);
    HALYARD_ASSIGN_OR_RETURN(const auto converted, ToKernelOptions(options));
    return Give(executable->value.FindKernel(name, converted), kernel);
  });
}

halyard_error* halyard_executable_find_global(const halyard_executable* executable,
                                              const char* name, halyard_affinity affinity,
                                              halyard_buffer** global) {
  return Guard([&] {
    HALYARD_C_NEED(executable, name, global);
    return Give(executable->value.FindGlobal(name, ToAffinity(affinity)), global);
  });
}
