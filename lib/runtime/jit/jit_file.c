#include "runtime/jit/jit_file.h"

#include <ctype.h>

#include "base/intern.h"

enum {
	BATCH_BYTES = 1 * MIB,
	MAX_LINE_BYTES = 16 * KIB,
	CHECKED_BYTES = 256,
};

/* From the specification in Linux's tools/perf/Documentation. */
enum {
	DUMP_MAGIC = 0x4a695444,
	DUMP_HEADER_BYTES = 40,
	DUMP_TIMES_ARE_CYCLES = 1,
	DUMP_PREFIX_BYTES = 16,
	DUMP_CODE_LOAD = 0,
	DUMP_CODE_MOVE = 1,
	DUMP_MAX_FIELD_BYTES = 64,
};

static uint64_t hash_before(const struct jit_reading *reading, uint64_t offset)
{
	uint8_t bytes[CHECKED_BYTES];
	size_t size = MIN(offset, sizeof(bytes));
	return hash_record(bytes, source_read(&reading->source, offset - size, bytes, size));
}

bool jit_place_holds(const struct jit_place *place, const struct jit_reading *reading)
{
	return !place->offset || (place->offset <= reading->size &&
				  place->last_bytes == hash_before(reading, place->offset));
}

void jit_place_skip(struct jit_place *place, const struct jit_reading *reading)
{
	*place = (struct jit_place){ .offset = reading->size,
				     .last_bytes = hash_before(reading, reading->size) };
}

static struct jit_entry make_entry(const struct jit_reading *reading, uint64_t start, uint64_t size)
{
	return (struct jit_entry){ .start = start,
				   .size = size <= UINT32_MAX ? size : 0,
				   .earliest_ns = reading->earliest_ns,
				   .latest_ns = reading->latest_ns };
}

/* "START SIZE name", both in hex, with or without 0x. */
static int add_line(const struct jit_reading *reading, char *line, struct jit_batch *batch)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	if (strncmp(line, byte_order_mark, strlen(byte_order_mark)) == 0)
		line += strlen(byte_order_mark);
	char *size_text, *name;
	uint64_t start = strtoull(line, &size_text, 16), size = strtoull(size_text, &name, 16);
	if (!isblank((unsigned char)*size_text) || !isblank((unsigned char)*name))
		return 0;
	name += strspn(name, " \t");
	size_t length = strlen(name);
	while (length && isspace((unsigned char)name[length - 1]))
		length--;
	return jit_batch_add(batch, make_entry(reading, start, size), name, length);
}

/* Each of these two returns the size of what it read, or 0 if that is not all there yet. */
static int64_t read_line(struct jit_place *place, const struct jit_reading *reading,
			 struct cursor *cursor, struct jit_batch *batch)
{
	struct reader text = cursor_at(cursor, place->offset, MAX_LINE_BYTES);
	size_t size = MIN(text.size, MAX_LINE_BYTES);
	const uint8_t *end = size ? memchr(text.data, '\n', size) : NULL;
	if (!end && size < MAX_LINE_BYTES)
		return 0;
	size_t length = end ? (size_t)(end - text.data) : size;
	char line[MAX_LINE_BYTES + 1];
	*(char *)mempcpy(line, text.data, length) = '\0';
	int err = place->is_in_long_line ? 0 : add_line(reading, line, batch);
	place->is_in_long_line = !end;
	return err ?: (int64_t)(length + !!end);
}

static int64_t read_dump_header(struct jit_place *place, const struct jit_reading *reading,
				struct cursor *cursor)
{
	struct reader header = cursor_at(cursor, 0, DUMP_HEADER_BYTES);
	uint32_t magic = reader_uint(&header, 4);
	reader_seek(&header, 8);
	uint32_t size = reader_uint(&header, 4);
	reader_seek(&header, 32);
	place->has_own_times = !(reader_uint(&header, 8) & DUMP_TIMES_ARE_CYCLES);
	return !header.failed && magic == DUMP_MAGIC && size >= DUMP_HEADER_BYTES &&
			       size <= reading->size
		       ? size
		       : 0;
}

static int64_t read_dump_record(struct jit_place *place, const struct jit_reading *reading,
				struct cursor *cursor, struct jit_batch *batch)
{
	if (!place->offset)
		return read_dump_header(place, reading, cursor);
	struct reader record =
		cursor_at(cursor, place->offset, DUMP_MAX_FIELD_BYTES + MAX_JIT_NAME_SIZE);
	uint32_t kind = reader_uint(&record, 4), size = reader_uint(&record, 4);
	int64_t time_ns = (int64_t)(reader_uint(&record, 8) + reading->monotonic_offset_ns);
	if (record.failed || size < DUMP_PREFIX_BYTES || size > reading->size - place->offset)
		return 0;
	if (kind != DUMP_CODE_LOAD && kind != DUMP_CODE_MOVE)
		return size;

	record.size = MIN(record.size, size);
	reader_bytes(&record, 16); /* the pid, the tid, and the start again */
	uint64_t old_start = kind == DUMP_CODE_MOVE ? reader_uint(&record, 8) : 0;
	uint64_t start = reader_uint(&record, 8);
	struct jit_entry entry = make_entry(reading, start, reader_uint(&record, 8));
	reader_uint(&record, 8); /* its number */
	entry.is_move = kind == DUMP_CODE_MOVE;
	entry.note = old_start;
	/* A time that cannot be is of some other clock. */
	if (place->has_own_times && time_ns > 0 && time_ns <= reading->latest_ns)
		entry.earliest_ns = entry.latest_ns = time_ns;
	place->last_entry_ns = entry.earliest_ns;
	const char *name = (const char *)record.data + record.position;
	return (record.failed ? 0 : jit_batch_add(batch, entry, name, reader_left(&record)))
		       ?: (int64_t)size;
}

int jit_file_read(struct jit_place *place, const struct jit_reading *reading,
		  struct jit_batch *batch)
{
	struct cursor cursor;
	cursor_open(&cursor, &reading->source, 0, reading->size);
	int64_t size = 1;
	for (uint64_t end = place->offset + BATCH_BYTES; size > 0 && place->offset < end;) {
		size = reading->format == JIT_DUMP
			       ? read_dump_record(place, reading, &cursor, batch)
			       : read_line(place, reading, &cursor, batch);
		place->offset += MAX(size, 0);
	}
	place->last_bytes = hash_before(reading, place->offset);
	return (int)MIN(size, 1);
}
