// Expressions of `x` whose library code on a GPU uses most floating-point instructions.

#ifndef HALYARD_TOOLS_SIM_CUDA_TESTING_MATH_FUNCTIONS_H_
#define HALYARD_TOOLS_SIM_CUDA_TESTING_MATH_FUNCTIONS_H_

#define SIM_MATH_FUNCTIONS(X)            \
  X(Sine, sin(x * x * x))                \
  X(Tangent, atan(tan(x)))               \
  X(Exponential, exp(x / 16))            \
  X(Logarithm, log(x* x))                \
  X(Power, pow(fabs(x), x / 256))        \
  X(Root, sqrt(fabs(x)) + cbrt(fabs(x))) \
  X(Sigmoid, tanh(x / 64) * erf(x / 64)) \
  X(Whole, fmod(x, decltype(x){7}) + rint(x) + floor(x))

#endif  // HALYARD_TOOLS_SIM_CUDA_TESTING_MATH_FUNCTIONS_H_
