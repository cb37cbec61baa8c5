/* The scripts and styles in lib/format/web, as strings. The assembler reads them. */
#pragma once

#define WEB_FILE(name) ".incbin \"lib/format/web/" name "\"\n"

/* @files is a run of WEB_FILE(), which are joined. */
#define EMBED(name, files)                                                          \
	__asm__(".pushsection .rodata\n" #name ":\n" files ".byte 0\n.popsection"); \
	extern const char name[] __attribute__((visibility("hidden")))
