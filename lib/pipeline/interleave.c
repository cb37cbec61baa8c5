#include "pipeline/interleave.h"

#include <stdio.h>

#include "binary/files.h"
#include "ring/record.h"
#include "unwind/frame_state.h"

/* Going outwards through both stacks. */
struct mixer {
	struct interleaver *interleaver;
	struct live_table *live;
	struct frame_array *frames;
	uint32_t pid;
	struct runtime_walk walk;
	const struct frame_run *run, *end; /* those that have no place yet */
	bool was_cut;
	bool has_compiled_handlers, has_resuming_handlers;
	bool is_resumed;  /* all frames up to the next evaluation function are its parts */
	size_t n_runless; /* the next so many evaluation functions are known to have no run */
	size_t n_parts;	  /* the last frames added are handlers, or evaluation functions with no run
			   */
};

/* A thread may borrow another's state, and then the frames are on that thread's stack. */
static bool is_on_stack(const struct sample_record *record, uint64_t address)
{
	bool is_above = false, is_below = false;
	for (size_t i = 0; i < N_STACK_COPIES; i++) {
		const struct stack_extent *extent = &record->stacks[i];
		is_above |= extent->size && address >= extent->address;
		is_below |= address < extent->address + extent->size;
	}
	return is_above && is_below;
}

/* Returns their number. They are in the order of the native stack, innermost first. */
static size_t find_runs(const struct sample_record *record,
			struct frame_run runs[MAX_RUNTIME_FRAMES])
{
	struct interpreter_stack walked = record_interpreter_stack(record);
	const struct runtime_frame *frame = walked.frames,
				   *end = frame + MIN(walked.walk.n_frames, MAX_RUNTIME_FRAMES);
	size_t n = 0;
	for (bool is_other = false; frame < end; frame++) {
		if (frame->kind == RUNTIME_OTHER_INTERPRETER) {
			is_other = true;
			continue;
		}
		struct frame_run run = { .first = frame };
		while (frame < end && frame->kind == RUNTIME_CODE)
			frame++;
		run.end = frame;
		run.mark = frame < end ? frame : NULL;
		uint64_t address = run.mark ? run.mark->value : 0;
		run.place = address ?: UINT64_MAX;
		if (is_other && address && !is_on_stack(record, address))
			continue;
		size_t i = n++;
		for (; is_other && i > 0 && runs[i - 1].place > run.place; i--)
			runs[i] = runs[i - 1];
		runs[i] = run;
		if (!run.mark)
			break;
	}
	return n;
}

static int add_name(struct profile *profile, const struct interpreter *interpreter,
		    const struct code *code)
{
	char name[MAX_CODE_NAME_SIZE];
	if (interpreter->write_name)
		interpreter->write_name(code, name);
	else if (*code->scope && interpreter->scope_separator)
		snprintf(name, sizeof(name), "%s%s%s", code->scope, interpreter->scope_separator,
			 code->name);
	else
		return profile_add_string(profile, code->name);
	return profile_add_string(profile, name);
}

static uint32_t find_line(const struct interpreter *interpreter, const struct code *code,
			  uint32_t position)
{
	if (interpreter->find_line)
		return interpreter->find_line(code->lines, code->first_line, position);
	return position == POSITION_UNKNOWN ? code->first_line : position;
}

static int name_place(struct mixer *mixer, const struct runtime_binary *binary,
		      const struct runtime_frame *place)
{
	struct profile *profile = mixer->live->profile;
	uint32_t pid = mixer->pid;
	struct cached_place *cached =
		&mixer->interleaver
			 ->places[hash_u64(place->value + place->position) % N_CACHED_PLACES];
	int id = live_recall(mixer->live, 0, cached->frame);
	if (cached->code_id == place->value && cached->position == place->position &&
	    cached->pid == pid && id >= 0)
		return id;

	const struct code *found = code_table_find(&mixer->interleaver->codes, pid, place->value);
	if (!found)
		return -ENOENT;
	struct code whole = *found, *code = &whole;
	char texts[N_CODE_TEXTS][MAX_CONSTANT_SIZE];
	if (!code_add_constants(code, reader_over(binary->constants, binary->constants_place.size),
				texts))
		return -ENOENT;
	const struct interpreter *interpreter = binary->runtime->interpreter;
	int name = add_name(profile, interpreter, code),
	    source = profile_add_string(profile, code->file);
	if (name < 0 || source < 0)
		return -ENOMEM;
	struct profile_frame frame = {
		.name = name,
		.source = source,
		.line = find_line(interpreter, code, place->position),
		.kind = FRAME_INTERPRETED,
	};
	id = interpreter->is_hidden && interpreter->is_hidden(code->name, code->file)
		     ? 0
		     : profile_add_frame(profile, &frame);
	/* A table of lines that found no room may yet come. */
	if (id >= 0 && (code->lines.size || !interpreter->find_line || !*code->file))
		*cached = (struct cached_place){ place->value, pid, place->position,
						 live_memo(mixer->live, 0, id) };
	return id;
}

/* Adds all of the run, or with -ENOENT nothing. */
static int add_run(struct mixer *mixer, const struct runtime_binary *binary)
{
	struct frame_array *frames = mixer->frames;
	/* They are the instruction handlers of this same call, or a call that has yet to begin. */
	size_t start = frames->n - mixer->n_parts, n = frames->n;
	int err = 0;
	for (const struct runtime_frame *place = mixer->run->first; place < mixer->run->end;
	     place++) {
		int id = name_place(mixer, binary, place);
		err = MIN(err, id);
		if (id > 0)
			frames->ids[n++] = id;
	}
	if (err < 0)
		return err;
	memmove(frames->ids + start, frames->ids + frames->n,
		(n - frames->n) * sizeof(*frames->ids));
	frames->n = n - mixer->n_parts;
	return 0;
}

static int add_with_gap(struct mixer *mixer, struct profile_frame frame, enum frame_gap gap)
{
	frame_set_gap(&frame, gap);
	int id = profile_add_frame(mixer->live->profile, &frame);
	if (id >= 0)
		mixer->frames->ids[mixer->frames->n++] = id;
	return MIN(id, 0);
}

static bool has_mark(const struct mixer *mixer)
{
	return mixer->run < mixer->end && mixer->run->mark;
}

/* @top is where the frame ends, or 0 if that is unknown. */
static bool holds_mark(const struct mixer *mixer, const struct unwound_frame *frame, uint64_t top,
		       bool is_evaluator)
{
	if (!has_mark(mixer))
		return false;
	uint64_t address = mixer->run->mark->value;
	if (!address || !top)
		return is_evaluator && (!address || address >= frame->sp);
	return address >= frame->sp && address < top;
}

static const struct runtime_binary *find_interpreter(const struct mixer *mixer,
						     const struct unwound_frame *frame)
{
	return frame->has_table ? runtimes_find_walked(
					  &((const struct file *)frame->owner)->binary->runtimes,
					  &mixer->walk)
				: NULL;
}

/* @frame has a caller. */
static bool is_own_compiled_code(const struct mixer *mixer, const struct unwound_frame *frame)
{
	const struct runtime_binary *caller =
		!frame->owner ? find_interpreter(mixer, frame + 1) : NULL;
	return caller && caller->runtime->interpreter &&
	       caller->runtime->interpreter->calls_only_own_code;
}

static int add_native(struct mixer *mixer, const struct unwound_frame *frame, uint64_t top,
		      uint32_t id, bool resumes)
{
	const struct profile_frame named = id & COMPILED_FRAME
						   ? (struct profile_frame){ 0 }
						   : mixer->live->profile->frames.items[id];
	bool is_evaluator = frame_gap(&named) == GAP_FRAMES_UNREAD;
	mixer->is_resumed = resumes || (mixer->is_resumed && !is_evaluator);
	if (mixer->is_resumed) {
		mixer->n_parts++;
		return add_with_gap(mixer, named, GAP_NONE);
	}
	bool is_runless = is_evaluator && mixer->n_runless;
	mixer->n_runless -= is_runless;
	if (!is_runless && holds_mark(mixer, frame, top, is_evaluator)) {
		/* A stripped binary has no name for the cold part, but the mark proves what it is.
		 */
		const struct runtime_binary *interpreter =
			is_evaluator || (named.flags & FRAME_UNNAMED)
				? find_interpreter(mixer, frame)
				: NULL;
		int err = interpreter ? add_run(mixer, interpreter) : -ENOENT;
		mixer->was_cut = mixer->run->mark->kind == RUNTIME_RUN_CUT;
		mixer->n_parts = 0;
		mixer->run++;
		if (err != -ENOENT)
			return err ?: mixer->was_cut ? add_with_gap(mixer, named, GAP_TOO_DEEP) : 0;
	} else if (is_evaluator && mixer->was_cut) {
		return add_with_gap(mixer, named, GAP_TOO_DEEP);
	} else if (is_evaluator && has_mark(mixer)) {
		/* It is on its way in or out, and runs nothing. */
		mixer->n_parts++;
		return add_with_gap(mixer, named, GAP_NONE);
	}
	bool is_handler =
		id & COMPILED_FRAME ? mixer->has_compiled_handlers : named.flags & FRAME_HANDLER;
	mixer->n_parts = is_handler ? mixer->n_parts + 1 : 0;
	mixer->frames->ids[mixer->frames->n++] = id;
	return 0;
}

/* Whether the walk reached its root, and no mark says where its run belongs. */
static bool must_count(const struct mixer *mixer)
{
	for (const struct frame_run *run = mixer->run; run < mixer->end; run++)
		if (!run->mark || run->mark->value || run->mark->kind != RUNTIME_RUN_END)
			return false;
	return true;
}

/* Names a file's frame as interleave() is about to, and takes it back. */
static struct profile_frame preview(const struct mixer *mixer, struct user_names *names,
				    const struct unwound_frame *frame)
{
	struct frame_array *frames = mixer->frames;
	size_t n = frames->n, n_compiled = frames->n_compiled;
	int id = frame->has_table ? user_names_frame(names, frame, frames) : -1;
	frames->n = n;
	frames->n_compiled = n_compiled;
	return id >= 0 && !(id & COMPILED_FRAME) ? mixer->live->profile->frames.items[id]
						 : (struct profile_frame){ 0 };
}

static bool is_evaluator_at(const struct mixer *mixer, struct user_names *names,
			    const struct unwound_frame *frame)
{
	struct profile_frame named = preview(mixer, names, frame);
	return frame_gap(&named) == GAP_FRAMES_UNREAD;
}

/* Whether frame @i is an evaluation function that goes on with the run of the one before. */
static bool resumes(const struct mixer *mixer, struct user_names *names,
		    const struct unwind_result *native, size_t i)
{
	return mixer->has_resuming_handlers && i + 1 < native->n_frames &&
	       is_evaluator_at(mixer, names, &native->frames[i]) &&
	       preview(mixer, names, &native->frames[i + 1]).flags & FRAME_HANDLER;
}

static size_t count_evaluators(const struct mixer *mixer, struct user_names *names,
			       const struct unwind_result *native, uint64_t *ret_outermost_sp)
{
	size_t n = 0;
	for (size_t i = 0; i < native->n_frames; i++) {
		if (is_evaluator_at(mixer, names, &native->frames[i]) &&
		    !resumes(mixer, names, native, i)) {
			n++;
			*ret_outermost_sp = native->frames[i].sp;
		}
	}
	return n;
}

/* A coroutine's frames may end short of the native stack, which goes on into its starter's. */
static bool reaches_root(const struct runtime_frame *last_mark, const struct sample_record *record,
			 uint64_t outermost_sp, uint64_t root_sp)
{
	if (!last_mark->position)
		return true;
	struct snapshot snapshot;
	record_snapshot(record, &snapshot);
	uint64_t word;
	for (uint64_t slot = outermost_sp; slot < root_sp && stack_peek(&snapshot, slot, &word);
	     slot += sizeof(word))
		if ((uint32_t)word == last_mark->position)
			return true;
	return false;
}

/*
 * The stacks differ only at the leaf, where a call of the evaluation function and its first frame
 * neither begin nor end at the same instant.
 */
static void pair_from_root(struct mixer *mixer, struct user_names *names,
			   const struct sample_record *record, const struct unwind_result *native)
{
	uint64_t outermost_sp = 0, root_sp = native->frames[native->n_frames - 1].sp;
	size_t n_evaluators = count_evaluators(mixer, names, native, &outermost_sp);
	size_t n_runs = mixer->end - mixer->run;
	if (n_evaluators > n_runs && n_runs &&
	    reaches_root(mixer->end[-1].mark, record, outermost_sp, root_sp))
		mixer->n_runless = n_evaluators - n_runs;
	else if (n_evaluators + 1 == n_runs)
		mixer->run++;
	else if (n_evaluators < n_runs)
		mixer->run = mixer->end; /* the frames are not this stack's */
}

/* The native frames between these are unknown, but each run calls the next by way of them. */
static int add_runs_beyond_cut(struct mixer *mixer, const struct runtime_binary *binary)
{
	int err = 0;
	for (; !err && mixer->run < mixer->end; mixer->run++) {
		err = add_run(mixer, binary);
		mixer->n_parts = 0;
	}
	return err == -ENOENT ? 0 : err;
}

void interleave_prepare(struct interleaver *interleaver, const struct runtime_walk *walk,
			const struct unwind_result *native, const struct code_map *code)
{
	interleaver->beyond_cut = NULL;
	if (native->stop == UNWIND_COMPLETE || !walk->n_frames)
		return;
	struct code_region region = CODE_REGION_EMPTY;
	enum region_status status = code->find(code->context, walk->interpreter, &region);
	if (status == REGION_PENDING)
		return;
	/* With no binary to be had, the walk's own checks of every frame's code must do. */
	interleaver->unseen = (struct runtime_binary){ .runtime = runtime_of(walk) };
	if (status == REGION_FOUND)
		interleaver->beyond_cut = runtimes_find_walked(
			&((const struct file *)region.owner)->binary->runtimes, walk);
	else if (interleaver->unseen.runtime)
		interleaver->beyond_cut = &interleaver->unseen;
}

int interleave(struct interleaver *interleaver, struct user_names *names,
	       const struct sample_record *record, const struct unwind_result *native,
	       struct frame_array *frames)
{
	struct mixer mixer = { .interleaver = interleaver,
			       .live = names->live,
			       .frames = frames,
			       .pid = record->task.pid,
			       .walk = record_interpreter_stack(record).walk,
			       .run = interleaver->runs,
			       .end = interleaver->runs + find_runs(record, interleaver->runs) };
	const struct runtime *runtime = runtime_of(&mixer.walk);
	if (runtime && runtime->interpreter) {
		/* At a cut, nothing says that the code in no file is the interpreter's. */
		mixer.has_compiled_handlers = runtime->interpreter->has_compiled_handlers &&
					      native->stop == UNWIND_COMPLETE;
		mixer.has_resuming_handlers = runtime->interpreter->has_resuming_handlers;
	}
	if (native->stop == UNWIND_COMPLETE && mixer.run < mixer.end && must_count(&mixer))
		pair_from_root(&mixer, names, record, native);
	int err = 0;
	for (size_t i = 0; !err && i < native->n_frames; i++) {
		const struct unwound_frame *frame = &native->frames[i];
		if (i + 1 < native->n_frames && is_own_compiled_code(&mixer, frame))
			continue;
		int id = user_names_frame(names, frame, frames);
		err = id < 0 ? id
			     : add_native(&mixer, frame, i + 1 < native->n_frames ? frame[1].sp : 0,
					  id, resumes(&mixer, names, native, i));
	}
	return err
		       ?: interleaver->beyond_cut
			  ? add_runs_beyond_cut(&mixer, interleaver->beyond_cut)
			  : 0;
}
