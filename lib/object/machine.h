/*
 * The machines whose code profd reads. Each layer keeps what it knows of one in a part of its own:
 * the row NAME stands for NAME_elf_machine, NAME_plt_decoder, NAME_architecture and
 * NAME_go_frame_shape. See unwind/arch.h for how to add one.
 */
#pragma once

#include <elf.h>

#include "base/macro.h"

#define MACHINES(ROW, ...)                  \
	ROW(x86_64, EM_X86_64, __VA_ARGS__) \
	ROW(i386, EM_386, __VA_ARGS__)      \
	ROW(arm64, EM_AARCH64, __VA_ARGS__)

#define PART_IF_WANTED(name, number, type, wanted)      \
	if ((wanted) == (number)) {                     \
		extern const struct type name##_##type; \
		part = &name##_##type;                  \
	}

/* The `const struct @type *` of the machine that ELF calls @number, or NULL. */
#define MACHINE_PART(type, number)                     \
	({                                             \
		const struct type *part = NULL;        \
		MACHINES(PART_IF_WANTED, type, number) \
		part;                                  \
	})

struct elf_machine {
	uint8_t smallest_instruction; /* in bytes */
	bool marks_code;	      /* and data within it, with the symbols $x and $d */
	/* The types of its relocations. */
	uint32_t relative, jump_slot, global_data, indirect;
};
