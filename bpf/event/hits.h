/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The programs of counters, probes and the heap. Each attachment's cookie names its event. */
#pragma once

#include "core/take_sample.h"
#include "event/pace.h"

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, MAX_EVENTS);
	__type(key, __u32);
	__type(value, struct pace);
} hit_paces SEC(".maps");

static __always_inline bool wants_hit(void)
{
	struct sampler_control *control = first_value(&controls);
	return control && control->are_events_on && is_in_scope(bpf_get_current_task_btf());
}

static __always_inline void take_hit(void *context, __u64 weight, __u32 allowance,
				     bool is_in_kernel)
{
	__u32 event = bpf_get_attach_cookie(context) & COOKIE_EVENT_MASK;
	struct pace *pace = bpf_map_lookup_elem(&hit_paces, &event);
	struct sampler_control *control = first_value(&controls);
	if (!pace || !control || !wants_hit())
		return;
	allowance >>= control->hit_halvings % 32;
	if (!pace_takes(pace, bpf_ktime_get_ns(), 1000000000,
			allowance > RARE_HITS_PER_S ? allowance : RARE_HITS_PER_S))
		return;
	struct sample_cause cause = { .event = event, .stride = pace->stride, .weight = weight };
	bool is_busy = pace->n_hits > RARE_HITS_PER_S || pace->n_hits_before > RARE_HITS_PER_S;
	take_sample(context, &cause, is_in_kernel, is_busy ? SHARE_OF_BUSY_EVENT : SHARE_OF_EVENT);
}

SEC("perf_event")
int profd_count(struct tick *tick)
{
	take_hit(tick, tick->period, COUNTER_SAMPLES_PER_S, arch_in_kernel(tick->registers));
	return 0;
}

SEC("tracepoint")
int profd_trace(void *context)
{
	take_hit(context, 1, PROBE_HITS_PER_S, true);
	/* 0 would hide the hit from every other user of the tracepoint. */
	return 1;
}

SEC("uprobe")
int profd_uprobe(struct tick *tick)
{
	__u64 cookie = bpf_get_attach_cookie(tick), argument = arch_argument(tick->registers, 0);
	if (arch_is_32_bit(tick->registers))
		argument = (__u32)argument;
	take_hit(tick, cookie & COOKIE_HAS_WEIGHT ? argument : 1, PROBE_HITS_PER_S, false);
	return 0;
}

/* The heap library has done the sampling. See daemon/preload/sampling.c for the arguments. */
SEC("uprobe")
int profd_allocate(struct tick *tick)
{
	struct sample_cause cause = {
		.event = bpf_get_attach_cookie(tick) & COOKIE_EVENT_MASK,
		.stride = 1,
		.allocation = { .slot = arch_argument(tick->registers, 0),
				.size = arch_argument(tick->registers, 1),
				.mean_gap_bytes = arch_argument(tick->registers, 2) },
	};
	if (wants_hit())
		take_sample(tick, &cause, false, SHARE_OF_EVENT);
	return 0;
}

SEC("uprobe")
int profd_release(struct tick *tick)
{
	struct note_record note = { .kind = NOTE_RELEASE,
				    .id = process_id(bpf_get_current_task_btf()),
				    .slot = (__u32)arch_argument(tick->registers, 0) };
	if (wants_hit())
		send_note(&note);
	return 0;
}
