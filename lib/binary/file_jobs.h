/* Opens and loads the files of the table, by jobs. */
#pragma once

#include "binary/file_table.h"

/* Whether a mapping from @since_ns is known to be of the contents that the record has. */
bool file_is_checked(struct file *file, int64_t since_ns);

/* Does what is needed now, and affordable, so that the file may go before a sample needs it. */
void file_jobs_secure(struct files *files, struct file *file);

/* For a sample. Opening a file again tells whether its contents are still the same. */
void file_jobs_open(struct files *files, struct file *file);
void file_jobs_load(struct files *files, struct file *file);

/* Opens it only for as long as the samples that wait for its instructions take to read them. */
void file_jobs_borrow(struct files *files, struct file *file);
