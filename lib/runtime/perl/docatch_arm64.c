#include "object/arm64_scan.h"
#include "runtime/perl/docatch.h"

enum {
	/* A build that reads its address from a slot inlines nothing into it, so it is short. */
	MAX_SLOT_LOAD_PLACE = 128,
};

static bool is_itself(const struct arm64_scan *scan, struct arm64_sum argument)
{
	if (arm64_is_number(argument))
		return argument.number == scan->start;
	return argument.slot && !argument.number && !argument.has_thread_pointer &&
	       scan->code.position < MAX_SLOT_LOAD_PLACE;
}

uint64_t perl_find_docatch(struct reader code, uint64_t address)
{
	struct arm64_scan scan = arm64_scan_over(code, address);
	while (arm64_scan_advance(&scan)) {
		struct arm64_sum source;
		/* The argument is the second if there are threads, and else the first. */
		if ((arm64_is_jump(scan.now) || arm64_is_direct_call(scan.now)) &&
		    (is_itself(&scan, scan.registers[0]) || is_itself(&scan, scan.registers[1])))
			return arm64_target(scan.now, scan.address);
		/* A slot that is followed is a variable's. */
		if (arm64_scan_loads(&scan, 8, &source) && source.slot)
			scan.registers[arm64_rn(scan.now)] = (struct arm64_sum){ 0 };
		if (arm64_may_jump(scan.now))
			scan.registers[0] = scan.registers[1] = (struct arm64_sum){ 0 };
	}
	return 0;
}
