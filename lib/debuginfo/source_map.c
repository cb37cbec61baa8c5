#include "debuginfo/source_map.h"

#include "base/reader.h"

size_t address_list_seek(struct address_list addresses, uint64_t address)
{
	size_t low = 0, high = addresses.n;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (addresses.items[middle] < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int source_map_prepare(struct source_map *map, size_t n)
{
	if (string_table_add(&map->strings, "", 0) < 0 ||
	    (!map->scopes.n && ARRAY_PUSH(&map->scopes, (struct source_scope){ 0 }) < 0) ||
	    ARRAY_RESERVE(&map->places, n - map->places.n) < 0)
		return -ENOMEM;
	while (map->places.n < n)
		map->places.items[map->places.n++] = (struct source_place){ 0 };
	return 0;
}

void source_map_release(struct source_map *map)
{
	string_table_release(&map->strings);
	ARRAY_RELEASE(&map->scopes);
	ARRAY_RELEASE(&map->places);
	INTERNED_RELEASE(&map->digests);
}

int source_map_write(const struct source_map *map, FILE *out)
{
	uint32_t counts[] = { map->strings.offsets.n, map->scopes.n, map->digests.n };
	fwrite(counts, sizeof(counts), 1, out);
	fwrite(&map->build, sizeof(map->build), 1, out);
	fwrite(map->strings.text.items, 1, map->strings.text.n, out);
	ARRAY_FOR_EACH(digest, &map->digests)
		fwrite(digest, sizeof(*digest), 1, out);
	fwrite(map->scopes.items, sizeof(*map->scopes.items), map->scopes.n, out);
	fwrite(map->places.items, sizeof(*map->places.items), map->places.n, out);
	return fflush(out) || ferror(out) ? -EIO : 0;
}

static uint32_t read_id(struct reader *reader, size_t n_ids)
{
	uint32_t id = reader_uint(reader, 4);
	if (id >= n_ids)
		reader_fail(reader);
	return id;
}

static struct source_position read_position(struct reader *reader, size_t n_strings)
{
	struct source_position position = { .file = read_id(reader, n_strings) };
	position.line = reader_uint(reader, 4);
	position.column = reader_uint(reader, 4);
	return position;
}

static int read_digests(struct source_map *map, struct reader *reader, size_t n)
{
	for (size_t i = 0; i < n; i++) {
		struct source_digest digest = { .file = read_id(reader, map->strings.offsets.n) };
		const void *md5 = reader_bytes(reader, MD5_SIZE);
		if (!md5)
			return -EBADMSG;
		memcpy(digest.md5, md5, MD5_SIZE);
		if (ARRAY_PUSH(&map->digests, digest) < 0)
			return -ENOMEM;
	}
	return 0;
}

int source_map_read(struct source_map *map, const void *bytes, size_t size, size_t n_addresses)
{
	struct reader reader = reader_over(bytes, size);
	size_t n_strings = reader_uint(&reader, 4), n_scopes = reader_uint(&reader, 4);
	size_t n_digests = reader_uint(&reader, 4);
	map->build.time_ns = (int64_t)reader_uint(&reader, 8);
	map->build.is_in_own_root = reader_uint(&reader, 8);
	for (size_t i = 0; i < n_strings; i++) {
		const char *string = reader_string(&reader);
		if (!string)
			return -EBADMSG;
		int id = string_table_add(&map->strings, string, strlen(string));
		if ((size_t)id != i)
			return id < 0 ? id : -EBADMSG;
	}
	int err = read_digests(map, &reader, n_digests);
	if (err < 0)
		return err;
	for (size_t i = 0; i < n_scopes && !reader.failed; i++) {
		struct source_scope scope = { .parent = read_id(&reader, MAX(i, 1)) };
		scope.name = read_id(&reader, n_strings);
		scope.home = read_id(&reader, n_strings);
		scope.call = read_position(&reader, n_strings);
		if (ARRAY_PUSH(&map->scopes, scope) < 0)
			return -ENOMEM;
	}
	for (size_t i = 0; i < n_addresses && !reader.failed; i++) {
		struct source_place place = { .scope = read_id(&reader, n_scopes) };
		place.position = read_position(&reader, n_strings);
		if (ARRAY_PUSH(&map->places, place) < 0)
			return -ENOMEM;
	}
	return reader.failed || reader_left(&reader) ? -EBADMSG : 0;
}
