/* The side band's bytes, as the kernel writes them, through a ring that wraps. */
#include "ring/rings.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/sysmacros.h>

#include <cmocka.h>

enum {
	RING_BYTES = 8192
};

struct fake_ring {
	_Alignas(8) uint8_t data[RING_BYTES];
	_Atomic uint64_t written, consumed;
};

struct heard {
	size_t n;
	struct side_event events[64];
	char path[32];
};

/* The time is last, as with sample_id_all. */
static void put(struct fake_ring *ring, uint32_t type, uint16_t misc, const void *body, size_t size,
		int64_t time_ns)
{
	uint8_t bytes[256];
	struct perf_event_header header = { type, misc, sizeof(header) + size + sizeof(time_ns) };
	memcpy(mempcpy(mempcpy(bytes, &header, sizeof(header)), body, size), &time_ns,
	       sizeof(time_ns));
	for (size_t i = 0; i < header.size; i++)
		ring->data[ring->written++ % RING_BYTES] = bytes[i];
}

static void hear(void *context, const struct side_event *event)
{
	struct heard *heard = context;
	if (event->kind == SIDE_MAP)
		snprintf(heard->path, sizeof(heard->path), "%s", event->mapping.path);
	heard->events[heard->n++ % ARRAY_SIZE(heard->events)] = *event;
}

static struct heard drain(struct fake_ring *fakes, size_t n, int64_t until_ns)
{
	CLEANUP(free) struct rings *rings = rings_new(n);
	for (struct fake_ring *fake = fakes; fake < fakes + n; fake++)
		rings_add(rings, &(struct ring_memory){ 0, true, fake->data, RING_BYTES,
							&fake->written, &fake->consumed });
	struct heard heard = { 0 };
	rings_drain(rings, until_ns, &(struct ring_reader){ .on_event = hear, .context = &heard });
	return heard;
}

static void events_come_decoded_and_in_order_of_time(UNUSED void **state)
{
	static struct fake_ring rings[2] = { { .written = RING_BYTES - 24,
					       .consumed = RING_BYTES - 24 } };
	const struct {
		uint32_t pid, tid;
		uint64_t start, size, offset;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t protection, flags;
		char path[16];
	} map = { 7, 8, 0x1000, 0x2000, 0x3000, 8, 1, 99, 5, .path = "/lib/wraps.so" };
	put(&rings[0], PERF_RECORD_MMAP2, 0, &map, sizeof(map), 30);
	put(&rings[0], PERF_RECORD_EXIT, 0, (uint32_t[]){ 7, 1, 8, 1 }, 16, 40);
	put(&rings[0], PERF_RECORD_EXIT, 0, (uint32_t[]){ 7, 1, 7, 1 }, 16, 50);
	put(&rings[1], PERF_RECORD_FORK, 0, (uint32_t[]){ 7, 3, 7, 4 }, 16, 10);
	put(&rings[1], PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, (uint32_t[]){ 7, 7, 0, 0 }, 16,
	    20);
	put(&rings[1], PERF_RECORD_LOST, 0, (uint64_t[]){ 1, 12 }, 16, 60);
	put(&rings[1], PERF_RECORD_COMM, 0, (uint32_t[]){ 7, 7, 0, 0 }, 16, 100);

	struct heard heard = drain(rings, 2, 100);
	const enum side_event_kind kinds[] = { SIDE_FORK,  SIDE_EXEC, SIDE_MAP,
					       SIDE_OTHER, SIDE_EXIT, SIDE_LOSS };
	assert_int_equal(heard.n, ARRAY_SIZE(kinds));
	for (size_t i = 0; i < heard.n; i++) {
		assert_int_equal(heard.events[i].kind, kinds[i]);
		assert_int_equal(heard.events[i].time_ns, 10 * (i + 1));
	}
	const struct reported_mapping *mapping = &heard.events[2].mapping;
	assert_int_equal(heard.events[0].parent_pid, 3);
	assert_true(mapping->end == 0x3000 && mapping->identity.device == makedev(8, 1) &&
		    mapping->identity.inode == 99);
	assert_string_equal(heard.path, "/lib/wraps.so");
	assert_int_equal(heard.events[5].n_lost, 12);
	assert_int_equal(drain(rings, 2, 101).events[0].kind, SIDE_OTHER);
}

static void a_ring_that_had_no_room_for_a_mapping_ends_with_a_loss(UNUSED void **state)
{
	static struct fake_ring ring;
	for (int64_t time_ns = 1; time_ns <= 200; time_ns++)
		put(&ring, PERF_RECORD_FORK, 0, (uint32_t[]){ 7, 3, 7, 4 }, 16, time_ns);
	struct heard heard = drain(&ring, 1, 500);
	const struct side_event *last = &heard.events[200 % ARRAY_SIZE(heard.events)];
	assert_int_equal(heard.n, 201);
	assert_true(last->kind == SIDE_LOSS && last->time_ns == 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_come_decoded_and_in_order_of_time),
		cmocka_unit_test(a_ring_that_had_no_room_for_a_mapping_ends_with_a_loss),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
