/* Finds which frames are one function, and how much of its paths each name needs. */
#include "analysis/functions/function_set.h"

/* Functions of one name are rivals only within one of these. */
enum realm {
	REALM_USER,
	REALM_KERNEL,
	REALM_INTERPRETER,
};

enum trait {
	HAS_OWN_SOURCE = 1 << 0,
	HAS_OWN_CODE = 1 << 1, /* it is not only inlined */
};

/* What frames say of their function. Their paths give way to those that stand for the files. */
struct variant {
	uint32_t name;
	uint32_t realm;
	uint32_t binary;
	uint32_t source;
	uint32_t traits;
	uint32_t id; /* 0 while it is interned */
};

/* Variants of one name. */
struct run {
	struct variant *items;
	size_t n;
};

struct builder {
	struct function_set *set;
	const struct profile *profiles[N_SIDES];
	INTERNED(struct variant) variants;
	uint32_t *functions; /* by variant's id */
};

/* The ids in the set of one profile's strings: 0 until known, and then + 1. */
struct string_ids {
	uint32_t name, binary, source;
};

static void builder_release_cleanup(struct builder *builder)
{
	INTERNED_RELEASE(&builder->variants);
	free(builder->functions);
}

static bool is_stub(const char *name)
{
	const char *mark = strrchr(name, '@');
	return mark && strcmp(mark, "@plt") == 0;
}

static int add_variant(struct builder *builder, enum call_side side,
		       const struct profile_frame *frame, struct string_ids *ids)
{
	struct function_set *set = builder->set;
	const struct profile *profile = builder->profiles[side];
	const char *name = frame->name ? profile_string(profile, frame->name) : UNKNOWN_NAME;
	bool is_interpreted = frame->kind == FRAME_INTERPRETED;
	bool has_own_source = is_interpreted || frame->flags & FRAME_OWN_SOURCE;
	uint32_t source = has_own_source ? frame->source : 0;
	uint32_t path =
		is_interpreted || is_stub(name) ? 0 : profile->files.items[frame->file].path;

	if (!ids[frame->name].name)
		ids[frame->name].name = string_table_add(&set->strings, name, strlen(name)) + 1;
	if (!ids[path].binary)
		ids[path].binary =
			path_set_add(&set->binaries, profile_string(profile, path), side) + 1;
	if (!ids[source].source)
		ids[source].source =
			path_set_add(&set->sources, profile_string(profile, source), side) + 1;
	if ((int)(ids[frame->name].name | ids[path].binary | ids[source].source) < 0)
		return -ENOMEM;
	struct variant variant = {
		.name = ids[frame->name].name - 1,
		.realm = is_interpreted		       ? REALM_INTERPRETER
			 : frame->kind == FRAME_KERNEL ? REALM_KERNEL
						       : REALM_USER,
		.binary = ids[path].binary - 1,
		.source = ids[source].source - 1,
		.traits = (has_own_source ? HAS_OWN_SOURCE : 0) |
			  (frame->kind == FRAME_INLINED ? 0 : HAS_OWN_CODE),
	};
	return INTERN(&builder->variants, &variant);
}

/* Leaves variants in by_frame. Frames count even if a filter has dropped their samples. */
static int add_variants(struct builder *builder, enum call_side side)
{
	const struct profile *profile = builder->profiles[side];
	CLEANUP(free) struct string_ids *ids = calloc(profile->strings.offsets.n, sizeof(*ids));
	uint32_t *by_frame = calloc(profile->frames.n, sizeof(*by_frame));
	builder->set->by_frame[side] = by_frame;
	if (!ids || !by_frame)
		return -ENOMEM;
	for (size_t id = 0; id < profile->nodes.n; id++)
		by_frame[profile->nodes.items[id].frame] = true;
	for (size_t id = 0; id < profile->frames.n; id++) {
		int variant = by_frame[id]
				      ? add_variant(builder, side, &profile->frames.items[id], ids)
				      : 0;
		if (variant < 0)
			return variant;
		by_frame[id] = variant;
	}
	return 0;
}

static int see_processes(struct builder *builder, enum call_side side)
{
	struct function_set *set = builder->set;
	const struct profile *profile = builder->profiles[side];
	const struct profile_node *nodes = profile->nodes.items;
	CLEANUP(free) uint32_t *last_seen = calloc(profile->nodes.n, sizeof(*last_seen));
	if (!last_seen)
		return -ENOMEM;
	for (size_t i = 0; i < profile->samples.n; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		const struct profile_labels *labels = &profile->labels.items[sample->labels];
		/* After an exec, it is another program. */
		uint32_t key[] = { labels->pid, labels->comm, side };
		uint32_t process = labels->pid ? hash_record(key, sizeof(key)) : 0;
		for (uint32_t id = sample->stack; process && id && last_seen[id] != process;
		     id = nodes[id].parent) {
			const struct variant *variant =
				&builder->variants.items[set->by_frame[side][nodes[id].frame]];
			last_seen[id] = process;
			if (path_set_see(&set->binaries, variant->binary, process) < 0 ||
			    path_set_see(&set->sources, variant->source, process) < 0)
				return -ENOMEM;
		}
	}
	return 0;
}

static int match_paths(struct builder *builder)
{
	struct function_set *set = builder->set;
	int twins = path_set_group(&set->binaries) | path_set_group(&set->sources);
	int err = MIN(twins, 0);
	for (int side = 0; twins && !err && side < N_SIDES && builder->profiles[side]; side++)
		err = see_processes(builder, side);
	if (err || path_set_finish(&set->binaries) < 0 || path_set_finish(&set->sources) < 0)
		return -ENOMEM;
	ARRAY_FOR_EACH(variant, &builder->variants) {
		variant->id = variant - builder->variants.items;
		variant->binary = set->binaries.entries.items[variant->binary].file;
		variant->source = set->sources.entries.items[variant->source].file;
	}
	return 0;
}

static int compare_paths(const struct path_set *paths, uint32_t a, uint32_t b)
{
	return a == b ? 0 : compare_path_endings(path_set_get(paths, a), path_set_get(paths, b));
}

static int compare_names(const struct variant *a, const struct variant *b)
{
	return a->name != b->name ? (int)a->name - (int)b->name : (int)a->realm - (int)b->realm;
}

/* No path comes first, and a file's bare name just before the paths that end in it. */
static int compare_variants(const void *left, const void *right, void *context)
{
	const struct variant *a = left, *b = right;
	const struct function_set *set = context;
	return compare_names(a, b) ?: compare_paths(&set->binaries, a->binary, b->binary) ?:
	       compare_paths(&set->sources, a->source, b->source);
}

/* Takes from @rest the variants that have the same @member as its first. */
#define TAKE_ALIKE(rest, member)                                                                  \
	({                                                                                        \
		struct run taken = { (rest)->items, 0 };                                          \
		while (taken.n < (rest)->n && taken.items[taken.n].member == taken.items->member) \
			taken.n++;                                                                \
		(rest)->items += taken.n;                                                         \
		(rest)->n -= taken.n;                                                             \
		taken;                                                                            \
	})

/* Builds of a program go by any name, and tools differ on the kernel's. Libraries keep theirs. */
static bool may_be_renamed(const char *path)
{
	return is_program(path) || strncmp(path, "[kernel", strlen("[kernel")) == 0;
}

static void replace_binary(struct function_set *set, struct run run, uint32_t old, uint32_t new)
{
	for (size_t i = 0; i < run.n; i++)
		if (run.items[i].binary == old)
			run.items[i].binary = new;
	qsort_r(run.items, run.n, sizeof(*run.items), compare_variants, set);
}

/* A function stays itself if one program takes another's place, or if its binary is unknown. */
static void join_binaries(struct function_set *set, struct run run)
{
	uint32_t found[BOTH_SIDES + 1] = { 0 }, n_found[BOTH_SIDES + 1] = { 0 };
	for (struct run rest = run; rest.n;) {
		uint32_t binary = TAKE_ALIKE(&rest, binary).items->binary;
		if (!may_be_renamed(path_set_get(&set->binaries, binary)))
			continue;
		uint32_t sides = set->binaries.entries.items[binary].sides;
		found[sides] = binary;
		n_found[sides]++;
	}
	if (n_found[1 << SIDE_BASE] == 1 && n_found[1 << SIDE_MAIN] == 1)
		replace_binary(set, run, found[1 << SIDE_BASE], found[1 << SIDE_MAIN]);

	struct run known = run;
	if (!TAKE_ALIKE(&known, binary).items->binary && known.n &&
	    known.items->binary == known.items[known.n - 1].binary)
		replace_binary(set, run, 0, known.items->binary);
}

static void set_source(struct run run, uint32_t source)
{
	for (size_t i = 0; i < run.n; i++)
		run.items[i].source = source;
}

static uint32_t traits_of(struct run run)
{
	uint32_t traits = 0;
	for (size_t i = 0; i < run.n; i++)
		traits |= run.items[i].traits;
	return traits;
}

static bool is_named(const struct function_set *set, struct run run, const char *name)
{
	return run.n && strcmp(basename(path_set_get(&set->sources, run.items->source)), name) == 0;
}

/* Frames that know less of their source join those that know more, if there is no choice. */
static void join_sources(const struct function_set *set, struct run run)
{
	struct run rest = run, unknown = { 0 };
	if (!rest.items->source)
		unknown = TAKE_ALIKE(&rest, source);
	while (rest.n) {
		struct run bare = TAKE_ALIKE(&rest, source), others = rest;
		const char *name = path_set_get(&set->sources, bare.items->source);
		if (!is_named(set, others, name))
			continue;
		TAKE_ALIKE(&others, source);
		if (!is_named(set, others, name))
			set_source(bare, rest.items->source);
	}
	if (unknown.n < run.n && !(traits_of(unknown) & HAS_OWN_SOURCE) &&
	    run.items[unknown.n].source == run.items[run.n - 1].source)
		set_source(unknown, run.items[run.n - 1].source);
}

/* How many components of path @id tell it from its neighbours in order, which may be 0 for none. */
static size_t count_needed(const struct path_set *paths, uint32_t before, uint32_t id,
			   uint32_t after)
{
	const char *path = path_set_get(paths, id);
	return 1 + MAX(count_shared_ending(path, path_set_get(paths, before)),
		       count_shared_ending(path, path_set_get(paths, after)));
}

/* Every program has it, with an entry point and a copy of some of libc: it is nobody's rival. */
static bool is_loader(const char *path)
{
	return strncmp(basename(path), "ld-", 3) == 0 && !is_program(path);
}

/* The binaries that have code of their own under one name. */
struct rivals {
	size_t n_programs;
	size_t n_libraries;
	size_t n_all; /* with those where it is only inlined, and the loader */
};

static void count_rival(const struct function_set *set, struct run binary, struct rivals *rivals)
{
	const char *path = path_set_get(&set->binaries, binary.items->binary);
	rivals->n_all++;
	if (*path && traits_of(binary) & HAS_OWN_CODE && !is_loader(path))
		++*(is_program(path) ? &rivals->n_programs : &rivals->n_libraries);
}

static struct function_entry describe_binary(const struct function_set *set, struct run binary,
					     size_t n_needed, struct rivals all)
{
	struct rivals own = { 0 };
	count_rival(set, binary, &own);
	bool has_rival = own.n_programs + own.n_libraries && all.n_programs + all.n_libraries > 1;
	const bool is_needed[N_NAME_SETTINGS] = {
		[NAME_BESIDE_FILE] = has_rival && n_needed > 1,
		[NAME_UNDER_PROGRAM] = has_rival && all.n_libraries,
		[NAME_ALONE] = has_rival,
		[NAME_IN_FULL] = all.n_all > 1,
	};
	struct function_entry function = { .name = binary.items->name,
					   .binary = binary.items->binary };
	for (int setting = 0; setting < N_NAME_SETTINGS; setting++)
		function.n_binary_components[setting] = is_needed[setting] ? n_needed : 0;
	return function;
}

static int add_functions(struct builder *builder, struct run binary, struct function_entry function)
{
	struct function_set *set = builder->set;
	join_sources(set, binary);
	bool shows_source = binary.items->realm == REALM_INTERPRETER ||
			    binary.items->source != binary.items[binary.n - 1].source;
	while (binary.n) {
		struct run alike = TAKE_ALIKE(&binary, source);
		uint32_t before = function.source, after = binary.n ? binary.items->source : 0;
		function.source = alike.items->source;
		function.n_source_components =
			shows_source ? count_needed(&set->sources, before, function.source, after)
				     : 0;
		for (size_t i = 0; i < alike.n; i++)
			builder->functions[alike.items[i].id] = set->functions.n;
		if (ARRAY_PUSH(&set->functions, function) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int add_name(struct builder *builder, struct run run)
{
	struct function_set *set = builder->set;
	join_binaries(set, run);
	struct rivals rivals = { 0 };
	for (struct run rest = run; rest.n;)
		count_rival(set, TAKE_ALIKE(&rest, binary), &rivals);

	int err = 0;
	for (uint32_t before = 0; !err && run.n;) {
		struct run binary = TAKE_ALIKE(&run, binary);
		size_t n_needed = count_needed(&set->binaries, before, binary.items->binary,
					       run.n ? run.items->binary : 0);
		err = add_functions(builder, binary,
				    describe_binary(set, binary, n_needed, rivals));
		before = binary.items->binary;
	}
	return err;
}

static int build(struct builder *builder)
{
	int err = 0;
	for (int side = 0; !err && side < N_SIDES && builder->profiles[side]; side++)
		err = add_variants(builder, side);
	builder->functions = calloc(builder->variants.n + 1, sizeof(*builder->functions));
	if (err || !builder->functions || match_paths(builder) < 0 || !builder->variants.items)
		return -ENOMEM;

	struct run all = { builder->variants.items, builder->variants.n };
	qsort_r(all.items, all.n, sizeof(*all.items), compare_variants, builder->set);
	while (!err && all.n) {
		struct run named = TAKE_ALIKE(&all, name);
		while (!err && named.n)
			err = add_name(builder, TAKE_ALIKE(&named, realm));
	}
	for (int side = 0; !err && side < N_SIDES && builder->profiles[side]; side++) {
		uint32_t *by_frame = builder->set->by_frame[side];
		for (size_t id = 0; id < builder->profiles[side]->frames.n; id++)
			by_frame[id] = builder->functions[by_frame[id]];
	}
	return err;
}

int function_set_new(const struct profile *profile, const struct profile *base,
		     struct function_set **ret)
{
	CLEANUP(function_set_free) struct function_set *set = calloc(1, sizeof(*set));
	if (!set)
		return -ENOMEM;
	set->binaries.has_binaries = true;
	CLEANUP(builder_release)
	struct builder builder = { .set = set, .profiles = { profile, base } };
	int err = build(&builder);
	if (err < 0)
		return err;
	*ret = TAKE(set);
	return 0;
}

void function_set_free(struct function_set *set)
{
	if (!set)
		return;
	string_table_release(&set->strings);
	path_set_release(&set->binaries);
	path_set_release(&set->sources);
	ARRAY_RELEASE(&set->functions);
	for (int side = 0; side < N_SIDES; side++)
		free(set->by_frame[side]);
	free(set);
}
