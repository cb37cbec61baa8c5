#include "profd-push/status.h"

#include <err.h>

#include "base/clock.h"
#include "base/text/escape.h"
#include "format/text/units.h"
#include "profd-push/sender.h"

#define GRACE_NS NS_PER_MINUTE

static int64_t lag_ns(const struct cursor *cursor, int64_t now_ns)
{
	return MAX(now_ns - cursor->sent_until_ns, 0);
}

static bool is_up_to_date(const struct cursor *cursor, int64_t now_ns)
{
	return !*cursor->error && lag_ns(cursor, now_ns) <= 2 * cursor->interval_ns + GRACE_NS;
}

void status_write(FILE *out, enum engine_id engine, const struct cursor *cursor, int64_t now_ns)
{
	fprintf(out, "%s: %s, lag %s", engines[engine].name,
		is_up_to_date(cursor, now_ns) ? "up to date" : "behind",
		duration_text(lag_ns(cursor, now_ns)).text);
	if (cursor->expired_ns)
		fprintf(out, "; %s of history expired unsent",
			duration_text(cursor->expired_ns).text);
	if (cursor->refused_samples)
		fprintf(out, "; %s samples refused", count_text(cursor->refused_samples).text);
	if (cursor->unconfirmed_samples)
		fprintf(out, ", and perhaps up to %s more",
			count_text(cursor->unconfirmed_samples).text);
	if (cursor->trimmed_samples)
		fprintf(out, "; %s samples lost a label", count_text(cursor->trimmed_samples).text);
	fputs(*cursor->error ? "; " : "", out);
	text_write(out, cursor->error, TEXT_LINE);
}

static json_t *status_json(const struct cursor *cursor, int64_t now_ns)
{
	return json_pack("{sb sI sI sI sI sI sI so?}", "up_to_date", is_up_to_date(cursor, now_ns),
			 "sent_until_ns", (json_int_t)cursor->sent_until_ns, "lag_ns",
			 (json_int_t)lag_ns(cursor, now_ns), "expired_ns",
			 (json_int_t)cursor->expired_ns, "refused_samples",
			 (json_int_t)cursor->refused_samples, "unconfirmed_samples",
			 (json_int_t)cursor->unconfirmed_samples, "trimmed_samples",
			 (json_int_t)cursor->trimmed_samples, "error",
			 *cursor->error ? text_json(cursor->error) : NULL);
}

int status_print(const struct push_settings *settings, bool as_json)
{
	int64_t now_ns = clock_ns(CLOCK_REALTIME);
	json_auto_t *all = json_object();
	bool is_well = true;
	for (enum engine_id engine = 0; engine < N_ENGINES; engine++) {
		if (!*settings->servers[engine].url)
			continue;
		struct cursor cursor;
		struct error error;
		int err = cursor_load(settings->state_directory, engines[engine].name, &cursor,
				      &error);
		is_well &= err == 0 && is_up_to_date(&cursor, now_ns);
		json_object_set_new(all, engines[engine].name,
				    err < 0 ? json_null() : status_json(&cursor, now_ns));
		if (err == -ENOENT) {
			warnx("%s: nothing has been sent yet; see 'journalctl -u profd-push'",
			      engines[engine].name);
		} else if (err < 0) {
			warnx("%s", error.message);
		} else if (!as_json) {
			status_write(stdout, engine, &cursor, now_ns);
			putchar('\n');
		}
	}
	if (as_json) {
		json_dumpf(all, stdout, JSON_INDENT(2));
		putchar('\n');
	}
	return is_well && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
