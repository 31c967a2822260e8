// What <halyard/async_copy.h> needs of each target. Not for kernel authors.
//
//   kSubgroupSize
//   kDirectBytes             The sizes of a direct transfer, or zero.
//   IsSubgroupSizeRight()    Whether the kernel is compiled for `kSubgroupSize`.
//   Uniform(value)           A value that is the same in all lanes, so that the compiler knows it.
//   Transfer<Bytes>(tile, run, lane, data, offset, inside)
//                            Starts a direct transfer to `tile + run + lane * Bytes`: from
//                            `data + offset` if `inside`, or else of zeros. All lanes call it, with
//                            one `run`.
//   Commit()                 Follows the transfers of a direct copy.
//   CommitNothing()          Follows a direct copy that had to do without them.
//   Wait<Copies, Turns>()    A barrier, after all copies but the newest `Copies`, in which
//                            each lane makes `Turns` transfers in all.

#ifndef HALYARD_ASYNC_COPY_TARGET_H_
#define HALYARD_ASYNC_COPY_TARGET_H_

// IWYU pragma: begin_exports
#if defined(__AMDGPU__) && (defined(__GFX9__) || defined(__GFX10__))
#include "halyard/async_copy/amdgpu.h"
#elif defined(__NVPTX__) && __CUDA_ARCH__ >= 800
#include "halyard/async_copy/ptx.h"
#else
#include "halyard/async_copy/ordinary.h"
#endif
// IWYU pragma: end_exports

#endif  // HALYARD_ASYNC_COPY_TARGET_H_
