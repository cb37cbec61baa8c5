#include "object/arm64_scan.h"
#include "runtime/ruby/code.h"

/* The scan borrows @code. */
#define SCAN_AT(image, start, code) \
	arm64_scan_over(reader_over(code, ruby_read_code(image, start, code, sizeof(code))), start)

uint64_t ruby_find_tail_call(const struct image *image, uint64_t function)
{
	uint8_t code[SHORT_BYTES];
	struct arm64_scan scan = SCAN_AT(image, function, code);
	while (arm64_scan_advance(&scan) && !arm64_is_return(scan.now)) {
		uint64_t target = arm64_target(scan.now, scan.address);
		if (arm64_is_jump(scan.now) && target - function >= scan.code.size)
			return target;
	}
	return 0;
}

/* Returns the function that is called first instead, or 0. */
static uint64_t find_context_in(const struct image *image, uint64_t function,
				struct ruby_internals *found)
{
	uint8_t code[SHORT_BYTES];
	struct arm64_scan scan = SCAN_AT(image, function, code);
	while (arm64_scan_advance(&scan)) {
		struct arm64_sum source;
		if (arm64_scan_loads(&scan, 8, &source) && source.has_thread_pointer) {
			found->tls_slot = source.slot;
			found->context = (int32_t)source.number;
			found->has_context = source.number <= INT32_MAX;
			break;
		}
		if (arm64_is_direct_call(scan.now))
			return arm64_target(scan.now, scan.address);
		if (arm64_may_jump(scan.now) && !arm64_is_call(scan.now))
			break;
	}
	return 0;
}

/* From 3.3 a call fetches it, lest the compiler keep the thread pointer across a switch. */
void ruby_find_context(const struct image *image, uint64_t function, struct ruby_internals *found)
{
	find_context_in(image, find_context_in(image, function, found), found);
}

uint64_t ruby_find_symbols(const struct image *image, uint64_t function)
{
	uint8_t code[SHORT_BYTES];
	uint64_t count = 0;
	for (struct arm64_scan scan = SCAN_AT(image, function, code); arm64_scan_advance(&scan);) {
		struct arm64_sum source;
		if (arm64_scan_loads(&scan, 4, &source) && arm64_is_number(source))
			count = source.number;
		else if (count && arm64_scan_loads(&scan, 8, &source) && arm64_is_number(source) &&
			 source.number == count + SYMBOLS_ARRAY)
			return source.number;
	}
	return 0;
}

/* A switch computes its target by adding, and stubs and tail calls go through x16 or x17. */
static bool is_core(const struct image *image, uint64_t function)
{
	uint8_t code[SHORT_BYTES];
	uint32_t loaded = 0; /* a bit for each register */
	struct arm64_scan scan = SCAN_AT(image, function, code);
	while (arm64_scan_advance(&scan) &&
	       (!arm64_may_jump(scan.now) || arm64_is_conditional(scan.now))) {
		struct arm64_sum source;
		if (arm64_scan_loads(&scan, 8, &source))
			loaded |= 1U << arm64_rd(scan.now);
		else if (arm64_bits(scan.now, 24, 8) == 0x8b)
			loaded &= ~(1U << arm64_rd(scan.now));
	}
	unsigned target = arm64_rn(scan.now);
	return arm64_is_indirect_jump(scan.now) && target / 2 != 8 && (loaded >> target & 1);
}

uint64_t ruby_find_core(const struct image *image, uint64_t run)
{
	uint8_t code[RUN_BYTES];
	for (struct arm64_scan scan = SCAN_AT(image, run, code); arm64_scan_advance(&scan);) {
		uint64_t callee = arm64_target(scan.now, scan.address);
		if (arm64_is_direct_call(scan.now) && is_core(image, callee))
			return callee;
	}
	return 0;
}

uint32_t ruby_find_shapes(const struct image *image, uint64_t function)
{
	uint8_t code[SHORT_BYTES];
	struct arm64_scan scan = SCAN_AT(image, function, code);
	int64_t offset;
	while (arm64_scan_advance(&scan) && !arm64_may_jump(scan.now))
		if (arm64_loads(scan.now, &offset) && offset &&
		    !arm64_is_number(scan.registers[arm64_rn(scan.now)]))
			return offset;
	return 0;
}
