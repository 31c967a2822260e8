"""Compiles kernels into bundles, for `halyard compile` and halyard_add_kernels().

    targets    the names of the targets, and every compiler flag
    toolchain  the search for the compilers
    build      the steps that make each target's code; `compile_bundle` is the way in
    runner     one run of a compiler, or its result from the cache
    cache      the files of the cache
    bundle     the file format
    forms      edits of LLVM IR that some forms of kernel need
    glsl       corrections to glslc's modules
    ptx        corrections to clang's PTX
    overlap    the record of the kernels that await earlier work
    command    `halyard compile`
    cmake      what halyard_add_kernels() asks for
    launcher   has clang compile a host source in place of a CMake project's compiler

The package needs only Python's standard library, from version 3.9 on. It imports its own modules by
relative names and keeps no state between calls, so a program may embed it under any name. Only
the last three print or exit.
"""
