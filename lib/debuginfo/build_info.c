#include "debuginfo/build_info.h"

#include <ctype.h>

#include "object/sorted.h"
#include "profctl/debug/debuginfod.h"

struct code_place {
	uint64_t address;
	uint32_t file;
	uint32_t pid;
};

static int compare_places(const void *left, const void *right)
{
	const struct code_place *a = left, *b = right;
	return COMPARE(a->file, b->file) ?: COMPARE(a->address, b->address);
}

/* Returns how many of @places it has filled: at most one for each frame. */
static size_t find_places(const struct profile *profile, const uint32_t *functions,
			  uint32_t function, struct code_place *places)
{
	const struct profile_node *nodes = profile->nodes.items;
	/* The latest process is the likeliest to be alive. */
	for (size_t i = 0; i < profile->samples.n; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		for (uint32_t id = sample->stack; id; id = nodes[id].parent) {
			const struct profile_frame *frame = &profile->frames.items[nodes[id].frame];
			if (functions[nodes[id].frame] == function && frame->line &&
			    profile->files.items[frame->file].build_id)
				places[nodes[id].frame] = (struct code_place){
					frame->address, frame->file,
					profile->labels.items[sample->labels].pid
				};
		}
	}
	size_t n = 0;
	for (size_t id = 0; id < profile->frames.n; id++)
		if (places[id].address)
			places[n++] = places[id];
	qsort(places, n, sizeof(*places), compare_places);
	return n;
}

/* There is room for the address already, so the jobs can point at theirs. */
static int add_place(struct builds *builds, const struct profile *profile, struct code_place place)
{
	uint64_t *next = builds->addresses.items + builds->addresses.n;
	if (!builds->by_file[place.file]) {
		const struct profile_file *file = &profile->files.items[place.file];
		struct debug_request request = { .path = profile_string(profile, file->path),
						 .identity =
							 profile_string(profile, file->build_id),
						 .pid = place.pid,
						 .addresses.items = next };
		if (ARRAY_PUSH(&builds->jobs, (struct debug_job){ .request = request }) < 0)
			return -ENOMEM;
		builds->by_file[place.file] = builds->jobs.n;
	} else if (next[-1] == place.address) {
		return 0;
	}
	builds->addresses.items[builds->addresses.n++] = place.address;
	builds->jobs.items[builds->jobs.n - 1].request.addresses.n++;
	return 0;
}

int builds_read(const struct profile *profile, const uint32_t *functions, uint32_t function,
		const struct inline_options *options, struct builds *ret)
{
	CLEANUP(free) struct code_place *places = calloc(profile->frames.n, sizeof(*places));
	ret->by_file = calloc(profile->files.n, sizeof(*ret->by_file));
	if (!places || !ret->by_file)
		return -ENOMEM;
	size_t n = find_places(profile, functions, function, places);
	int err = ARRAY_RESERVE(&ret->addresses, n);
	for (size_t i = 0; !err && i < n; i++)
		err = add_place(ret, profile, places[i]);
	if (err || !n)
		return err;
	err = debug_jobs_run(ret->jobs.items, ret->jobs.n);
	if (!err && options->debuginfod)
		err = debuginfod_complete_jobs(ret->jobs.items, ret->jobs.n,
					       options->debuginfod_limit_ns);
	return err;
}

void builds_release(struct builds *builds)
{
	ARRAY_FOR_EACH(job, &builds->jobs)
		debug_job_release(job);
	ARRAY_RELEASE(&builds->jobs);
	ARRAY_RELEASE(&builds->addresses);
	free(builds->by_file);
}

const struct debug_job *builds_find(const struct builds *builds, uint32_t file)
{
	const struct debug_job *job =
		builds->by_file[file] ? &builds->jobs.items[builds->by_file[file] - 1] : NULL;
	return job && job->state == JOB_ANSWERED ? job : NULL;
}

static bool is_path(const struct source_map *map, uint32_t file, const char *path)
{
	return strcmp(string_table_get(&map->strings, file), path) == 0;
}

enum checksum_verdict build_check_checksum(const struct source_map *map, const char *path,
					   const struct source_text *text)
{
	enum checksum_verdict verdict = CHECKSUM_ABSENT;
	for (size_t i = 0; i < map->digests.n && verdict != CHECKSUM_DIFFERS; i++)
		if (is_path(map, map->digests.items[i].file, path))
			verdict = source_text_has_md5(text, map->digests.items[i].md5)
					  ? CHECKSUM_AGREES
					  : CHECKSUM_DIFFERS;
	return verdict;
}

static bool is_in_word(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static bool fits_column(const struct source_map *map, struct source_position position,
			const char *path, const struct source_text *text)
{
	if (position.column <= 1 || position.line - 1 >= text->lines.n ||
	    !is_path(map, position.file, path))
		return true;
	const char *line = text->lines.items[position.line - 1];
	for (size_t i = 0; i < position.column - 1; i++)
		/* Compilers count anything but ASCII in different ways. */
		if (!line[i] || !isascii(line[i]))
			return line[i];
	const char *at = line + position.column - 1;
	if (!*at || isspace((unsigned char)*at))
		return !isspace((unsigned char)at[-1]);
	return !is_in_word(at[-1]) || !is_in_word(at[0]) || !is_in_word(at[1]);
}

bool build_fits_columns(const struct source_map *map, const char *path,
			const struct source_text *text)
{
	bool fits = true;
	for (size_t i = 0; fits && i < map->places.n; i++)
		fits = fits_column(map, map->places.items[i].position, path, text);
	for (size_t i = 0; fits && i < map->scopes.n; i++)
		fits = fits_column(map, map->scopes.items[i].call, path, text);
	return fits;
}
