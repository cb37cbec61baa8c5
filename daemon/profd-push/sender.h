/*
 * Sends profd's history to one engine. The cursor moves only after the engine has taken what lies
 * before it, so a crash at any moment leads to the same windows being sent again.
 */
#pragma once

#include "fleet/clickhouse/upload.h"
#include "profd-push/cursor.h"
#include "profd-push/pace.h"
#include "profd-push/settings.h"

struct sender {
	enum engine_id engine;
	const struct push_settings *settings;
	struct host_identity identity;
	struct http *http;
	struct cursor cursor;
	bool has_begun; /* otherwise what is passed over was never due, and is not counted */
	struct upload upload;
	struct pace pace;
};

extern const struct engine {
	const char *name; /* of its cursor's file, too */
	/* Sends @window, and moves the cursor past what the engine has taken. */
	int (*send)(struct sender *sender, const struct profile *window, int64_t now_ns,
		    struct error *error);
	const struct series_protocol *protocol; /* if it keeps series */
	bool has_max_age; /* it refuses old windows, so they are passed over */
} engines[N_ENGINES];

/* @sender starts zeroed, and is released in any case. */
int sender_open(struct sender *sender, enum engine_id engine, const struct push_settings *settings,
		int64_t now_ns, struct error *error);
void sender_release(struct sender *sender);

/* When the cursor's window will be finished. */
int64_t window_due_ns(const struct cursor *cursor);

/* Sends some of the windows that were finished at @now_ns, and saves how that went. */
int sender_advance(struct sender *sender, int64_t now_ns, struct error *error);

/* The clock has stepped back, so the time since @time_ns may gain samples. */
void sender_rewind(struct sender *sender, int64_t time_ns);
