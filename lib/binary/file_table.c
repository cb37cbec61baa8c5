#include "binary/file_table.h"

#include <utlist.h>

enum {
	RECORDS_SHARE = 4 /* of the limit, at most */
};

static size_t record_bytes(size_t path_length)
{
	return sizeof(struct file) + path_length + 1;
}

struct file *file_table_add(struct files *files, const struct file_key *key, const char *path,
			    size_t length, struct file *first)
{
	size_t size = record_bytes(length);
	bool has_room = files->record_bytes + size <= files->binaries.max_bytes / RECORDS_SHARE;
	files->counts.n_without_room += !has_room;
	struct file *old, *file = has_room ? calloc(1, size) : NULL;
	if (!file)
		return NULL;
	file->key = *key;
	file->fd = -1;
	file->first = first ?: file;
	memcpy(file->path, path, length);
	HASH_FIND(hh, files->by_key, key, sizeof(*key), old);
	HASH_ADD(hh, files->by_key, key, sizeof(*key), file);
	if (!file->hh.tbl) {
		free(file);
		return NULL;
	}
	if (old) {
		HASH_DEL(files->by_key, old);
		old->successor = file;
		file->counted.n_uses++;
	}
	if (first)
		first->counted.n_uses++;
	DL_APPEND(files->all, file);
	files->counts.n_files++;
	files->record_bytes += size;
	files->binaries.reserved_bytes += size;
	return file;
}

void file_table_close(struct files *files, struct file *file)
{
	if (file->fd < 0)
		return;
	close(TAKE_FD(file->fd));
	files->counts.n_open--;
}

void file_table_remove(struct files *files, struct file *file)
{
	file_table_close(files, file);
	if (file->binary)
		file->binary->n_files--;
	if (file->first != file)
		file->first->counted.n_uses--;
	if (file->successor)
		file->successor->counted.n_uses--;
	else
		HASH_DEL(files->by_key, file);
	DL_DELETE(files->all, file);
	size_t size = record_bytes(strlen(file->path));
	files->record_bytes -= size;
	files->binaries.reserved_bytes -= size;
	files->counts.n_files--;
	free(file);
}
