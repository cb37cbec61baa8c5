#include "analysis/functions/path_set.h"

#include <ctype.h>
#include <limits.h>

#define SEPARATORS "-_.+@~"

enum {
	MIN_HEX_DIGITS = 7,    /* of a commit */
	MIN_HASH_LETTERS = 24, /* of a store's hash, in any alphabet */
};

/* What a directory holds of the files that both sides have. */
enum steadiness {
	HAS_STEADY_FILE = 1 << 0,
	HAS_STEADY_FILE_NEARBY = 1 << 1, /* in it, or in a directory that it holds */
};

static size_t common_ending(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t n = 0;
	while (n < MIN(a_length, b_length) && a[a_length - 1 - n] == b[b_length - 1 - n])
		n++;
	return n;
}

/* The byte before the last @n, such that a path's start and a slash come before all others. */
static int rank_before(const char *path, size_t length, size_t n)
{
	return n == length ? -2 : path[length - 1 - n] == '/' ? -1 : (uint8_t)path[length - 1 - n];
}

int compare_path_endings(const char *a, const char *b)
{
	size_t a_length = strlen(a), b_length = strlen(b);
	size_t n = common_ending(a, a_length, b, b_length);
	return rank_before(a, a_length, n) - rank_before(b, b_length, n);
}

size_t count_shared_ending(const char *a, const char *b)
{
	size_t a_length = strlen(a), b_length = strlen(b);
	size_t n = common_ending(a, a_length, b, b_length);
	size_t count = n && rank_before(a, a_length, n) < 0 && rank_before(b, b_length, n) < 0;
	for (const char *c = a + a_length - n; *c; c++)
		count += *c == '/';
	return count;
}

const char *path_ending(const char *path, size_t n)
{
	for (const char *c = path + strlen(path); c > path; c--)
		if (c[-1] == '/' && --n == 0)
			return c;
	return path;
}

static size_t tidy(const char *path, char out[PATH_MAX])
{
	/* Its end says more. */
	path += strlen(path) - strnlen(path, PATH_MAX - 1);
	size_t length = 0, floor = *path == '/';
	if (floor)
		out[length++] = '/';
	for (size_t n; *path; path += n + (path[n] == '/')) {
		n = strcspn(path, "/");
		bool is_inner = path[n] == '/', is_up = n == 2 && memcmp(path, "..", 2) == 0;
		if (is_inner && is_up && length > floor) {
			for (length--; length > floor && out[length - 1] != '/';)
				length--;
		} else if (!is_inner || n > 1 || (n && *path != '.')) {
			memcpy(out + length, path, n + is_inner);
			length += n + is_inner;
			floor = is_up ? length : floor;
		}
	}
	return length;
}

static int add_tidy(struct path_set *set, const char *path, size_t length)
{
	int id = string_table_add(&set->paths, path, length);
	return PUSH_IF_NEW(&set->entries, id, (struct path_entry){ .file = id });
}

int path_set_add(struct path_set *set, const char *path, enum call_side side)
{
	char text[PATH_MAX];
	if (!set->entries.n && add_tidy(set, "", 0) < 0)
		return -ENOMEM;
	int id = add_tidy(set, text, tidy(path, text));
	if (id >= 0)
		set->entries.items[id].sides |= 1 << side;
	return id;
}

/* "41", "v3", "9f86d08", a time, or after a number "1rc2". Not "2fa". */
static bool is_version(const char *word, size_t length, bool follows_number)
{
	size_t n_digits = 0, n_hex = 0, mark = word[0] == 'v';
	for (size_t i = 0; i < length; i++) {
		n_digits += !!isdigit((uint8_t)word[i]);
		n_hex += !!isxdigit((uint8_t)word[i]);
	}
	if (isdigit((uint8_t)word[mark]) &&
	    (follows_number || n_digits + mark == length || n_digits >= MIN_HEX_DIGITS))
		return true;
	return n_digits &&
	       (length >= MIN_HASH_LETTERS || (n_hex == length && length >= MIN_HEX_DIGITS));
}

/* As in "01_load", which is not another release of "02_load". */
static bool starts_with_ordinal(const char *component)
{
	size_t n = strspn(component, "0123456789");
	return n && n <= strlen("999") && (component[n] == '_' || component[n] == '-') &&
	       isalpha((uint8_t)component[n + 1]);
}

/* A file's name begins with no version, even if it is "7z". */
static char *append_unversioned(char *out, const char *component, size_t length)
{
	/* By itself, "v2" is more often a part of an API than a release. */
	if (length <= strlen("v9") && component[0] == 'v')
		return mempcpy(out, component, length);
	for (size_t start = 0, n; start < length; start += n + 1) {
		n = strcspn(component + start, SEPARATORS "/");
		bool is_name = !start && (!component[length] || starts_with_ordinal(component));
		if (is_name || !is_version(component + start, n,
					   start > 1 && isdigit((uint8_t)component[start - 2])))
			out = mempcpy(out, component + start - !!start, n + !!start);
	}
	return out;
}

/* What the paths of one file have in common. A library is known by its name, wherever it lies. */
static size_t make_key(const struct path_set *set, const char *path, uint64_t kept,
		       char key[PATH_MAX])
{
	const char *name = basename(path);
	bool is_library = set->has_binaries && strncmp(name, "lib", 3) == 0 && strstr(name, ".so");
	size_t n_after = 0;
	for (const char *c = path; *c; c++)
		n_after += *c == '/';

	char *out = key;
	for (size_t n; *path; path += n + (path[n] == '/'), n_after--) {
		n = strcspn(path, "/");
		if ((n_after < 64 && kept >> n_after & 1) || (!n_after && !set->has_binaries))
			out = mempcpy(out, path, n);
		else if (is_library && n_after)
			continue;
		else
			out = append_unversioned(out, path, n);
		if (n_after)
			*out++ = '/';
	}
	return out - key;
}

static bool is_newer(const struct path_set *set, uint32_t id, uint32_t other)
{
	bool is_main = set->entries.items[id].sides & 1 << SIDE_MAIN;
	if (is_main != !!(set->entries.items[other].sides & 1 << SIDE_MAIN))
		return is_main;
	return strverscmp(path_set_get(set, id), path_set_get(set, other)) > 0;
}

/* The files of a set, each with the key of the same id. */
struct files {
	struct string_table keys;
	ARRAY(uint32_t) newest;
	struct string_table directories; /* the keys' starts, each with its slash */
	ARRAY(uint8_t) steadiness;	 /* by directory */
	ARRAY(uint32_t) strays;		 /* the files that only one side has */
};

static void files_release_cleanup(struct files *files)
{
	string_table_release(&files->keys);
	ARRAY_RELEASE(&files->newest);
	string_table_release(&files->directories);
	ARRAY_RELEASE(&files->steadiness);
	ARRAY_RELEASE(&files->strays);
}

static int group_by_key(struct path_set *set, struct files *files)
{
	struct path_entry *entries = set->entries.items;
	CLEANUP(free) uint32_t *key_ids = calloc(set->entries.n + 1, sizeof(*key_ids));
	if (!key_ids)
		return -ENOMEM;
	for (uint32_t id = 1; id < set->entries.n; id++) {
		char key[PATH_MAX];
		size_t length =
			make_key(set, path_set_get(set, id), entries[entries[id].file].kept, key);
		int key_id = string_table_add(&files->keys, key, length);
		if (PUSH_IF_NEW(&files->newest, key_id, id) < 0)
			return -ENOMEM;
		if (is_newer(set, id, files->newest.items[key_id]))
			files->newest.items[key_id] = id;
		key_ids[id] = key_id;
	}
	for (uint32_t id = 1; id < set->entries.n; id++)
		entries[id].file = files->newest.items[key_ids[id]];
	return 0;
}

int path_set_group(struct path_set *set)
{
	CLEANUP(files_release) struct files files = { 0 };
	int result = group_by_key(set, &files);
	for (uint32_t id = 1; result >= 0 && id < set->entries.n; id++) {
		struct path_entry *entry = &set->entries.items[id];
		if (entry->file != id)
			result = entry->has_twin = set->entries.items[entry->file].has_twin = true;
	}
	return result;
}

static uint64_t differing_components(const char *a, const char *b)
{
	uint64_t bits = 0;
	for (size_t n = 0; n < 64; n++) {
		const char *x = path_ending(a, n + 1), *y = path_ending(b, n + 1);
		size_t length = strcspn(x, "/");
		if (length != strcspn(y, "/") || memcmp(x, y, length) != 0)
			bits |= 1ULL << n;
		if (x == a && y == b)
			break;
	}
	return bits;
}

int path_set_see(struct path_set *set, uint32_t id, uint32_t process)
{
	const struct path_entry *entry = &set->entries.items[id];
	if (!entry->has_twin)
		return 0;
	struct path_sighting sighting = { entry->file, process };
	int index = INTERN(&set->sightings, &sighting);
	if (PUSH_IF_NEW(&set->first_seen, index, id) < 0)
		return -ENOMEM;
	if (set->first_seen.items[index] != id)
		set->entries.items[entry->file].kept |= differing_components(
			path_set_get(set, id), path_set_get(set, set->first_seen.items[index]));
	return 0;
}

/* Adds @flags to those of the directory, and returns them all. */
static int mark_directory(struct files *files, const char *key, size_t length, uint8_t flags)
{
	int id = string_table_add(&files->directories, key, length);
	if (PUSH_IF_NEW(&files->steadiness, id, 0) < 0)
		return -ENOMEM;
	return files->steadiness.items[id] |= flags;
}

static int sort_out(const struct path_set *set, struct files *files, uint32_t id)
{
	if (set->entries.items[files->newest.items[id]].sides != BOTH_SIDES)
		return ARRAY_PUSH(&files->strays, id);
	const char *key = string_table_get(&files->keys, id);
	for (const char *slash = key; (slash = strchr(slash, '/')); slash++) {
		bool is_near = slash + 1 >= path_ending(key, 2);
		if (mark_directory(files, key, slash + 1 - key,
				   HAS_STEADY_FILE | (is_near ? HAS_STEADY_FILE_NEARBY : 0)) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* The deepest directory that holds both: its length, and in *@ret_depth its depth. */
static size_t common_directory(const char *a, const char *b, size_t *ret_depth)
{
	size_t length = *ret_depth = 0;
	for (size_t i = 0; a[i] && a[i] == b[i]; i++) {
		length = a[i] == '/' ? i + 1 : length;
		*ret_depth += a[i] == '/';
	}
	return length;
}

/* Whether two files that share @n_shared components are one that was moved, or -ENOMEM. */
static int was_moved(const struct path_set *set, struct files *files, const uint32_t pair[2],
		     size_t n_shared)
{
	const char *keys[2], *paths[2];
	for (int i = 0; i < 2; i++) {
		keys[i] = string_table_get(&files->keys, pair[i]);
		paths[i] = path_set_get(set, files->newest.items[pair[i]]);
		size_t length = path_ending(keys[i], n_shared) - keys[i];
		int flags = length > 1 ? mark_directory(files, keys[i], length, 0) : 0;
		if (flags)
			return MIN(flags, 0);
	}
	if (n_shared > 1)
		return true;

	/* Two directories side by side are packages if their neighbours stay, or lie in a release.
	 */
	size_t key_depth, path_depth, length = common_directory(keys[0], keys[1], &key_depth);
	common_directory(paths[0], paths[1], &path_depth);
	int flags = mark_directory(files, keys[0], length, 0);
	return flags < 0 ? flags : !(flags & HAS_STEADY_FILE_NEARBY) && key_depth <= path_depth;
}

static int compare_strays(const void *left, const void *right, void *keys)
{
	return compare_path_endings(string_table_get(keys, *(const uint32_t *)left),
				    string_table_get(keys, *(const uint32_t *)right));
}

static size_t shared_with_previous(const struct files *files, size_t index)
{
	if (!index || index >= files->strays.n)
		return 0;
	return count_shared_ending(string_table_get(&files->keys, files->strays.items[index - 1]),
				   string_table_get(&files->keys, files->strays.items[index]));
}

/* Joins a file that has gone and one that is new, if each is more like the other than any third. */
static int follow_moves(struct path_set *set, struct files *files)
{
	struct path_entry *entries = set->entries.items;
	for (uint32_t id = 0; id < files->newest.n; id++)
		if (sort_out(set, files, id) < 0)
			return -ENOMEM;
	ARRAY_SORT_R(&files->strays, compare_strays, &files->keys);
	for (size_t i = 1; i < files->strays.n; i++) {
		const uint32_t *pair = &files->strays.items[i - 1];
		uint32_t a = files->newest.items[pair[0]], b = files->newest.items[pair[1]];
		size_t n_shared = shared_with_previous(files, i);
		if (entries[a].sides == entries[b].sides ||
		    n_shared <= shared_with_previous(files, i - 1) ||
		    n_shared <= shared_with_previous(files, i + 1))
			continue;
		int is_one = was_moved(set, files, pair, n_shared);
		if (is_one < 0)
			return is_one;
		if (is_one) {
			entries[a].file = entries[b].file = is_newer(set, a, b) ? a : b;
			entries[a].sides = entries[b].sides = BOTH_SIDES;
		}
	}
	return 0;
}

int path_set_finish(struct path_set *set)
{
	CLEANUP(files_release) struct files files = { 0 };
	if (group_by_key(set, &files) < 0)
		return -ENOMEM;
	ARRAY_FOR_EACH(entry, &set->entries)
		set->entries.items[entry->file].sides |= entry->sides;
	int err = follow_moves(set, &files);
	ARRAY_FOR_EACH(entry, &set->entries)
		entry->file = set->entries.items[entry->file].file;
	return err;
}

const char *path_set_newest(const struct path_set *set, const char *path)
{
	for (uint32_t id = 0; id < set->entries.n; id++)
		if (strcmp(path_set_get(set, id), path) == 0)
			return path_set_get(set, set->entries.items[id].file);
	return path;
}

void path_set_release(struct path_set *set)
{
	string_table_release(&set->paths);
	ARRAY_RELEASE(&set->entries);
	INTERNED_RELEASE(&set->sightings);
	ARRAY_RELEASE(&set->first_seen);
}
