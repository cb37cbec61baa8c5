/*
 * To stop a thread for a collection, the runtime may replace a return address with that of its
 * OnHijackTripThread, in which the thread then waits. That pushes a word for the true address, and
 * its CFI looks for it one word further up. It has no symbol, so it is known by its instructions.
 */
#include "abi/runtime_record.h"
#include "managed/dotnet/layout.h"
#include "object/symbol_address.h"
#include "runtime/dotnet/frames.h"
#include "unwind/arch/x86.h"
#include "unwind/arch/x86_decode.h"

enum {
	WORD = 8,
	SP = 4, /* as instructions number it */
	PUSH = 0x50,
	LOAD_ADDRESS = 0x8d,
	MAX_FUNCTION_BYTES = 128,
	MAX_FRAME_BYTES = 1024,
};

struct hijack {
	uint64_t start, call_end, end;
	int64_t frame_bytes; /* at its one call */
};

/* It pushes rax, and then each register that a call preserves. */
static const uint8_t first_bytes[] = { 0x50, 0x55, 0x53, 0x41, 0x57, 0x41,
				       0x56, 0x41, 0x55, 0x41, 0x54 };

static bool follow(const uint8_t *code, size_t size, struct hijack *hijack)
{
	struct x86_instruction next;
	for (size_t done = 0; x86_decode(code + done, size - done, true, &next);) {
		done += next.size;
		hijack->end = hijack->start + done;
		if (next.opcode == X86_RETURN)
			return hijack->call_end && (uint64_t)hijack->frame_bytes < MAX_FRAME_BYTES;
		if (hijack->call_end)
			continue;
		if (next.opcode == X86_CALL)
			hijack->call_end = hijack->end;
		else if (next.opcode >= PUSH && next.opcode < PUSH + 8)
			hijack->frame_bytes += WORD;
		else if (next.opcode == LOAD_ADDRESS && next.named_register == SP)
			hijack->frame_bytes -= next.displacement;
	}
	return false;
}

static int load(const struct object_file *file, void **ret_table)
{
	GElf_Shdr header;
	Elf_Data *text = object_exported_address(file, CLR_TABLE_SYMBOL)
				 ? object_section(file->elf, ".text", &header)
				 : NULL;
	const uint8_t *code =
		text ? memmem(text->d_buf, text->d_size, first_bytes, sizeof(first_bytes)) : NULL;
	if (!code)
		return -ENOENT;
	size_t offset = code - (const uint8_t *)text->d_buf;
	struct hijack hijack = { .start = header.sh_addr + offset };
	if (!follow(code, MIN(text->d_size - offset, MAX_FUNCTION_BYTES), &hijack))
		return -ENOENT;
	*ret_table = malloc(sizeof(hijack));
	return *ret_table && memcpy(*ret_table, &hijack, sizeof(hijack)) ? 0 : -ENOMEM;
}

static size_t table_bytes(UNUSED const void *table)
{
	return sizeof(struct hijack);
}

static bool find_function(const void *table, uint64_t address, uint64_t *ret_start)
{
	const struct hijack *hijack = table;
	if (address < hijack->start || address >= hijack->end)
		return false;
	*ret_start = hijack->start;
	return true;
}

/* Its callee stores the true address, so even at the call the caller needs to be verified. */
static struct rule find_rule(const void *table, uint64_t address)
{
	const struct hijack *hijack = table;
	uint64_t start;
	if (!find_function(table, address, &start))
		return (struct rule){ .kind = RULE_NONE };
	if (address != hijack->call_end - 1)
		return (struct rule){ RULE_LEAVING, RULE_FROM_CODE, .flags = RULE_BEYOND_TRACKER };
	return (struct rule)X86_RULE(X86_64_SP, (int32_t)hijack->frame_bytes,
				     .source = RULE_FROM_CODE, .flags = RULE_BEYOND_TRACKER,
				     .slots = { 2 });
}

const struct stepper dotnet_stepper = {
	.runtime = RUNTIME_DOTNET,
	.load = load,
	.release = free,
	.bytes = table_bytes,
	.find_function = find_function,
	.find_rule = find_rule,
};
