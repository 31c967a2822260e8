// HALYARD_INSTANTIATE_TABLE: one kernel for each combination of template arguments.
//
//   HALYARD_INSTANTIATE_TABLE(apply, ((add, Add), (mul, Mul)), ((f32, float), (f16, Half)));
//
// gives `apply_add_f32` for `apply<Add, float>`, and three more. Each axis is a list of items, and
// an item is a suffix for the name and then one or more template arguments.

#ifndef HALYARD_KERNEL_TABLE_H_
#define HALYARD_KERNEL_TABLE_H_

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists.

// The first step makes a sequence of `(name, body<arguments>)`, and the second the entries. They
// are separate because the first step scans its result many times.
#define HALYARD_INSTANTIATE_TABLE(body, ...)                                       \
  HALYARD_INTERNAL_ENTRIES(                                                        \
      HALYARD_INTERNAL_RESCAN(HALYARD_INTERNAL_AXIS(body, body, (), __VA_ARGS__))) \
  static_assert(true)

// A macro cannot call itself, so each step defers the next one to a later scan. A table takes one
// scan for each item of each axis and three more for each axis, and there are 121.
#define HALYARD_INTERNAL_RESCAN(...) \
  HALYARD_INTERNAL_RESCAN_4(HALYARD_INTERNAL_RESCAN_4(HALYARD_INTERNAL_RESCAN_4(__VA_ARGS__)))
#define HALYARD_INTERNAL_RESCAN_4(...) \
  HALYARD_INTERNAL_RESCAN_3(HALYARD_INTERNAL_RESCAN_3(HALYARD_INTERNAL_RESCAN_3(__VA_ARGS__)))
#define HALYARD_INTERNAL_RESCAN_3(...) \
  HALYARD_INTERNAL_RESCAN_2(HALYARD_INTERNAL_RESCAN_2(HALYARD_INTERNAL_RESCAN_2(__VA_ARGS__)))
#define HALYARD_INTERNAL_RESCAN_2(...) \
  HALYARD_INTERNAL_RESCAN_1(HALYARD_INTERNAL_RESCAN_1(HALYARD_INTERNAL_RESCAN_1(__VA_ARGS__)))
#define HALYARD_INTERNAL_RESCAN_1(...) __VA_ARGS__
#define HALYARD_INTERNAL_NOTHING()
#define HALYARD_INTERNAL_LATER(macro) macro HALYARD_INTERNAL_NOTHING()
#define HALYARD_INTERNAL_UNPACK(...) __VA_ARGS__

// `arguments` are the template arguments so far, each after a comma. `axes` are the later ones.
#define HALYARD_INTERNAL_AXIS(name, body, arguments, axis, ...) \
  HALYARD_INTERNAL_LATER(HALYARD_INTERNAL_ITEMS)                \
  (name, body, arguments, (__VA_ARGS__), HALYARD_INTERNAL_UNPACK axis)

#define HALYARD_INTERNAL_ITEMS(name, body, arguments, axes, item, ...)                           \
  HALYARD_INTERNAL_LATER(HALYARD_INTERNAL_ITEM)                                                  \
  (name, body, arguments, axes, HALYARD_INTERNAL_UNPACK item) __VA_OPT__(HALYARD_INTERNAL_LATER( \
      HALYARD_INTERNAL_OTHER_ITEMS)()(name, body, arguments, axes, __VA_ARGS__))
#define HALYARD_INTERNAL_OTHER_ITEMS() HALYARD_INTERNAL_ITEMS

#define HALYARD_INTERNAL_ITEM(name, body, arguments, axes, suffix, ...)     \
  HALYARD_INTERNAL_LATER(HALYARD_INTERNAL_NEXT_AXIS)                        \
  (name##_##suffix, body, (HALYARD_INTERNAL_UNPACK arguments, __VA_ARGS__), \
   HALYARD_INTERNAL_UNPACK axes)

#define HALYARD_INTERNAL_NEXT_AXIS(name, body, arguments, ...) \
  HALYARD_INTERNAL_CELL##__VA_OPT__(S)(name, body, arguments, __VA_ARGS__)
#define HALYARD_INTERNAL_CELLS(...) HALYARD_INTERNAL_AXIS(__VA_ARGS__)
#define HALYARD_INTERNAL_CELL(name, body, arguments, ...) \
  (name, body<HALYARD_INTERNAL_AFTER_COMMA arguments>)
#define HALYARD_INTERNAL_AFTER_COMMA(nothing, ...) __VA_ARGS__

// Two macros take turns along the sequence, and the name of the one that is left over is erased.
#define HALYARD_INTERNAL_ENTRIES(cells) HALYARD_INTERNAL_END(HALYARD_INTERNAL_ODD cells)
#define HALYARD_INTERNAL_ODD(...)   \
  HALYARD_INSTANTIATE(__VA_ARGS__); \
  HALYARD_INTERNAL_EVEN
#define HALYARD_INTERNAL_EVEN(...)  \
  HALYARD_INSTANTIATE(__VA_ARGS__); \
  HALYARD_INTERNAL_ODD
#define HALYARD_INTERNAL_END(...) HALYARD_INTERNAL_APPEND_END(__VA_ARGS__)
#define HALYARD_INTERNAL_APPEND_END(...) __VA_ARGS__##_END
#define HALYARD_INTERNAL_ODD_END
#define HALYARD_INTERNAL_EVEN_END

// NOLINTEND(bugprone-macro-parentheses)

#endif  // HALYARD_KERNEL_TABLE_H_
