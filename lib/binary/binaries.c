#include "binary/binaries.h"

#include "base/clock.h"

#define COMFORTABLE_BYTES (32 * MIB)
#define IDLE_WHEN_COMFORTABLE_NS (30 * NS_PER_MINUTE)
#define IDLE_WHEN_LARGE_NS (2 * NS_PER_MINUTE)
#define IDLE_WHEN_SPARE_NS (10 * NS_PER_S)
#define IDLE_WHEN_FULL_NS (1 * NS_PER_S)
/* A process that has lasted this long will most likely be there to lend its code. */
#define CODE_COPY_NS (10 * NS_PER_S)
#define SMALL_CODE_BYTES (1 * MIB)

enum {
	MAX_UNMAPPED = 512 /* kept in case they are run again */
};

struct binary *binaries_get(struct binaries *binaries, const struct opened_file *file,
			    const char *path)
{
	char *text;
	int length = asprintf(&text, "%s %lx %u %d %s", file->identity, file->facts.contents,
			      file->facts.owner, file->fd < 0, path);
	if (length < 0)
		return NULL;
	CLEANUP(free) char *key = text;
	struct binary *binary;
	HASH_FIND(hh, binaries->by_key, key, (size_t)length, binary);
	if (!binary) {
		binary = calloc(1, sizeof(*binary));
		if (binary)
			HASH_ADD_KEYPTR(hh, binaries->by_key, key, length, binary);
		if (!binary || !binary->hh.tbl) {
			free(binary);
			return NULL;
		}
		binary->path = key + length - strlen(path);
		binary->key = TAKE(key);
		snprintf(binary->identity, sizeof(binary->identity), "%s", file->identity);
		binary->is_copied = file->fd < 0;
		binary->may_borrow = file->fd < 0 && !file->facts.may_stall && !file->facts.start;
		binary->code_fd = -1;
	}
	binary->n_files++;
	return binary;
}

static uint64_t loaded_bytes(const struct binary *binary)
{
	return binary->table ? unwind_table_bytes(binary->table) + symtab_bytes(binary->symbols) +
				       runtimes_bytes(&binary->runtimes) + binary->code_bytes
			     : 0;
}

static void drop_code(struct binaries *binaries, struct binary *binary)
{
	binaries->bytes -= MIN(binary->code_bytes, binaries->bytes);
	binaries->spare_bytes -=
		binary->is_spare ? MIN(binary->code_bytes, binaries->spare_bytes) : 0;
	binaries->code_bytes -= binary->code_bytes;
	binaries->n_code_fds -= binary->code_fd >= 0;
	close_cleanup(&binary->code_fd);
	binary->code_fd = -1;
	binary->code_bytes = 0;
}

/* The largest go first, down to @min_bytes each. */
static void evict_code(struct binaries *binaries, int64_t loaded_before_ns, uint64_t min_bytes,
		       uint64_t wanted_bytes)
{
	for (uint64_t floor = 16 * MIB; floor >= min_bytes && binaries->bytes > wanted_bytes;
	     floor /= 4)
		for (struct binary *binary = binaries->by_key; binary; binary = binary->hh.next)
			if (binary->may_borrow && binary->code_bytes >= floor &&
			    binary->loaded_ns < loaded_before_ns && binaries->bytes > wanted_bytes)
				drop_code(binaries, binary);
}

static void unload(struct binaries *binaries, struct binary *binary)
{
	drop_code(binaries, binary);
	uint64_t bytes = loaded_bytes(binary);
	binaries->bytes -= MIN(bytes, binaries->bytes);
	binaries->spare_bytes -= binary->is_spare ? MIN(bytes, binaries->spare_bytes) : 0;
	binaries->has_dropped_copy |= binary->is_copied && binary->n_files;
	unwinder_forget(binaries->unwinder, binary->table);
	loaded_file_release(&(struct loaded_file){
		.table = TAKE(binary->table), .symbols = TAKE(binary->symbols), .code_fd = -1 });
	runtimes_release(&binary->runtimes);
	binary->state = BINARY_UNLOADED;
}

static void count_afresh(struct binaries *binaries)
{
	binaries->bytes = binaries->spare_bytes = 0;
	for (const struct binary *binary = binaries->by_key; binary; binary = binary->hh.next) {
		uint64_t bytes = loaded_bytes(binary);
		binaries->bytes += bytes;
		binaries->spare_bytes += binary->is_spare ? bytes : 0;
	}
}

/* Goes from the oldest. */
static void evict(struct binaries *binaries, int64_t idle_since_ns, uint64_t wanted_bytes)
{
	size_t n_unmapped = 0;
	struct binary *binary, *next;
	HASH_ITER(hh, binaries->by_key, binary, next)
		n_unmapped += !binary->n_files;
	HASH_ITER(hh, binaries->by_key, binary, next) {
		bool is_surplus = !binary->n_files && n_unmapped > MAX_UNMAPPED;
		/* While there is room, a file that may go is worth keeping for as long as it is
		 * mapped. */
		bool is_idle = binary->used_ns < idle_since_ns &&
			       (wanted_bytes || !binary->is_copied || !binary->n_files);
		if (binary->table && (is_surplus || (is_idle && binaries->bytes > wanted_bytes)))
			unload(binaries, binary);
		if (!binary->n_files && binary->state == BINARY_UNLOADED) {
			HASH_DEL(binaries->by_key, binary);
			free(binary->key);
			free(binary);
			n_unmapped--;
		}
	}
}

/* The largest go first, so that the most files stay. */
static void evict_spares(struct binaries *binaries, int64_t idle_since_ns, uint64_t wanted_bytes)
{
	for (uint64_t floor = KEPT_SPARE_BYTES; floor && binaries->spare_bytes > wanted_bytes;
	     floor /= 4)
		for (struct binary *binary = binaries->by_key; binary; binary = binary->hh.next)
			if (binary->is_spare && binary->used_ns < idle_since_ns &&
			    binaries->spare_bytes > wanted_bytes && loaded_bytes(binary) >= floor)
				unload(binaries, binary);
}

static uint64_t room_for_tables(const struct binaries *binaries)
{
	return binaries->max_bytes - MIN(binaries->reserved_bytes, binaries->max_bytes);
}

bool binaries_make_room(struct binaries *binaries, uint64_t bytes, bool is_for_sample,
			int64_t now_ns)
{
	uint64_t room = room_for_tables(binaries);
	if (is_for_sample && bytes <= room && binaries->bytes + bytes > room) {
		count_afresh(binaries);
		evict_code(binaries, INT64_MAX, 1, room - bytes);
		if (binaries->bytes + bytes > room)
			evict_spares(binaries, INT64_MAX, 0);
		evict(binaries, now_ns - IDLE_WHEN_FULL_NS, MAX(room - bytes, 1));
	}
	return binaries->bytes + bytes <= room;
}

int binaries_install(struct binaries *binaries, struct binary *binary, struct loaded_file *loaded,
		     int64_t now_ns)
{
	uint64_t bytes = unwind_table_bytes(loaded->table) + symtab_bytes(loaded->symbols) +
			 runtimes_bytes(&loaded->runtimes);
	if (loaded->code_fd >= 0 &&
	    !binaries_make_room(binaries, bytes + loaded->code_bytes,
				!binary->is_spare && !binary->may_borrow, now_ns)) {
		close(TAKE_FD(loaded->code_fd));
		loaded->code_bytes = 0;
	}
	bytes += loaded->code_bytes;
	if (!binaries_make_room(binaries, bytes, !binary->is_spare, now_ns)) {
		loaded_file_release(loaded);
		return -ENOSPC;
	}
	binary->table = loaded->table;
	binary->symbols = loaded->symbols;
	binary->runtimes = loaded->runtimes;
	binary->code_fd = loaded->code_fd;
	binary->code_bytes = loaded->code_bytes;
	binary->state = BINARY_LOADED;
	binary->used_ns = binary->loaded_ns = now_ns;
	binaries->bytes += bytes;
	binaries->code_bytes += binary->code_bytes;
	binaries->spare_bytes += binary->is_spare ? bytes : 0;
	binaries->n_code_fds += binary->code_fd >= 0;
	return 0;
}

bool binaries_expire(struct binaries *binaries, int64_t now_ns)
{
	count_afresh(binaries);
	evict_spares(binaries, now_ns - IDLE_WHEN_SPARE_NS, KEPT_SPARE_BYTES);
	evict_code(binaries, now_ns - CODE_COPY_NS, SMALL_CODE_BYTES, COMFORTABLE_BYTES);
	uint64_t room = room_for_tables(binaries);
	if (binaries->bytes > room)
		evict(binaries, now_ns - IDLE_WHEN_FULL_NS, MAX(room, 1));
	else if (binaries->bytes > COMFORTABLE_BYTES)
		evict(binaries, now_ns - IDLE_WHEN_LARGE_NS, COMFORTABLE_BYTES);
	else
		evict(binaries, now_ns - IDLE_WHEN_COMFORTABLE_NS, 0);
	bool has_dropped_copy = binaries->has_dropped_copy;
	binaries->has_dropped_copy = false;
	return has_dropped_copy;
}
