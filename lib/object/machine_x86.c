#include "object/machine.h"

const struct elf_machine x86_64_elf_machine = {
	.smallest_instruction = 1,
	.relative = R_X86_64_RELATIVE,
	.jump_slot = R_X86_64_JUMP_SLOT,
	.global_data = R_X86_64_GLOB_DAT,
	.indirect = R_X86_64_IRELATIVE,
};

const struct elf_machine i386_elf_machine = {
	.smallest_instruction = 1,
	.relative = R_386_RELATIVE,
	.jump_slot = R_386_JMP_SLOT,
	.global_data = R_386_GLOB_DAT,
	.indirect = R_386_IRELATIVE,
};
