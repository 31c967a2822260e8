// A HIP kernel that knows nothing of Halyard. Its bias tells which variant ran.

#ifdef __gfx90a__
__attribute__((device)) float bias = 90;
#else
__attribute__((device)) float bias = 0;
#endif

extern "C" __attribute__((global)) void scale(float* x, float factor) {
  const unsigned i = __builtin_amdgcn_workitem_id_x();
  x[i] = x[i] * factor + bias;
}
