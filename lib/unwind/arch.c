#include "unwind/arch.h"

#include "object/machine.h"

const struct architecture *architecture_of(unsigned elf_machine)
{
	return MACHINE_PART(architecture, elf_machine);
}
