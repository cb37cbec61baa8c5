#include "object/machine.h"

const struct elf_machine arm64_elf_machine = {
	.smallest_instruction = 4,
	.marks_code = true,
	.relative = R_AARCH64_RELATIVE,
	.jump_slot = R_AARCH64_JUMP_SLOT,
	.global_data = R_AARCH64_GLOB_DAT,
	.indirect = R_AARCH64_IRELATIVE,
};
