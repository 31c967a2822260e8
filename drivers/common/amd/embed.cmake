# cmake -DFOLDER=<folder> -DTARGETS=<list> -DOUTPUT=<source> -P embed.cmake
#
# Writes the source that defines `BuiltinLibraries`, with the code object of each target.

set(index 0)
foreach(target IN LISTS TARGETS)
  string(REPLACE ":" "_" stem ${target})
  file(READ ${FOLDER}/${stem}.co digits HEX)
  string(REGEX REPLACE ".." "\\\\x\\0" text ${digits})
  math(EXPR index "${index} + 1")
  string(APPEND images "alignas(8) constexpr char kImage${index}[] = \"${text}\";\n")
  string(APPEND entries "      {\"${target}\", WithoutEnd(kImage${index})},\n")
endforeach()

file(WRITE ${OUTPUT} "\
#include \"drivers/common/amd/builtins.h\"

namespace halyard::amd {
namespace {

${images}
std::span<const std::byte> WithoutEnd(std::span<const char> text) {
  return std::as_bytes(text.first(text.size() - 1));
}

}  // namespace

std::span<const BuiltinLibrary> BuiltinLibraries() {
  static const BuiltinLibrary kLibraries[] = {
${entries}  };
  return kLibraries;
}

}  // namespace halyard::amd
")
