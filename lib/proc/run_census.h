/* Names the processes that ran before BPF followed them. */
#pragma once

#include "base/array.h"
#include "proc/host.h"
#include "proc/runs.h"

struct named_run {
	struct run_record record;
	struct run_names names;
};

/* It must outlive its job. */
struct run_census {
	struct job job;
	struct host *host;
	struct runs *runs;
	ARRAY(struct named_run) found;
	bool is_done;
};

/* Adds them to @runs, in the background. */
void run_census_start(struct run_census *census, struct host *host, struct runs *runs);
