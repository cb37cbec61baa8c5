#include "runtime/readers/places.h"

#include "abi/v8.h"
#include "base/random.h"

enum {
	FIRST_SLOTS = 256,
	/* The leaves of one block share a hash, and no answer is used beyond its block. */
	LEAF_BLOCK_BYTES = V8_CHECKED_BYTES,
	UNCHECKED_LEAF_BLOCK_BYTES = 256,
};

void places_release(struct places *places)
{
	ARRAY_RELEASE(&places->all);
	ARRAY_RELEASE(&places->frames);
	string_table_release(&places->strings);
	free(places->slots);
	*places = (struct places){ 0 };
}

size_t places_bytes(const struct places *places)
{
	return ARRAY_BYTES(&places->all) + places->n_slots * sizeof(*places->slots) +
	       ARRAY_BYTES(&places->frames) + string_table_bytes(&places->strings);
}

static uint64_t block_of(const struct place_key *key, uint64_t address)
{
	if (key->kind != QUESTION_LEAF)
		return address;
	return address & -(uint64_t)(key->check ? LEAF_BLOCK_BYTES : UNCHECKED_LEAF_BLOCK_BYTES);
}

static size_t first_slot(const struct places *places, const struct place_key *key, uint64_t address)
{
	uint64_t hash = hash_u64(places->seed ^ block_of(key, address));
	hash = hash_u64(hash ^ key->function);
	if (key->identity | key->check)
		hash = hash_u64(hash_u64(hash ^ ((uint64_t)key->identity << 32 | key->check)) ^
				key->thread);
	return hash & (places->n_slots - 1);
}

struct place *places_find(const struct places *places, const struct place_key *key,
			  uint64_t address)
{
	if (!places->n_slots)
		return NULL;
	for (size_t slot = first_slot(places, key, address); places->slots[slot];
	     slot = (slot + 1) & (places->n_slots - 1)) {
		struct place *place = &places->all.items[places->slots[slot] - 1];
		uint64_t first = place->address - place->answer.before;
		if (address - first <= (uint64_t)place->answer.before + place->answer.after &&
		    block_of(key, address) == block_of(key, place->address) &&
		    memcmp(&place->key, key, sizeof(*key)) == 0)
			return place;
	}
	return NULL;
}

static void enter(struct places *places, size_t index)
{
	const struct place *place = &places->all.items[index];
	size_t slot = first_slot(places, &place->key, place->address);
	while (places->slots[slot])
		slot = (slot + 1) & (places->n_slots - 1);
	places->slots[slot] = index + 1;
}

static bool make_room(struct places *places)
{
	if (places->all.n < places->n_slots / 2)
		return true;
	size_t n_slots = MAX(2 * places->n_slots, FIRST_SLOTS);
	uint32_t *slots = calloc(n_slots, sizeof(*slots));
	if (!slots)
		return false;
	free(places->slots);
	places->seed = random_number();
	places->slots = slots;
	places->n_slots = n_slots;
	for (size_t i = 0; i < places->all.n; i++)
		enter(places, i);
	return true;
}

struct place *places_add(struct places *places, const struct place_key *key, uint64_t address)
{
	if (!make_room(places) ||
	    ARRAY_PUSH(&places->all, (struct place){ .key = *key, .address = address }) < 0)
		return NULL;
	enter(places, places->all.n - 1);
	return &places->all.items[places->all.n - 1];
}

static bool take(struct reader *reply, void *ret, size_t size)
{
	const void *bytes = reader_bytes(reply, size);
	return bytes && memcpy(ret, bytes, size);
}

static int learn_string(struct places *places, struct reader *reply, size_t size)
{
	const char *text = reader_bytes(reply, size);
	return text && size <= MAX_NAME_BYTES
		       ? string_table_add(&places->strings, text, strnlen(text, size))
		       : -EBADMSG;
}

static bool is_sensible(const struct answer *answer, const struct place *place)
{
	bool has_frames = answer->kind == CODE_FUNCTION || answer->kind == CODE_OUTER_FUNCTION ||
			  answer->kind == CODE_HANDLER || answer->kind == CODE_STUB ||
			  answer->kind == CODE_FROZEN || answer->kind == CODE_UNWINDING;
	return answer->kind < N_CODE_KINDS && answer->n_frames <= MAX_PLACE_FRAMES &&
	       has_frames == !!answer->n_frames &&
	       (answer->kind != CODE_UNCHANGED || place->answer.code);
}

static bool is_unchanged(const struct places *places, const struct place *place,
			 const struct answer *answer, const struct place_frame *frames)
{
	bool is_same = place->valid_ns && memcmp(answer, &place->answer, sizeof(*answer)) == 0;
	for (size_t i = 0; is_same && i < answer->n_frames; i++)
		is_same = memcmp(&frames[i], &places->frames.items[place->first_frame + i],
				 offsetof(struct place_frame, id)) == 0;
	return is_same || answer->kind == CODE_UNCHANGED;
}

bool places_learn(struct places *places, struct place *place, struct reader *reply,
		  int64_t asked_ns, uint64_t epoch)
{
	struct answer answer;
	if (!take(reply, &answer, sizeof(answer)) || !is_sensible(&answer, place))
		return false;
	struct place_frame frames[MAX_PLACE_FRAMES];
	for (size_t i = 0; i < answer.n_frames; i++) {
		struct answered_frame frame;
		if (!take(reply, &frame, sizeof(frame)))
			return false;
		int name = learn_string(places, reply, frame.name_size);
		int file = learn_string(places, reply, frame.file_size);
		if (name < 0 || file < 0)
			return false;
		frames[i] = (struct place_frame){ name, file, frame.line, 0 };
	}
	if (!is_unchanged(places, place, &answer, frames)) {
		if (answer.n_frames > place->answer.n_frames) {
			if (ARRAY_RESERVE(&places->frames, answer.n_frames) < 0)
				return false;
			place->first_frame = places->frames.n;
			places->frames.n += answer.n_frames;
		}
		for (size_t i = 0; i < answer.n_frames; i++)
			places->frames.items[place->first_frame + i] = frames[i];
		place->answer = answer;
		place->has_changed = place->valid_ns;
		place->mark = place->memo = place->earlier_epoch = 0;
		place->since_ns = asked_ns;
	} else if (epoch != place->epoch) {
		place->earlier_epoch = place->epoch;
	}
	place->epoch = epoch;
	place->n_readings += place->n_readings < UINT8_MAX;
	place->valid_ns = MAX(place->valid_ns, asked_ns);
	return true;
}

static int add_frame(const struct places *places, const struct place_frame *frame,
		     struct profile *profile, const char *stub_file)
{
	int name = profile_add_string(profile, string_table_get(&places->strings, frame->name));
	int source = profile_add_string(profile, string_table_get(&places->strings, frame->file));
	int file = stub_file ? profile_add_file(profile, stub_file, "") : 0;
	if (name < 0 || source < 0 || file < 0)
		return -ENOMEM;
	return profile_add_frame(
		profile,
		&(struct profile_frame){ .name = name,
					 .file = file,
					 .source = source,
					 .line = frame->line,
					 .kind = stub_file ? FRAME_JIT : FRAME_INTERPRETED });
}

int places_name(struct places *places, struct place *place, struct live_table *live,
		const char *runtime_file, uint32_t *ret_ids)
{
	bool is_named = live_recall(live, 0, place->memo) >= 0;
	for (size_t i = 0; i < place->answer.n_frames; i++) {
		struct place_frame *frame = &places->frames.items[place->first_frame + i];
		int id = is_named
				 ? (int)frame->id
				 : add_frame(places, frame, live->profile,
					     place->answer.kind >= CODE_STUB ? runtime_file : NULL);
		if (id < 0)
			return id;
		ret_ids[i] = frame->id = id;
	}
	place->memo = live_memo(live, 0, 0);
	return place->answer.n_frames;
}
