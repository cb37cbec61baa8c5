/*
 * The files that processes map. Each is opened as soon as it is mapped, while it still exists. One
 * on a mount that profd itself runs from is held open, and loaded when a sample first needs it. Any
 * other would keep its file system busy, so it is loaded at once, or found again when it is needed.
 */
#pragma once

#include "binary/binaries.h"

struct file_key {
	struct file_identity identity;
	uint64_t path_hash;
	/* These are 0 in the first record of a file, and set where the rest is not enough. */
	uint64_t offset; /* of the mapping, plus 1: an archive holds many libraries */
	uint64_t pid;	 /* subvolumes have one device, and their inode numbers repeat */
};

/* Where a file is mapped. */
struct file_use {
	struct lineage lineage;
	uint64_t start, end, file_offset;
};

/* What the records of one device, inode and path have in common. The first of them keeps it. */
struct file_family {
	uint64_t first_offset;
	uint32_t first_pid;
	bool is_known; /* one has been opened, which tells the next two */
	bool is_archive;
	bool has_subvolumes;
	bool has_twins;	  /* with other contents, so that no path can be trusted */
	bool is_settled;  /* it had not changed for a long time */
	int64_t eager_ns; /* paces the openings that no sample has asked for */
};

struct file {
	struct mapped_file counted;
	int fd; /* if it is held; or -1 */
	/* With another binary, for the mappings after @checked_ns; or NULL. It is counted. */
	struct file *successor;
	struct binary *binary; /* or NULL if it has never been opened */
	int64_t checked_ns;    /* the mappings until then are known to be of these contents */
	/* Except those between these two times, when it was written to before we looked. */
	int64_t unsure_from_ns, unsure_until_ns;
	int64_t used_ns;
	bool has_no_code; /* not ELF: a JIT compiler's memory, most likely */
	bool is_opening;  /* unasked, through its process */
	bool was_mapped_while_opening;
	bool is_sought; /* for a sample, which may take a while */
	bool is_borrowing;
	int64_t mapped_ns; /* its latest mapping's, or 0 if it is known only from listings */
	int64_t retry_ns, retry_load_ns, retry_borrow_ns; /* after a failure */
	struct file_use use;				  /* the latest */
	struct file_facts facts;
	struct file *first; /* itself, or else counted */
	struct file_family family;
	struct file_key key;
	struct wait_list waiting; /* for it to be opened */
	struct file *prev, *next;
	UT_hash_handle hh;
	char path[];
};

struct file_counts {
	size_t n_files;
	size_t n_open;
	size_t n_jobs; /* that are opening or reading one */
	uint64_t table_bytes;
	uint64_t copy_bytes; /* of those: in files of memory, which the resident size leaves out */
	uint64_t n_loads;
	uint64_t n_unreadable; /* attempts that failed, by cause */
	uint64_t n_without_room;
	uint64_t n_crashing;
	/* When a file that is new to us was last mapped. Such files come together, and go soon. */
	int64_t last_new_ns;
};

struct files;

/* It keeps at most @max_open descriptors. */
struct files *files_new(struct host *host, struct unwinder *unwinder, size_t max_open);

/* For the records, the tables, and the copies that they are read from. */
void files_set_limit(struct files *files, uint64_t max_bytes);

/*
 * The file of @mapping, which was made at @since_ns or with 0 at an unknown time. NULL for
 * anonymous memory. It lasts until the next files_expire().
 */
struct mapped_file *files_get(struct files *files, const struct reported_mapping *mapping,
			      const struct lineage *lineage, int64_t since_ns);

/*
 * For a code_map, and a sample taken at @time_ns. With REGION_PENDING it sets *@ret_awaited, and
 * the region as for REGION_NO_FILE.
 */
enum region_status files_find_code(struct files *files, const struct mapping *mapping,
				   const struct lineage *lineage, uint64_t runtime_address,
				   int64_t time_ns, struct code_region *ret,
				   struct wait_list **ret_awaited);

/*
 * To be called after each walk. If that lacked instructions which are still to be had, and
 * @may_wait, this returns what to wait for before the walk is made again.
 */
struct wait_list *files_end_walk(struct files *files, bool may_wait);

/*
 * Also sets the time that the calls above go by. Returns whether a file has been dropped that can
 * be read again only while its process lives.
 */
bool files_expire(struct files *files, int64_t now_ns);

struct file_counts files_count(const struct files *files);
