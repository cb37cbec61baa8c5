/* Asks the decoders about an image, and gives an answer's frames as text. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>

#include "../../support/images/image.h"

#include <cmocka.h>

static struct image image;
static struct reading *reading;
static uint8_t reply[MAX_REPLY_BYTES];

/* Of the last reply. */
static struct answers_head head;
static struct answer answer;

/* A reader that has read nothing yet. */
static inline void start_reading(void)
{
	free(reading);
	image.was_listed = false;
	reading = reading_new(&(struct reading_source){ image_read, image_next_library, &image,
							image_next_context });
	assert_non_null(reading);
}

/* Returns the answers. */
static inline struct reader ask_all(const struct question *questions, size_t n)
{
	struct reader in = reader_over(reply, image_ask(&image, reading, questions, n, reply));
	memcpy(&head, reader_bytes(&in, sizeof(head)), sizeof(head));
	return in;
}

static inline enum reading_status ask_status(void)
{
	ask_all(image.questions, 0);
	return head.status;
}

/* Each frame is "name (file:line)". */
static inline const char *ask_question(struct question question)
{
	static char text[MAX_REPLY_BYTES];
	struct reader in = ask_all(&question, 1);
	assert_int_equal(head.n_answers, 1);
	memcpy(&answer, reader_bytes(&in, sizeof(answer)), sizeof(answer));
	char *end = text;
	*end = '\0';
	for (size_t i = 0; i < answer.n_frames; i++) {
		struct answered_frame frame;
		memcpy(&frame, reader_bytes(&in, sizeof(frame)), sizeof(frame));
		const char *name = reader_bytes(&in, frame.name_size);
		const char *file = reader_bytes(&in, frame.file_size);
		end += sprintf(end, "%s%.*s (%.*s:%u)", i ? " " : "", frame.name_size, name,
			       frame.file_size, file, frame.line);
	}
	assert_false(in.failed || reader_left(&in));
	return text;
}

static inline const char *ask(struct place_key key, uint64_t address)
{
	return ask_question((struct question){ key, .address = address });
}
