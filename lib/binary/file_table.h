/* The records behind files.h, for files.c and file_jobs.c. */
#pragma once

#include "binary/files.h"

struct borrowed_file {
	const struct binary *binary; /* or NULL */
	int fd;
};

struct files {
	struct host *host;
	struct binaries binaries;
	struct file *by_key; /* those with no successor */
	struct file *all;
	struct file_counts counts; /* whose @n_open is of the held files alone */
	uint64_t record_bytes;
	uint64_t eager_bytes; /* of the copies being made that no sample has asked for */
	struct borrowed_file borrowed;
	void *lacking; /* the file whose instructions the walk in progress has needed, or NULL */
	size_t max_open;
	size_t n_jobs;
	int64_t now_ns;
	int64_t swept_ns;
};

/* Takes the place of any record with that key. NULL if there is no room. */
struct file *file_table_add(struct files *files, const struct file_key *key, const char *path,
			    size_t length, struct file *first);
void file_table_remove(struct files *files, struct file *file);

/* Lets go of the descriptor, if it has one. The file can be opened again. */
void file_table_close(struct files *files, struct file *file);

static inline size_t file_table_n_open(const struct files *files)
{
	return files->counts.n_open + files->binaries.n_code_fds;
}
