#include "runtime/go_parked.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Each function has 0x100 bytes. */
enum {
	FRAMED = 0x100,
	FRAMELESS = 0x200,
	PREEMPT = 0x300,
	EXIT = 0x400,
};

static bool find_function(UNUSED const void *table, uint64_t address, uint64_t *ret_start)
{
	*ret_start = address & ~0xffULL;
	return true;
}

static struct rule find_rule(UNUSED const void *table, uint64_t address)
{
	switch (address & ~0xffULL) {
	case FRAMED:
		return (struct rule){ .kind = RULE_OFFSET, .return_slot = 1, .offset = 24 };
	case FRAMELESS:
		return (struct rule){ .kind = RULE_OFFSET, .return_slot = 1, .offset = 8 };
	case PREEMPT:
		return (struct rule){ .kind = RULE_OFFSET,
				      .return_slot = 1,
				      .offset = 24,
				      .flags = RULE_INTERRUPTS };
	default:
		return (struct rule){ .kind = address == EXIT ? RULE_ROOT : RULE_NONE };
	}
}

struct reply {
	struct parked_stack stack;
	struct parked_word words[MAX_PARKED_WORDS + 1];
};

static const char *walk(struct reply reply)
{
	static const struct stepper stepper = { .find_function = find_function,
						.find_rule = find_rule };
	static char text[256];
	struct reader in = reader_over(&reply, sizeof(reply));
	struct parked_stack stack;
	struct parked_frames frames;
	if (!go_parked_walk(&in, &(struct unwind_table){ .stepper = &stepper }, 0, &stack, &frames))
		return "nonsense";
	char *end = text;
	for (size_t i = 0; i < frames.n; i++)
		end += sprintf(end, "%lx ", frames.addresses[i]);
	stpcpy(end, frames.stop == UNWIND_COMPLETE ? "whole" : "cut");
	return text;
}

#define WALK(at, n, ...) walk((struct reply){ { 1, .n_words = n, .pc = at }, { __VA_ARGS__ } })

static void a_stale_word_is_passed_over(UNUSED void **state)
{
	assert_string_equal(WALK(FRAMED + 5, 2, { 0, FRAMED + 9 }, { 16, EXIT + 1 }),
			    "104 400 whole");
}

static void what_has_made_no_call_is_at_its_own_instruction(UNUSED void **state)
{
	assert_string_equal(WALK(FRAMELESS, 1, { 0, EXIT + 1 }), "200 400 whole");
	assert_string_equal(WALK(PREEMPT + 5, 2, { 16, FRAMELESS }, { 24, EXIT + 1 }),
			    "304 200 400 whole");
}

static void a_caller_is_never_skipped(UNUSED void **state)
{
	assert_string_equal(WALK(FRAMED + 5, 1, { 40, EXIT + 1 }), "104 cut");
	assert_string_equal(WALK(FRAMED + 5, 2, { 16, 0x905 }, { 40, EXIT + 1 }), "104 cut");
}

static void too_many_words_are_refused(UNUSED void **state)
{
	assert_string_equal(WALK(FRAMED + 5, MAX_PARKED_WORDS + 1, { 0 }), "nonsense");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stale_word_is_passed_over),
		cmocka_unit_test(what_has_made_no_call_is_at_its_own_instruction),
		cmocka_unit_test(a_caller_is_never_skipped),
		cmocka_unit_test(too_many_words_are_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
