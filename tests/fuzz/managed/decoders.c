/*
 * The decoders on a runtime's memory with changes. Random bytes would not pass for a runtime, so
 * the input chooses a sound image, and says which words change, to what, and at which read.
 */
#include "../../support/images/dotnet_image.h"
#include "../../support/images/go_image.h"
#include "../../support/images/jvm_image.h"
#include "../../support/images/otel_image.h"
#include "../../support/images/v8_image.h"
#include "pipeline/labels/otel_context.h"
#include "runtime/readers/places.h"

enum {
	MAX_CHANGES = 64,
	FIRST_DOTNET_CHOICE = 128,
	FIRST_GO_CHOICE = 192,
	FIRST_OTEL_CHOICE = 224,
};

struct change {
	size_t read; /* before which it is made */
	size_t offset;
	uint64_t value;
};

static struct image image;
static struct change changes[MAX_CHANGES];
static size_t n_changes, n_reads;

static bool read_changing(void *context, uint64_t address, void *bytes, size_t size)
{
	for (const struct change *change = changes; change < changes + n_changes; change++)
		if (change->read == n_reads)
			memcpy(image.bytes + change->offset, &change->value, sizeof(change->value));
	n_reads++;
	return image_read(context, address, bytes, size);
}

static size_t take_offset(struct reader *recipe)
{
	return reader_uint(recipe, 2) % (image.size / 8) * 8;
}

/* Most are pointers, or near what was there. */
static uint64_t take_word(struct reader *recipe, uint64_t old)
{
	uint64_t word;
	switch (reader_uint(recipe, 1) % 8) {
	case 0:
		return reader_uint(recipe, 8);
	case 1:
		return old + reader_int(recipe, 1);
	case 2:
		return old + ((uint64_t)reader_int(recipe, 1) << 32);
	case 3:
		word = reader_uint(recipe, 1);
		return old ^ word << reader_uint(recipe, 1) % 8 * 8;
	case 4:
		return IMAGE_ADDRESS + take_offset(recipe) + old % 8;
	case 5:
		return (uint64_t)reader_int(recipe, 1);
	default:
		memcpy(&word, image.bytes + take_offset(recipe), sizeof(word));
		return word;
	}
}

static void take_change(struct reader *recipe)
{
	unsigned tag = reader_uint(recipe, 1);
	if (tag % 8 == 0 && image.n_questions) {
		struct question *question = &image.questions[tag / 8 % image.n_questions];
		uint64_t *word =
			(uint64_t *)question + reader_uint(recipe, 1) % (sizeof(*question) / 8);
		*word = take_word(recipe, *word);
		return;
	}
	struct change *change = &changes[n_changes++];
	*change = (struct change){ .read = tag % 8 == 1 ? tag / 8 : 0,
				   .offset = take_offset(recipe) };
	memcpy(&change->value, image.bytes + change->offset, sizeof(change->value));
	change->value = take_word(recipe, change->value);
}

static void check_parked(struct reader reply)
{
	struct parked_head head;
	memcpy(&head, reader_bytes(&reply, sizeof(head)), sizeof(head));
	assert(head.n_goroutines <= MAX_GOROUTINES &&
	       head.n_chosen == MIN(head.n_goroutines, MAX_CHOSEN_GOROUTINES));
	for (size_t n = 0; reader_left(&reply);) {
		struct parked_stack stack;
		memcpy(&stack, reader_bytes(&reply, sizeof(stack)), sizeof(stack));
		n += stack.count;
		assert(stack.count && n <= head.n_chosen && stack.state <= PARKED_RUNNABLE &&
		       stack.n_words <= MAX_PARKED_WORDS);
		reader_bytes(&reply,
			     stack.n_words * sizeof(struct parked_word) + stack.labels_size);
		assert(!reply.failed);
	}
}

/* The worker ends a reader whose reply makes no sense, so no process may bring one about. */
static void check_reply(struct reader reply)
{
	struct answers_head head;
	memcpy(&head, reader_bytes(&reply, sizeof(head)), sizeof(head));
	assert(head.status <= READING_GONE && head.n_answers <= image.n_questions);
	if (image.head.runtime == RUNTIME_GO && head.status == READING_READY) {
		check_parked(reply);
		return;
	}
	if (image.head.runtime == RUNTIME_OTEL && head.status == READING_READY) {
		struct otel_context context = { 0 };
		assert(otel_context_learn(&context, reply) == 0);
		ARRAY_RELEASE(&context.rest);
		return;
	}
	assert((head.status == READING_READY) == !!head.n_answers);
	struct places places = { 0 };
	for (size_t i = 0; i < head.n_answers; i++) {
		struct question *question = &image.questions[i];
		struct place *place = places_add(&places, &question->key, question->address);
		place->answer.code = question->known_code;
		assert(places_learn(&places, place, &reply, 1, 0));
		question->known_code = i % 2 ? place->answer.code : 0;
	}
	assert(!reader_left(&reply));
	places_release(&places);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const unsigned releases[] = { 8, 11, 17, 21, 23, 25 };
	static uint8_t reply[MAX_REPLY_BYTES];
	struct reader recipe = reader_over(data, size);
	unsigned choice = reader_uint(&recipe, 1);
	if (choice >= FIRST_OTEL_CHOICE)
		otel_image(&image);
	else if (choice >= FIRST_GO_CHOICE)
		go_image(&image, GO_RELEASES[choice % ARRAY_SIZE(GO_RELEASES)]);
	else if (choice >= FIRST_DOTNET_CHOICE)
		dotnet_image(&image, 8 + choice % 3);
	else if (choice % 2)
		v8_image(&image, 10 + choice / 2 % 5);
	else
		jvm_image(&image, releases[choice / 2 % ARRAY_SIZE(releases)]);
	n_changes = n_reads = 0;
	while (reader_left(&recipe) && n_changes < MAX_CHANGES)
		take_change(&recipe);

	CLEANUP(free)
	struct reading *reading = reading_new(&(struct reading_source){
		read_changing, image_next_library, &image, image_next_context });
	/* The second message meets what the decoder has kept. */
	for (int i = 0; i < 2; i++)
		check_reply(reader_over(reply, image_ask(&image, reading, image.questions,
							 image.n_questions, reply)));
	return 0;
}
