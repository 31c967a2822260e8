// Modules and their kernels.

#include "tools/sim/cuda/driver/module.h"

#include <algorithm>
#include <cstdio>
#include <memory>
#include <span>
#include <string>

#include "tools/sim/cuda/api/call.h"

namespace halyard::sim::cuda {
namespace {

struct JitOptions {
  // Fills a log's buffer, and replaces its size with the bytes that were written.
  void WriteLog(CUjit_option buffer_option, CUjit_option size_option, const char* text) const {
    void** buffer = Find(buffer_option);
    void** size = Find(size_option);
    if (buffer == nullptr || size == nullptr) return;
    const auto room = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(*size));
    if (room == 0) return;
    const size_t length = std::snprintf(static_cast<char*>(*buffer), room, "%s", text);
    *size = reinterpret_cast<void*>(std::min<uintptr_t>(length, room - 1));
  }

  void** Find(CUjit_option option) const {
    const auto found = std::ranges::find(names, option);
    return found == names.end() ? nullptr : &values[found - names.begin()];
  }

  std::span<const CUjit_option> names;
  void** values = nullptr;
};

// Loading waits for the context's work, as it may on hardware.
void Load(Call& call, CUmodule* result, const void* image, const JitOptions& options) {
  call.Require(image != nullptr, "the image is null");
  call.Synchronize();
  Context& context = call.Current();
  const auto module = std::make_shared<Module>();
  const auto allocate = [&](uint64_t size, uint32_t alignment, bool writable) {
    const Allocation& variable = call.memory().AllocateDevice(
        context, Allocation::Kind::kVariable, std::max<uint64_t>(size, 1), alignment, writable);
    module->variables.push_back(variable.region.address);
    return variable.region;
  };
  options.WriteLog(CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, "");
  try {
    const ptx::Machine machine = {call.settings().newest_ptx, call.settings().target, allocate,
                                  call.settings().compiles_ptx};
    module->program = std::make_shared<ptx::Program>(LoadImage(image, machine));
  } catch (const Error& error) {
    for (const uint64_t address : module->variables) call.memory().Free(address);
    options.WriteLog(CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, error.what());
    throw;
  }
  options.WriteLog(CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, "");
  call.Out(result) = call.Add<CUmodule>(module, &context);
}

void RequireUnused(const Call& call, const Module& module) {
  for (const auto& [number, task] : module.context->pending) {
    if (task->work == nullptr) continue;
    const auto* run = std::get_if<KernelRun>(task->work.get());
    bool used = run != nullptr && run->module.get() == &module;
    for (const uint64_t address : module.variables) {
      used = used || Uses(*task->work, call.memory().Find(address)->region);
    }
    call.Require(!used, "the module is in use by work that has not finished");
  }
}

CUfunction AddKernel(const Call& call, const std::shared_ptr<Module>& module,
                     std::string_view name) {
  for (const ptx::Function& function : module->program->functions) {
    if (!function.is_kernel || function.name != name) continue;
    const auto kernel = std::make_shared<Kernel>();
    kernel->module = module;
    kernel->function = &function;
    kernel->max_dynamic_shared_bytes = ptx::kDefaultSharedBytes - function.static_shared_bytes;
    return call.Add<CUfunction>(kernel, module->context);
  }
  throw Error(CUDA_ERROR_NOT_FOUND);
}

uint32_t Attribute(const Call& call, const Kernel& kernel, CUfunction_attribute attribute) {
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return kernel.max_threads();
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
      return kernel.function->static_shared_bytes;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      return kernel.max_dynamic_shared_bytes;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
      return kernel.function->frame_bytes;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
      return kernel.module->program->target;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
      return call.settings().target;
    default:
      Abort("function attribute ", attribute, " is not simulated");
  }
}

}  // namespace

extern "C" {

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return Enter(__func__, [&](Call& call) { Load(call, module, image, {}); });
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned int numOptions,
                            CUjit_option* options, void** optionValues) {
  return Enter(__func__, [&](Call& call) {
    Load(call, module, image, {{options, numOptions}, optionValues});
  });
}

CUresult cuModuleUnload(CUmodule hmod) {
  return Enter(__func__, [&](Call& call) {
    RequireUnused(call, *call.Own<Module>(hmod));
    call.Synchronize();
    const std::shared_ptr<Module> module = call.Own<Module>(hmod);
    for (const uint64_t address : module->variables) call.memory().Free(address);
    for (const auto& [name, handle] : module->kernels) call.Remove(handle);
    module->loaded = false;
    call.Remove(hmod);
  });
}

CUresult cuModuleGetFunction(CUfunction* hfunc, CUmodule hmod, const char* name) {
  return Enter(__func__, [&](Call& call) {
    // Kernels are loaded lazily, which may wait for the context's work too.
    if (!call.Own<Module>(hmod)->kernels.contains(name)) call.Synchronize();
    const std::shared_ptr<Module> module = call.Own<Module>(hmod);
    if (!module->kernels.contains(name)) {
      module->kernels.emplace(name, AddKernel(call, module, name));
    }
    call.Out(hfunc) = module->kernels[name];
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr* dptr, size_t* bytes, CUmodule hmod, const char* name) {
  return Enter(__func__, [&](Call& call) {
    const auto& globals = call.Own<Module>(hmod)->program->globals;
    const auto found = globals.find(name);
    if (found == globals.end()) throw Error(CUDA_ERROR_NOT_FOUND);
    if (dptr != nullptr) *dptr = found->second.address;
    if (bytes != nullptr) *bytes = found->second.size;
  });
}

CUresult cuFuncGetAttribute(int* pi, CUfunction_attribute attrib, CUfunction hfunc) {
  return Enter(__func__, [&](Call& call) {
    call.Out(pi) = static_cast<int>(Attribute(call, *call.Own<Kernel>(hfunc), attrib));
  });
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
  return Enter(__func__, [&](Call& call) {
    const std::shared_ptr<Kernel> kernel = call.Own<Kernel>(hfunc);
    if (attrib == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) return;
    if (attrib == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
      kernel->allows_large_clusters = value != 0;
      return;
    }
    call.Require(attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, "function attribute ",
                 attrib, " cannot be set");
    const int64_t total = int64_t{value} + kernel->function->static_shared_bytes;
    if (value < 0 || total > call.settings().opt_in_shared_bytes) {
      throw Error(CUDA_ERROR_INVALID_VALUE);
    }
    kernel->max_dynamic_shared_bytes = value;
  });
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t* paramOffset,
                            size_t* paramSize) {
  return Enter(__func__, [&](Call& call) {
    const ptx::Function& function = *call.Own<Kernel>(func)->function;
    call.Require(!function.code.empty(), "a cubin's parameters are not simulated");
    if (paramIndex >= function.signature.parameters.size()) throw Error(CUDA_ERROR_INVALID_VALUE);
    call.Out(paramOffset) = function.signature.parameters[paramIndex].offset;
    if (paramSize != nullptr) *paramSize = function.signature.parameters[paramIndex].size;
  });
}

}  // extern "C"

}  // namespace halyard::sim::cuda
