/* The selectors that every reading verb takes. */
#pragma once

#include "analysis/functions/patterns.h"
#include "debuginfo/inlined_frames.h"
#include "profctl/verbs.h"
#include "query/source.h"

struct selection {
	struct source source;
	const char *since;
	const char *until;
	int64_t now_ns;		/* one moment for all relative times */
	struct selector filter; /* only its lists and its event count */
	struct patterns patterns;
	bool no_inline;
	struct inline_options inline_options;
};

struct selection selection_new(const struct global_options *global);

/* parse_command_line() for a reading verb, whose own @flags go into @options. */
int parse_selection(int argc, char **argv, const struct command_help *help,
		    const struct flag *flags, void *options, struct selection *selection);

/* For CLEANUP(selection_release). */
void selection_release_cleanup(struct selection *selection);

/* Whether anything but the time and the default event can rule a sample out. */
bool selection_has_filter(const struct selection *selection);

/* The value of --by. */
enum {
	MAX_KEYS = 8,
	MAX_KEYS_TEXT = 256,
};
struct key_list {
	const char *items[MAX_KEYS];
	size_t n;
	char text[MAX_KEYS_TEXT];
};
flag_parser flag_keys;
#define BY_COMM                             \
	{                                   \
		.items = { "comm" }, .n = 1 \
	}

bool lists_key(const struct key_list *keys, const char *key);

/* Whether every sample has @key, as opposed to a free-form one. */
bool is_standard_key(const char *key);
#define STANDARD_KEYS "comm, pid, thread, tid, uid, cpu, unit, cgroup, container"

/* The enum selector_detail that an answer needs in order to be grouped by @keys. */
uint32_t keys_detail(const struct key_list *keys);
