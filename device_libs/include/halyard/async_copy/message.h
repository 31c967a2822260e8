// Text that can be put together at compile time, and shown by the compiler. Not for kernel authors.

#ifndef HALYARD_ASYNC_COPY_MESSAGE_H_
#define HALYARD_ASYNC_COPY_MESSAGE_H_

#include <cstddef>
#include <cstdint>

namespace halyard::kernel::internal {

struct Message {
  // What does not fit is left out.
  template <typename... Parts>
  constexpr Message& Add(const Parts&... parts) {
    (AddOne(parts), ...);
    return *this;
  }

  constexpr void AddOne(const char* part) {
    while (*part != 0 && length + 1 < sizeof(text)) text[length++] = *part++;
  }

  constexpr void AddOne(uint32_t number) {
    if (number >= 10) AddOne(number / 10);
    const char digit[] = {static_cast<char>('0' + number % 10), 0};
    AddOne(digit);
  }

  constexpr const char* data() const { return text; }
  constexpr size_t size() const { return length; }

  char text[1024] = {};
  size_t length = 0;
};

// Stops the compilation with `Reason`, unless that is empty.
template <Message Reason>
constexpr bool Accept() {
#if defined(__clang__) && __clang_major__ >= 17
  // Clang shortens the template arguments that it prints, but takes a computed message.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wc++26-extensions"
  static_assert(Reason.size() == 0, Reason);
#pragma clang diagnostic pop
#else
  static_assert(Reason.size() == 0, "this tile cannot be copied: see `Reason` above");
#endif
  return true;
}

}  // namespace halyard::kernel::internal

#endif  // HALYARD_ASYNC_COPY_MESSAGE_H_
