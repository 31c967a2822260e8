#include "cts/cases/kernel_library/math_promises.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <iomanip>
#include <random>
#include <sstream>

#include "cts/cases/kernel_library/kernels/records.h"

namespace halyard::cts::library {
namespace {

// What a function promises. The reference is the C library's, in double precision.
struct Promise {
  MathColumn column;
  const char* name;
  double (*reference)(double x, double y);
  // The greatest absolute error. Without one, the result is the reference's nearest float.
  double (*tolerance)(double x, double exact) = nullptr;
  bool may_flush_argument = false;
  bool may_flush_result = false;
};

double LogarithmTolerance(double /*x*/, double exact) {
  return 5e-7 * std::max(1.0, std::abs(exact));
}
double AngleTolerance(double x, double /*exact*/) { return std::abs(x) <= 4e6 ? 2e-6 : INFINITY; }
double SigmoidTolerance(double /*x*/, double exact) { return 6e-7 * std::abs(exact); }

constexpr Promise kPromises[] = {
    {kSqrt, "Sqrt", [](double x, double) { return std::sqrt(x); }},
    {.column = kRsqrt,
     .name = "Rsqrt",
     .reference = [](double x, double) { return 1 / std::sqrt(x); },
     .tolerance = [](double, double exact) { return 3e-7 * exact; },
     .may_flush_argument = true},
    {.column = kExp,
     .name = "Exp",
     .reference = [](double x, double) { return std::exp(x); },
     .tolerance = [](double x, double exact) { return (4e-7 + 1e-7 * std::abs(x)) * exact; },
     .may_flush_result = true},
    {.column = kExp2,
     .name = "Exp2",
     .reference = [](double x, double) { return std::exp2(x); },
     .tolerance = [](double, double exact) { return 4e-7 * exact; },
     .may_flush_result = true},
    {.column = kPow,
     .name = "Pow",
     .reference = [](double x, double y) { return std::pow(x, y); },
     .tolerance =
         [](double, double exact) {
           return (4e-7 + 2e-7 * std::abs(std::log2(std::abs(exact)))) * std::abs(exact);
         },
     .may_flush_result = true},
    {kLog, "Log", [](double x, double) { return std::log(x); }, LogarithmTolerance},
    {kLog2, "Log2", [](double x, double) { return std::log2(x); }, LogarithmTolerance},
    {kSin, "Sin", [](double x, double) { return std::sin(x); }, AngleTolerance},
    {kCos, "Cos", [](double x, double) { return std::cos(x); }, AngleTolerance},
    {kTanh, "Tanh", [](double x, double) { return std::tanh(x); }, SigmoidTolerance},
    {kErf, "Erf", [](double x, double) { return std::erf(x); }, SigmoidTolerance},
    {kFloor, "Floor", [](double x, double) { return std::floor(x); }},
    {kCeil, "Ceil", [](double x, double) { return std::ceil(x); }},
    {kTrunc, "Trunc", [](double x, double) { return std::trunc(x); }},
    {kRound, "Round", [](double x, double) { return std::round(x); }},
    {kRoundEven, "RoundEven", [](double x, double) { return std::nearbyint(x); }},
    {kAbs, "Abs", [](double x, double) { return std::abs(x); }},
};

float Flushed(float x) { return std::abs(x) < FLT_MIN ? std::copysign(0.0f, x) : x; }
bool Equal(float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); }

bool Keeps(const Promise& promise, float x, float y, float result, bool may_flush_result,
           bool keeps_zero_signs) {
  const double exact = promise.reference(x, y);
  const auto nearest = static_cast<float>(exact);
  if (std::isnan(exact) || std::isnan(result)) return Equal(nearest, result);
  if (result == nearest || (may_flush_result && result == Flushed(nearest))) {
    return std::signbit(result) == std::signbit(nearest) || !keeps_zero_signs;
  }
  if (promise.tolerance == nullptr || std::isinf(exact)) return false;
  const double tolerance = promise.tolerance(x, exact);
  if (std::isinf(result)) return result * exact > 0 && std::abs(exact) + tolerance > FLT_MAX;
  if (may_flush_result && result == 0 && std::abs(exact) - tolerance < FLT_MIN) return true;
  return std::abs(result - exact) <= tolerance + FLT_TRUE_MIN;
}

}  // namespace

MathArguments MakeMathArguments(int count, uint32_t seed) {
  MathArguments arguments;
  const auto add = [&](float x, float y) {
    arguments.xs.push_back(x);
    arguments.ys.push_back(y);
  };

  std::vector<float> values = {0,       FLT_TRUE_MIN, 1e-40f, FLT_MIN,        0.49999997f, 0.5f,
                               1,       1.5f,         2,      2.5f,           3,           88.7f,
                               126,     127.99f,      128,    0x1p23f - 0.5f, 0x1p23f + 1, 0x1p31f,
                               FLT_MAX, INFINITY,     NAN};
  values.push_back(std::bit_cast<float>(0x7fff'ffff));
  for (size_t i = 0, size = values.size(); i < size; ++i) values.push_back(-values[i]);
  for (const float x : values) {
    for (const float y : values) add(x, y);
  }

  std::mt19937 random(seed);
  std::uniform_real_distribution<float> unit(-1, 1);
  for (int i = 0; i < count; ++i) {
    const uint32_t finite_bits = random() % 0x7f80'0000;
    add(std::copysign(std::bit_cast<float>(finite_bits), unit(random)), unit(random));
    add(4.5f * unit(random), std::round(20 * unit(random)));
    add(130 * unit(random), 10 * unit(random));
    add(4e6f * unit(random), 2 * unit(random));
    add(1 + 0.01f * unit(random), 5000 * unit(random));
    add(std::ldexp(unit(random), -i % 20), unit(random));
  }
  return arguments;
}

std::string FindBrokenPromises(const MathArguments& arguments, const std::vector<float>& results,
                               const MathAllowances& allowances) {
  std::ostringstream report;
  const auto check = [&](MathColumn column, const char* name, auto is_right) {
    const size_t count = arguments.xs.size();
    for (size_t i = 0; i < count; ++i) {
      const float x = arguments.xs[i], y = arguments.ys[i], result = results[column * count + i];
      if (is_right(x, y, result)) continue;
      report << std::setprecision(9) << name << " of " << x << " (and " << y << ") gave " << result
             << '\n';
      return;
    }
  };

  for (const Promise& promise : kPromises) {
    const bool flushes = allowances.flushes_subnormals && promise.column != kSqrt;
    const bool signs = !allowances.loses_zero_signs && promise.column != kSin;
    check(promise.column, promise.name, [&](float x, float y, float result) {
      if (Keeps(promise, x, y, result, flushes || promise.may_flush_result, signs)) return true;
      return (flushes || promise.may_flush_argument) &&
             Keeps(promise, Flushed(x), Flushed(y), result, /*may_flush_result=*/true, signs);
    });
  }

  const auto is_extreme = [&](float x, float y, float result, float extreme) {
    if (allowances.flushes_subnormals && Flushed(result) == Flushed(extreme)) return true;
    return result == extreme || (std::isunordered(x, y) && std::isnan(result));
  };
  check(kMin, "Min",
        [&](float x, float y, float result) { return is_extreme(x, y, result, std::fmin(x, y)); });
  check(kMax, "Max",
        [&](float x, float y, float result) { return is_extreme(x, y, result, std::fmax(x, y)); });

  const auto is_fma = [&](float x, float y, float result) {
    const volatile float product = x * y;
    return Equal(result, std::fma(x, y, -1.0f)) ||
           (allowances.fma_rounds_twice && Equal(result, product - 1));
  };
  check(kFma, "Fma", [&](float x, float y, float result) {
    return is_fma(x, y, result) ||
           (allowances.flushes_subnormals && is_fma(Flushed(x), Flushed(y), result));
  });
  return report.str();
}

}  // namespace halyard::cts::library
