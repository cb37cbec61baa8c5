#include "profd-push/sender.h"

#include <err.h>

#include "base/clock.h"
#include "fleet/otlp.h"
#include "format/text/units.h"
#include "profd-push/spool.h"

/* For samples that were taken just before a window's end to reach the history. */
#define MAX_SETTLE_NS (5 * NS_PER_S)
/* Room for the request's time and the server's clock. */
#define AGE_MARGIN_NS (2 * NS_PER_MINUTE)

/* ClickHouse makes a part of each insert, so a backlog goes in few of them. */
#define MAX_UPLOAD_BYTES (8 * MIB)
enum {
	MAX_UPLOAD_WINDOWS = 60
};

int sender_open(struct sender *sender, enum engine_id engine, const struct push_settings *settings,
		int64_t now_ns, struct error *error)
{
	sender->engine = engine;
	sender->settings = settings;
	sender->identity = (struct host_identity){ settings->host, settings->labels };
	int err = cursor_load(settings->state_directory, engines[engine].name, &sender->cursor,
			      error);
	if (err < 0 && err != -ENOENT)
		return err;
	sender->has_begun = err == 0;
	if (!sender->has_begun)
		cursor_move(&sender->cursor, now_ns - settings->backfill_ns, settings->interval_ns);

	const struct http_options options = {
		.url = settings->servers[engine].url,
		.credentials_path = or_null(settings->servers[engine].credentials_path),
		.headers_path = or_null(settings->servers[engine].headers_path),
		.ca_path = or_null(settings->ca_path),
		.timeout_ns = settings->timeout_ns,
	};
	return http_new(&options, &sender->http, error);
}

void sender_release(struct sender *sender)
{
	http_free(TAKE(sender->http));
	upload_release_cleanup(&sender->upload);
}

static int64_t settle_ns(const struct cursor *cursor)
{
	return MIN(cursor->interval_ns, MAX_SETTLE_NS);
}

int64_t window_due_ns(const struct cursor *cursor)
{
	return cursor->sent_until_ns + cursor->interval_ns + settle_ns(cursor);
}

void sender_rewind(struct sender *sender, int64_t time_ns)
{
	if (time_ns >= sender->cursor.sent_until_ns)
		return;
	warnx("%s: the clock has stepped back, so the last %s will be sent again",
	      engines[sender->engine].name,
	      duration_text(sender->cursor.sent_until_ns - time_ns).text);
	cursor_move(&sender->cursor, time_ns, sender->settings->interval_ns);
}

static int save(const struct sender *sender, struct error *error)
{
	return sender->has_begun ? cursor_save(sender->settings->state_directory,
					       engines[sender->engine].name, &sender->cursor, error)
				 : 0;
}

/* Moves on to @time_ns, and by one window at least. @loss is why that loses history, or NULL. */
static void pass_over(struct sender *sender, int64_t time_ns, const char *loss)
{
	struct cursor *cursor = &sender->cursor;
	int64_t from_ns = cursor->sent_until_ns;
	cursor_move(cursor, MAX(time_ns, from_ns + cursor->interval_ns),
		    sender->settings->interval_ns);
	if (!loss || !sender->has_begun)
		return;
	cursor->expired_ns += cursor->sent_until_ns - from_ns;
	warnx("%s: %s of history will never be sent: %s", engines[sender->engine].name,
	      duration_text(cursor->sent_until_ns - from_ns).text, loss);
}

static int pass_gap(struct sender *sender, int64_t now_ns, struct error *error)
{
	struct time_range range = { sender->cursor.sent_until_ns,
				    now_ns - settle_ns(&sender->cursor) };
	struct gap gap;
	int err = spool_find_gap(sender->settings->socket, range, &gap, error);
	if (err == 0)
		pass_over(sender, gap.end_ns, gap.has_expired ? "profd no longer has it" : NULL);
	return err;
}

static bool is_empty(const struct profile *window)
{
	return !window->spans.n && !window->samples.n;
}

/*
 * Where a window that this one replaces may start. A lost cursor no longer tells which interval
 * those had, so the default is allowed for too.
 */
static int64_t grid_of(int64_t interval_ns)
{
	int64_t grid_ns = MIN(interval_ns, NS_PER_MINUTE);
	while (interval_ns % grid_ns || NS_PER_MINUTE % grid_ns)
		grid_ns -= NS_PER_S;
	return grid_ns;
}

/* Sends @first, and those that follow it without a gap. */
static int send_to_clickhouse(struct sender *sender, const struct profile *first, int64_t now_ns,
			      struct error *error)
{
	struct cursor next = sender->cursor;
	CLEANUP(profile_free) struct profile *later = NULL;
	const struct profile *window = first;
	for (unsigned n = 1; window && !is_empty(window); n++, window = later) {
		upload_add(&sender->upload, window, &sender->identity, grid_of(next.interval_ns),
			   clock_ns(CLOCK_REALTIME));
		cursor_move(&next, window->end_ns, sender->settings->interval_ns);
		profile_free(TAKE(later));
		/* If this fails, so will the next turn, which says why. */
		if (n < MAX_UPLOAD_WINDOWS && upload_bytes(&sender->upload) < MAX_UPLOAD_BYTES &&
		    window_due_ns(&next) <= now_ns)
			spool_read(sender->settings, &next, &later, error);
	}
	bool lacked_sums = sender->upload.lacks_sums;
	int err = upload_send(&sender->upload, sender->http, error);
	if (err < 0)
		return err;
	if (sender->upload.lacks_sums && !lacked_sums)
		warnx("clickhouse: there is no table function_sums, so the fleet's top is slow; run tables.sql again");
	sender->cursor = next;
	return 0;
}

static void count_losses(struct sender *sender, const struct verdict *verdict, const char *cause)
{
	const char *name = engines[sender->engine].name;
	sender->cursor.refused_samples += (int64_t)verdict->n_refused;
	sender->cursor.unconfirmed_samples += (int64_t)verdict->n_unconfirmed;
	if (verdict->n_unconfirmed)
		warnx("%s: %s samples were refused, and perhaps up to %s more: %s", name,
		      count_text(verdict->n_refused).text, count_text(verdict->n_unconfirmed).text,
		      cause);
	else if (verdict->n_refused)
		warnx("%s: %s samples were refused: %s", name, count_text(verdict->n_refused).text,
		      cause);
	else if (verdict->is_complaint)
		warnx("%s: all was taken, but %s", name, cause);
}

/* Sends the first few of @n @parts. Gives how many are settled, which may be none, or an error. */
static int send_batch(struct sender *sender, const struct series_part *parts, size_t n,
		      struct error *error)
{
	int64_t next_ns = sender->pace.next_ns;
	clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME,
			&(struct timespec){ next_ns / NS_PER_S, next_ns % NS_PER_S }, NULL);
	int64_t start_ns = clock_ns(CLOCK_BOOTTIME);
	n = pace_count(&sender->pace, parts, n);
	struct verdict verdict;
	int err = batch_send(engines[sender->engine].protocol, sender->http, &sender->identity,
			     or_null(sender->settings->servers[sender->engine].tenant), parts, n,
			     &verdict, error);
	pace_note(&sender->pace, parts, n, start_ns, err);
	if (err < 0)
		return err == -EMSGSIZE ? 0 : err;
	count_losses(sender, &verdict, error->message);
	for (size_t i = 0; i < n; i++)
		sender->cursor.trimmed_samples += (int64_t)parts[i].n_trimmed;
	memcpy(sender->cursor.last_request, parts[n - 1].id, UUID_SIZE);
	return save(sender, error) ?: (int)n;
}

/* A server of series cannot replace anything, so each request that it has settled is noted. */
static int send_series(struct sender *sender, const struct profile *window, UNUSED int64_t now_ns,
		       struct error *error)
{
	struct cursor *cursor = &sender->cursor;
	if (window->start_ns < cursor->sent_until_ns) {
		pass_over(sender, window->end_ns, "profd has merged it with what was sent before");
		return 0;
	}
	CLEANUP(series_plan_release) struct series_plan plan = { 0 };
	if (series_plan_make(&plan, window, &sender->identity,
			     &engines[sender->engine].protocol->style) < 0)
		return error_no_memory(error);

	size_t next = plan.parts.n;
	while (next && strcmp(plan.parts.items[next - 1].id, cursor->last_request) != 0)
		next--;
	if (!next && *cursor->last_request) {
		pass_over(sender, window->end_ns,
			  "a part of it was sent, and it has changed since");
		return 0;
	}
	while (next < plan.parts.n) {
		int n = send_batch(sender, plan.parts.items + next, plan.parts.n - next, error);
		if (n < 0)
			return n;
		next += n;
	}
	pass_over(sender, window->end_ns, NULL);
	return 0;
}

const struct engine engines[N_ENGINES] = {
	[ENGINE_CLICKHOUSE] = { "clickhouse", send_to_clickhouse, .has_max_age = false },
	[ENGINE_PYROSCOPE] = { "pyroscope", send_series, &pyroscope_protocol, .has_max_age = true },
	[ENGINE_OTLP] = { "otlp", send_series, &otlp_protocol, .has_max_age = false },
};

static int take_turn(struct sender *sender, int64_t now_ns, struct error *error)
{
	struct cursor *cursor = &sender->cursor;
	/* A window is at least its own length old when it is sent. */
	int64_t oldest_ns = MIN(now_ns - sender->settings->pyroscope_max_age_ns + AGE_MARGIN_NS,
				now_ns - 2 * cursor->interval_ns);
	CLEANUP(profile_free) struct profile *window = NULL;
	int err = spool_read(sender->settings, cursor, &window, error);
	if (!window)
		return err;
	if (is_empty(window))
		return pass_gap(sender, now_ns, error);
	if (engines[sender->engine].has_max_age && cursor->sent_until_ns < oldest_ns) {
		pass_over(sender, oldest_ns, "it is older than pyroscope-max-age");
		return 0;
	}

	/* From here on, a crash must not lead to a fresh start at another time. */
	if (!sender->has_begun) {
		sender->has_begun = true;
		err = save(sender, error);
	}
	return err ?: engines[sender->engine].send(sender, window, now_ns, error);
}

int sender_advance(struct sender *sender, int64_t now_ns, struct error *error)
{
	int err = take_turn(sender, now_ns, error);
	snprintf(sender->cursor.error, sizeof(sender->cursor.error), "%s",
		 err < 0 ? error->message : "");
	struct error unsaid;
	int save_err = save(sender, err < 0 ? &unsaid : error);
	return err ?: save_err;
}
