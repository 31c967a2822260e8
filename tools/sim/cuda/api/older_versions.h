// A symbol that cuda.h no longer declares.

#ifndef HALYARD_TOOLS_SIM_CUDA_API_OLDER_VERSIONS_H_
#define HALYARD_TOOLS_SIM_CUDA_API_OLDER_VERSIONS_H_

#include <cuda.h>

extern "C" {
CUresult cuCtxCreate_v3(CUcontext* pctx, CUexecAffinityParam* paramsArray, int numParams,
                        unsigned int flags, CUdevice dev);
}

#endif  // HALYARD_TOOLS_SIM_CUDA_API_OLDER_VERSIONS_H_
