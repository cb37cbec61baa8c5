#include "proc/listings.h"

#include <utlist.h>

enum {
	N_SMALL_PARTS = MAX_UNFINISHED_PROCESS_JOBS,
	N_PARTS = 6 * N_SMALL_PARTS,
	/* Each takes a twentieth of a second, and one that a sample needs would wait behind them.
	 */
	MAX_UNNEEDED_LARGE = 8,
};

struct listing_job {
	struct job job;
	struct listings *listings;
	struct lineage lineage;
	struct listing *listing;
	bool is_large;
	uint64_t n_begun_before; /* large readings, when it joined their queue */
	int64_t begun_ns;
	reported_mappings mappings;
};

static void run(struct job *base)
{
	struct listing_job *job = (struct listing_job *)base;
	struct request request = { .kind = REQUEST_MAPS, .lineage = job->lineage };
	struct host *host = job->listings->host;
	job->begun_ns = host->now_ns(host, CLOCK_BOOTTIME);
	CLEANUP(fclose) FILE *text = host_open_stream(host, &request);
	if (text)
		maps_parse(text, &job->mappings);
}

static void submit(struct listing_job *job)
{
	struct listings *listings = job->listings;
	job->mappings.max_bytes =
		listings->max_bytes / N_PARTS * (job->is_large ? N_PARTS - N_SMALL_PARTS : 1);
	job->mappings.gives_up = !job->is_large;
	listings->host->submit(listings->host, JOB_READS_PROCESS, &job->job);
}

static bool is_wanted(const struct listing_job *job)
{
	return process_table_wants_listing(job->listings->table, job->lineage.pids[0],
					   job->listing);
}

static void fill(const struct listing_job *job)
{
	struct listings *listings = job->listings;
	const reported_mappings *reported = &job->mappings;
	struct process *process = process_table_find(listings->table, job->lineage.pids[0]);
	CLEANUP(free) struct mapping *mappings = calloc(reported->n + 1, sizeof(*mappings));
	size_t n = mappings ? reported->n : 0;
	for (size_t i = 0; i < n; i++)
		mappings[i] = listings->adopt(listings->context, process, &reported->items[i]);
	process->has_otel_mapping |= reported->has_otel_context;
	process->otel_sought_ns = MAX(process->otel_sought_ns, job->begun_ns);
	job->listing->stack_start = reported->stack_start;
	job->listing->stack_end = reported->stack_end;
	process_table_fill_listing(listings->table, job->lineage.pids[0], job->listing, mappings, n,
				   reported->n_left_out + reported->n - n);
}

static void end(struct listing_job *job)
{
	listing_finish(job->listing);
	reported_mappings_release(&job->mappings);
	free(job);
}

static void read_next_large(struct listings *listings)
{
	for (; listings->large; listings->n_large--) {
		struct job *next = listings->large;
		DL_DELETE(listings->large, next);
		if (is_wanted((struct listing_job *)next)) {
			listings->n_large_begun++;
			submit((struct listing_job *)next);
			return;
		}
		end((struct listing_job *)next);
	}
}

static void queue_as_large(struct listing_job *job)
{
	struct listings *listings = job->listings;
	if (listings->n_large >= MAX_UNNEEDED_LARGE &&
	    process_table_defer_listing(listings->table, job->lineage.pids[0], job->listing)) {
		end(job);
		return;
	}
	reported_mappings_release(&job->mappings);
	job->is_large = true;
	job->n_begun_before = listings->n_large_begun;
	DL_APPEND(listings->large, &job->job);
	if (!listings->n_large++)
		read_next_large(listings);
}

/* One reading answers all that had been asked about its process when it began. */
static void share_with_queue(const struct listing_job *filled)
{
	struct listings *listings = filled->listings;
	struct job *queued, *next;
	DL_FOREACH_SAFE(listings->large, queued, next) {
		struct listing_job *job = (struct listing_job *)queued;
		if (job->listing->life != filled->listing->life ||
		    job->n_begun_before == listings->n_large_begun)
			continue;
		job->listing->mappings = mapping_tree_copy(&filled->listing->mappings);
		job->listing->stack_start = filled->listing->stack_start;
		job->listing->stack_end = filled->listing->stack_end;
		DL_DELETE(listings->large, queued);
		listings->n_large--;
		end(job);
	}
}

static void finish(struct job *base)
{
	struct listing_job *job = (struct listing_job *)base;
	struct listings *listings = job->listings;
	bool was_large = job->is_large;
	if (!is_wanted(job)) {
		end(job);
	} else if (!was_large && job->mappings.n_left_out) {
		queue_as_large(job);
	} else {
		fill(job);
		if (was_large)
			share_with_queue(job);
		end(job);
	}
	if (was_large && --listings->n_large)
		read_next_large(listings);
}

void listings_request(struct listings *listings, const struct lineage *lineage,
		      struct listing *listing)
{
	struct listing_job *job = malloc(sizeof(*job));
	if (!job) {
		listing_finish(listing);
		return;
	}
	*job = (struct listing_job){
		.job = { .run = run, .finish = finish, .lane = lineage->pids[0] },
		.listings = listings,
		.lineage = *lineage,
		.listing = listing,
	};
	submit(job);
}
