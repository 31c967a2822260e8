"""The grammar of random kernels. Every kernel that it derives is free of races and of undefined
behaviour, so any part may be replaced by another of its kind.

A form is C++ on support.h with holes. `$kind:TYPE` is a hole for that kind and type, and `$kind`
one for the type that the form itself was asked for. Words in capitals are replaced first:

    T                    the type that was asked for
    U, N, A              integers: any, of up to 64 bits, and of 32 or 64 bits
    UT, ST, UU, UN       the unsigned or signed type of the same width
    WT                   the unsigned type in which arithmetic on a T wraps
    F, G; V, W           floats; vectors
    I, R, E              what arrays hold: an integer, the kernel's struct or union, or either
    FIELD, MEMBERS       a member of R; an initializer for all of them
    NUMBER, K, ID        a literal of T; a number under 32; a number that no other form has

Expressions have no side effects. `i` is the innermost loop's counter, and `fuel` ends the loops
that have none.
"""

from typing import NamedTuple


class Form(NamedTuple):
    text: str
    weight: float = 1
    # The jumps that its statements may make. A `return` hides those of the forms round it.
    exits: tuple[str, ...] = ()


class Declaration(NamedTuple):
    """What a kernel needs for a variable called NAME. `result` is compared at the end."""

    parameter: str = ""
    outside: str = ""
    inside: str = ""
    result: str = ""


def each(text: str, choices: str, weight: float = 1) -> list[Form]:
    """Returns a form for each choice in place of `@`. Together they have the weight."""
    words = choices.split()
    return [Form(text.replace("@", word), weight / len(words)) for word in words]


COMPARISONS = "< <= > >= == !="
LOOP = ("break;", "continue;")
RETURN = ("return $value:U;",)
RELAXED = "__ATOMIC_RELAXED"

INTEGERS = [
    *each("WT($int) @ WT($int)", "+ - *", 8),
    *each("$int @ $int", "& | ^", 5),
    Form("~$int"),
    Form("-WT($int)"),
    Form("WT($int) << ($int:u32 % kBits<T>)", 2),
    Form("$int >> ($int:u32 % kBits<T>)", 2),
    Form("WT($int) << (K % kBits<T>)"),
    Form("$int >> (K % kBits<T>)", 2),
    # Signed arithmetic that cannot overflow, which the optimizer may rely on.
    *each("$int:i16 @ $int:i16", "+ - *"),
    *each("i64($int:i32) @ $int:i32", "+ - *"),
    Form("u64($int:u32) * $int:u32 >> 32", 0.5),
    Form("u128($int:u64) * $int:u64 >> 64", 0.3),
    Form("i128($int:i64) * $int:i64 >> 64", 0.3),
    *each("@($int:N, $int:N)", "Quotient Remainder", 2),
    *each("@($int, $int)", "Quotient Remainder", 0.2),
    *each("$int @ T(K + 1)", "/ %"),
    *each("@($int, $int)", "Lesser Greater Order SaturatedSum SaturatedDifference", 4),
    Form("Lesser(Greater($int:i32, -128), 127)", 0.3),
    Form("Magnitude($int:ST)"),
    *each("@<T>($int, $int)", "CheckedSum CheckedDifference"),
    *each("@<N>($int:N, $int:i32)", "CheckedSum CheckedDifference", 0.5),
    Form("CheckedProduct($int:N, $int:N)"),
    Form("Rotate($int:UT, $int:u32)"),
    Form("Funnel($int:UT, $int:UT, $int:u32)"),
    *each("@($int:UN)", "LeadingZeros TrailingZeros ReverseBits", 2),
    *each("__builtin_@ll($int:UN)", "popcount parity ffs"),
    *each("__builtin_bswap@($int:UN)", "16 32 64"),
    Form("$int:U", 4),
    Form("$bool"),
    Form("-i32($bool)", 0.5),
    Form("$bool ? $int : $int", 4),
    Form("Choose($bool, $int, $int)", 0.5),
    Form("MakePair($int:U, $int).second", 0.5),
    Form("$source:I[$int:u32 % 4]", 8),
    Form("$value:R.FIELD", 5),
    Form("Load<U>($source:I, $int:u32)", 3),
    Form("Load<U>($bytes, $int:u32)"),
    Form("View<U>($block:I, $int:u32)->value", 2),
    Form("Lane($vector:V, $int:u32)", 2),
    Form("Hash($vector:V)"),
    Form("Bits($rounded:F)", 3),
    Form("Truncate<N>($float:F)", 2),
    Form("i32($exact:F * F(16))", 2),
    # Division is not correctly rounded on Vulkan.
    Form("i32(f32($int:u8 * 7) / f32($int:u8 % 2 * 6 + 1) + 0.5f)", 0.3),
    Form("i32(f64($int:u8 * 7) / f64($int:u8 % 2 * 6 + 1) + 0.5)", 0.3),
    Form("reinterpret_cast<uintptr_t>($block:I + $int:u32 % 16) % 16", 0.5),
    *each("hk::@($int:N, $int:N)", "Min Max", 0.5),
    Form("hk::Abs($int:N)", 0.3),
    Form("hk::Dot4($int:u32, $int:u32, $int:i32)"),
    *each("Bits(f32(hk::@($float:f32)))", "Half BFloat16"),
    Form("hk::LoadWide<4>($common_block:I + $int:u32 % 4 * 4)[$int:u32 % 4]", 0.5),
]

CONDITIONS = [
    *each("$int:U @ $int:U", COMPARISONS, 6),
    *each("$int:U % 3 @ 0", "== !=", 2),
    Form("$int:U >> (K % kBits<U>) & 1", 2),
    *each("$bool @ $bool", "&& || != &", 5),
    Form("!$bool"),
    *each("$float:F @ $float:F", COMPARISONS, 2),
    *each("$small:F @ $small:F", COMPARISONS),
    *each("__builtin_@(f32($float:F)) != 0", "isnan isinf isfinite", 0.5),
    *each("$source:E @ $source:E", "== !="),
    Form("$nullable:E && Hash(*OrElse($nullable:E, $pointer:E)) % 2"),
]

# Floats come in four kinds, so that fusing or reordering operations changes no result. A `small`
# one is as `Small` gives it, and arithmetic on those is `exact`. A `float` has any value, and is
# never the result of arithmetic. One operation on those is `rounded`, and only its bits are used.
SMALL_FLOATS = [
    Form("Small<T>($int:i32)", 3),
    Form("Small<T>(i32($exact * T(4)))", 3),
    Form("-$small"),
    Form("$small:G"),
    Form("$bool ? $small : $small"),
    *each("__builtin_@f($small)", "fabs floor ceil trunc rint round", 2),
    *each("__builtin_@($small)", "fabs floor ceil trunc rint round"),
    *each("__builtin_@f($small, $small)", "fmin fmax"),
    Form("__builtin_copysignf($small, $small:f32 + 0.125f)"),
    Form("__builtin_copysign($small, $small:f64 + 0.125)", 0.5),
    *each("hk::@($small:f32, $small:f32)", "Min Max", 0.5),
]

FLOATS = [
    Form("Moderate<T>($int:u64)", 3),
    Form("Tame(Load<T>($source:I, $int:u32))", 2),
    Form("Tame(View<T>($block:I, $int:u32)->value)"),
    Form("$int:N", 3),
    Form("Tame(T($float:G))", 3),
    Form("-$float"),
    Form("$bool ? $float : $float"),
    *each("__builtin_@f($float:f32)", "fabs floor ceil trunc rint round", 2),
    *each("__builtin_@($float:f64)", "fabs floor ceil trunc rint round"),
    *each("__builtin_@f($float:f32, $float:f32)", "fmin fmax"),
    *each("__builtin_@($float:f64, $float:f64)", "fmin fmax", 0.5),
    *each("hk::@($float:f32)", "Abs Floor Ceil Trunc RoundEven Round"),
    Form("Tame(hk::HalfToFloat($int:u16))", 0.5),
]

VECTORS = [
    *each("$vector @ $vector", "+ - * & | ^", 5),
    *each("$vector @ ($vector & 7)", "<< >>"),
    *each("$vector @ ($vector | 1)", "/ %", 0.3),
    *each("$vector @ $vector", COMPARISONS),
    *each("@($vector, $vector)", "Lesser Greater"),
    Form("$bool ? $vector : $vector"),
    Form("__builtin_shufflevector($vector, $vector, K % 8, 5, 0, K / 4)"),
    Form("__builtin_convertvector($vector:W, T)", 2),
    Form("__builtin_convertvector(i32x4($vector:u32x4) >> K, T)", 0.5),
    Form("__builtin_convertvector(u8x4($int:u32), T)"),
    Form("__builtin_convertvector(u16x4($int:u64), T)", 0.5),
    Form("__builtin_convertvector(u32x4(u64x2($vector:u32x4) + $int:u64), T)", 0.5),
    Form(
        "__builtin_convertvector(__builtin_convertvector("
        "SmallLanes($vector:u32x4) * SmallLanes($vector:u32x4) + $small:f32, i32x4), T)"
    ),
    Form("WithLane($vector, $int:u32, $int:u32)", 2),
    Form("Load<T>($source:I, $int:u32)"),
    Form("View<T>($block:I, $int:u32)->value"),
]

# A `pointer` has four elements that only this invocation uses. A `source` may be read-only.
POINTERS = [
    Form("$base + $int:u32 % 4", 3),
    Form("$base + 3 - $int:u8 % 4", 0.5),
    Form("$bool ? $pointer : $pointer", 4),
    Form("Choose($bool, $pointer, $pointer)"),
    Form("MakePair($pointer, $int:U).first", 0.5),
    Form("$pointers[$int:u32 % 3]", 2),
    Form("OrElse($nullable, $pointer)"),
    Form("reinterpret_cast<T*>(reinterpret_cast<uintptr_t>($base) + $int:u32 % 4 * sizeof(T))"),
    Form("reinterpret_cast<T*>(Choose($bool, uintptr_t($pointer), uintptr_t($pointer)))", 0.5),
]

ASSIGNMENTS = [
    Form("$variable:U ^= $int:U;", 6),
    Form("$variable:UU += $int:UU;", 6),
    Form("$variable:U = $int:U;", 2),
    Form("$variable:bool = $bool;"),
    Form("$variable:F = $small:F;", 2),
    Form("$variable:UU += Bits($rounded:F);", 2),
    Form("$variable:V += $vector:V;", 2),
    *each("$pointer:I[$int:u32 % 4] @ $int:I;", "= ^=", 6),
    *each("$place:R.FIELD @ $int:N;", "= ^=", 4),
    Form("$place:R = $value:R;", 2),
    Form("Swap($place:E, $place:E);"),
    Form("$cursor:E = $pointer:E;", 3),
    Form("$pointers:E[$int:u32 % 3] = $pointer:E;"),
    Form("$nullable:E = $bool ? $pointer:E : NULL_POINTER(E);"),
    Form("if (E* p = $nullable:E) p[$int:u32 % 4] = $value:E;"),
    Form("Store($pointer:I, $int:u32, $int:U);", 2),
    Form("Store($bytes, $int:u32, $int:U);"),
    Form("Store($pointer:I, $int:u32, $vector:V);", 0.5),
    Form("Store($pointer:I, $int:u32, F($int:i8));", 0.5),
    Form("View<U>($block:I, $int:u32)->value = $int:U;", 2),
    Form("View<V>($block:I, $int:u32)->value = $vector:V;"),
    Form("std::memcpy($pointer:I, $table:I, $int:u32 % (4 * sizeof(I) + 1));"),
    Form("std::memcpy($pointer:E, $table:E, $int:u32 % 5 * sizeof(E));", 0.5),
    Form("std::memset($pointer:I, $int:i32, $int:u32 % (4 * sizeof(I) + 1));"),
    Form("std::memset($pointer:E, $int:i32, (K % 4 + 1) * sizeof(E));", 0.5),
    Form("__builtin_memmove($pointer:I, $source:I, $int:u32 % (4 * sizeof(I) + 1));", 0.5),
    Form("__builtin_memmove($pointer:E, $source:E, (K % 4 + 1) * sizeof(E));", 0.5),
    Form("hk::AtomicAdd(&out->sum, $int:u32);", 0.5),
    Form("hk::AtomicAdd(&out->wide_sum, $int:u64);", 0.3),
    Form(f"__atomic_fetch_sub(&out->difference, $int:u32, {RELAXED});", 0.2),
    Form(f"__atomic_fetch_or(&out->any, 1u << $int:u32 % 32, {RELAXED});", 0.2),
    Form(f"__atomic_fetch_xor(&out->parity, $int:u32, {RELAXED});", 0.2),
    Form("hk::AtomicAdd(&out->float_sum, $small:f32);", 0.2),
    Form("hk::AtomicMax(&out->most, $int:u32);", 0.2),
    Form("hk::AtomicMin(&out->least, $int:i32);", 0.2),
    # On an invocation's own memory, the old value is known too.
    *each(
        f"{{ A old = __atomic_@($common:A + K % 7, $int:A, {RELAXED}); $variable:A ^= old; }}",
        "fetch_add fetch_sub fetch_and fetch_or fetch_xor exchange_n",
    ),
    *each(
        "{ A old = hk::Atomic@($bool ? $common:A : $common:A, $int:A); $variable:A ^= old; }",
        "Add Min Max Exchange",
        0.5,
    ),
    Form(
        "{ A* p = $common:A; A old = hk::AtomicCompareExchange(p, $bool ? *p : $int:A, $int:A);\n"
        "$variable:A ^= old; }",
        0.5,
    ),
    Form("hk::StoreWide($common_block:I + K % 4 * 4, hk::LoadWide<4>($common_block:I));", 0.3),
]

CONTROL_FLOW = [
    Form("$statement\n$statement", 10),
    Form("if ($bool) {\n$statement\n}", 4),
    Form("if ($bool) {\n$statement\n} else {\n$statement\n}", 4),
    Form("$statement\nif ($bool) { $exit }\n$statement", 6),
    Form("if ($bool) {\n$statement\n$exit\n}", 3),
    Form("for (u32 i = 0, n = $int:u32 % 5; i < n; ++i) {\n$statement\n}", 3, LOOP),
    Form("for (u32 i = 0; i < K % 3 + 2; ++i) {\n$statement\n}", 1, LOOP),
    Form("for (i8 first = $int:u8 % 8, i = first; i >= 0; i -= 3) {\n$statement\n}", 1, LOOP),
    Form("while ($bool && fuel-- > 0) {\n$statement\n}", 1, LOOP),
    Form("do {\n$statement\n} while ($bool && fuel-- > 0);", 1, LOOP),
    Form("for (;;) {\nif (fuel-- <= 0) break;\n$statement\n}", 1, LOOP),
    # The optimizer replaces such a loop with a formula.
    Form("for (u32 i = 0, n = $int:u8; i < n; ++i) $variable:UU += i * i + K;", 0.3),
    Form(
        "for (E *first = $pointer:E, *p = first, *end = p + $int:u32 % 4; p < end; ++p) {\n"
        "$variable:UU += Hash(*p) + (end - p) + (uintptr_t(p) - uintptr_t(first));\n"
        "*p = $value:E;\n$statement\n}",
        2,
        LOOP,
    ),
    Form(
        "switch ($int:u32 % 6) {\ncase 0:\n$statement\ncase 1:\ncase 4:\n$statement\nbreak;\n"
        "default:\n$statement\ncase 2:\n$statement\n}",
        2,
        ("break;",),
    ),
    # The optimizer replaces such a switch with a table.
    Form(
        "switch ($int:U % 5) {\ncase 0: $variable:N = $literal:N; break;\n"
        "case 1: $variable:N = $literal:N; break;\ncase 2: $variable:N = $literal:N; break;\n"
        "case 3: $variable:N = $literal:N; break;\ndefault: $variable:N = $literal:N;\n}",
        0.5,
    ),
    Form("{\n$statement\n}\nafter_ID:;", 3, ("goto after_ID;",)),
    # These two loops have several entries.
    Form(
        "switch ($int:u32 % 3) {\ndo {\ncase 0:\n$statement\ncase 1:\n$statement\ndefault:;\n"
        "} while ($bool && fuel-- > 0);\n}",
        1,
        ("break;",),
    ),
    Form(
        "if ($bool) goto second_ID;\nfirst_ID:\n$statement\nif ($bool) goto third_ID;\n"
        "second_ID:\n$statement\nif ($bool && fuel-- > 0) goto first_ID;\n"
        "third_ID:\n$statement\nif ($bool && fuel-- > 0) goto second_ID;",
        1.5,
        ("if (fuel-- > 0) goto first_ID;", "if (fuel-- > 0) goto third_ID;"),
    ),
    *(
        Form(
            f"{{ const U got = {head} -> U {{\n$statement\nreturn $value:U;\n}}();\n"
            "$variable:U ^= got; }",
            0.7,
            RETURN,
        )
        for head in ("[&]()", "[&]() NOINLINE", "[=]() mutable")
    ),
    Form(
        "{ const R got = [&](R copy, auto* p) NOINLINE -> R {\ncopy.FIELD ^= Hash(p[1]);\n"
        "$statement\nreturn copy;\n}($value:R, $source:E);\n$place:R = got; }",
        1,
        ("return $value:R;",),
    ),
]

# All invocations of a workgroup reach these together.
COLLECTIVES = [
    Form("$statement", 12),
    Form("$collective\n$collective", 6),
    Form("if ($uniform % 2) {\n$collective\n} else {\n$collective\n}"),
    Form("for (u32 i = 0, n = $uniform % 3 + 1; i < n; ++i) {\n$collective\n}"),
    Form(
        "$statement\nhk::Barrier();\n"
        "$variable:UU += Hash($common:E[7 * (i32((lane + K) % kLanes) - i32(lane)) + K % 7]);\n"
        "hk::Barrier();",
        3,
    ),
    Form(
        "{ HALYARD_SHARED u32 total;\nif (lane == K % kLanes) total = $int:u32;\nhk::Barrier();\n"
        "if ($bool) hk::AtomicAdd(&total, $int:u32);\nhk::Barrier();\n$variable:UU += total;\n"
        "hk::Barrier(); }",
        0.5,
    ),
    *each("$variable:UU += hk::Workgroup@($int:u32);", "Sum Min Max", 0.5),
    *each("$variable:UU += hk::Workgroup@($int:i32);", "Sum Min Max", 0.3),
    *each("$variable:UU += Bits(hk::Workgroup@($small:f32));", "Sum Min Max", 0.3),
]

# The forms of each kind that take more of it.
FORMS = {
    "int": INTEGERS,
    "bool": CONDITIONS,
    "small": SMALL_FLOATS,
    "exact": [
        *each("$small @ $small", "+ - *", 3),
        Form("$small * $small + $small"),
        Form("$small / T(4)", 0.5),
        *each("__builtin_@($small, $small, $small)", "fmaf fma"),
        Form("hk::Fma($small:f32, $small:f32, $small:f32)", 0.5),
    ],
    "float": FLOATS,
    "rounded": [*each("$float @ $float", "+ - *", 3), Form("$float", 3), Form("$exact")],
    "vector": VECTORS,
    "record": [
        Form("$place", 3),
        Form("$source[$int:u32 % 4]", 3),
        Form("R MEMBERS"),
        Form("$bool ? $record : $record"),
        Form("Choose($bool, $record, $record)"),
    ],
    "place": [Form("$pointer[$int:u32 % 4]", 3), Form("$bool ? $place : $place")],
    "pointer": POINTERS,
    "bytes": [Form("$bool ? $bytes : $bytes"), Form("reinterpret_cast<u8*>($pointer:I)")],
    "source": [
        Form("$pointer", 3),
        Form("$table + $int:u32 % 4", 2),
        Form("$tables[$int:u32 % 3]"),
        Form("$bool ? $source : $source", 3),
    ],
    "uniform": [Form("$uniform + $uniform"), Form("$uniform >> K")],
    "statement": [*CONTROL_FLOW, *ASSIGNMENTS],
    "collective": COLLECTIVES,
}

# The forms that end a derivation.
LEAVES = {
    "int": [
        Form("$variable", 6),
        Form("$variable:U", 3),
        Form("$literal", 2),
        *each("@", "i id $uniform", 3),
    ],
    "literal": [Form("NUMBER")],
    "bool": [Form("$variable:bool"), Form("$variable:U & 1", 2), Form("lane > K % kLanes")],
    "small": [Form("$variable", 3), Form("(K - 16) / 4.0")],
    "exact": [Form("$small")],
    "float": [Form("Moderate<T>($int:u64)", 3), Form("$small"), Form("Tame($argument)")],
    "rounded": [Form("$float")],
    "vector": [Form("$variable", 3), Form("T{K, 1, 200, 3}")],
    "record": [Form("$variable")],
    "place": [Form("$variable"), Form("$base[K % 7]")],
    "base": [Form("$local", 2), Form("$common", 3), Form("$block")],
    "block": [Form("$local_block"), Form("$common_block", 3)],
    "pointer": [Form("$base", 2), Form("$cursor")],
    "bytes": [Form("reinterpret_cast<u8*>($pointer:I)")],
    "source": [Form("$pointer", 2), Form("$table")],
    "table": [Form("$constant"), Form("$read_only")],
    "uniform": [Form("$argument:N", 2), Form("hk::WorkgroupId().x")],
    "statement": ASSIGNMENTS,
    "collective": [Form("$statement")],
}

# What goes round each form of a kind, to give it exactly its type.
WRAPPERS = {
    **dict.fromkeys(["int", "literal", "small", "exact", "float", "rounded", "vector"], "T(@)"),
    **dict.fromkeys(["record", "place", "pointer", "bytes"], "(@)"),
    "bool": "bool(@)",
    "source": "Pointer<const T>(@)",
    "uniform": "u32(@)",
}


def arrays(length: int) -> list[Declaration]:
    """Returns an array for each invocation in each kind of memory, with the local one first."""
    fill = f" Fill(NAME, {length}, in + id + K);"
    own = "T* const NAME = {} + {} * " + f"{length};"
    aligned = "__attribute__((aligned(16))) " if length == 16 else ""
    declarations = [
        Declaration(inside=f"{aligned}T NAME_all[{length}]; T* const NAME = NAME_all;{fill}"),
        Declaration(parameter="T* NAME_all", inside=own.format("NAME_all", "id")),
        Declaration(
            inside=f"HALYARD_SHARED {aligned}T NAME_all[kLanes * {length}]; "
            f"{own.format('Pointer<T>(NAME_all)', 'lane')}{fill}"
        ),
        Declaration(
            inside=own.format("reinterpret_cast<T*>(hk::DynamicShared<u8>() + OFFSET)", "lane")
            + fill
        ),
        Declaration(
            outside=f"HALYARD_GLOBAL {aligned}T NAME_all[kInvocations * {length}] = {{ELEMENTS}};",
            inside=own.format("NAME_all", "id"),
        ),
    ]
    return [each._replace(result=f"Hash(NAME, {length})") for each in declarations]


THREE_POINTERS = "NAME[0] = $base; NAME[1] = $base + 1; NAME[2] = $base + 3;"

# The kinds that are names, and the ways to declare one. `variable` goes by the class of its type.
DECLARATIONS = {
    "variable": [Declaration(inside="T NAME = Input<T>(in + id + K);", result="Hash(NAME)")],
    "bool variable": [Declaration(inside="bool NAME = in[id + K] & 1;", result="NAME")],
    "float variable": [Declaration(inside="T NAME = Small<T>(in[id + K]);", result="Bits(NAME)")],
    "record variable": [
        Declaration(inside="T NAME = Input<T>(in + id + K);", result="Hash(NAME)"),
        Declaration(parameter="T NAME", result="Hash(NAME)"),
    ],
    "argument": [Declaration(parameter="T NAME")],
    "local": [
        arrays(7)[0],
        Declaration(
            inside="T NAME_all[7] = {ELEMENTS}; T* const NAME = NAME_all;", result="Hash(NAME, 7)"
        ),
        Declaration(
            parameter="Array<T> NAME_all",
            inside="T* const NAME = NAME_all.at;",
            result="Hash(NAME, 7)",
        ),
    ],
    # Other invocations can reach these, and so can atomic operations.
    "common": arrays(7)[1:],
    "local_block": arrays(16)[:1],
    "common_block": arrays(16)[1:],
    "constant": [Declaration(outside="constexpr T NAME[7] = {ELEMENTS};")],
    "read_only": [
        Declaration(
            parameter="const T* __restrict NAME_all", inside="const T* const NAME = NAME_all + id;"
        ),
        Declaration(parameter="Array<T> NAME_all", inside="const T* const NAME = NAME_all.at;"),
    ],
    "tables": [
        Declaration(outside="const T* const NAME[3] = {$constant, $constant + 3, $constant + 1};")
    ],
    "cursor": [Declaration(inside="T* NAME = $base + K % 4;", result="Hash(*NAME)")],
    "nullable": [
        Declaration(inside="T* NAME = in[id + K] & 1 ? $base : NULL_POINTER(T);", result="!NAME"),
        Declaration(inside="T* NAME = static_cast<T*>(null);", result="!NAME"),
    ],
    "pointers": [
        Declaration(inside=f"T* NAME_all[3]; T** const NAME = NAME_all; {THREE_POINTERS}"),
        Declaration(
            inside="HALYARD_SHARED Pointer<T> NAME_all[kLanes * 3]; "
            f"T** const NAME = Pointer<T*>(NAME_all) + lane * 3; {THREE_POINTERS}"
        ),
        Declaration(
            parameter="T** NAME_all", inside=f"T** const NAME = NAME_all + id * 3; {THREE_POINTERS}"
        ),
    ],
}
