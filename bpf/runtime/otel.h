/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Copies a thread's OpenTelemetry context, and tells the worker when the process's has changed. */
#pragma once

#include "abi/otel.h"
#include "core/scratch.h"

/* The start of the thread's block of a module's variables, or 0. */
static __always_inline __u64 find_module_block(struct target target, __u64 thread_pointer,
					       __u64 module, bool is_glibc)
{
	/* glibc's entries have two words, and its list's length lies an entry before the first. */
	__u64 entry_bytes = is_glibc ? 16 : 8;
	__u64 list = user_word(target, thread_pointer +
					       (is_glibc ? ARCH_GLIBC_MODULES : ARCH_MUSL_MODULES));
	if (!is_pointer(list) || module > user_word(target, list - (is_glibc ? entry_bytes : 0)))
		return 0;
	__u64 block = user_word(target, list + (__u16)module * entry_bytes);
	return is_pointer(block) ? block : 0;
}

static __always_inline __u64 find_otel_record(struct target target,
					      const struct runtime_config *config)
{
	__u64 storage = config->words[OTEL_STORAGE], offset = config->words[OTEL_OFFSET];
	__u64 base = arch_thread_pointer(task_of(target), false);
	if (storage == OTEL_NOWHERE || !base || offset + MAX_OTEL_OFFSET > 2ULL * MAX_OTEL_OFFSET)
		return 0;
	if (storage != OTEL_STATIC)
		base = find_module_block(target, base, config->words[OTEL_MODULE],
					 storage == OTEL_IN_GLIBC_MODULE);
	return base ? user_word(target, base + offset) : 0;
}

/* All or none of them, since a later one replaces an earlier one of its key. */
static __always_inline bool copy_otel_attributes(struct target target, struct otel_sample *sample,
						 __u64 address)
{
	if (!may_read(target, address))
		return false;
	__u64 size = *(volatile __u16 *)&sample->record.attributes_size;
	barrier_var(size);
	return size <= MAX_OTEL_ATTRIBUTES_BYTES &&
	       !read_unchecked(target, sample + 1, size, address + sizeof(sample->record));
}

/*
 * The worker chooses the addresses. So it gets nothing of a process that publishes no context, and
 * only a valid record that a variable near the thread's own points to.
 */
static __always_inline void add_otel_context(struct target target, struct scratch *scratch,
					     const struct runtime_config *config)
{
	struct otel_header header;
	if (!config || read_user(target, &header, sizeof(header), config->words[OTEL_HEADER]) ||
	    header.signature != OTEL_SIGNATURE || header.version != OTEL_VERSION)
		return;
	struct section_head *section =
		begin_section(scratch, SECTION_OTEL_CONTEXT,
			      sizeof(struct otel_sample) + MAX_OTEL_ATTRIBUTES_BYTES);
	if (!section)
		return;
	struct otel_sample *sample = (void *)(section + 1);
	sample->published_ns = header.published_ns;
	__u64 address = find_otel_record(target, config);
	if (!address || address % 2 ||
	    read_user(target, &sample->record, sizeof(sample->record), address) ||
	    sample->record.valid != OTEL_VALID)
		*sample = (struct otel_sample){ .published_ns = sample->published_ns };
	else if (sample->record.attributes_size && !copy_otel_attributes(target, sample, address))
		sample->record.attributes_size = 0;
	section->size = sizeof(*sample) + ((sample->record.attributes_size + 7) & ~7);
	end_section(scratch, section);
}
