#include "pipeline/user_names.h"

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

static struct function_query query_for(const struct user_names *names,
				       const struct unwound_frame *frame)
{
	const struct binary *binary = ((const struct file *)frame->owner)->binary;
	/* A parked goroutine's frames come from no walk. */
	unwinder_number(names->unwinder, binary->table);
	return (struct function_query){ binary, !names->is_native_only };
}

static struct profile_frame bare_frame(const struct unwound_frame *frame)
{
	return (struct profile_frame){ .address = frame->address,
				       .kind = FRAME_NATIVE,
				       .method = methods[frame->step] };
}

/* With no table, the unwinder gives an offset in the file, or else nothing. */
static int name_without_table(struct profile *profile, const struct unwound_frame *frame,
			      struct profile_frame *named)
{
	const struct file *file = frame->owner;
	char text[NAME_MAX + 32] = "[unknown]";
	if (file)
		function_name_by_offset(file->path, frame->address, text, sizeof(text));
	int name = profile_add_string(profile, text);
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
	struct profile_frame named = bare_frame(frame);
	int err = frame->owner && frame->has_table
			  ? function_names_get(&names->functions, names->live,
					       query_for(names, frame), &named)
			  : name_without_table(names->live->profile, frame, &named);
	if (gap)
		frame_set_gap(&named, gap);
	int id = err ?: profile_add_frame(names->live->profile, &named);
	if (id >= 0 && !gap)
		unwinder_set_note(names->unwinder, frame, live_memo(names->live, frame->step, id));
	return id;
}

bool user_names_verify(struct user_names *names, const struct unwound_frame *frame)
{
	if (!frame->owner || !frame->has_table)
		return true;
	struct profile *profile = names->live->profile;
	struct profile_frame fresh = bare_frame(frame);
	int id = live_recall(names->live, frame->step, frame->note);
	id = id >= 0 ? id : add_native(names, frame, GAP_NONE);
	return id < 0 || function_name_afresh(profile, query_for(names, frame), &fresh) < 0 ||
	       memcmp(&profile->frames.items[id], &fresh, sizeof(fresh)) == 0;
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
