/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Configures a process that the worker has not seen yet, if it has seen the same program with an
 * interpreter. This walk adds no frame. It follows the dynamic linker's list of loaded files to
 * where that interpreter lies this time, and leaves its configuration to be tried next.
 */
#pragma once

#include "runtime/walker.h"

/* An older one would have been configured, if it had the interpreter. */
#define YOUNG_PROCESS_NS 10000000000ULL

enum {
	AUXILIARY_SEGMENTS = 3, /* AT_PHDR, and so on */
	AUXILIARY_N_SEGMENTS = 5,
	SEGMENT_DYNAMIC = 2,
	SEGMENT_OF_HEADERS = 6,
	DYNAMIC_DEBUG = 21,
	DEBUG_FIRST_FILE = 8,

	N_AUXILIARY_PAIRS = 12,
	MAX_SEGMENTS = 16,
};

struct segment_header {
	__u32 type, flags;
	__u64 offset, address, unused[4];
};

struct loaded_file {
	__u64 bias, name, dynamic, next;
};

struct program_search {
	__u64 dynamic_entry; /* until the list is found */
	__u64 file;
	struct segment_header segments[MAX_SEGMENTS];
};

/* The words of the search's own configuration. */
enum search_word {
	SEARCH_PROGRAM,
	SEARCH_SEGMENTS,
	SEARCH_N_SEGMENTS,
};

/* The same for each copy of a program, in any container, and read without its file. */
static __always_inline __u64 program_key(struct mm_struct *mm)
{
	return mix(mix(mix(1, mm->end_code - mm->start_code), mm->start_data - mm->start_code),
		   mm->end_data - mm->start_data);
}

static __always_inline const struct known_program *known_programs(__u64 key)
{
	struct sampler_control *control = first_value(&controls);
	return control ? control->programs[key % N_PROGRAM_SETS] : NULL;
}

/* @auxiliary is where the kernel keeps the process's auxiliary vector. */
__noinline int plan_program_search(struct walker *walker, const struct sample_record *record,
				   __u64 auxiliary)
{
	if (!walker || !record)
		return false;
	const struct known_program *set = known_programs(record->program_key);
	bool is_known = false;
	for (int way = 0; set && way < N_PROGRAM_WAYS; way++)
		is_known |= set[way].key == record->program_key;
	if (!is_known || bpf_ktime_get_boot_ns() - record->process_start_ns > YOUNG_PROCESS_NS)
		return false;

	struct runtime_config *search = &walker->untried[0];
	*search = (struct runtime_config){ .runtime = RUNTIME_OF_KNOWN_PROGRAM };
	search->words[SEARCH_PROGRAM] = record->program_key;
	for (int i = 0; i < N_AUXILIARY_PAIRS; i++) {
		__u64 pair[2];
		bpf_probe_read_kernel(pair, sizeof(pair), (void *)(auxiliary + i * sizeof(pair)));
		if (pair[0] == AUXILIARY_SEGMENTS)
			search->words[SEARCH_SEGMENTS] = pair[1];
		if (pair[0] == AUXILIARY_N_SEGMENTS) {
			search->words[SEARCH_N_SEGMENTS] = pair[1];
			return true;
		}
	}
	return false;
}

__noinline int program_search_begin(struct walker *walker)
{
	if (!walker)
		return false;
	struct program_search *search = WALK_STATE(walker, struct program_search);
	const __u64 *words = walker->config.words;
	if (!peek(walker, search->segments, sizeof(search->segments), words[SEARCH_SEGMENTS]))
		return false;
	/* The headers' own segment is the first, where there is one. */
	if (search->segments[0].type != SEGMENT_OF_HEADERS)
		return false;
	for (__u32 i = 1; i < MAX_SEGMENTS && i < words[SEARCH_N_SEGMENTS]; i++) {
		if (search->segments[i].type == SEGMENT_DYNAMIC) {
			search->dynamic_entry = words[SEARCH_SEGMENTS] -
						search->segments[0].address +
						search->segments[i].address;
			return true;
		}
	}
	return false;
}

static __always_inline bool seek_loaded_files(struct walker *walker, struct program_search *search)
{
	struct {
		__u64 tag, value;
	} entry;
	peek(walker, &entry, sizeof(entry), search->dynamic_entry);
	search->dynamic_entry += sizeof(entry);
	if (entry.tag == DYNAMIC_DEBUG) {
		search->dynamic_entry = 0;
		search->file = follow(walker, entry.value, DEBUG_FIRST_FILE);
	}
	return entry.tag != 0;
}

__noinline int program_search_step(struct walker *walker)
{
	if (!walker)
		return false;
	struct program_search *search = WALK_STATE(walker, struct program_search);
	if (search->dynamic_entry)
		return seek_loaded_files(walker, search);
	struct loaded_file file;
	if (!is_pointer(search->file) || !peek(walker, &file, sizeof(file), search->file))
		return false;
	search->file = file.next;

	__u64 key = walker->config.words[SEARCH_PROGRAM];
	const struct known_program *set = known_programs(key);
	for (int way = 0; set && way < N_PROGRAM_WAYS; way++) {
		if (set[way].key == key && set[way].dynamic_address == file.dynamic - file.bias) {
			known_program_config(&set[way], file.bias, &walker->untried[0]);
			return false;
		}
	}
	return true;
}
