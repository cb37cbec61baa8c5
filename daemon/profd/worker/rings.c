#include "profd/worker/rings.h"

#include <linux/bpf.h>
#include <sys/mman.h>

enum {
	PAGE_BYTES = 4096,
	EVENT_RING_BYTES = 256 * KIB,
	MAX_EVENT_BYTES = PATH_MAX + 256, /* a mapping, with its path */
};

struct ring {
	int cpu;
	bool holds_events;
	bool was_full;
	bool is_discarded; /* the record at @position */
	const uint8_t *data;
	uint64_t mask;
	const _Atomic uint64_t *written;
	_Atomic uint64_t *consumed;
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

static int map_events(struct ring *ring, int fd)
{
	struct perf_event_mmap_page *page = mmap(NULL, PAGE_BYTES + EVENT_RING_BYTES,
						 PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED)
		return -errno;
	ring->holds_events = true;
	ring->data = (const uint8_t *)page + PAGE_BYTES;
	ring->mask = EVENT_RING_BYTES - 1;
	ring->written = (_Atomic uint64_t *)&page->data_head;
	ring->consumed = (_Atomic uint64_t *)&page->data_tail;
	return 0;
}

/* The kernel maps the data twice over, so no record wraps. */
static int map_samples(struct ring *ring, int fd, uint64_t size)
{
	void *consumer = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	void *producer = mmap(NULL, PAGE_BYTES + 2 * size, PROT_READ, MAP_SHARED, fd, PAGE_BYTES);
	if (consumer == MAP_FAILED || producer == MAP_FAILED)
		return -errno;
	ring->data = (const uint8_t *)producer + PAGE_BYTES;
	ring->mask = size - 1;
	ring->written = producer;
	ring->consumed = consumer;
	return 0;
}

int rings_open(const struct worker_setup *setup, struct rings **ret)
{
	size_t n_of_cpus = 2 * (size_t)setup->n_cpus, n = n_of_cpus + (setup->scan_ring_fd >= 0);
	CLEANUP(free) struct rings *rings = calloc(1, sizeof(*rings) + n * sizeof(struct ring));
	CLEANUP(free) struct ring **heap = calloc(n, sizeof(*heap));
	if (!rings || !heap)
		return -ENOMEM;
	for (size_t i = 0; i < n; i++) {
		const struct cpu_descriptors *cpu = &setup->cpus[i / 2];
		struct ring *ring = &rings->all[i];
		int err = i == n_of_cpus ? map_samples(ring, setup->scan_ring_fd, SCAN_RING_BYTES)
			  : i % 2	 ? map_events(ring, cpu->side_band_fd)
					 : map_samples(ring, cpu->ring_fd, setup->ring_bytes);
		if (err < 0)
			return err;
		ring->cpu = i == n_of_cpus ? CPU_UNKNOWN : cpu->number;
		// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): -errno is below 0
		ring->position = *ring->consumed;
		rings->bytes += ring->mask + 1;
	}
	rings->n = n;
	rings->heap = TAKE(heap);
	*ret = TAKE(rings);
	return 0;
}

uint64_t rings_bytes(const struct rings *rings)
{
	return rings->bytes;
}

static const void *at(const struct ring *ring, uint64_t offset)
{
	return ring->data + ((ring->position + offset) & ring->mask);
}

static void advance(struct ring *ring)
{
	ring->position += roundup(ring->size + (ring->holds_events ? 0 : BPF_RINGBUF_HDR_SZ), 8);
	atomic_store_explicit(ring->consumed, ring->position, memory_order_release);
}

/* Whether the ring has a whole record from before @until_ns. Notes its size and time. */
static bool peek(struct ring *ring, int64_t until_ns)
{
	if (ring->position == ring->end)
		return false;
	if (ring->holds_events) {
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
	if (!ring->holds_events) {
		const void *record = at(ring, BPF_RINGBUF_HDR_SZ);
		if (ring->size == sizeof(struct note_record))
			reader->on_note(reader->context, record);
		else if (!ring->is_discarded)
			reader->on_sample(reader->context, record, ring->size, ring->cpu);
		return;
	}
	const void *event = at(ring, 0);
	size_t before_wrap = ring->mask + 1 - (ring->position & ring->mask);
	if (ring->size > before_wrap) {
		memcpy(mempcpy(rings->unwrapped, event, before_wrap), ring->data,
		       ring->size - before_wrap);
		event = rings->unwrapped;
	}
	reader->on_event(reader->context, event, ring->time_ns);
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
		ring->end = atomic_load_explicit(ring->written, memory_order_acquire);
		ring->was_full |= ring->holds_events &&
				  ring->end - ring->position > ring->mask - MAX_EVENT_BYTES;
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
			reader->on_overflow(reader->context);
		}
		if (!peek(ring, until_ns))
			heap[0] = heap[--n];
		sift_down(heap, n, 0);
	}
}
