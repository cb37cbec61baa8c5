/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Watches the counters that change when a JVM's code or methods may have been freed, so that the
 * worker can trust what it knows while they stand still. A sample tells only when they last
 * changed: the worker chooses the addresses, and must not learn what is there.
 */
#pragma once

#include "runtime/output.h"

enum {
	N_JVM_WATCHES = 1024,
	HEAP_COUNTER_WORDS = 4,
};

/* Random, and known only to the monitor. */
const volatile __u64 watch_secret;

struct watch {
	__u64 hash;
	__u64 changed_ns;
};

struct jvm_watch {
	struct watch code, methods;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, N_JVM_WATCHES);
	__type(key, __u32);
	__type(value, struct jvm_watch);
} jvm_watches SEC(".maps");

/* CPUs race here. The time is written first, so a new hash is never seen with an old time. */
static __always_inline __u64 watch_mark(volatile struct watch *watch, __u64 hash, __u64 now_ns)
{
	if (watch->hash == hash)
		return watch->changed_ns;
	watch->changed_ns = now_ns;
	watch->hash = hash;
	return now_ns;
}

/* With its address in a secret hash, no comparison with known bytes tells its value. */
static __always_inline __u64 mix_counter(__u64 hash, __u64 address)
{
	return mix(mix(hash, address), user_word(address));
}

__noinline int hotspot_watch(struct scratch *scratch, const struct runtime_config *config)
{
	if (!scratch || !config)
		return 0;
	const struct sample_record *record = &scratch->record;
	__u32 slot = record->task.pid % N_JVM_WATCHES;
	struct jvm_watch *watch = bpf_map_lookup_elem(&jvm_watches, &slot);
	struct section_head *section =
		begin_section(scratch, SECTION_HOTSPOT_MARKS, sizeof(struct hotspot_marks));
	if (!watch || !section)
		return 0;
	__u64 seed = mix(watch_secret, record->task.pid);
	__u64 code = mix_counter(seed, config->words[HOTSPOT_COMPILES]);
	__u64 words[HEAP_COUNTER_WORDS];
	bpf_probe_read_user(words, sizeof(words), (void *)config->words[HOTSPOT_HEAP]);
	code = mix(code, config->words[HOTSPOT_HEAP]);
	for (int i = 0; i < HEAP_COUNTER_WORDS; i++)
		code = mix(code, words[i]);
	*(struct hotspot_marks *)(section + 1) = (struct hotspot_marks){
		watch_mark(&watch->code, code, record->time_ns),
		watch_mark(&watch->methods, mix_counter(seed, config->words[HOTSPOT_UNLOADS]),
			   record->time_ns),
	};
	section->size = sizeof(struct hotspot_marks);
	end_section(scratch, section);
	return 0;
}
