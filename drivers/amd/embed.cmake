# cmake -DFOLDER=<folder> -DTARGETS=<list> -DOUTPUT=<source> -P embed.cmake
#
# Writes the source that defines `BuiltinLibraries`, with the code object of each target. They are
# so alike that together they compress to a fifteenth. <source>.bin has them as they are.

set(offset 0)
foreach(target IN LISTS TARGETS)
  string(REPLACE ":" "_" stem ${target})
  list(APPEND files ${FOLDER}/${stem}.co)
  file(SIZE ${FOLDER}/${stem}.co size)
  string(APPEND entries "      {\"${target}\", {images + ${offset}, ${size}}},\n")
  # An ELF file ends with a table of 8-byte fields, so the next one is aligned too.
  math(EXPR offset "${offset} + ${size}")
endforeach()

execute_process(COMMAND ${CMAKE_COMMAND} -E cat ${files} OUTPUT_FILE ${OUTPUT}.bin
                COMMAND_ERROR_IS_FATAL ANY)
file(ARCHIVE_CREATE OUTPUT ${OUTPUT}.zst PATHS ${OUTPUT}.bin
     FORMAT raw COMPRESSION Zstd COMPRESSION_LEVEL 9)
file(READ ${OUTPUT}.zst digits HEX)
string(REGEX REPLACE ".." "\\\\x\\0" text ${digits})

file(WRITE ${OUTPUT} "\
#include <zstd.h>

#include \"drivers/amd/builtins.h\"

namespace halyard::amd {

std::span<const BuiltinLibrary> BuiltinLibraries() {
  static constexpr char kCompressed[] = \"${text}\";
  alignas(8) static std::byte images[${offset}];
  static const bool kExpanded =
      ZSTD_decompress(images, sizeof(images), kCompressed, sizeof(kCompressed) - 1) ==
      sizeof(images);
  static const BuiltinLibrary kLibraries[] = {
${entries}  };
  return kExpanded ? kLibraries : std::span<const BuiltinLibrary>();
}

}  // namespace halyard::amd
")
