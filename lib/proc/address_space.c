#include "proc/address_space.h"

struct mapping_list *mapping_list_new(void)
{
	return mapping_list_ref(calloc(1, sizeof(struct mapping_list)));
}

struct mapping_list *mapping_list_ref(struct mapping_list *list)
{
	if (list)
		list->n_references++;
	return list;
}

static void count_uses(const struct mapping *mappings, size_t n, int change)
{
	for (size_t i = 0; i < n; i++)
		if (mappings[i].file)
			mappings[i].file->n_uses += change;
}

void mapping_list_unref(struct mapping_list *list)
{
	if (!list || --list->n_references)
		return;
	count_uses(list->mappings.items, list->mappings.n, -1);
	ARRAY_RELEASE(&list->mappings);
	free(list);
}

/* The index of the first mapping that ends after @address. */
static size_t first_ending_after(const struct mapping_list *list, uint64_t address)
{
	size_t low = 0, high = list->mappings.n;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (list->mappings.items[middle].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static struct mapping clipped(struct mapping mapping, uint64_t start, uint64_t end)
{
	if (start > mapping.start) {
		mapping.file_offset += start - mapping.start;
		mapping.start = start;
	}
	mapping.end = MIN(mapping.end, end);
	return mapping;
}

/* Puts @replacement, which may be NULL, in the place of everything in [@start, @end). */
static int replace_range(struct mapping_list *list, uint64_t start, uint64_t end,
			 const struct mapping *replacement)
{
	if (list->mappings.n + 2 > MAX_MAPPINGS)
		return -E2BIG;
	if (ARRAY_RESERVE(&list->mappings, 2) < 0)
		return -ENOMEM;
	struct mapping *items = list->mappings.items;
	size_t first = first_ending_after(list, start), past = first;
	while (past < list->mappings.n && items[past].start < end)
		past++;

	struct mapping pieces[3];
	size_t n = 0;
	if (first < past && items[first].start < start)
		pieces[n++] = clipped(items[first], 0, start);
	if (replacement)
		pieces[n++] = *replacement;
	if (first < past && items[past - 1].end > end)
		pieces[n++] = clipped(items[past - 1], end, UINT64_MAX);

	count_uses(pieces, n, 1);
	count_uses(items + first, past - first, -1);
	memmove(items + first + n, items + past, (list->mappings.n - past) * sizeof(*items));
	memcpy(items + first, pieces, n * sizeof(*items));
	list->mappings.n += n - (past - first);
	return 0;
}

int mapping_list_add(struct mapping_list *list, const struct mapping *mapping)
{
	struct mapping added = *mapping;
	if (added.start >= added.end)
		return 0;
	/* A JIT compiler maps thousands of pieces side by side. */
	size_t index = first_ending_after(list, added.start - !!added.start);
	const struct mapping *before =
		index < list->mappings.n ? &list->mappings.items[index] : NULL;
	if (!added.file && before && !before->file && before->start <= added.start) {
		added.start = before->start;
		added.end = MAX(added.end, before->end);
		added.since_ns = before->since_ns;
	}
	return replace_range(list, added.start, added.end, &added);
}

struct address_space address_space_copy(const struct address_space *space)
{
	return (struct address_space){ .seen = mapping_list_ref(space->seen),
				       .listed = mapping_list_ref(space->listed) };
}

void address_space_release(struct address_space *space)
{
	mapping_list_unref(TAKE(space->seen));
	mapping_list_unref(TAKE(space->listed));
}

static int unshare_seen(struct address_space *space)
{
	struct mapping_list *old = space->seen;
	if (old && old->n_references == 1)
		return 0;
	struct mapping_list *own = mapping_list_new();
	if (!own || (old && ARRAY_RESERVE(&own->mappings, old->mappings.n + 2) < 0)) {
		mapping_list_unref(own);
		return -ENOMEM;
	}
	for (; old && own->mappings.n < old->mappings.n; own->mappings.n++)
		// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the room is reserved
		own->mappings.items[own->mappings.n] = old->mappings.items[own->mappings.n];
	count_uses(own->mappings.items, own->mappings.n, 1);
	mapping_list_unref(old);
	space->seen = own;
	return 0;
}

int address_space_map(struct address_space *space, const struct mapping *mapping)
{
	return unshare_seen(space) ?: mapping_list_add(space->seen, mapping);
}

int address_space_forget(struct address_space *space, uint64_t start, uint64_t end)
{
	return unshare_seen(space) ?: replace_range(space->seen, start, end, NULL);
}

/* Otherwise narrows [*@low, *@high) to the gap that holds @address. */
static const struct mapping *find_in(const struct mapping_list *list, uint64_t address,
				     uint64_t *low, uint64_t *high)
{
	if (!list)
		return NULL;
	size_t index = first_ending_after(list, address);
	const struct mapping *items = list->mappings.items;
	if (index < list->mappings.n && items[index].start <= address)
		return &items[index];
	if (index > 0)
		*low = items[index - 1].end;
	if (index < list->mappings.n)
		*high = items[index].start;
	return NULL;
}

int address_space_find(const struct address_space *space, uint64_t address, int64_t time_ns,
		       struct mapping *ret)
{
	uint64_t low = 0, high = UINT64_MAX;
	const struct mapping *found = find_in(space->seen, address, &low, &high);
	if (!found && space->listed && space->listed->is_pending)
		return -EAGAIN;
	found = found ?: find_in(space->listed, address, &low, &high);
	if (!found || found->since_ns > time_ns)
		return -ENOENT;
	*ret = clipped(*found, low, high);
	return 0;
}

void address_space_date_listing(struct address_space *space)
{
	if (!space->seen)
		return;
	ARRAY_FOR_EACH(listed, &space->listed->mappings) {
		const struct mapping *seen = space->seen->mappings.items;
		for (size_t i = first_ending_after(space->seen, listed->start);
		     i < space->seen->mappings.n && seen[i].start < listed->end; i++)
			listed->since_ns = MAX(listed->since_ns, seen[i].since_ns);
	}
}
