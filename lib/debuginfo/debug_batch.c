#include "debuginfo/debug_batch.h"

/* By turn, file and address. Each pass keeps the order of equals. */
static int sort_lookups(struct debug_batch *batch)
{
	return ARRAY_SORT_BY(&batch->lookups, address) ?: ARRAY_SORT_BY(&batch->lookups, file) ?: ARRAY_SORT_BY(&batch->lookups, turn);
}

static int add_job(struct debug_batch *batch, const struct profile *profile,
		   const struct debug_lookup *first)
{
	const struct profile_file *file = &profile->files.items[first->file];
	struct debug_request request = {
		.path = profile_string(profile, file->path),
		.identity = profile_string(profile, file->build_id),
		.pid = first->pid,
		.addresses.items = batch->addresses.items + batch->addresses.n,
		.is_for_names = batch->is_for_names,
	};
	return ARRAY_PUSH(&batch->jobs,
			  (struct debug_job){ .request = request, .file = first->file });
}

int debug_batch_run(struct debug_batch *batch, const struct profile *profile,
		    const struct debug_options *options, struct notes *notes)
{
	if (!batch->lookups.n || !options->run)
		return 0;
	if (sort_lookups(batch) < 0)
		return -ENOMEM;
	/* The addresses never move, so the jobs can point at theirs. */
	if (ARRAY_RESERVE(&batch->addresses, batch->lookups.n) < 0)
		return -ENOMEM;
	ARRAY_FOR_EACH(lookup, &batch->lookups) {
		bool is_new_file =
			lookup == batch->lookups.items || lookup->file != lookup[-1].file;
		if (is_new_file && add_job(batch, profile, lookup) < 0)
			return -ENOMEM;
		lookup->job = batch->jobs.n - 1;
		struct address_list *own = &batch->jobs.items[lookup->job].request.addresses;
		if (is_new_file || lookup->address != lookup[-1].address) {
			batch->addresses.items[batch->addresses.n++] = lookup->address;
			own->n++;
		}
		lookup->place = own->n - 1;
	}
	return options->run(batch->jobs.items, batch->jobs.n, options, notes);
}

const struct debug_job *debug_batch_find(const struct debug_batch *batch, uint32_t file)
{
	ARRAY_FOR_EACH(job, &batch->jobs)
		if (job->file == file && job->state == JOB_ANSWERED)
			return job;
	return NULL;
}

void debug_batch_release(struct debug_batch *batch)
{
	ARRAY_FOR_EACH(job, &batch->jobs) {
		for (size_t i = 0; i < MAX_DOWNLOADS; i++)
			free(job->request.downloads[i]);
		source_map_release(&job->map);
	}
	ARRAY_RELEASE(&batch->jobs);
	ARRAY_RELEASE(&batch->addresses);
	ARRAY_RELEASE(&batch->lookups);
}
