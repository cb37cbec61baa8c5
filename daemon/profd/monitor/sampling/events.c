#include "profd/monitor/sampling/events.h"

#include "abi/record.h"
#include "profd/log.h"
#include "profd/monitor/sampling/heap_probes.h"
#include "profd/monitor/sampling/wait_scanner.h"
#include "sampler.skel.h"

_Static_assert((int)MAX_EVENTS == (int)MAX_EVENT_SPECS, "the BPF program has room for each event");

enum {
	LOOK_COPIES_PER_CPU = 4,
	MIN_LOOK_COPIES = 32,
	MAX_LOOK_COPIES = 128,
};

static void choose_wait_programs(struct sampler_bpf *bpf, const struct settings *settings)
{
	const struct event_spec *waits = event_list_find(&settings->events, SOURCE_WAITS);
	bpf_program__set_autoload(bpf->progs.profd_switch, waits);
	bpf_program__set_autoload(bpf->progs.profd_wake, waits);
	bpf_program__set_autoload(bpf->progs.profd_scan, waits);
	bpf_map__set_autocreate(bpf->maps.thread_waits, waits);
	bpf_map__set_autocreate(bpf->maps.wait_paces, waits);
	bpf->rodata->wait_event = waits ? waits - settings->events.items : 0;

	bpf_program__set_autoload(bpf->progs.profd_look, settings_look_at_waits(settings));
	bpf_map__set_autocreate(bpf->maps.looked_threads, settings_look_at_waits(settings));
	long n_copies = LOOK_COPIES_PER_CPU * sysconf(_SC_NPROCESSORS_ONLN);
	bpf->rodata->copies_per_look = MIN(MAX(n_copies, MIN_LOOK_COPIES), MAX_LOOK_COPIES);

	uint64_t ring_bytes = settings_scan_ring_bytes(settings);
	struct bpf_map *of_both[] = { bpf->maps.scan_ring, bpf->maps.scan_scratch,
				      bpf->maps.replays };
	bpf->rodata->has_replays = ring_bytes;
	for (size_t i = 0; i < ARRAY_SIZE(of_both); i++)
		bpf_map__set_autocreate(of_both[i], ring_bytes);
	bpf_map__set_max_entries(bpf->maps.scan_ring, ring_bytes);
}

void events_choose_programs(struct sampler_bpf *bpf, const struct settings *settings)
{
	const struct event_list *events = &settings->events;
	bool has_heap = event_list_find(events, SOURCE_HEAP);
	bool has_counter = event_list_find(events, SOURCE_COUNTER);
	bool has_tracepoint = event_list_find(events, SOURCE_TRACEPOINT);
	bool has_uprobe =
		event_list_find(events, SOURCE_UPROBE) || event_list_find(events, SOURCE_USDT);

	bpf_program__set_autoload(bpf->progs.profd_count, has_counter);
	bpf_program__set_autoload(bpf->progs.profd_trace, has_tracepoint);
	bpf_program__set_autoload(bpf->progs.profd_uprobe, has_uprobe);
	bpf_map__set_autocreate(bpf->maps.hit_paces, has_counter || has_tracepoint || has_uprobe);
	bpf_program__set_autoload(bpf->progs.profd_allocate, has_heap);
	bpf_program__set_autoload(bpf->progs.profd_release, has_heap);

	choose_wait_programs(bpf, settings);

	const struct event_spec *growth = event_list_find(events, SOURCE_GROWTH);
	bpf_program__set_autoload(bpf->progs.profd_grow, growth);
	bpf_map__set_autocreate(bpf->maps.process_sizes, growth);
	bpf_map__set_autocreate(bpf->maps.growth_cpus, growth);
	bpf->rodata->growth_event = growth ? growth - events->items : 0;
	bpf->rodata->growth_samples_per_s =
		growth && growth->is_default ? DEFAULT_GROWTH_SAMPLES_PER_S : GROWTH_SAMPLES_PER_S;

	if (events->n == 1)
		bpf_map__set_max_entries(bpf->maps.scratches, 1);
}

static int attach_waits(struct sampler_bpf *bpf, attachments *list)
{
	int err = attachments_take(list, bpf_program__attach_trace(bpf->progs.profd_wake))
			  ?: attachments_take(list,
					      bpf_program__attach_trace(bpf->progs.profd_switch));
	if (!err &&
	    !(bpf->links.profd_scan = bpf_program__attach_iter(bpf->progs.profd_scan, NULL)))
		err = -errno;
	return err < 0 ? log_error(err, "cannot follow the scheduler") : 0;
}

static int attach_looks(struct sampler_bpf *bpf)
{
	bpf->links.profd_look = bpf_program__attach_iter(bpf->progs.profd_look, NULL);
	return bpf->links.profd_look ? 0 : log_error(-errno, "cannot look at blocked threads");
}

static int attach_lifetimes(struct sampler_bpf *bpf, attachments *list)
{
	const struct bpf_program *programs[] = { bpf->progs.profd_exit, bpf->progs.profd_exec,
						 bpf->progs.profd_fork };
	int err = 0;
	for (size_t i = 0; !err && i < ARRAY_SIZE(programs); i++)
		err = attachments_take(list, bpf_program__attach_trace(programs[i]));
	if (!err &&
	    !(bpf->links.profd_census = bpf_program__attach_iter(bpf->progs.profd_census, NULL)))
		err = -errno;
	return err < 0 ? log_error(err, "cannot follow processes") : 0;
}

static int attach_growth(struct sampler_bpf *bpf, attachments *list)
{
	int err = bpf_program__autoload(bpf->progs.profd_grow)
			  ? attachments_take(list, bpf_program__attach_trace(bpf->progs.profd_grow))
			  : 0;
	return err < 0 ? log_error(err, "cannot follow the memory of processes") : 0;
}

int events_attach(struct sampler_bpf *bpf, const struct settings *settings,
		  struct process_scope scope, attachments *list, struct heap_files *heap_files)
{
	const struct probe_programs programs = { .tracepoint = bpf->progs.profd_trace,
						 .uprobe = bpf->progs.profd_uprobe,
						 .allocate = bpf->progs.profd_allocate,
						 .release = bpf->progs.profd_release };
	int err = attach_lifetimes(bpf, list) ?: attach_growth(bpf, list) ?: probes_attach(list, settings, &programs)
			  ?: heap_probes_attach(list, settings, scope, &programs, heap_files);
	if (!err && settings_look_at_waits(settings))
		return attach_looks(bpf);
	return err < 0 || !event_list_find(&settings->events, SOURCE_WAITS)
		       ? err
		       : attach_waits(bpf, list);
}

int events_start(const struct sampler_bpf *bpf)
{
	const struct bpf_link *link = bpf->links.profd_scan ?: bpf->links.profd_look;
	if (!link)
		return 0;
	return wait_scanner_start(bpf_link__fd(link), bpf_map__fd(bpf->maps.controls),
				  bpf->links.profd_scan ? SCAN_FOR_UNSAMPLED : SCAN_BY_LOOKS);
}
