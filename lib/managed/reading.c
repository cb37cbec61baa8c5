#include "managed/reading.h"

#include "managed/decoder.h"

enum {
	MAX_ANSWER_BYTES =
		sizeof(struct answer) +
		MAX_PLACE_FRAMES * (sizeof(struct answered_frame) + 2ULL * MAX_NAME_BYTES),
};

static const struct decoder *const decoders[] = { &dotnet_decoder, &go_decoder, &hotspot_decoder,
						  &otel_decoder, &v8_decoder };

struct reading {
	struct reading_source source;
	const struct decoder *decoder; /* once its library has been found */
	struct library library;
	struct memory memory;
	struct finding finding;
	_Alignas(8) char state[];
};

struct reading *reading_new(const struct reading_source *source)
{
	size_t state_bytes = 0;
	for (size_t i = 0; i < ARRAY_SIZE(decoders); i++)
		state_bytes = MAX(state_bytes, decoders[i]->state_bytes);
	struct reading *reading = calloc(1, sizeof(*reading) + state_bytes);
	if (!reading)
		return NULL;
	reading->source = *source;
	reading->memory.read = source->read;
	reading->memory.context = source->context;
	return reading;
}

static bool is_library_of(struct reading *reading, const struct decoder *decoder, uint64_t header,
			  const struct questions_head *asked)
{
	reading->library = (struct library){ &reading->memory, .header = header };
	if (decoder->recognise)
		return decoder->recognise(reading->state, &reading->library, asked);
	return library_open(&reading->memory, header, &reading->library) &&
	       library_symbol(&reading->library, decoder->symbol);
}

static void find_library(struct reading *reading, const struct questions_head *asked)
{
	const struct reading_source *source = &reading->source;
	const struct decoder *decoder = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(decoders); i++)
		decoder = decoders[i]->runtime == asked->runtime ? decoders[i] : decoder;
	if (!decoder || reading->decoder)
		return;
	uint64_t header;
	if (decoder->find) {
		header = decoder->find(reading->state, source, &reading->memory);
		reading->library = (struct library){ &reading->memory, .header = header };
		reading->decoder = header ? decoder : NULL;
		return;
	}
	for (size_t i = 0; !reading->decoder && i < MAX_LIBRARIES &&
			   (header = source->next_library(source->context));
	     i++)
		if (is_library_of(reading, decoder, header, asked))
			reading->decoder = decoder;
}

static uint8_t *write_answer(struct reading *reading, const struct question *question, uint8_t *out)
{
	struct finding *finding = &reading->finding;
	struct answer *answer = &finding->answer;
	*answer = (struct answer){ 0 };
	memory_begin_question(&reading->memory);
	if (!reading->decoder->answer(reading->state, question, finding))
		*answer = (struct answer){ .before = answer->before,
					   .after = answer->after,
					   .is_passing = answer->is_passing };
	answer->is_passing |= reading->memory.was_seen_moving;
	out = mempcpy(out, answer, sizeof(*answer));
	for (size_t i = 0; i < answer->n_frames; i++) {
		const struct found_frame *frame = &finding->frames[i];
		struct answered_frame head = { frame->line, frame->name.size, frame->file.size };
		out = mempcpy(out, &head, sizeof(head));
		out = mempcpy(out, frame->name.bytes, head.name_size);
		out = mempcpy(out, frame->file.bytes, head.file_size);
	}
	return out;
}

static bool has_gone(struct reading *reading)
{
	uint8_t byte;
	return !reading->source.read(reading->source.context, reading->library.header, &byte, 1);
}

size_t reading_answer(struct reading *reading, struct reader message, uint8_t *reply)
{
	struct questions_head asked;
	const void *bytes = reader_bytes(&message, sizeof(asked));
	if (!bytes || reader_left(&message) % sizeof(struct question))
		return 0;
	memcpy(&asked, bytes, sizeof(asked));
	memory_begin_message(&reading->memory);
	find_library(reading, &asked);

	struct answers_head head = { .status = READING_ABSENT };
	if (reading->decoder)
		head.status = reading->decoder->prepare(reading->state, &reading->library, &asked,
							&head.layout);
	uint8_t *out = reply + sizeof(head);
	if (head.status == READING_READY && reading->decoder->survey)
		out = reading->decoder->survey(reading->state, &asked, out);
	while (head.status == READING_READY && reading->decoder->answer && reader_left(&message) &&
	       out - reply <= MAX_REPLY_BYTES - MAX_ANSWER_BYTES) {
		struct question question;
		memcpy(&question, reader_bytes(&message, sizeof(question)), sizeof(question));
		out = write_answer(reading, &question, out);
		head.n_answers++;
		/* The worker can end a round only between messages. */
		if (memory_is_message_spent(&reading->memory))
			break;
	}
	if (head.status == READING_READY && reading->decoder->read_epoch)
		head.epoch = reading->decoder->read_epoch(reading->state);
	/* What could not be read would pass for code that has been freed. */
	if (reading->decoder && has_gone(reading)) {
		head = (struct answers_head){ .status = READING_GONE };
		out = reply + sizeof(head);
	}
	memcpy(reply, &head, sizeof(head));
	return out - reply;
}
