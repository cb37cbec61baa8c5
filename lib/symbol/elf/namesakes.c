#include "symbol/elf/namesakes.h"

#include <ctype.h>

#include "symbol/elf/symtab_build.h"

#define ANONYMOUS_NAMESPACE "_GLOBAL__N"

enum {
	MAX_SOURCES = 1 << 17, /* the functions of any more are not told apart */
};

static int add_source(struct namesakes *set, const char *name, size_t length)
{
	return PUSH_IF_NEW(&set->n_uses, string_table_add(&set->all_sources, name, length), 0);
}

/* Compilers leave out the directory, so a second util.c is "util.c#2". */
int namesakes_begin_source(struct namesakes *set, const char *name, size_t length)
{
	const char *slash = memrchr(name, '/', length), *base = slash ? slash + 1 : name;
	length = MIN(length - (base - name), NAME_MAX);
	if (!set->n_uses.n && add_source(set, "", 0) < 0)
		return -ENOMEM;
	int id = set->n_uses.n < MAX_SOURCES ? add_source(set, base, length) : 0;
	if (id > 0 && ++set->n_uses.items[id] > 1) {
		char numbered[NAME_MAX + 16];
		id = add_source(set, numbered,
				snprintf(numbered, sizeof(numbered), "%.*s#%u", (int)length, base,
					 set->n_uses.items[id]));
	}
	set->current_source = MAX(id, 0);
	return MIN(id, 0);
}

int namesakes_add_local(struct namesakes *set, uint32_t start)
{
	return set->current_source
		       ? ARRAY_PUSH(&set->locals, (struct namesake){ start, set->current_source })
		       : 0;
}

/*
 * Hashes the identifiers that begin a mangled name, since parameters are not shown. A local symbol
 * may be only a copy or the cold part of a public function, so the name has to say if it is
 * private.
 */
static uint64_t hash_mangled(const char *name, const char *end, bool *ret_is_private)
{
	uint64_t hash = 0;
	*ret_is_private = false;
	while (name < end && strchr("ZNKVRO", *name))
		name++;
	while (name < end && (*name == 'L' || isdigit((unsigned char)*name))) {
		*ret_is_private |= *name == 'L';
		name += *name == 'L';
		size_t length = 0;
		while (name < end && isdigit((unsigned char)*name))
			length = 10 * length + (*name++ - '0');
		length = MIN(length, (size_t)(end - name));
		*ret_is_private |= length >= strlen(ANONYMOUS_NAMESPACE) &&
				   !memcmp(name, ANONYMOUS_NAMESPACE, strlen(ANONYMOUS_NAMESPACE));
		hash = hash_u64(hash ^ hash_record(name, length));
		name += length;
	}
	return hash;
}

/* In @seen, the name is a hash, and the size is whether a source file may keep it to itself. */
int namesakes_add_name(struct namesakes *set, uint32_t start, const char *name, size_t length)
{
	bool is_private = true;
	bool is_mangled = length > 2 && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
	uint64_t hash = is_mangled ? hash_mangled(name + 2, name + length, &is_private)
				   : hash_record(name, length);
	return ARRAY_PUSH(&set->seen, (struct symtab_entry){
					      .start = start, .size = is_private, .name = hash });
}

static int compare_starts(const void *left, const void *right)
{
	const struct namesake *a = left, *b = right;
	return COMPARE(a->start, b->start);
}

static uint32_t source_of(const struct namesakes *set, const struct symtab_entry *entry)
{
	size_t n = entry->size ? COUNT_UP_TO(&set->locals, start, entry->start) : 0;
	return n && set->locals.items[n - 1].start == entry->start ? set->locals.items[n - 1].source
								   : 0;
}

static int keep_if_sources_differ(struct namesakes *set, const struct symtab_entry *entries,
				  size_t n)
{
	size_t n_alike = 1;
	while (n_alike < n && source_of(set, &entries[n_alike]) == source_of(set, entries))
		n_alike++;
	for (size_t i = 0; n_alike < n && i < n; i++) {
		const char *source =
			string_table_get(&set->all_sources, source_of(set, &entries[i]));
		int id = string_table_add(&set->sources, source, strlen(source));
		if (id < 0 ||
		    ARRAY_PUSH(&set->functions, (struct namesake){ entries[i].start, id }) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int find_all(struct namesakes *set)
{
	struct symtab_entry *seen = set->seen.items;
	ARRAY_SORT(&set->locals, compare_starts);
	int err = symtab_sort(seen, set->seen.n, offsetof(struct symtab_entry, name));
	for (size_t first = 0, end = 0; !err && first < set->seen.n; first = end) {
		while (end < set->seen.n && seen[end].name == seen[first].name)
			end++;
		err = keep_if_sources_differ(set, seen + first, end - first);
	}
	ARRAY_SORT(&set->functions, compare_starts);
	ARRAY_TRIM(&set->functions);
	return err;
}

static void release_workspace(struct namesakes *set)
{
	ARRAY_RELEASE(&set->seen);
	ARRAY_RELEASE(&set->locals);
	ARRAY_RELEASE(&set->n_uses);
	string_table_release(&set->all_sources);
}

int namesakes_finish(struct namesakes *set)
{
	int err = set->locals.n ? find_all(set) : 0;
	release_workspace(set);
	return err;
}

const char *namesakes_find(const struct namesakes *set, uint32_t start)
{
	size_t n = COUNT_UP_TO(&set->functions, start, start);
	return n && set->functions.items[n - 1].start == start
		       ? string_table_get(&set->sources, set->functions.items[n - 1].source)
		       : NULL;
}

size_t namesakes_bytes(const struct namesakes *set)
{
	return ARRAY_BYTES(&set->functions) + string_table_bytes(&set->sources);
}

void namesakes_release(struct namesakes *set)
{
	release_workspace(set);
	ARRAY_RELEASE(&set->functions);
	string_table_release(&set->sources);
}
