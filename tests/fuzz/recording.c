/* A store's file: as SQLite reads it, and as it is salvaged from its bare pages. */
#include "store/recording.h"

#include "memory_file.h"
#include "store/query.h"
#include "store/salvage/salvage.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
	if (!condition)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(close) int fd = memory_file(data, size);
	char path[64];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	CLEANUP(profile_free) struct profile *profile = NULL;
	recording_query(path, &SELECTOR_ALL, &profile);

	/* Whatever the bytes, what is salvaged is sound, or a daemon would salvage it for ever. */
	struct pages pages = pages_over(data, size);
	CLEANUP(sqlite3_close) sqlite3 *db = NULL;
	require(database_new(&db) == 0 && store_salvage(&pages, MAX_ID, db) >= 0);
	struct query query = { db, .selector = &SELECTOR_ALL, .deadline_ns = INT64_MAX,
			       .max_bytes = UINT64_MAX };
	CLEANUP(profile_free) struct profile *salvaged = NULL;
	require(query_run(&query, &salvaged) == 0);
	return 0;
}
