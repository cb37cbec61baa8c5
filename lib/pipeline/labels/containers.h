/*
 * The labels container_name, pod and namespace. A container is looked up as soon as anything is
 * heard of its cgroup, while its engine's files are still there. Nothing waits for that: the
 * samples that came first get their names before they leave the live table.
 */
#pragma once

#include "proc/host.h"
#include "profile/profile.h"

enum {
	MAX_CONTAINERS = 2048,	 /* the one that was used longest ago is forgotten */
	MAX_CONTAINER_TRIES = 3, /* and then rarely, while it is in use */
	/* Of the lookups for all users' containers, which they can make up at will. */
	USER_LOOKUP_BURST = 256,
};

#define USER_LOOKUP_GAP_NS (500 * NS_PER_MS)

/* Zeroed but for the first field, it is ready. Times are CLOCK_BOOTTIME. */
struct containers {
	struct host *host;
	int64_t now_ns;
	struct container *by_cgroup;
	struct container *in_lookup; /* the oldest first */
	int64_t spent_until_ns;	     /* of the users' allowance */
};

/* Tells of a cgroup that is new, as it is when a container starts again under another name. */
void containers_see(struct containers *containers, const char *cgroup);

/* Gives @labels the names for their cgroup, if those are known yet. Returns 0 or -ENOMEM. */
int containers_name(struct containers *containers, struct profile *profile,
		    struct profile_labels *labels);

/* Does that for the samples of @profile that lack them. */
void containers_name_samples(struct containers *containers, struct profile *profile);

/* Whether the lookups that began by @time_ns have ended, or are no longer worth the wait. */
bool containers_have_settled(const struct containers *containers, int64_t time_ns);

/* Tries again for those that have no name. To be called every few seconds. */
void containers_retry(struct containers *containers);

struct container_counts {
	size_t n_named, n_unnamed;
};

struct container_counts containers_count(const struct containers *containers);
