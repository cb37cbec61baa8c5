#include "pipeline/goroutines/wait_kinds.h"

#include <string.h>

/* In place of a caller: the function that the goroutine was started with. */
static const char FIRST_FUNCTION[] = "";

/* The first row that fits a frame decides. Names are matched by their beginnings. */
static const struct row {
	const char *kind;
	const char *function;
	const char *caller; /* or NULL for any */
} rows[] = {
	{ "other",
	  .function = "sync.(*WaitGroup).Wait" }, /* a semaphore too, but no one holds it */
	{ "lock", .function = "runtime.semacquire" },

	{ "idle", .function = "internal/poll.(*FD).Accept" },
	{ "idle", .function = "net/http.(*conn).readRequest" },
	{ "idle", "bufio.(*Reader).Peek", "net/http.(*conn).serve" },
	{ "idle", .function = "net/http.(*connReader).backgroundRead" },
	{ "idle", .function = "net/http.(*http2serverConn).readFrames" },
	{ "idle", "runtime.selectgo", "net/http.(*http2serverConn).serve" },
	{ "idle", .function = "golang.org/x/net/http2.(*Framer).ReadFrame" },
	{ "idle", .function = "runtime.block" },
	{ "idle", "runtime.chanrecv", "unique." },
	/* A client's wait counts for the goroutine that made the request. */
	{ "idle", "bufio.(*Reader).Peek", "net/http.(*persistConn).readLoop" },
	{ "idle", .function = "net/http.(*http2clientConnReadLoop).run" },
	{ "socket", "runtime.selectgo", "net/http.(*persistConn).roundTrip" },
	{ "socket", "runtime.selectgo", "net/http.(*http2ClientConn)." },
	/* A pool's workers. */
	{ "idle", "runtime.chanrecv2", FIRST_FUNCTION },
	{ "idle", "runtime.selectgo", FIRST_FUNCTION },
	{ "idle", "sync.(*Cond).Wait", FIRST_FUNCTION },

	{ "socket", .function = "runtime.netpollblock" },
	{ "sleep", .function = "time.Sleep" },
	{ "channel", .function = "runtime.chanrecv" },
	{ "channel", .function = "runtime.chansend" },
	{ "channel", .function = "runtime.selectgo" },
};

static bool begins(const char *name, const char *start)
{
	return strncmp(name, start, strlen(start)) == 0;
}

/* A go statement with arguments starts in a wrapper, which each release names in its own way. */
static bool is_first_function(const char *const *names, size_t n)
{
	if (n < 2 || n > 3 || !begins(names[n - 1], "runtime.goexit"))
		return false;
	return n == 2 || strstr(names[1], ".gowrap") || strstr(names[1], ".func") ||
	       strstr(names[1], "dwrap");
}

static bool fits(const struct row *row, const char *const *names, size_t n)
{
	if (!begins(names[0], row->function))
		return false;
	if (row->caller == FIRST_FUNCTION)
		return is_first_function(names + 1, n - 1);
	return !row->caller || (n > 1 && begins(names[1], row->caller));
}

static const char *find_kind(const char *const *names, size_t n)
{
	for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++)
		for (size_t i = 0; i < n; i++)
			if (fits(row, names + i, n - i))
				return row->kind;
	return "other";
}

static bool is_runtimes_own(const char *const *names, size_t n)
{
	for (size_t i = 0; i < n; i++)
		if (!begins(names[i], "runtime."))
			return false;
	return n && begins(names[n - 1], "runtime.goexit");
}

const char *goroutine_wait_kind(const char *const *names, size_t n, enum parked_state state)
{
	if (is_runtimes_own(names, n))
		return "idle";
	if (state == PARKED_RUNNABLE)
		return "cpu";
	const char *kind = find_kind(names, n);
	return state == PARKED_LONG && strcmp(kind, "lock") != 0 ? "idle" : kind;
}
