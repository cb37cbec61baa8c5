#include "sim.h"

/* A frame may lack its name, and a stack its outer part. Nothing may be there that was not. */
static void check_stack(struct sim *sim, const struct profile *profile, uint32_t stack,
			size_t index)
{
	struct truth *truth = &sim->truths.items[index];
	/* The innermost file of an allocation is taken for the allocator's. */
	size_t n_frames = 0, depth = truth->event == ALLOCATION;
	bool is_cut = false;
	truth->is_whole = true;
	for (; stack; stack = profile->nodes.items[stack].parent, n_frames++) {
		const struct profile_frame *frame =
			&profile->frames.items[profile->nodes.items[stack].frame];
		const char *name = profile_string(profile, frame->name);
		const char *path = profile_string(profile, profile->files.items[frame->file].path);
		is_cut = frame->kind == FRAME_TRUNCATED;
		truth->is_whole &= !is_cut && !(frame->flags & FRAME_UNNAMED);
		if (is_cut)
			continue;
		sim_expect(sim, depth < truth->depth, "sample %zu has %s beyond its root", index,
			   name);
		const struct true_frame *wanted = &truth->frames[depth++];
		sim_expect(sim, (frame->flags & FRAME_UNNAMED) || strcmp(name, wanted->name) == 0,
			   "sample %zu has %s for %s", index, name, wanted->name);
		sim_expect(sim, path[0] != '/' || path[strlen("/lib")] == '0' + wanted->library,
			   "sample %zu has %s in %s", index, wanted->name, path);
	}
	/* That of an allocation may have been its only frame. */
	sim_expect(sim, is_cut || depth == truth->depth,
		   "sample %zu lacks its root, and does not say so", index);
}

static void check_sample(struct sim *sim, const struct profile *profile,
			 const struct profile_sample *sample)
{
	const struct profile_labels *labels = &profile->labels.items[sample->labels];
	sim_expect(sim, labels->tid < sim->truths.n, "there was no sample %u", labels->tid);
	struct truth *truth = &sim->truths.items[labels->tid];
	char comm[32];
	snprintf(comm, sizeof(comm), "program%u", truth->program);
	sim_expect(sim,
		   labels->pid == truth->pid &&
			   strcmp(profile_string(profile, labels->comm), comm) == 0,
		   "sample %u has another's labels", labels->tid);
	if (sample->count)
		check_stack(sim, profile, sample->stack, labels->tid);

	int64_t time_ns = sample->time_ns - (sim_wall_ns(sim) - sim->now_ns);
	if (profile->events.items[sample->event].unit == UNIT_HELD_BYTES) {
		sim_expect(sim,
			   sample->weight == sample->count * ALLOCATION_BYTES &&
				   time_ns >= truth->time_ns - 10 * NS_PER_S,
			   "allocation %u is held with another weight, or before its time",
			   labels->tid);
		return;
	}
	sim_expect(sim, truth->event == WAIT || (time_ns == truth->time_ns && !truth->n_seen),
		   "sample %u came twice, or with another time", labels->tid);
	truth->n_seen++;
	truth->weight += sample->weight;
}

void sim_check_samples(struct sim *sim)
{
	struct profile *profile = pipeline_profile(sim->pipeline);
	ARRAY_FOR_EACH(sample, &profile->samples)
		check_sample(sim, profile, sample);
	profile->samples.n = 0;
}
