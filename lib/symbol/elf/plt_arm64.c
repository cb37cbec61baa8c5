/* The PLT stubs of arm64. Linkers differ only in what they put around the same four instructions.
 */
#include "object/arm64_instruction.h"
#include "symbol/elf/plt.h"

#define LANDING_PAD 0xd503245fU /* bti c */

static uint32_t take(struct reader *code)
{
	return reader_uint(code, ARM64_INSTRUCTION_BYTES);
}

static uint32_t decode(struct reader code, uint64_t address, UNUSED uint64_t got,
		       uint64_t *ret_slot)
{
	*ret_slot = 0;
	uint32_t next = take(&code);
	if (next == LANDING_PAD)
		next = take(&code);
	uint64_t page;
	int64_t offset, added;
	if (!arm64_makes_page(next, address + code.position - ARM64_INSTRUCTION_BYTES, &page) ||
	    !arm64_loads(take(&code), &offset))
		return ARM64_INSTRUCTION_BYTES;
	/* It tells the loader which slot it was, and may authenticate the address. */
	do
		next = take(&code);
	while (arm64_adds(next, &added) || arm64_is_hint(next));
	if (!arm64_is_indirect_jump(next))
		return ARM64_INSTRUCTION_BYTES;
	*ret_slot = page + offset;
	return code.position;
}

const struct plt_decoder arm64_plt_decoder = { .decode = decode };
