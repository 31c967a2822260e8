// Integers of 8, 16 and 64 bits. The narrow ones are only ever loaded.

#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

HALYARD_POINTER(Uint64Ptr, uint64_t, 8);
