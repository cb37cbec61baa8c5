/* How far behind each engine is, and what it has missed. */
#pragma once

#include "profd-push/cursor.h"
#include "profd-push/settings.h"

/* One line, without its end. */
void status_write(FILE *out, enum engine_id engine, const struct cursor *cursor, int64_t now_ns);

/* Prints what the cursors on the disk say. Gives an exit status: 0 only if all are up to date. */
int status_print(const struct push_settings *settings, bool as_json);
