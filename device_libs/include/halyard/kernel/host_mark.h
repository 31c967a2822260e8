// Records in a host object which instruction set it needs. Not for kernel authors: the compile
// driver puts this before each source, which may be C. drivers/cpu/format.cc reads the mark.

#ifndef HALYARD_KERNEL_HOST_MARK_H_
#define HALYARD_KERNEL_HOST_MARK_H_

#if defined(HALYARD_INTERNAL_NEEDS) && !defined(__ASSEMBLER__)

// Unlike a symbol, an ELF note outlasts version scripts, --gc-sections and strip.
#define HALYARD_INTERNAL_NOTE(text)                          \
  __asm__(                                                   \
      ".pushsection .note.halyard, \"a\", %note\n"           \
      ".balign 4\n.long 8, 2f - 1f, 1\n.asciz \"Halyard\"\n" \
      "1: .asciz \"" #text "\"\n2: .balign 4\n.popsection")
#define HALYARD_INTERNAL_MARK(text) HALYARD_INTERNAL_NOTE(text)
HALYARD_INTERNAL_MARK(HALYARD_INTERNAL_NEEDS);

#endif

#endif  // HALYARD_KERNEL_HOST_MARK_H_
