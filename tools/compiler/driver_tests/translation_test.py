"""What halyard-spirv refuses, and its arithmetic on edge values, beside Python's."""

import itertools
import math
import struct

import numpy as np
from driver_fixture import RECURSIVE, TOOL, FolderTest, kernel, shader
from halyard_compiler.bundle import unpack

KEEP = "void Keep(uint32_t* to, void* address) { *(void* volatile*)to = address; }"

# Each source has its fault on the given line.
REFUSED = [
    (RECURSIVE, 4, "calls the recursive function 'Tree(unsigned int)'"),
    (
        kernel("(*out ? A : B)(3)", before="extern int (*A)(int), (*B)(int);"),
        4,
        "calls a function through a pointer",
    ),
    (
        kernel("(*reinterpret_cast<Base**>(out))->F()", before="struct Base { virtual int F(); };"),
        4,
        "calls a function through a pointer or a virtual table",
    ),
    (kernel("F()", before="int F();"), 4, "calls the undefined function 'F()'"),
    (kernel("uintptr_t(&F)", before="void F() {}"), 4, "takes the address of a function"),
    (kernel("F()", before='int F() { asm volatile("nop;"); return 1; }'), 2, "has inline assembly"),
    (kernel("__builtin_sinf(*out)"), 4, "uses the compiler's builtin for sin"),
    (kernel("__nvvm_read_ptx_sreg_clock()"), 4, "uses the compiler's builtin for nvvm"),
    (kernel("0; static int once = out[3]; out[1] = once"), 4, "without a constant initializer"),
    (kernel("0; while (out[1]) Keep(out, __builtin_alloca(8))", before=KEEP), 4, "calls alloca"),
    (kernel("x", before="extern int x;"), 4, "the variable 'x' has no definition"),
    (kernel("x", before="int F(); int x = F();"), 2, "needs a constant initializer"),
    (kernel("x[*out]", before="char x[3'000'000'000];"), 4, "past Vulkan's limit of 1 GiB"),
    (kernel("x", before="int x = HALYARD_VULKAN;"), 4, "depends on a device's features"),
    (
        kernel('0; _Pragma("unroll") for (int i = 1; i < 1100; ++i) if (!out[i]++) break'),
        4,
        "has over 1,000 nested branches",
    ),
]


def signed(x, bits):
    return x - (x >> (bits - 1) << bits)


def clamp(x, least, most):
    return max(least, min(x, most))


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def integer_cases(bits, a, b):
    """Gives the value of each expression on the unsigned a and b, or their signed twins x and y."""
    x, y, n = signed(a, bits), signed(b, bits), b % bits
    top, half = (1 << bits) - 1, 1 << (bits - 1)
    digits = f"{a:0{bits}b}"
    divides = y not in (0, -1)
    return {
        "a + b": a + b,
        "a - b": a - b,
        "a * b": a * b,
        "b ? a / b : U(0)": a // b if b else 0,
        "b ? a % b : U(0)": a % b if b else 0,
        "y && y != -1 ? x / y : S(0)": quotient(x, y) if divides else 0,
        "y && y != -1 ? x % y : S(0)": x - quotient(x, y) * y if divides else 0,
        "a << n": a << n,
        "a >> n": a >> n,
        "x >> n": x >> n,
        "x >> 5": x >> 5,
        "x / 4": quotient(x, 4),
        "x % 8": x - 8 * quotient(x, 8),
        "n ? a << n | a >> (kBits - n) : a": a << n | a >> (bits - n),
        "(a > b) - (a < b)": (a > b) - (a < b),
        "(x > y) - (x < y)": (x > y) - (x < y),
        "x <= y": x <= y,
        "__builtin_elementwise_min(x, y)": min(x, y),
        "__builtin_elementwise_max(a, b)": max(a, b),
        "__builtin_elementwise_abs(x)": abs(x),
        "__builtin_elementwise_add_sat(a, b)": min(a + b, top),
        "__builtin_elementwise_sub_sat(a, b)": max(a - b, 0),
        "__builtin_elementwise_add_sat(x, y)": clamp(x + y, -half, half - 1),
        "__builtin_elementwise_sub_sat(x, y)": clamp(x - y, -half, half - 1),
        "__builtin_add_overflow(a, b, &u)": a + b > top,
        "__builtin_sub_overflow(x, y, &s)": not -half <= x - y < half,
        "__builtin_mul_overflow(a, b, &u)": a * b > top,
        "__builtin_mul_overflow(x, y, &s)": not -half <= x * y < half,
        "__builtin_popcountg(a)": digits.count("1"),
        "__builtin_clzg(a, kBits)": bits - a.bit_length(),
        "__builtin_ctzg(a, kBits)": bits - len(digits.rstrip("0")),
        "__builtin_elementwise_bitreverse(a)": int(digits[::-1], 2),
        "int8_t(x)": signed(a & 255, 8),
        "U(double(a >> 1))": int(float(a >> 1)),
    }


def rounded(function):
    return lambda a, b: function(a) if math.isfinite(a) else a


def extreme(choose):
    """IEEE 754's minimum or maximum, which passes a NaN on and orders the zeros."""
    return lambda a, b: (
        math.nan if a != a or b != b else choose(a, b, key=lambda x: (x, math.copysign(1, x)))
    )


FLOAT_CASES = {
    "a + b": np.add,
    "a * b": np.multiply,
    "-a": lambda a, b: -a,
    "a < b": np.less,
    "!(a >= b)": lambda a, b: not a >= b,
    "a != b": np.not_equal,
    "__builtin_islessgreater(a, b)": lambda a, b: a < b or a > b,
    "__builtin_isunordered(a, b)": lambda a, b: a != a or b != b,
    "__builtin_isfinite(a)": lambda a, b: np.isfinite(a),
    "__builtin_isinf(a)": lambda a, b: np.isinf(a),
    "__builtin_isnormal(a)": lambda a, b: np.isfinite(a) and abs(a) >= np.finfo(a).tiny,
    "__builtin_elementwise_abs(a)": lambda a, b: abs(a),
    "__builtin_elementwise_copysign(a, b)": np.copysign,
    "__builtin_elementwise_floor(a)": rounded(np.floor),
    "__builtin_elementwise_roundeven(a)": rounded(np.rint),
    "__builtin_elementwise_round(a)": rounded(
        lambda a: np.copysign(np.trunc(abs(a)) + (abs(a) % 1 >= 0.5), a)
    ),
    "__builtin_elementwise_minimum(a, b)": extreme(min),
    "__builtin_elementwise_maximum(a, b)": extreme(max),
    "_Float16(a)": lambda a, b: np.float16(a),
    "__builtin_reduce_minimum(Three{b, a, b})": extreme(min),
}


THREE = "using Three = T __attribute__((ext_vector_type(3)));"


def table(name, declarations, cases, setup=""):
    """A kernel that writes each case's result, as a `T`, for one pair of inputs `a` and `b`."""
    rows = "\n".join(f"  row[{i}] = T({case});" for i, case in enumerate(cases))
    return f"""#include <halyard/kernel.h>
namespace {name}_types {{ {declarations} }}
HALYARD_KERNEL({name}, const {name}_types::T* in, {name}_types::T* out) {{
  using namespace {name}_types;
  const uint32_t i = halyard::kernel::WorkgroupId().x;
  const U a = U(in[2 * i]), b = U(in[2 * i + 1]);
  T* row = out + i * {len(cases)};
  {setup}
{rows}
}}
"""


class TranslationTest(FolderTest):
    maxDiff = None

    def refusal(self, source):
        self.write("a.cc", source)
        result = self.attempt(TOOL, "compile", "-o", "out.halyard", "a.cc", "--target", "vulkan")
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertFalse((self.folder / "out.halyard").exists())
        return result.stderr

    def run_table(self, name, inputs, count, output):
        np.save(self.folder / "in.npy", inputs)
        words = ["--device", "vulkan", "--kernel", name, "--workgroups", count]
        self.succeed(TOOL, "run", "out.halyard", *words, "--", "in:in.npy", f"out:out.npy:{output}")
        return np.load(self.folder / "out.npy")

    def test_what_has_no_translation_is_an_error_at_its_line(self):
        for source, line, message in REFUSED:
            with self.subTest(message):
                first = self.refusal(source).splitlines()[0]
                self.assertRegex(first, rf"a\.cc:{line}:\d+: error: ")
                self.assertIn(message, first)

    def test_a_kernel_may_end_in_many_plain_parameters(self):
        names = "abcdefghi"
        parameters = ", ".join(f"int {name}" for name in names)
        head = f"#include <halyard/kernel.h>\nHALYARD_KERNEL(put, int* out, {parameters})"
        self.write("a.cc", f"{head} {{ *out = {' + '.join(names)}; }}")
        self.compile("a.cc", "--target", "vulkan")
        words = ["--device", "vulkan", "--kernel", "put", "--workgroups", "1", "--"]
        numbers = [f"i32:{1 << i}" for i in range(len(names))]
        self.succeed(TOOL, "run", "out.halyard", *words, "out:out.npy:i32", *numbers)
        self.assertEqual(np.load(self.folder / "out.npy"), 511)

    def test_equal_constants_have_different_addresses(self):
        tags = "const int a = 0, b = 0; const int* const kTags[] = {&a, &b};"
        self.write("a.cc", kernel("kTags[*out] != kTags[*out + 1]", before=tags))
        self.compile("a.cc", "--target", "vulkan")
        self.assertEqual(self.result("vulkan"), 1)

    def test_a_global_keeps_its_initial_value_when_glsl_replaces_every_kernel(self):
        self.write("a.cc", kernel(before="HALYARD_GLOBAL uint32_t bias = 3;"))
        self.write("put.comp", shader("bias", before="HALYARD_GLOBALS { uint bias; };"))
        self.compile("a.cc", "put.comp", "--target", "vulkan")
        self.assertEqual(self.kernels(), {"spirv": ["put"]})
        self.assertEqual(self.result("vulkan"), 3)

    def test_integers_of_every_width_are_exact(self):
        widths = [8, 24, 32, 40, 64, 100, 128]
        source = ""
        for bits in widths:
            types = f"""constexpr int kBits = {bits}; using T = unsigned __int128;
                using U = unsigned _BitInt(kBits); using S = _BitInt(kBits);"""
            setup = "const S x = S(a), y = S(b); const int n = int(b % U(kBits)); U u; S s;"
            cases = [f"U({case})" for case in integer_cases(bits, 0, 0)]
            source += table(f"bits{bits}", types, cases, setup)
        self.compile(self.write("a.cc", source), "--target", "vulkan")

        for bits in widths:
            top = (1 << bits) - 1
            edges = [0, 1, 33, top // 3, top // 2, top // 2 + 1, top >> bits // 2, top - 6, top]
            pairs = list(itertools.product(edges, repeat=2))
            inputs = b"".join(x.to_bytes(16, "little") for pair in pairs for x in pair)
            shape = f"{len(pairs)}x{len(integer_cases(bits, 0, 0))}x16xu8"
            rows = self.run_table(f"bits{bits}", np.frombuffer(inputs, "u1"), len(pairs), shape)
            for (a, b), row in zip(pairs, rows, strict=True):
                expected = {case: x & top for case, x in integer_cases(bits, a, b).items()}
                results = [int.from_bytes(x.tobytes(), "little") for x in row]
                self.assertEqual(dict(zip(expected, results, strict=True)), expected, (bits, a, b))

    def test_floats_of_every_width_round_correctly_and_keep_special_values(self):
        types = {16: "_Float16", 32: "float", 64: "double"}
        source = "".join(
            table(f"bits{bits}", f"using T = {name}; using U = T; {THREE}", FLOAT_CASES)
            for bits, name in types.items()
        )
        self.compile(self.write("a.cc", source), "--target", "vulkan")

        # The last are ties between halves, or just off one by less than a float can tell.
        edges = [0.0, -0.0, 0.5, -2.5, 0.49999997, 1e-7, 65504, math.inf, -math.inf, math.nan]
        edges += [65520, 2049, 2051, 2049 + 2**-30, 1.5 * 2**-24]
        for bits in types:
            with np.errstate(all="ignore"):
                pairs = np.array(list(itertools.product(edges, repeat=2)), f"f{bits // 8}")
                expected = [[f(a, b) for f in FLOAT_CASES.values()] for a, b in pairs]
            shape = f"{len(pairs)}x{len(FLOAT_CASES)}xf{bits}"
            rows = self.run_table(f"bits{bits}", pairs, len(pairs), shape)
            for pair, row, wanted in zip(pairs, rows, np.array(expected, pairs.dtype), strict=True):
                self.assertEqual(
                    dict(zip(FLOAT_CASES, map(str, row), strict=True)),
                    dict(zip(FLOAT_CASES, map(str, wanted), strict=True)),
                    (bits, pair),
                )

    def test_only_the_last_barrier_before_a_store_waits_for_loads(self):
        source = """#include <halyard/kernel.h>
            namespace hk = halyard::kernel;
            HALYARD_FIXED_KERNEL(64, rotate, float* x, uint32_t n) {
              HALYARD_SHARED float tile[64];
              float sum = 0;
              for (uint32_t i = hk::LocalId().x; i < 64 * n; i += 64) {
                tile[i % 64] = x[i];
                hk::Barrier();
                sum += tile[(i + 1) % 64];
                hk::Barrier();
              }
              if (LAST) hk::Barrier();
              x[63 - hk::LocalId().x] = sum;
            }"""
        fence = struct.pack("<I", 3 << 16 | 225)  # OpMemoryBarrier
        barrier = struct.pack("<I", 4 << 16 | 224)  # OpControlBarrier
        for last in (0, 1):
            self.compile(self.write("a.cc", source), "--target", "vulkan", f"-DLAST={last}")
            code = b"".join(unpack((self.folder / "out.halyard").read_bytes()).values())
            self.assertEqual((code.count(barrier), code.count(fence)), (2 + last, 2))

    def test_atomics_of_every_width_leave_their_neighbours_alone(self):
        source = """#include <halyard/kernel.h>
            namespace hk = halyard::kernel;
            template <class T> void Update(T* p) {
              constexpr int kOrder = __ATOMIC_SEQ_CST;
              __atomic_store_n(p, T(-3), kOrder);
              __atomic_fetch_add(p + 1, 3, kOrder);
              __atomic_fetch_min(p + 2, T(-int(hk::LocalId().x)), kOrder);
              T seen = __atomic_load_n(p + 3, kOrder);
              while (!__atomic_compare_exchange_n(p + 3, &seen, seen - 1, false, kOrder, kOrder)) {}
            }
            template <class T> void InEachKindOfMemory(int64_t* out) {
              HALYARD_SHARED T shared[4];
              T local[4] = {};
              T* places[] = {shared, reinterpret_cast<T*>(out + 12), local};
              if (hk::LocalId().x < 4) shared[hk::LocalId().x] = 0;
              hk::Barrier();
              for (uint32_t i = 0; i < hk::WorkgroupCount().x + 2; ++i) Update(places[i]);
              hk::Barrier();
              if (hk::LocalId().x != 1) return;
              for (int i = 0; i < 12; ++i) out[i] = places[i / 4][i % 4];
            }
            HALYARD_KERNEL(each_width, int64_t* out) {
              InEachKindOfMemory<int8_t>(out);
              InEachKindOfMemory<int16_t>(out + 16);
              InEachKindOfMemory<int32_t>(out + 32);
              InEachKindOfMemory<int64_t>(out + 48);
            }"""
        self.compile(self.write("a.cc", source), "--target", "vulkan")
        words = ["--device", "vulkan", "--kernel", "each_width", "--workgroups", "1"]
        words += ["--workgroup-size", "20", "--", "out:out.npy:4x16xi64"]
        self.succeed(TOOL, "run", "out.halyard", *words)
        expected = [-3, 60, -19, -20] * 2 + [-3, 3, -1, -1]
        self.assertEqual(np.load(self.folder / "out.npy")[:, :12].tolist(), [expected] * 4)
