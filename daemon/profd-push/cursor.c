#include "profd-push/cursor.h"

#include <fcntl.h>
#include <limits.h>

#include "base/clock.h"

#define FIELDS "sI sI ss sI sI ss"

struct path {
	char text[PATH_MAX + 32];
};

static struct path path_of(const char *directory, const char *engine, const char *suffix)
{
	struct path path;
	snprintf(path.text, sizeof(path.text), "%s/%s.json%s", directory, engine, suffix);
	return path;
}

int cursor_load(const char *directory, const char *engine, struct cursor *ret, struct error *error)
{
	struct path path = path_of(directory, engine, "");
	CLEANUP(fclose) FILE *file = fopen(path.text, "re");
	int err = -errno;
	if (!file)
		return error_set(error, err, "cannot read %s: %s", path.text, strerror(-err));

	json_auto_t *json = json_loadf(file, 0, NULL);
	json_int_t until_ns, interval_ns, expired_ns, refused, unconfirmed = 0, trimmed = 0;
	const char *last_request, *message;
	if (json_unpack(json, "{" FIELDS " s?I s?I}", "sent_until_ns", &until_ns, "interval_ns",
			&interval_ns, "last_request", &last_request, "expired_ns", &expired_ns,
			"refused_samples", &refused, "error", &message, "unconfirmed_samples",
			&unconfirmed, "trimmed_samples", &trimmed) < 0 ||
	    interval_ns < NS_PER_S || interval_ns % NS_PER_S || NS_PER_HOUR % interval_ns ||
	    until_ns < 0 || until_ns > MAX_TIME_NS || until_ns % interval_ns || expired_ns < 0 ||
	    expired_ns > MAX_TIME_NS || refused < 0 || unconfirmed < 0 || trimmed < 0)
		return error_set(
			error, -EBADMSG,
			"%s is damaged; remove it, and sending begins anew, as far back as the setting backfill says",
			path.text);
	*ret = (struct cursor){ .sent_until_ns = until_ns,
				.interval_ns = interval_ns,
				.expired_ns = expired_ns,
				.refused_samples = refused,
				.unconfirmed_samples = unconfirmed,
				.trimmed_samples = trimmed };
	snprintf(ret->last_request, sizeof(ret->last_request), "%s", last_request);
	snprintf(ret->error, sizeof(ret->error), "%s", message);
	return 0;
}

int cursor_save(const char *directory, const char *engine, const struct cursor *cursor,
		struct error *error)
{
	json_auto_t *json = json_pack(
		"{" FIELDS " sI sI}", "sent_until_ns", (json_int_t)cursor->sent_until_ns,
		"interval_ns", (json_int_t)cursor->interval_ns, "last_request",
		cursor->last_request, "expired_ns", (json_int_t)cursor->expired_ns,
		"refused_samples", (json_int_t)cursor->refused_samples, "error", cursor->error,
		"unconfirmed_samples", (json_int_t)cursor->unconfirmed_samples, "trimmed_samples",
		(json_int_t)cursor->trimmed_samples);
	if (!json)
		return error_no_memory(error);

	struct path path = path_of(directory, engine, ""),
		    draft = path_of(directory, engine, ".new");
	CLEANUP(close) int folder = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	CLEANUP(fclose) FILE *file = folder < 0 ? NULL : fopen(draft.text, "we");
	if (file && json_dumpf(json, file, JSON_INDENT(1)) == 0 && fputc('\n', file) != EOF &&
	    fflush(file) == 0 && fsync(fileno(file)) == 0 && rename(draft.text, path.text) == 0 &&
	    fsync(folder) == 0)
		return 0;
	return error_set(error, -EIO, "cannot write %s: %s", path.text, strerror(errno));
}

void cursor_move(struct cursor *cursor, int64_t time_ns, int64_t interval_ns)
{
	time_ns = MAX(time_ns, 0);
	if (!cursor->interval_ns || time_ns / NS_PER_HOUR != cursor->sent_until_ns / NS_PER_HOUR)
		cursor->interval_ns = interval_ns;
	cursor->sent_until_ns = round_down(time_ns, cursor->interval_ns);
	*cursor->last_request = '\0';
}
