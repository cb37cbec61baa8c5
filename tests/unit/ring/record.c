/* A record's sections are found in any order, and no damaged size leads outside the record. */
#include "ring/record.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
	N_KINDS = SECTION_CODE_DEFINITIONS + 1,
	MAX_ITEMS = 20,
};

/* Each section is filled with its kind + 1. Offsets are from the start, and sizes 0 if absent. */
struct built {
	union {
		struct sample_record record;
		uint8_t bytes[8 * KIB];
	};
	size_t size, stacks;
	size_t heads[N_KINDS], sizes[N_KINDS];
};

static void add_section(struct built *built, enum section_kind kind, uint16_t n_items)
{
	struct runtime_walk walk = { .runtime = RUNTIME_CPYTHON, .n_frames = n_items };
	struct section_head head = { kind, 8 * n_items };
	if (kind == SECTION_GOROUTINE)
		head.size = sizeof(struct sample_goroutine);
	if (kind == SECTION_INTERPRETER_WALK)
		head.size = sizeof(walk) + n_items * sizeof(struct runtime_frame);
	uint8_t *body = mempcpy(built->bytes + built->size, &head, sizeof(head));
	memset(body, (int)kind + 1, head.size);
	if (kind == SECTION_INTERPRETER_WALK)
		memcpy(body, &walk, sizeof(walk));
	built->heads[kind] = built->size;
	built->sizes[kind] = head.size;
	built->size += sizeof(head) + head.size;
}

static void build(struct built *built, unsigned *seed)
{
	*built = (struct built){ .size = sizeof(built->record) };
	for (int n = rand_r(seed) % 12; n > 0; n--) {
		enum section_kind kind = rand_r(seed) % N_KINDS;
		if (!built->sizes[kind])
			add_section(built, kind, 1 + rand_r(seed) % MAX_ITEMS);
	}
	built->record.sections_size = built->size - sizeof(built->record);
	built->stacks = built->size;
	for (size_t i = 0; i < N_STACK_COPIES; i++)
		built->size += built->record.stacks[i].size = rand_r(seed) % 3 * 512UL;
}

static void expect_section(const struct built *built, enum section_kind kind, const void *bytes,
			   size_t size)
{
	assert_int_equal(size, built->sizes[kind]);
	if (size)
		assert_ptr_equal(bytes,
				 built->bytes + built->heads[kind] + sizeof(struct section_head));
}

static void each_section_is_found_in_any_order(UNUSED void **state)
{
	static struct built built;
	const struct sample_record *record = &built.record;
	for (unsigned i = 0, seed = 1; i < 2000; i++) {
		build(&built, &seed);
		assert_true(record_is_whole(record, built.size));
		assert_ptr_equal(record_stacks(record), built.bytes + built.stacks);
		struct kernel_stack kernel = record_kernel_stack(record);
		expect_section(&built, SECTION_KERNEL_FRAMES, kernel.frames, 8 * kernel.n);
		struct reader names = record_section(record, SECTION_CGROUP_NAMES);
		expect_section(&built, SECTION_CGROUP_NAMES, names.data, names.size);
		struct reader labels = record_section(record, SECTION_THREAD_LABELS);
		expect_section(&built, SECTION_THREAD_LABELS, labels.data, labels.size);
		struct reader goroutine = record_section(record, SECTION_GOROUTINE);
		expect_section(&built, SECTION_GOROUTINE, goroutine.data, goroutine.size);

		struct interpreter_stack stack = record_interpreter_stack(record);
		if (!built.sizes[SECTION_INTERPRETER_WALK]) {
			assert_int_equal(stack.walk.n_frames + stack.definitions.size, 0);
			continue;
		}
		expect_section(&built, SECTION_INTERPRETER_WALK,
			       (const uint8_t *)stack.frames - sizeof(stack.walk),
			       sizeof(stack.walk) + stack.walk.n_frames * sizeof(*stack.frames));
		expect_section(&built, SECTION_CODE_DEFINITIONS, stack.definitions.data,
			       stack.definitions.size);
	}
}

static void sizes_that_do_not_add_up_are_refused(UNUSED void **state)
{
	static struct built built;
	for (unsigned i = 0, seed = 2; i < 200; i++) {
		build(&built, &seed);
		for (size_t size = 0; size < built.size + 64; size++)
			assert_int_equal(record_is_whole(&built.record, size), size == built.size);
		/* Their sum wraps round to what it was. */
		built.record.stacks[0].size += 1ULL << 63;
		built.record.stacks[1].size += 1ULL << 63;
		assert_false(record_is_whole(&built.record, built.size));
	}
}

static void damage(struct built *built, unsigned *seed)
{
	const int32_t changes[] = { 1, 4, 8, -8, 16, -16, 512, -512, INT32_MIN, rand_r(seed) };
	uint32_t change = changes[rand_r(seed) % ARRAY_SIZE(changes)];
	size_t at = built->heads[rand_r(seed) % N_KINDS];
	struct section_head *head = (void *)(built->bytes + at);
	switch (at ? rand_r(seed) % 4 : 0) {
	case 0:
		built->record.sections_size += change;
		built->record.stacks[0].size -= (int32_t)change;
		break;
	case 1:
		head->size += change;
		break;
	case 2:
		head->kind = rand_r(seed) % (N_KINDS + 1);
		break;
	default:
		((struct runtime_walk *)(head + 1))->n_frames += change;
	}
}

static void expect_within(const struct sample_record *record, const void *bytes, size_t size)
{
	const uint8_t *start = bytes;
	assert_true(!size || (start > (const uint8_t *)(record + 1) && (uintptr_t)start % 8 == 0 &&
			      start + size <= record_stacks(record)));
}

static void what_a_damaged_record_gives_is_within_it(UNUSED void **state)
{
	static struct built built;
	size_t n_whole = 0, n_refused = 0;
	for (unsigned i = 0, seed = 3; i < 50000; i++) {
		build(&built, &seed);
		for (int n = 1 + rand_r(&seed) % 2; n > 0; n--)
			damage(&built, &seed);
		/* No larger than it is, so that the sanitizer sees any read beyond. */
		CLEANUP(free) struct sample_record *record = malloc(built.size);
		memcpy(record, built.bytes, built.size);
		if (!record_is_whole(record, built.size)) {
			n_refused++;
			continue;
		}
		n_whole++;
		assert_ptr_equal(record_stacks(record) + sample_stack_bytes(record),
				 (uint8_t *)record + built.size);
		for (int kind = 0; kind <= N_KINDS; kind++) {
			struct reader section = record_section(record, kind);
			expect_within(record, section.data, section.size);
		}
		struct kernel_stack kernel = record_kernel_stack(record);
		expect_within(record, kernel.frames, 8 * kernel.n);
		struct interpreter_stack stack = record_interpreter_stack(record);
		expect_within(record, stack.frames, stack.walk.n_frames * sizeof(*stack.frames));
	}
	assert_true(n_whole > 5000 && n_refused > 5000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_section_is_found_in_any_order),
		cmocka_unit_test(sizes_that_do_not_add_up_are_refused),
		cmocka_unit_test(what_a_damaged_record_gives_is_within_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
