/*
 * The worker's side: HotSpot's, V8's and .NET's walks of any stack, with a reader that gives any
 * layout and any answers. Most words are made to look like those of frames, and most answers to
 * make sense.
 */
#include <fcntl.h>

#include "../snapshots.h"
#include "abi/v8.h"
#include "runtime/readers/read_walk.h"

enum {
	N_ROUNDS = 4,
	MAX_WORDS = 128,
	MAX_IDENTIFIED = 16,
	INTERPRETER_BYTES = 4,
	CALL_STUB_RETURN = ANONYMOUS_ADDRESS + INTERPRETER_BYTES,
	OBJECT_ADDRESS = 0x60000000,
};

struct made_sample {
	struct sample_record record;
	struct hotspot_counts counts;
	struct v8_walk v8;
	struct v8_frame frames[MAX_IDENTIFIED];
};

static struct scene scene;

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
	static uint64_t busy_tag;
	scene.unwinder = unwinder_new(&busy_tag);
	CLEANUP(close) int directory = open(getenv("FUZZ_CODE") ?: ".", O_PATH | O_CLOEXEC);
	/* Like V8's builtins, the second has no table. */
	if (scene_add(&scene, openat(directory, "small-64", O_RDONLY | O_CLOEXEC)) < 0 ||
	    scene_add(&scene, openat(directory, "bare-64", O_RDONLY | O_CLOEXEC)) < 0) {
		fputs("cannot load the files of $FUZZ_CODE\n", stderr);
		exit(EXIT_FAILURE);
	}
	return 0;
}

/* For the slot at @address. */
static uint64_t take_word(struct reader *recipe, uint64_t address)
{
	uint64_t tag = reader_uint(recipe, 1), choice = tag / 8;
	switch (tag % 8) {
	case 0:
		return choice < 16 ? choice : 16 - choice;
	case 1:
	case 2:
		return address + 8 * (choice / 2);
	case 3:
	case 4:
		return ANONYMOUS_ADDRESS + choice / 2;
	case 5:
	case 6:
		return OBJECT_ADDRESS + 8 * choice + tag % 2;
	default:
		return choice < 12   ? choice << 32
		       : choice < 28 ? scene_code_word(&scene, recipe, choice)
				     : reader_uint(recipe, 8);
	}
}

static void take_bytes(struct reader *recipe, void *ret, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)ret)[i] = reader_uint(recipe, 1);
}

/* Writes an answer as a reader would, but for a few bytes. Returns its size. */
static size_t take_answer(struct reader *recipe, uint8_t *bytes)
{
	static const uint8_t kinds[] = { CODE_FUNCTION,	 CODE_HANDLER,	   CODE_STUB, CODE_STUB,
					 CODE_UNCHANGED, CODE_DEOPTIMISED, CODE_NONE, CODE_FROZEN };
	unsigned tag = reader_uint(recipe, 1), sizes = reader_uint(recipe, 1);
	struct answer answer = { .code = sizes % 3,
				 .frame_bytes = 8 * (sizes % 16),
				 .offset = sizes & 16 ? 8 : 0,
				 .before = sizes / 32,
				 .after = sizes / 64,
				 .kind = kinds[tag % 8],
				 .is_passing = !!(tag & 8),
				 .has_frame_pointer = !(tag & 16) };
	if (answer.kind >= CODE_FUNCTION && answer.kind != CODE_DEOPTIMISED)
		answer.n_frames = tag & 32 ? MAX_PLACE_FRAMES : 1;
	uint8_t *end = mempcpy(bytes, &answer, sizeof(answer));
	for (uint32_t i = 0; i < answer.n_frames; i++) {
		end = mempcpy(end, &(struct answered_frame){ i, 1, 1 },
			      sizeof(struct answered_frame));
		*end++ = 'f';
		*end++ = sizes;
	}
	if (tag / 64 == 3)
		take_bytes(recipe, bytes + reader_uint(recipe, 1) % 8 * 4, 4);
	return end - bytes;
}

static void answer_queued(struct target *target, struct reader *recipe, int64_t asked_ns)
{
	ARRAY_FOR_EACH(index, &target->queued) {
		uint8_t bytes[KIB];
		size_t size = take_answer(recipe, bytes);
		/* Of its exact size, so that the sanitizer sees any read past it. */
		CLEANUP(free) uint8_t *copy = memcpy(malloc(size), bytes, size);
		struct reader reply = reader_over(copy, size);
		struct place *place = &target->places.all.items[*index];
		if (places_learn(&target->places, place, &reply, asked_ns, asked_ns % 3))
			assert(place->valid_ns >= asked_ns &&
			       places_find(&target->places, &place->key, place->address));
		place->is_asked = false;
	}
	target->queued.n = 0;
}

static void check_names(struct target *target, const struct unwind_result *result,
			struct live_table *live)
{
	size_t n_named = 0;
	for (size_t i = 0; i < result->n_frames; i++) {
		uint32_t place = result->frames[i].place, ids[MAX_PLACE_FRAMES];
		assert(place <= target->places.all.n);
		if (!place)
			continue;
		int n = places_name(&target->places, &target->places.all.items[place - 1], live,
				    "[stub]", ids);
		assert(n >= 1 && ids[n - 1] < live->profile->frames.n);
		n_named += n;
	}
	assert(n_named <= MAX_READ_FRAMES);
}

static void walk(struct read_walk walk, struct live_table *live)
{
	const struct read_runtime *runtime = walk.target->runtime->read;
	const struct code_map code = { scene_find, &scene, &walk.guide };
	walk.guide = runtime->guide;
	walk.code = &code;
	struct unwind_result result;
	int err = unwind(scene.unwinder, UNWIND_FAST, walk.snapshot, &code, &result);
	/* The stack is too small for so many frames, so only a walk that goes round has them. */
	assert(err == 0 && result.n_frames >= 1 && result.n_frames < MAX_FRAMES);
	/* A sample that waits with no question would be woken only to wait again. */
	assert(!walk.has_asked || (walk.may_ask && walk.target->queued.n));
	if (walk.has_missed)
		runtime->prefetch(&walk);
	check_names(walk.target, &result, live);
}

static void take_identified(struct reader *recipe, struct made_sample *sample)
{
	sample->v8 = (struct v8_walk){ .leaf_check = reader_uint(recipe, 1) % 2 };
	sample->v8.n_frames = reader_uint(recipe, 1) % MAX_IDENTIFIED;
	for (uint32_t i = 0, fp = STACK_ADDRESS; i < sample->v8.n_frames; i++) {
		fp += reader_uint(recipe, 1) % 8 * 8;
		sample->frames[i] = (struct v8_frame){ OBJECT_ADDRESS + 1, 1 + i % 3, fp };
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader recipe = reader_over(data, size);
	unsigned flags = reader_uint(&recipe, 1);
	struct target target = { .runtime = !(flags & 1) ? &hotspot_runtime
					    : flags & 2	 ? &dotnet_runtime
							 : &v8_runtime,
				 .has_layout = true,
				 .layout.hotspot = { ANONYMOUS_ADDRESS, ANONYMOUS_ADDRESS + MIB,
						     ANONYMOUS_ADDRESS, CALL_STUB_RETURN,
						     CALL_STUB_RETURN, flags & 2 ? 7 : 8, 17 } };
	if (flags / 32 == 7)
		take_bytes(&recipe,
			   (uint8_t *)&target.layout.hotspot + reader_uint(&recipe, 1) % 11 * 4, 4);
	static struct made_sample sample;
	sample.counts = (struct hotspot_counts){ !!(flags & 4), !!(flags & 4) };
	struct reader section = reader_over(&sample.counts, sizeof(sample.counts));
	if (flags & 1) {
		take_identified(&recipe, &sample);
		section =
			reader_over(&sample.v8, sizeof(sample.v8) + sample.v8.n_frames *
									    sizeof(*sample.frames));
	}

	struct snapshot snapshot = { .architecture = scene.tables[0]->architecture,
				     .record = &sample.record };
	for (size_t i = 0; i < snapshot.architecture->n_registers; i++)
		snapshot.registers[i] = take_word(&recipe, STACK_ADDRESS);
	snapshot.registers[snapshot.architecture->sp] = STACK_ADDRESS + (flags & 8);
	take_bytes(&recipe, snapshot.code, reader_uint(&recipe, 1) % sizeof(snapshot.code));
	size_t n_words = 1 + reader_uint(&recipe, 1) % MAX_WORDS;
	CLEANUP(free) uint64_t *words = malloc(n_words * sizeof(*words));
	for (size_t i = 0; i < n_words; i++)
		words[i] = take_word(&recipe, STACK_ADDRESS + 8 * i);
	snapshot.stacks[0] =
		(struct stack_copy){ STACK_ADDRESS, 8 * n_words, .bytes = (void *)words };

	static struct live_table live;
	live.profile = profile_new();
	for (int64_t round = 1; round <= N_ROUNDS; round++) {
		walk((struct read_walk){ .target = &target,
					 .snapshot = &snapshot,
					 .time_ns = flags & 16 ? round : 1,
					 .section = section,
					 .may_ask = round < N_ROUNDS },
		     &live);
		answer_queued(&target, &recipe, round);
	}
	target_forget(&target);
	profile_free(live.profile);
	return 0;
}
