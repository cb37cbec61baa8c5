#include "pipeline/function_names.h"

#include "symbol/demangle.h"

struct description {
	const char *name, *source; /* borrowed from the binary, or from what follows */
	uint32_t flags;
	struct symbol symbol;
	char storage[MAX_NAME_SIZE];
};

void function_name_by_offset(const char *path, uint64_t offset, char *ret, size_t size)
{
	snprintf(ret, size, "%.*s+0x%lx", NAME_MAX, basename(path), offset);
}

/* The address itself, if no table covers it. */
static uint64_t find_start(const struct binary *binary, uint64_t address)
{
	unwind_table_function(binary->table, address, &address);
	return address;
}

static void describe(struct function_query query, uint64_t address, uint64_t start,
		     struct description *ret)
{
	const struct binary *binary = query.binary;
	bool is_named = symtab_find(binary->symbols, address, &ret->symbol);
	if (!is_named)
		function_name_by_offset(binary->path, start, ret->storage, sizeof(ret->storage));
	ret->name = is_named ? demangle(ret->symbol.name, ret->storage) : ret->storage;
	bool has_namesake = is_named && ret->symbol.source;
	ret->source = has_namesake ? ret->symbol.source : "";
	struct profile_frame frame = { .flags = has_namesake ? FRAME_OWN_SOURCE
						: is_named   ? 0
							     : FRAME_UNNAMED };
	/* This gap is closed when the function gives way to its frames. */
	if (query.heeds_runtimes)
		runtimes_flag_frame(&binary->runtimes, is_named ? ret->symbol.name : NULL, start,
				    &frame);
	ret->flags = frame.flags;
}

static int enter(struct profile *profile, const char *name, const char *source, int file,
		 struct profile_frame *frame)
{
	int name_id = profile_add_string(profile, name);
	int source_id = *source ? profile_add_string(profile, source) : 0;
	frame->name = name_id;
	frame->file = file;
	frame->source = source_id;
	return name_id < 0 || file < 0 || source_id < 0 ? -ENOMEM : 0;
}

int function_name_afresh(struct profile *profile, struct function_query query,
			 struct profile_frame *frame)
{
	struct description found;
	describe(query, frame->address, find_start(query.binary, frame->address), &found);
	frame->flags = found.flags;
	return enter(profile, found.name, found.source,
		     profile_add_file(profile, query.binary->path, query.binary->identity), frame);
}

static int get_file(struct function_names *names, struct live_table *live,
		    const struct binary *binary)
{
	uint32_t serial = binary->table->serial;
	__auto_type cached = &names->files[serial % N_CACHED_FILES];
	int file = cached->table_serial == serial ? live_recall(live, 0, cached->memo) : -1;
	if (file < 0 &&
	    (file = profile_add_file(live->profile, binary->path, binary->identity)) >= 0) {
		cached->table_serial = serial;
		cached->memo = live_memo(live, 0, file);
	}
	return file;
}

static struct cached_function keep(struct function_names *names, uint64_t key,
				   const struct description *found)
{
	size_t name_size = strlen(found->name) + 1;
	size_t source_length = strnlen(found->source, PATH_MAX);
	if (names->n_text_bytes + name_size + source_length >= sizeof(names->text)) {
		memset(names->functions, 0, sizeof(names->functions));
		names->n_text_bytes = 0;
	}
	char *text = names->text + names->n_text_bytes;
	*(char *)mempcpy(mempcpy(text, found->name, name_size), found->source, source_length) =
		'\0';
	names->n_text_bytes += name_size + source_length + 1;
	return (struct cached_function){ key, found->symbol.alike_start, found->symbol.alike_end,
					 .flags = found->flags, .text = text - names->text };
}

int function_names_get(struct function_names *names, struct live_table *live,
		       struct function_query query, struct profile_frame *frame)
{
	uint64_t start = find_start(query.binary, frame->address);
	uint64_t key = unwind_table_key(query.binary->table, start, query.heeds_runtimes);
	struct cached_function *cached = &names->functions[hash_u64(key) % N_CACHED_FUNCTIONS];
	if (cached->key != key || frame->address < cached->start || frame->address >= cached->end) {
		struct description found;
		describe(query, frame->address, start, &found);
		*cached = keep(names, key, &found);
	}

	frame->flags = cached->flags;
	int name = live_recall(live, 0, cached->name);
	if (name >= 0) {
		frame->name = name;
		frame->file = cached->file;
		frame->source = cached->source;
		return 0;
	}
	const char *text = names->text + cached->text;
	int err = enter(live->profile, text, strchr(text, '\0') + 1,
			get_file(names, live, query.binary), frame);
	cached->name = err < 0 ? 0 : live_memo(live, 0, frame->name);
	cached->file = frame->file;
	cached->source = frame->source;
	return err;
}
