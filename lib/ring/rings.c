#include "ring/rings.h"

#include <linux/bpf.h>
#include <stdatomic.h>

enum {
	MAX_EVENT_BYTES = PATH_MAX + 256, /* a mapping, with its path */
};

struct ring {
	struct ring_memory memory;
	bool was_full;
	bool is_discarded; /* the record at @position */
	uint64_t position, end;
	size_t size; /* of the record at @position, as is the time */
	int64_t time_ns;
};

struct rings {
	size_t n;
	uint64_t bytes;
	struct ring **heap; /* those with a record to read, the earliest first */
	_Alignas(8) uint8_t unwrapped[UINT16_MAX];
	struct ring all[];
};

struct rings *rings_new(size_t max_rings)
{
	struct rings *rings = calloc(
		1, sizeof(*rings) + max_rings * (sizeof(struct ring) + sizeof(struct ring *)));
	if (rings)
		rings->heap = (struct ring **)(rings->all + max_rings);
	return rings;
}

void rings_add(struct rings *rings, const struct ring_memory *memory)
{
	rings->all[rings->n++] = (struct ring){ .memory = *memory, .position = *memory->consumed };
	rings->bytes += memory->size;
}

uint64_t rings_bytes(const struct rings *rings)
{
	return rings->bytes;
}

static const void *at(const struct ring *ring, uint64_t offset)
{
	return ring->memory.data + ((ring->position + offset) & (ring->memory.size - 1));
}

static void advance(struct ring *ring)
{
	ring->position +=
		roundup(ring->size + (ring->memory.holds_events ? 0 : BPF_RINGBUF_HDR_SZ), 8);
	atomic_store_explicit(ring->memory.consumed, ring->position, memory_order_release);
}

/* Whether the ring has a whole record from before @until_ns. Notes its size and time. */
static bool peek(struct ring *ring, int64_t until_ns)
{
	if (ring->position == ring->end)
		return false;
	if (ring->memory.holds_events) {
		ring->size = ((const struct perf_event_header *)at(ring, 0))->size;
		ring->time_ns = *(const int64_t *)at(ring, ring->size - sizeof(int64_t));
	} else {
		uint32_t header = atomic_load_explicit((const _Atomic uint32_t *)at(ring, 0),
						       memory_order_acquire);
		if (header & BPF_RINGBUF_BUSY_BIT)
			return false;
		ring->is_discarded = header & BPF_RINGBUF_DISCARD_BIT;
		ring->size = header & ~BPF_RINGBUF_DISCARD_BIT;
		ring->time_ns =
			ring->is_discarded ? 0 : *(const int64_t *)at(ring, BPF_RINGBUF_HDR_SZ);
	}
	return ring->time_ns < until_ns;
}

static void deliver(struct rings *rings, struct ring *ring, const struct ring_reader *reader)
{
	if (!ring->memory.holds_events) {
		const void *record = at(ring, BPF_RINGBUF_HDR_SZ);
		if (ring->is_discarded)
			return;
		if (ring->size == sizeof(struct note_record))
			reader->on_note(reader->context, record);
		else if (((const struct run_record *)record)->mark == RUN_RECORD_MARK)
			reader->on_run(reader->context, record, ring->size);
		else
			reader->on_sample(reader->context, record, ring->size, ring->memory.cpu);
		return;
	}
	const void *event = at(ring, 0);
	size_t before_wrap = ring->memory.size - (ring->position & (ring->memory.size - 1));
	if (ring->size > before_wrap) {
		memcpy(mempcpy(rings->unwrapped, event, before_wrap), ring->memory.data,
		       ring->size - before_wrap);
		event = rings->unwrapped;
	}
	struct side_event decoded = side_event_decode(event, ring->time_ns);
	reader->on_event(reader->context, &decoded);
}

static void sift_down(struct ring **heap, size_t n, size_t index)
{
	struct ring *moved = heap[index];
	for (size_t child; (child = 2 * index + 1) < n; index = child) {
		child += child + 1 < n && heap[child + 1]->time_ns < heap[child]->time_ns;
		if (heap[child]->time_ns >= moved->time_ns)
			break;
		heap[index] = heap[child];
	}
	heap[index] = moved;
}

/*
 * An event is written before the call that caused it returns. So all those that a sample depends
 * on are in their rings by the sample's time, and nothing need be held back to be put in order.
 */
void rings_drain(struct rings *rings, int64_t until_ns, const struct ring_reader *reader)
{
	struct ring **heap = rings->heap;
	size_t n = 0;
	for (struct ring *ring = rings->all; ring < rings->all + rings->n; ring++) {
		ring->end = atomic_load_explicit(ring->memory.written, memory_order_acquire);
		ring->was_full |= ring->memory.holds_events &&
				  ring->end - ring->position >= ring->memory.size - MAX_EVENT_BYTES;
		if (peek(ring, until_ns))
			heap[n++] = ring;
	}
	for (size_t i = n / 2; i-- > 0;)
		sift_down(heap, n, i);

	while (n) {
		struct ring *ring = heap[0];
		deliver(rings, ring, reader);
		advance(ring);
		if (ring->was_full && ring->position == ring->end) {
			ring->was_full = false;
			/* The kernel says how many it lost only later. */
			reader->on_event(
				reader->context,
				&(struct side_event){ .kind = SIDE_LOSS, .time_ns = until_ns });
		}
		if (!peek(ring, until_ns))
			heap[0] = heap[--n];
		sift_down(heap, n, 0);
	}
}
