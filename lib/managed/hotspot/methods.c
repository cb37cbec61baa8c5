/* A Method's name, file and lines. */
#include <ctype.h>
#include <string.h>

#include "base/intern.h"
#include "managed/hotspot/jvm.h"

enum {
	HAS_LINES = 1, /* among a ConstMethod's flags */
	UTF8_TAG = 1,  /* of a constant, as in a class file */
	MAX_LINE_TABLE_BYTES = 256 * KIB,
};

uint32_t jvm_read_number(const struct jvm *jvm, struct memory_stream *stream)
{
	/* From JDK 20 on, no byte is 0. */
	uint32_t least = jvm->release >= 20, sum = 0;
	for (unsigned shift = 0; shift <= 24; shift += 6) {
		uint32_t byte = stream_byte(stream);
		sum += (byte - least) << shift;
		if (byte < 192)
			break;
	}
	return sum;
}

/* It is in Java's own form of UTF-8, which encodes each unit of UTF-16 by itself. */
static bool add_symbol(const struct jvm *jvm, uint64_t symbol, struct name *name)
{
	uint8_t bytes[MAX_NAME_BYTES];
	uint16_t units[MAX_NAME_BYTES];
	size_t size = memory_uint(jvm->memory, symbol + jvm->fields.symbol.length, 2), n = 0;
	size = MIN(size, sizeof(bytes));
	if (!size || !memory_read(jvm->memory, symbol + jvm->fields.symbol.body, bytes, size))
		return false;
	for (size_t i = 0; i < size; n++) {
		size_t n_more = bytes[i] < 0x80 ? 0 : bytes[i] < 0xe0 ? 1 : 2;
		if (!bytes[i])
			return false;
		units[n] = bytes[i++] & (n_more ? 0x3f >> n_more : 0x7f);
		for (; n_more && i < size; n_more--)
			units[n] = units[n] << 6 | (bytes[i++] & 0x3f);
	}
	name_add_utf16(name, units, n);
	return true;
}

/* The pool's array of tags must bear out both its length and the constant's type. */
static bool add_constant(const struct jvm *jvm, uint64_t pool, uint32_t index, struct name *name)
{
	struct memory *memory = jvm->memory;
	uint64_t tags = memory_word(memory, pool + jvm->fields.pool.tags);
	uint32_t length = memory_int(memory, pool + jvm->fields.pool.length);
	return index && index < length && (uint32_t)memory_int(memory, tags) >= length &&
	       memory_uint(memory, tags + sizeof(int32_t) + index, 1) == UTF8_TAG &&
	       add_symbol(jvm, memory_word(memory, pool + jvm->fields.pool.bytes + 8ULL * index),
			  name);
}

/* A hidden class has an address in its name, and a lambda's a serial number too. */
static size_t stable_size(const struct name *class)
{
	static const char lambda[] = "$$Lambda";
	const char *found = memmem(class->bytes, class->size, lambda, strlen(lambda));
	if (found)
		return found + strlen(lambda) - class->bytes;
	size_t size = class->size;
	while (size && isxdigit((uint8_t) class->bytes[size - 1]))
		size--;
	bool has_address = size > 3 && (memcmp(class->bytes + size - 3, "+0x", 3) == 0 ||
					memcmp(class->bytes + size - 3, "/0x", 3) == 0);
	return has_address ? size - 3 : class->size;
}

/* The file gets its package's folders, as in a tree of sources. */
static bool read_names(const struct jvm *jvm, uint64_t pool, uint32_t name_index,
		       struct found_frame *frame)
{
	struct memory *memory = jvm->memory;
	const struct hotspot_fields *fields = &jvm->fields;
	struct name *name = &frame->name;
	uint64_t class = memory_word(memory, pool + fields->pool.holder);
	if (!add_symbol(jvm, memory_word(memory, class + fields->class.name), name))
		return false;
	name->size = stable_size(name);

	const char *last_slash = memrchr(name->bytes, '/', name->size);
	name_add(&frame->file, name->bytes, last_slash ? last_slash + 1 - name->bytes : 0);
	uint64_t source_index_at = fields->pool.source_index != ABSENT
					   ? pool + fields->pool.source_index
					   : class + fields->class.source_index;
	if (!add_constant(jvm, pool, memory_uint(memory, source_index_at, 2), &frame->file))
		frame->file.size = 0;

	for (char *slash; (slash = memchr(name->bytes, '/', name->size));)
		*slash = '.';
	name_add_string(name, ".");
	return add_constant(jvm, pool, name_index, name);
}

/* A freed method can still be read, and must not lend its name to the next at its address. */
static bool name_method(struct jvm *jvm, uint64_t body, bool is_alive, struct found_frame *frame)
{
	uint64_t pool = memory_word(jvm->memory, body + jvm->fields.body.pool);
	uint16_t name_index = memory_uint(jvm->memory, body + jvm->fields.body.name_index, 2);
	struct known_method *known = &jvm->methods[hash_u64(body) % N_KNOWN_METHODS];
	if (pool && known->body == body && known->pool == pool && known->name_index == name_index &&
	    known->generation == jvm->generation) {
		name_add(&frame->name, known->text, known->name_size);
		name_add(&frame->file, known->text + known->name_size, known->file_size);
		return true;
	}
	if (!read_names(jvm, pool, name_index, frame))
		return false;
	if (is_alive && frame->name.size + frame->file.size <= KNOWN_METHOD_TEXT_BYTES) {
		*known = (struct known_method){ body,
						pool,
						jvm->generation,
						name_index,
						frame->name.size,
						.file_size = frame->file.size };
		memcpy(mempcpy(known->text, frame->name.bytes, known->name_size), frame->file.bytes,
		       known->file_size);
	}
	return true;
}

static uint32_t code_size(const struct jvm *jvm, uint64_t body)
{
	return memory_uint(jvm->memory, body + jvm->fields.body.code_size, 2);
}

/* The table follows the bytecodes. Its entries are steps from one to the next, in any order. */
static uint32_t find_line(const struct jvm *jvm, uint64_t body, uint32_t bytecode_index)
{
	enum {
		LONG_STEP = 0xff
	};
	if (!(memory_uint(jvm->memory, body + jvm->fields.body.flags, 2) & HAS_LINES))
		return 0;
	uint64_t table = body + jvm->fields.body.bytes + code_size(jvm, body);
	struct memory_stream stream = { jvm->memory, table, .end = table + MAX_LINE_TABLE_BYTES };
	uint32_t index = 0, line = 0, best_index = 0, best_line = 0;
	for (uint8_t step; (step = stream_byte(&stream));) {
		index += step == LONG_STEP ? zigzag_decode(jvm_read_number(jvm, &stream))
					   : step >> 3;
		line += step == LONG_STEP ? zigzag_decode(jvm_read_number(jvm, &stream)) : step & 7;
		if (index == bytecode_index)
			return line;
		if (index < bytecode_index && index >= best_index) {
			best_index = index;
			best_line = line;
		}
	}
	return stream.failed ? 0 : best_line;
}

static bool add_method(struct jvm *jvm, uint64_t method, int64_t bytecode_index, bool is_alive,
		       struct finding *ret)
{
	uint64_t body = memory_word(jvm->memory, method + jvm->fields.const_method);
	struct found_frame *frame = finding_add_frame(ret);
	if (!frame || !name_method(jvm, body, is_alive, frame))
		return false;
	if (bytecode_index < code_size(jvm, body))
		frame->line = find_line(jvm, body, MAX(bytecode_index, 0));
	return true;
}

bool jvm_add_compiled(struct jvm *jvm, uint64_t method, int64_t bytecode_index, struct finding *ret)
{
	return add_method(jvm, method, bytecode_index, !jvm->may_be_unloading, ret);
}

bool jvm_answer_interpreted(struct jvm *jvm, const struct question *question, struct finding *ret)
{
	uint64_t method = question->key.function, position = question->address;
	uint64_t body = memory_word(jvm->memory, method + jvm->fields.const_method);
	/* While it collects garbage, JDK 8 keeps the index in place of the address. */
	uint64_t index =
		position <= UINT16_MAX ? position : position - body - jvm->fields.body.bytes;
	ret->answer.kind = CODE_FUNCTION;
	return add_method(jvm, method, (int64_t)MIN(index, UINT32_MAX), false, ret);
}
