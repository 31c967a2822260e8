/* The tools' names would make the bytes differ between two packages of the same LLVM release. */
SECTIONS { /DISCARD/ : { *(.comment) } } INSERT AFTER .text;
