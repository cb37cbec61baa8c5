#include "object/arm64_scan.h"

#include <string.h>

#define READ_THREAD_POINTER 0xd53bd040U /* mrs x0, tpidr_el0 */

enum {
	N_SCRATCH_REGISTERS = 19,
	NO_REGISTER = 31, /* the stack pointer, or zero */
};

static const struct arm64_sum unknown;

static struct arm64_sum number_of(uint64_t number)
{
	return (struct arm64_sum){ .is_known = true, .number = number };
}

static struct arm64_sum word_at(uint64_t slot)
{
	return (struct arm64_sum){ .is_known = slot, .slot = slot };
}

static struct arm64_sum add(struct arm64_sum left, struct arm64_sum right)
{
	if (!left.is_known || !right.is_known || (left.slot && right.slot) ||
	    (left.has_thread_pointer && right.has_thread_pointer))
		return unknown;
	return (struct arm64_sum){ true, left.has_thread_pointer || right.has_thread_pointer,
				   left.slot | right.slot, left.number + right.number };
}

static struct arm64_sum second_operand(const struct arm64_scan *scan)
{
	return scan->registers[arm64_bits(scan->now, 16, 5)];
}

bool arm64_scan_loads(const struct arm64_scan *scan, unsigned size, struct arm64_sum *ret)
{
	uint32_t now = scan->now;
	bool has_offset = (now & 0xbfc00000) == 0xb9400000;
	bool has_index = (now & 0xbfe0fc00) == 0xb8606800;
	*ret = add(scan->registers[arm64_rn(now)],
		   has_offset ? number_of((uint64_t)arm64_bits(now, 10, 12) * size)
			      : second_operand(scan));
	return (has_offset || has_index) && 1U << arm64_bits(now, 30, 2) == size;
}

static struct arm64_sum result(const struct arm64_scan *scan)
{
	uint32_t now = scan->now;
	struct arm64_sum first = scan->registers[arm64_rn(now)], source;
	struct arm64_sum old = scan->registers[arm64_rd(now)];
	uint64_t page;
	int64_t added;
	if (arm64_makes_page(now, scan->address, &page))
		return number_of(page);
	if ((now & 0x9f000000) == 0x10000000) /* adr */
		return number_of(scan->address + arm64_signed_bits(now, 5, 19) * 4 +
				 arm64_bits(now, 29, 2));
	if (arm64_adds(now, &added))
		return add(first, number_of(added));
	if ((now & 0xffe0fc00) == 0x8b000000)
		return add(first, second_operand(scan));
	if ((now & 0xffe0ffe0) == 0xaa0003e0) /* mov */
		return second_operand(scan);
	if (arm64_moves_number(now, &old.number))
		return !arm64_bits(now, 29, 1) || arm64_is_number(old) ? number_of(old.number)
								       : unknown;
	if ((now & ~0x1fU) == READ_THREAD_POINTER)
		return (struct arm64_sum){ .is_known = true, .has_thread_pointer = true };
	if (arm64_scan_loads(scan, 8, &source) && arm64_is_number(source))
		return word_at(source.number);
	return unknown;
}

/*
 * A thread-local variable's descriptor has a function, which keeps the other registers. In a
 * library that the program needs, it returns the descriptor's second word.
 */
static void call(struct arm64_scan *scan)
{
	struct arm64_sum *argument = &scan->registers[0];
	if (arm64_is_indirect_call(scan->now) && arm64_is_number(*argument) &&
	    scan->registers[arm64_rn(scan->now)].slot == argument->number)
		*argument = word_at(argument->number + sizeof(uint64_t));
	else
		memset(scan->registers, 0, N_SCRATCH_REGISTERS * sizeof(*scan->registers));
}

static void execute(struct arm64_scan *scan)
{
	uint32_t now = scan->now;
	bool is_pair = (now & 0x3a000000) == 0x28000000;
	bool is_store = is_pair ? !arm64_bits(now, 22, 1) : (now & 0x3ac00000) == 0x38000000;
	bool moves_base = is_pair ? arm64_bits(now, 23, 1) : (now & 0x3b200400) == 0x38000400;
	if (arm64_is_call(now))
		call(scan);
	else if (!is_store && !arm64_may_jump(now))
		scan->registers[arm64_rd(now)] = result(scan);
	if (is_pair && !is_store)
		scan->registers[arm64_bits(now, 10, 5)] = unknown;
	if (moves_base)
		scan->registers[arm64_rn(now)] = unknown;
	scan->registers[NO_REGISTER] = unknown;
}

bool arm64_scan_advance(struct arm64_scan *scan)
{
	execute(scan);
	scan->address = scan->start + scan->code.position;
	scan->now = reader_uint(&scan->code, ARM64_INSTRUCTION_BYTES);
	return !scan->code.failed;
}
