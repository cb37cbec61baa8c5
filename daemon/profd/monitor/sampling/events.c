#include "profd/monitor/sampling/events.h"

#include "abi/record.h"
#include "profd/log.h"
#include "profd/monitor/sampling/heap_probes.h"
#include "profd/monitor/sampling/wait_scanner.h"
#include "sampler.skel.h"

_Static_assert((int)MAX_EVENTS == (int)MAX_EVENT_SPECS, "the BPF program has room for each event");

void events_choose_programs(struct sampler_bpf *bpf, const struct event_list *events)
{
	const struct event_spec *waits = event_list_find(events, SOURCE_WAITS);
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

	bpf_program__set_autoload(bpf->progs.profd_switch, waits);
	bpf_program__set_autoload(bpf->progs.profd_wake, waits);
	bpf_program__set_autoload(bpf->progs.profd_scan, waits);
	bpf_map__set_autocreate(bpf->maps.thread_waits, waits);
	bpf_map__set_autocreate(bpf->maps.wait_paces, waits);
	bpf_map__set_autocreate(bpf->maps.scan_scratch, waits);
	bpf_map__set_autocreate(bpf->maps.scan_ring, waits);
	bpf->rodata->wait_event = waits ? waits - events->items : 0;

	const struct event_spec *growth = event_list_find(events, SOURCE_GROWTH);
	bpf_program__set_autoload(bpf->progs.profd_grow, growth);
	bpf_map__set_autocreate(bpf->maps.process_sizes, growth);
	bpf_map__set_autocreate(bpf->maps.growth_paces, growth);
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
	return err < 0 || !event_list_find(&settings->events, SOURCE_WAITS)
		       ? err
		       : attach_waits(bpf, list);
}

int events_start(const struct sampler_bpf *bpf)
{
	if (!bpf->links.profd_scan)
		return 0;
	return wait_scanner_start(bpf_link__fd(bpf->links.profd_scan),
				  bpf_map__fd(bpf->maps.controls));
}
