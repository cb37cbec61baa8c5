#include "pipeline/user_names.h"

#include "binary/files.h"
#include "symbol/demangle.h"

static const enum frame_method methods[N_UNWIND_STEPS] = {
	[STEP_NONE] = METHOD_NONE,
	[STEP_RULE] = METHOD_RULE,
	[STEP_PROGRAM] = METHOD_GENERAL_RULE,
	[STEP_TRACKER] = METHOD_TRACKER,
	[STEP_RUNTIME] = METHOD_GO_TABLE,
	[STEP_GUIDE] = METHOD_FRAME_POINTER,
	[STEP_CODE] = METHOD_CODE,
	[STEP_FRAME_POINTER] = METHOD_FRAME_POINTER,
};

static int add_offset_name(struct profile *profile, const char *path, uint64_t offset)
{
	char name[NAME_MAX + 32];
	snprintf(name, sizeof(name), "%.*s+0x%lx", NAME_MAX, basename(path), offset);
	return profile_add_string(profile, name);
}

/* Sets the name, the file, the source and the flags of @named. */
static int name_in_binary(struct user_names *names, const struct binary *binary,
			  struct profile_frame *named)
{
	struct live_table *live = names->live;
	uint64_t address = named->address, start = address;
	unwind_table_function(binary->table, address, &start);
	uint32_t serial = binary->table->serial;
	struct cached_function *cached =
		&names->functions[hash_u64(start ^ (uint64_t)serial << 40) % N_CACHED_FUNCTIONS];
	int name = live_recall(live, 0, cached->name);
	if (cached->table_serial == serial && name >= 0 && address >= cached->start &&
	    address < cached->end) {
		named->name = name;
		named->file = cached->file;
		named->source = cached->source;
		named->flags = cached->flags;
		return 0;
	}

	struct symbol symbol;
	char scratch[MAX_NAME_SIZE];
	bool is_named = symtab_find(binary->symbols, address, &symbol);
	name = is_named ? profile_add_string(live->profile, demangle(symbol.name, scratch))
			: add_offset_name(live->profile, binary->path, start);
	int file = profile_add_file(live->profile, binary->path, binary->identity);
	bool has_namesake = is_named && symbol.source;
	int source = has_namesake ? profile_add_string(live->profile, symbol.source) : 0;
	if (name < 0 || file < 0 || source < 0)
		return -ENOMEM;
	named->name = name;
	named->file = file;
	named->source = source;
	named->flags = has_namesake ? FRAME_OWN_SOURCE : is_named ? 0 : FRAME_UNNAMED;
	/* This gap is closed when the function gives way to its frames. */
	if (!names->is_native_only)
		runtimes_flag_frame(&binary->runtimes, is_named ? symbol.name : NULL, start, named);
	if (is_named)
		*cached = (struct cached_function){
			symbol.start, symbol.end,  live_memo(live, 0, name), serial, file,
			source,	      named->flags
		};
	return 0;
}

/* With no table, the unwinder gives an offset in the file, or else nothing. */
static int name_without_table(struct profile *profile, const struct unwound_frame *frame,
			      struct profile_frame *named)
{
	const struct file *file = frame->owner;
	int name = file ? add_offset_name(profile, file->path, frame->address)
			: profile_add_string(profile, "[unknown]");
	int file_id = file ? profile_add_file(profile, file->path, "") : 0;
	named->address = 0;
	named->name = name;
	named->file = file_id;
	named->flags = FRAME_UNNAMED;
	return name < 0 || file_id < 0 ? -ENOMEM : 0;
}

_Static_assert((int)N_UNWIND_STEPS <= N_MEMO_VARIANTS && (int)N_FRAME_METHODS <= N_MEMO_VARIANTS,
	       "");

static int add_native(struct user_names *names, const struct unwound_frame *frame,
		      enum frame_gap gap)
{
	struct profile_frame named = { .address = frame->address,
				       .kind = FRAME_NATIVE,
				       .method = methods[frame->step] };
	const struct file *file = frame->owner;
	int err = file && frame->has_table
			  ? name_in_binary(names, file->binary, &named)
			  : name_without_table(names->live->profile, frame, &named);
	if (gap)
		frame_set_gap(&named, gap);
	int id = err ?: profile_add_frame(names->live->profile, &named);
	if (id >= 0 && !gap)
		unwinder_set_note(names->unwinder, frame, live_memo(names->live, frame->step, id));
	return id;
}

static int add_pattern(struct profile *profile, enum frame_method method)
{
	int name = profile_add_string(profile, "regular expression");
	struct profile_frame named = { .name = name, .kind = FRAME_JIT, .method = method };
	return name < 0 ? name : profile_add_frame(profile, &named);
}

static int add_own(struct user_names *names, const struct unwound_frame *frame, bool is_unread,
		   struct frame_array *frames)
{
	if (frame->is_pattern)
		return add_pattern(names->live->profile, methods[frame->step]);
	enum frame_gap gap = is_unread ? readers_gap(names->read_walk) : GAP_NONE;
	if (!frame->owner && frame->address)
		return frame_array_add_compiled(
			frames,
			(struct compiled_frame){ frame->address, methods[frame->step], gap });
	int id = gap ? -1 : live_recall(names->live, frame->step, frame->note);
	return id >= 0 ? id : add_native(names, frame, gap);
}

int user_names_add_frame(struct user_names *names, const struct unwound_frame *frame,
			 struct frame_array *frames)
{
	if (!frame->place)
		return add_own(names, frame, frame->is_unread, frames);
	if (frame->is_callee) {
		/* Code in no file then stands for the functions that were inlined in it. */
		int id = add_own(names, frame, !frame->owner, frames);
		if (id < 0)
			return id;
		frames->ids[frames->n++] = id;
	}
	int n = readers_name(names->read_walk, frame->place, frames->ids + frames->n);
	if (n < 0)
		return n;
	frames->n += n - 1;
	return (int)frames->ids[frames->n];
}
