#include "runtime/code_table.h"

#include "base/intern.h"

enum {
	MAX_UTF8_BYTES = 4
};

static char *append_code_point(char *out, uint32_t point)
{
	/* Python keeps each byte of a path that is not UTF-8 as one of these. */
	bool is_escaped_byte = point >= 0xdc80 && point <= 0xdcff;
	if (!point || point > 0x10ffff)
		point = 0xfffd;
	int n_more = point < 0x80 || is_escaped_byte ? 0
		     : point < 0x800		     ? 1
		     : point < 0x10000		     ? 2
						     : 3;
	*out++ = (char)((n_more ? 0xff80 >> n_more : 0) | point >> 6 * n_more);
	while (n_more--)
		*out++ = (char)(0x80 | (point >> 6 * n_more & 0x3f));
	return out;
}

/* Returns the place after its NUL. */
static char *append_text(char *out, struct reader *definitions, struct runtime_text text,
			 union constant_text *constant)
{
	if (text.width == TEXT_CONSTANT && text.size == sizeof(*constant)) {
		constant->word = reader_uint(definitions, text.size);
		text = (struct runtime_text){ 0 };
	}
	size_t width = text.width ?: 1;
	if ((width != 1 && width != 2 && width != 4) || text.size % width)
		reader_fail(definitions);
	for (size_t i = 0; i < text.size && !definitions->failed; i += width) {
		uint32_t point = reader_uint(definitions, width);
		if (text.width || !point)
			out = append_code_point(out, point);
		else
			*out++ = (char)point;
	}
	*out = '\0';
	return out + 1;
}

static void ask_again(struct code_table *table, uint64_t id)
{
	if (table->known[id % N_KNOWN_CODES] == id)
		table->known[id % N_KNOWN_CODES] = 0;
}

static void remove_code(struct code_table *table, struct code *code)
{
	HASH_DEL(table->codes, code);
	table->bytes -= code->bytes;
}

static void add_code(struct code_table *table, struct code *code)
{
	HASH_ADD_BYHASHVALUE(hh, table->codes, key, sizeof(code->key),
			     (unsigned)hash_u64(code->key.id + code->key.pid), code);
	if (code->hh.tbl)
		table->bytes += code->bytes;
	else
		free(code);
}

static void make_room(struct code_table *table, size_t bytes)
{
	while (table->codes && table->bytes + bytes > table->max_bytes) {
		struct code *oldest = table->codes;
		remove_code(table, oldest);
		if (oldest->is_used) {
			oldest->is_used = false;
			add_code(table, oldest);
		} else {
			ask_again(table, oldest->key.id);
			free(oldest);
		}
	}
}

static struct code *lookup(const struct code_table *table, uint32_t pid, uint64_t id)
{
	struct code_key key = { id, pid };
	struct code *code;
	HASH_FIND_BYHASHVALUE(hh, table->codes, &key, sizeof(key), (unsigned)hash_u64(id + pid),
			      code);
	return code;
}

static size_t size_of_texts(const struct code_definition *head)
{
	return (size_t)head->name.size + head->file.size + head->scope.size;
}

static struct code *read_code(const struct code_definition *head, struct reader body)
{
	CLEANUP(free)
	char *texts = malloc(MAX_UTF8_BYTES * size_of_texts(head) + 3);
	if (!texts)
		return NULL;
	union constant_text constants[N_CODE_TEXTS] = { 0 };
	char *file = append_text(texts, &body, head->name, &constants[0]);
	char *scope = append_text(file, &body, head->file, &constants[1]);
	size_t texts_size = append_text(scope, &body, head->scope, &constants[2]) - texts;
	const void *lines = reader_bytes(&body, head->lines_size);
	size_t bytes = sizeof(struct code) + texts_size + head->lines_size;
	struct code *code = lines && !body.failed ? malloc(bytes) : NULL;
	if (!code)
		return NULL;
	*code = (struct code){ .first_line = head->first_line,
			       .flags = head->flags,
			       .bytes = bytes };
	memcpy(code->constants, constants, sizeof(constants));
	code->name = memcpy(code->storage, texts, texts_size);
	code->file = code->name + (file - texts);
	code->scope = code->name + (scope - texts);
	code->lines = reader_over(memcpy(code->storage + texts_size, lines, head->lines_size),
				  head->lines_size);
	return code;
}

void code_table_learn(struct code_table *table, uint32_t pid, struct reader definitions)
{
	for (const void *bytes;
	     (bytes = reader_bytes(&definitions, sizeof(struct code_definition)));) {
		struct code_definition head;
		memcpy(&head, bytes, sizeof(head));
		uint64_t size = roundup(size_of_texts(&head) + head.lines_size, 8);
		const void *body = reader_bytes(&definitions, size);
		struct code *old = lookup(table, pid, head.id);
		/* A code is defined again after its lines found no room, or another took its slot.
		 */
		struct code *code = body && (!old || old->lines.size < head.lines_size)
					    ? read_code(&head, reader_over(body, size))
					    : NULL;
		if (!code)
			continue;
		if (old) {
			remove_code(table, old);
			free(old);
		}
		code->key = (struct code_key){ head.id, pid };
		make_room(table, code->bytes);
		add_code(table, code);
	}
}

const struct code *code_table_find(struct code_table *table, uint32_t pid, uint64_t id)
{
	struct code *code = lookup(table, pid, id);
	if (code)
		code->is_used = true;
	else
		ask_again(table, id);
	return code;
}

bool code_add_constants(struct code *code, struct reader constants,
			char storage[N_CODE_TEXTS][MAX_CONSTANT_SIZE])
{
	const char **texts[] = { &code->name, &code->file, &code->scope };
	for (size_t i = 0; i < N_CODE_TEXTS; i++) {
		union constant_text text = code->constants[i];
		if (!text.size)
			continue;
		if ((uint64_t)text.offset + text.size > constants.size)
			return false;
		size_t size = MIN(text.size, MAX_CONSTANT_SIZE - 1);
		*(char *)mempcpy(storage[i], constants.data + text.offset, size) = '\0';
		*texts[i] = storage[i];
		/* A copy of a file has zeros where it was not read. */
		if (strlen(storage[i]) < size)
			return false;
	}
	return true;
}

void code_table_release(struct code_table *table)
{
	table->max_bytes = 0;
	make_room(table, 1);
}
