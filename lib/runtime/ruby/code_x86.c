#include "runtime/ruby/code.h"
#include "unwind/arch/x86_decode.h"

enum {
	FS = 0x64,
	ADD = 0x03,
	COMPARE = 0x39,
	COMPARE_REVERSED = 0x3b,
	LOAD = 0x8b,
	LOAD_ADDRESS = 0x8d,
	SET = 0xc7,
	RDI = 7,
};

/* Goes through instructions in the order of their addresses, and follows no jump. */
struct scan {
	uint64_t start;
	size_t size, offset, next_offset;
	struct x86_instruction now;
	uint8_t code[RUN_BYTES];
};

static struct scan scan_at(const struct image *image, uint64_t start, size_t size)
{
	struct scan scan = { .start = start };
	scan.size = ruby_read_code(image, start, scan.code, size);
	return scan;
}

static bool advance(struct scan *scan)
{
	scan->offset = scan->next_offset;
	if (!x86_decode(scan->code + scan->offset, scan->size - scan->offset, true, &scan->now))
		return false;
	scan->next_offset += scan->now.size;
	return true;
}

static uint64_t jump_target(const struct scan *scan)
{
	return scan->start + scan->next_offset + scan->now.immediate;
}

static uint64_t variable_address(const struct scan *scan)
{
	return scan->start + scan->next_offset + scan->now.displacement;
}

static bool is_call(const struct x86_instruction *now)
{
	return now->opcode == X86_CALL ||
	       (now->opcode == X86_INDIRECT && now->extension == X86_INDIRECT_CALL);
}

static bool reads_memory(const struct x86_instruction *now, uint16_t opcode)
{
	return now->opcode == opcode && now->is_word_sized && !now->is_register;
}

/* The linker pads with prefixes where it has made an access simpler. */
static bool uses_thread_pointer(const struct scan *scan)
{
	const uint8_t padding = 0x66, *byte = scan->code + scan->offset;
	while (*byte == padding)
		byte++;
	return *byte == FS;
}

/* Notes which of the loader's entries an instruction that is relative to itself refers to. */
static void note_entry(const struct scan *scan, struct ruby_internals *found)
{
	if (scan->now.opcode != LOAD_ADDRESS)
		found->tls_slot = variable_address(scan);
	else if (scan->now.named_register == RDI)
		found->tls_index = variable_address(scan);
	else /* A descriptor has a function and, in a library that the program needs, the offset. */
		found->tls_slot = variable_address(scan) + sizeof(uint64_t);
}

void ruby_find_context(const struct image *image, uint64_t function, struct ruby_internals *found)
{
	bool has_base = false;
	int64_t offset = 0;
	struct scan scan = scan_at(image, function, SHORT_BYTES);
	for (const struct x86_instruction *now = &scan.now; advance(&scan);) {
		bool is_load = reads_memory(now, LOAD), is_local = uses_thread_pointer(&scan);
		bool has_entry = found->tls_index || found->tls_slot;
		if (is_local && now->is_absolute && now->displacement >= 0) {
			/* The thread pointer itself, or else the stack's canary. */
			has_base |= !now->displacement;
		} else if (is_load && (is_local || (has_base && !now->is_absolute))) {
			found->context = (int32_t)(offset + now->displacement);
			found->has_context = has_entry || found->context < 0;
			return;
		} else if (now->is_absolute && !has_entry &&
			   (is_load || reads_memory(now, ADD) || reads_memory(now, LOAD_ADDRESS))) {
			note_entry(&scan, found);
		} else if (now->opcode == SET && now->is_register) {
			offset = now->immediate;
		} else if (reads_memory(now, LOAD_ADDRESS) && has_base) {
			offset += now->displacement;
		} else if (is_call(now) && has_entry && !has_base) {
			has_base = true;
		} else if (x86_may_jump(now)) {
			return;
		}
	}
}

uint64_t ruby_find_tail_call(const struct image *image, uint64_t function)
{
	struct scan scan = scan_at(image, function, SHORT_BYTES);
	while (advance(&scan) && scan.now.opcode != X86_RETURN)
		if (scan.now.opcode == X86_JUMP && jump_target(&scan) - scan.start >= scan.size)
			return jump_target(&scan);
	return 0;
}

uint64_t ruby_find_symbols(const struct image *image, uint64_t function)
{
	struct scan scan = scan_at(image, function, SHORT_BYTES);
	uint64_t count = 0;
	for (const struct x86_instruction *now = &scan.now; advance(&scan);) {
		if (!now->is_absolute || now->is_register)
			continue;
		if (reads_memory(now, LOAD) && count &&
		    variable_address(&scan) == count + SYMBOLS_ARRAY)
			return count + SYMBOLS_ARRAY;
		if (!now->is_word_sized && (now->opcode == LOAD || now->opcode == COMPARE ||
					    now->opcode == COMPARE_REVERSED))
			count = variable_address(&scan);
	}
	return 0;
}

uint64_t ruby_find_core(const struct image *image, uint64_t run)
{
	for (struct scan caller = scan_at(image, run, RUN_BYTES); advance(&caller);) {
		if (caller.now.opcode != X86_CALL)
			continue;
		struct scan callee = scan_at(image, jump_target(&caller), SHORT_BYTES);
		const struct x86_instruction *now = &callee.now;
		while (advance(&callee) && !is_call(now) && now->opcode != X86_RETURN &&
		       now->opcode != X86_JUMP && now->opcode != X86_INDIRECT)
			;
		if (now->opcode == X86_INDIRECT && now->extension == X86_INDIRECT_JUMP &&
		    !now->is_absolute)
			return callee.start;
	}
	return 0;
}

uint32_t ruby_find_shapes(const struct image *image, uint64_t function)
{
	struct scan scan = scan_at(image, function, SHORT_BYTES);
	while (advance(&scan) && !x86_may_jump(&scan.now))
		if ((reads_memory(&scan.now, ADD) || reads_memory(&scan.now, LOAD)) &&
		    !scan.now.is_absolute && scan.now.displacement > 0)
			return scan.now.displacement;
	return 0;
}
