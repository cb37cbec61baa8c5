#include "profd/worker/ring_maps.h"

#include <sys/mman.h>

#include "profile/profile.h"

static int map_events(struct rings *rings, int fd, int cpu)
{
	size_t page_bytes = getpagesize();
	struct perf_event_mmap_page *page = mmap(NULL, page_bytes + SIDE_RECORDS_BYTES,
						 PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED)
		return -errno;
	rings_add(rings,
		  &(struct ring_memory){ cpu, true, (const uint8_t *)page + page_bytes,
					 SIDE_RECORDS_BYTES, (_Atomic uint64_t *)&page->data_head,
					 (_Atomic uint64_t *)&page->data_tail });
	return 0;
}

static int map_samples(struct rings *rings, int fd, int cpu, uint64_t size)
{
	size_t page_bytes = getpagesize();
	void *consumer = mmap(NULL, page_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	void *producer =
		mmap(NULL, page_bytes + 2 * size, PROT_READ, MAP_SHARED, fd, (off_t)page_bytes);
	if (consumer == MAP_FAILED || producer == MAP_FAILED)
		return -errno;
	rings_add(rings, &(struct ring_memory){ cpu, false, (const uint8_t *)producer + page_bytes,
						size, producer, consumer });
	return 0;
}

int ring_maps_open(const struct worker_setup *setup, struct rings **ret)
{
	CLEANUP(free) struct rings *rings = rings_new(2 * (size_t)setup->n_cpus + 1);
	int err = rings ? 0 : -ENOMEM;
	for (const struct cpu_descriptors *cpu = setup->cpus;
	     !err && cpu < setup->cpus + setup->n_cpus; cpu++)
		err = map_samples(rings, cpu->ring_fd, cpu->number, setup->ring_bytes)
			      ?: map_events(rings, cpu->side_band_fds[SIDE_RECORDS], cpu->number);
	if (!err && setup->scan_ring_fd >= 0)
		err = map_samples(rings, setup->scan_ring_fd, CPU_UNKNOWN,
				  settings_scan_ring_bytes(&setup->settings));
	if (!err)
		*ret = TAKE(rings);
	return err;
}
