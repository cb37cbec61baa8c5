#include "format/input.h"

#include <zlib.h>

#include "format/other_formats.h"
#include "format/text/units.h"

enum {
	READ_SIZE = 64 * KIB,
};

DEFINE_CLEANUP(gzFile, gzclose)

int input_add_sample(struct input *input, struct profile_sample sample, uint64_t *total)
{
	if (sample.weight > MAX_INPUT_WEIGHT - *total)
		return error_set(&input->problem, -EFBIG, "its weights add up to more than 2^62");
	if (profile_bytes(input->profile) > MAX_INPUT_PROFILE_BYTES)
		return error_set(&input->problem, -EFBIG, "it needs more than %s of memory",
				 bytes_text(MAX_INPUT_PROFILE_BYTES).text);
	*total += sample.weight;
	return ARRAY_PUSH(&input->profile->samples, sample);
}

static int read_all(const char *path, byte_array *bytes, struct input *input)
{
	CLEANUP(gzclose) gzFile file = gzopen(path, "rbe");
	if (!file)
		return -errno;
	for (;;) {
		if (ARRAY_RESERVE(bytes, READ_SIZE) < 0)
			return -ENOMEM;
		int n = gzread(file, bytes->items + bytes->n, READ_SIZE), status;
		gzerror(file, &status);
		if (status == Z_ERRNO)
			return -errno;
		if (n < 0 || status != Z_OK)
			return error_set(&input->problem, -EBADMSG,
					 "its gzip data is damaged or cut short");
		if (n == 0)
			return 0;
		bytes->n += n;
		/* No format that is read starts so, and the input may have no end. */
		if (bytes->items[0] == '\0')
			return -EMEDIUMTYPE;
		if (bytes->n > MAX_INPUT_BYTES)
			return error_set(&input->problem, -EFBIG, "it holds more than %s",
					 bytes_text(MAX_INPUT_BYTES).text);
	}
}

static int read_bytes(const byte_array *bytes, bool may_be_perf, struct input *input)
{
	if (!bytes->n)
		return error_set(&input->problem, -EBADMSG, "it is empty");
	if (bytes->n >= 2 && memcmp(bytes->items, "\xff\xfe", 2) == 0)
		return error_set(&input->problem, -EBADMSG, "it is UTF-16; save it as UTF-8");
	/* Text has no NUL, and pprof always has one: the length of its first string. */
	if (memchr(bytes->items, '\0', bytes->n))
		return input_read_pprof(bytes->items, bytes->n, input);
	int err =
		may_be_perf ? input_read_perf_script(bytes->items, bytes->n, input) : -EMEDIUMTYPE;
	return err == -EMEDIUMTYPE ? input_read_folded(bytes->items, bytes->n, input) : err;
}

int input_read(const char *path, struct input *ret)
{
	CLEANUP(array) byte_array bytes = { 0 };
	int err = read_all(path, &bytes, ret);
	/* Only the reader of perf's text would make something of another tool's. */
	const struct other_format *other = other_format_of(bytes.items, bytes.n);
	err = err ?: read_bytes(&bytes, !other, ret);
	if (err < 0 && other)
		return error_set(&ret->problem, -EMEDIUMTYPE, "it is %s; %s", other->name,
				 other->remedy);
	return err;
}

const char *input_event_name(const struct input *input, const char *name)
{
	ARRAY_FOR_EACH(entry, &input->aliases)
		if (strcmp(profile_string(input->profile, entry->alias), name) == 0)
			return profile_string(input->profile, entry->event);
	return name;
}
