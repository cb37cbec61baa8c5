/*
 * kallsyms gives no sizes, so a function runs to the next symbol of any kind. Symbols that are no
 * functions stay in the index, without their names, to mark the gaps.
 */
#include "symbol/kernel.h"

#include "base/intern.h"

enum {
	MAX_LISTED = 2 << 20,
	MAX_TEXT_BYTES = 64 * MIB,
	MAX_MODULES = UINT16_MAX,
	MAX_ADDED = 1 << 16,
	KERNEL_PAGE_SIZE = 4096,
	MAX_BPF_PROGRAM_BYTES = 256 * KIB,
	NO_NAME = 0,
	NO_MODULE = 0,
};

#define BPF_MODULE "bpf"

struct listed {
	uint64_t start;
	uint32_t name; /* into the text */
	uint16_t module;
	uint16_t penalty; /* the lowest among aliases wins */
};

enum presence {
	PRESENT,
	GONE,
	LONG_GONE, /* since before the table was read */
};

struct added {
	uint64_t start;
	uint32_t size;
	enum presence presence;
	char *name;
};

struct kernel_symbols {
	ARRAY(struct listed) listed;
	ARRAY(char) text;
	struct string_table modules;
	ARRAY(struct added) added;
	size_t added_name_bytes;
	uint64_t core_start, core_end;
	uint64_t init_start, init_end; /* freed after boot */
};

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool ends_with(const char *text, size_t length, const char *suffix)
{
	return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

/* Notes the symbols that bound the kernel's text. Returns whether @name is one. */
static bool note_bound(struct kernel_symbols *symbols, const char *name, uint64_t address)
{
	if (strcmp(name, "_stext") == 0 || strcmp(name, "_text") == 0)
		symbols->core_start = MIN(symbols->core_start ?: address, address);
	else if (strcmp(name, "_etext") == 0)
		symbols->core_end = address;
	else if (strcmp(name, "_sinittext") == 0)
		symbols->init_start = address;
	else if (strcmp(name, "_einittext") == 0)
		symbols->init_end = address;
	else
		return false;
	return true;
}

static bool is_function(char type, const char *name, size_t length)
{
	if (!strchr("tTwW", type))
		return false;
	return name[0] != '_' ||
	       !(starts_with(name, "__pfx_") || starts_with(name, "__cfi_") ||
		 ends_with(name, length, "_text_start") || ends_with(name, length, "_text_end"));
}

/* A line is "ADDRESS TYPE NAME", and then a tab and "[MODULE]" unless it is the kernel's own. */
static int add_line(struct kernel_symbols *symbols, char *line)
{
	char *rest;
	struct listed entry = { .start = strtoull(line, &rest, 16), .penalty = UINT16_MAX };
	if (!entry.start || rest[0] != ' ' || !rest[1] || rest[2] != ' ' || rest[1] == 'a' ||
	    rest[1] == 'A')
		return 0;
	char type = rest[1], *name = rest + 3;
	size_t length = strcspn(name, " \t\r\n");
	const char *module = strchr(name + length, '[');
	name[length] = '\0';

	if (module) {
		int id = string_table_add(&symbols->modules, module + 1, strcspn(module + 1, "]"));
		if (id < 0 || id > MAX_MODULES)
			return id < 0 ? id : -E2BIG;
		entry.module = id;
	}
	bool is_bound = !module && name[0] == '_' && note_bound(symbols, name, entry.start);
	bool is_freed = !module && symbols->init_start && !symbols->init_end &&
			entry.start >= symbols->init_start;
	if (length && !is_bound && !is_freed && is_function(type, name, length)) {
		if (ARRAY_RESERVE(&symbols->text, length + 1) < 0)
			return -ENOMEM;
		entry.name = symbols->text.n;
		memcpy(symbols->text.items + entry.name, name, length + 1);
		symbols->text.n += length + 1;
		size_t n_underscores = strspn(name, "_");
		entry.penalty =
			MIN(n_underscores, 7) << 11 | (type != 'T') << 10 | MIN(length, 1023);
	} else if (!module && symbols->listed.n) {
		/* The kernel's own come in order, so one mark does for a run of them. */
		const struct listed *last = &symbols->listed.items[symbols->listed.n - 1];
		if (last->name == NO_NAME && last->start <= entry.start && symbols->core_end)
			return 0;
	}
	if (symbols->listed.n >= MAX_LISTED || symbols->text.n > MAX_TEXT_BYTES)
		return -E2BIG;
	return ARRAY_PUSH(&symbols->listed, entry);
}

static int read_lines(struct kernel_symbols *symbols, int fd)
{
	char buffer[32 * KIB];
	size_t n_held = 0;
	for (;;) {
		ssize_t n =
			TEMP_FAILURE_RETRY(read(fd, buffer + n_held, sizeof(buffer) - 1 - n_held));
		if (n < 0)
			return -errno;
		char *line = buffer, *end = buffer + n_held + n;
		for (char *newline; (newline = memchr(line, '\n', end - line));
		     line = newline + 1) {
			*newline = '\0';
			int err = add_line(symbols, line);
			if (err < 0)
				return err;
		}
		*end = '\0';
		if (n == 0)
			return line == end ? 0 : add_line(symbols, line);
		n_held = end - line;
		if (n_held == sizeof(buffer) - 1)
			return -EBADMSG;
		memmove(buffer, line, n_held);
	}
}

static int compare_listed(const void *a, const void *b)
{
	return COMPARE(((const struct listed *)a)->start, ((const struct listed *)b)->start);
}

static void settle(struct kernel_symbols *symbols)
{
	struct listed *items = symbols->listed.items;
	size_t n = symbols->listed.n, n_sorted = 1;
	while (n_sorted < n && items[n_sorted - 1].start <= items[n_sorted].start)
		n_sorted++;
	/* Only modules are out of order, so most of the table need not be sorted again. */
	uint64_t lowest = UINT64_MAX;
	for (size_t i = n_sorted; i < n; i++)
		lowest = MIN(lowest, items[i].start);
	while (n_sorted && items[n_sorted - 1].start > lowest)
		n_sorted--;
	qsort(items + n_sorted, n - n_sorted, sizeof(*items), compare_listed);

	size_t n_kept = 1;
	for (size_t i = 1; i < n; i++) {
		if (items[i].start != items[n_kept - 1].start)
			items[n_kept++] = items[i];
		else if (items[i].penalty < items[n_kept - 1].penalty)
			items[n_kept - 1] = items[i];
	}
	symbols->listed.n = n_kept;
	ARRAY_TRIM(&symbols->listed);
	ARRAY_TRIM(&symbols->text);
}

struct kernel_symbols *kernel_symbols_new(void)
{
	CLEANUP(kernel_symbols_free) struct kernel_symbols *symbols = calloc(1, sizeof(*symbols));
	if (!symbols || ARRAY_PUSH(&symbols->text, '\0') < 0 ||
	    string_table_add(&symbols->modules, "", 0) < 0)
		return NULL;
	return TAKE(symbols);
}

int kernel_symbols_load(int fd, struct kernel_symbols **ret)
{
	CLEANUP(kernel_symbols_free) struct kernel_symbols *symbols = kernel_symbols_new();
	if (!symbols)
		return -ENOMEM;
	int err = read_lines(symbols, fd);
	if (err < 0)
		return err;
	if (!symbols->listed.n)
		return -EPERM;
	settle(symbols);
	*ret = TAKE(symbols);
	return 0;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
	if (!symbols)
		return;
	ARRAY_FOR_EACH(added, &symbols->added)
		free(added->name);
	ARRAY_RELEASE(&symbols->added);
	ARRAY_RELEASE(&symbols->listed);
	ARRAY_RELEASE(&symbols->text);
	string_table_release(&symbols->modules);
	free(symbols);
}

bool kernel_symbols_in_core(const struct kernel_symbols *symbols, uint64_t address)
{
	return address >= symbols->core_start && address < symbols->core_end;
}

static bool is_bpf(const struct kernel_symbols *symbols, const struct listed *entry)
{
	return strcmp(string_table_get(&symbols->modules, entry->module), BPF_MODULE) == 0;
}

/* Whether the listed function at @index, which is the last to start before @address, reaches it. */
static bool reaches(const struct kernel_symbols *symbols, size_t index, uint64_t address)
{
	const struct listed *entry = &symbols->listed.items[index];
	if (is_bpf(symbols, entry))
		return address - entry->start < MAX_BPF_PROGRAM_BYTES;
	if (address / KERNEL_PAGE_SIZE == entry->start / KERNEL_PAGE_SIZE)
		return true;
	/* Another module may since have been loaded after this one's last function. */
	if (index + 1 == symbols->listed.n || entry[1].module != entry->module)
		return false;
	return entry->module == NO_MODULE || entry[1].name != NO_NAME ||
	       entry[1].start - entry->start <= 4 * (uint64_t)KERNEL_PAGE_SIZE;
}

bool kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address,
			 struct kernel_symbol *ret)
{
	size_t n_added = COUNT_UP_TO(&symbols->added, start, address);
	const struct added *added = n_added ? &symbols->added.items[n_added - 1] : NULL;
	if (added && address - added->start < added->size) {
		ret->name = added->name;
		ret->module = starts_with(added->name, "bpf_") ? BPF_MODULE : "";
		return true;
	}

	size_t n_listed = COUNT_UP_TO(&symbols->listed, start, address);
	const struct listed *entry = n_listed ? &symbols->listed.items[n_listed - 1] : NULL;
	if (!entry || entry->name == NO_NAME || (added && added->start >= entry->start) ||
	    !reaches(symbols, n_listed - 1, address))
		return false;
	ret->name = symbols->text.items + entry->name;
	ret->module = string_table_get(&symbols->modules, entry->module);
	return true;
}

static void free_name(struct kernel_symbols *symbols, struct added *added)
{
	symbols->added_name_bytes -= strlen(added->name) + 1;
	free(added->name);
}

/* Forgets all code outside the kernel proper that is known to lie in [@first, @last]. */
static void forget(struct kernel_symbols *symbols, uint64_t first, uint64_t last)
{
	for (size_t i = COUNT_UP_TO(&symbols->listed, start, last);
	     i-- > 0 && symbols->listed.items[i].start >= first;)
		if (symbols->listed.items[i].module != NO_MODULE)
			symbols->listed.items[i].name = NO_NAME;

	struct added *items = symbols->added.items;
	size_t end = COUNT_UP_TO(&symbols->added, start, last), begin = end;
	for (; begin && items[begin - 1].start + items[begin - 1].size > first; begin--)
		free_name(symbols, &items[begin - 1]);
	if (begin == end)
		return;
	memmove(items + begin, items + end, (symbols->added.n - end) * sizeof(*items));
	symbols->added.n -= end - begin;
}

static void drop_gone(struct kernel_symbols *symbols)
{
	size_t n_kept = 0;
	ARRAY_FOR_EACH(added, &symbols->added) {
		if (added->presence == PRESENT)
			symbols->added.items[n_kept++] = *added;
		else
			free_name(symbols, added);
	}
	symbols->added.n = n_kept;
}

/* kallsyms gave no size for a BPF program, but it cannot reach into code that came later. */
static int end_listed_program(struct kernel_symbols *symbols, uint64_t address)
{
	size_t place = COUNT_UP_TO(&symbols->listed, start, address);
	const struct listed *before = place ? &symbols->listed.items[place - 1] : NULL;
	if (!before || before->name == NO_NAME || !is_bpf(symbols, before) ||
	    symbols->listed.n >= MAX_LISTED)
		return 0;
	struct listed mark = { .start = address, .name = NO_NAME, .module = before->module };
	if (ARRAY_RESERVE(&symbols->listed, 1) < 0)
		return -ENOMEM;
	struct listed *slot = symbols->listed.items + place;
	memmove(slot + 1, slot, (symbols->listed.n++ - place) * sizeof(*slot));
	*slot = mark;
	return 0;
}

int kernel_symbols_add(struct kernel_symbols *symbols, uint64_t start, uint32_t size,
		       const char *name)
{
	if (!size || start + size < start)
		return -EINVAL;
	/* Whatever was here has gone, even if the news of that was lost. */
	forget(symbols, start, start + size - 1);
	if (symbols->added.n >= MAX_ADDED)
		drop_gone(symbols);
	if (symbols->added.n >= MAX_ADDED)
		return -E2BIG;
	CLEANUP(free) char *copy = strdup(name);
	if (!copy || ARRAY_RESERVE(&symbols->added, 1) < 0 ||
	    end_listed_program(symbols, start) < 0)
		return -ENOMEM;

	size_t place = COUNT_UP_TO(&symbols->added, start, start);
	struct added *slot = symbols->added.items + place;
	memmove(slot + 1, slot, (symbols->added.n++ - place) * sizeof(*slot));
	*slot = (struct added){ .start = start, .size = size, .name = TAKE(copy) };
	symbols->added_name_bytes += strlen(name) + 1;
	return 0;
}

static struct added *added_at(struct kernel_symbols *symbols, uint64_t start)
{
	size_t n = COUNT_UP_TO(&symbols->added, start, start);
	return n && symbols->added.items[n - 1].start == start ? &symbols->added.items[n - 1]
							       : NULL;
}

void kernel_symbols_remove(struct kernel_symbols *symbols, uint64_t start)
{
	struct added *added = added_at(symbols, start);
	if (added)
		added->presence = GONE;
	else
		forget(symbols, start, start);
}

static bool is_in_module(const struct kernel_symbols *symbols, uint64_t address)
{
	struct kernel_symbol symbol;
	return kernel_symbols_find(symbols, address, &symbol) && symbol.module[0] &&
	       strcmp(symbol.module, BPF_MODULE) != 0;
}

int kernel_symbols_inherit(struct kernel_symbols *symbols, const struct kernel_symbols *old)
{
	ARRAY_FOR_EACH(added, &old->added) {
		if (added->presence == LONG_GONE || is_in_module(symbols, added->start))
			continue;
		int err = kernel_symbols_add(symbols, added->start, added->size, added->name);
		if (err < 0)
			return err;
		if (added->presence == GONE)
			added_at(symbols, added->start)->presence = LONG_GONE;
	}
	return 0;
}
