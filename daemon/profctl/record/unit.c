#include "profctl/record/unit.h"

#include <fts.h>

#include "pressure/mounts.h"
#include "profctl/cli/message.h"
#include "profile/selector.h"
#include "query/similar_units.h"

enum {
	MAX_LISTED = 10
};

struct search {
	const char *wanted;
	selector_strings directories;
	struct similar_units similar;
};

static void search_release_cleanup(struct search *search)
{
	selector_strings_release(&search->directories);
}

static int consider(struct search *search, const char *directory)
{
	char unit[CGROUP_LABEL_SIZE];
	cgroup_path_unit(basename(directory), unit);
	similar_units_offer(&search->similar, unit);
	if (!unit_matches(search->wanted, unit))
		return 0;
	CLEANUP(free) char *copy = strdup(directory);
	if (!copy || ARRAY_RESERVE(&search->directories, 1) < 0)
		return -ENOMEM;
	search->directories.items[search->directories.n++] = TAKE(copy);
	return 0;
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static int walk(struct search *search, const char *top)
{
	CLEANUP(free) char *real = realpath(top, NULL);
	FTS *tree =
		real ? fts_open((char *[]){ real, NULL },
				FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, compare_entries)
		     : NULL;
	if (!tree)
		return -errno;
	int err = 0;
	for (const FTSENT *entry; !err && (entry = fts_read(tree));)
		if (entry->fts_info == FTS_D)
			err = consider(search, entry->fts_path);
	fts_close(tree);
	return err;
}

static int fail_several(const struct search *search)
{
	size_t n = search->directories.n;
	print_note("'%s' matches %zu units; name one, or give its directory to --cgroup:",
		   search->wanted, n);
	for (size_t i = 0; i < MIN(n, MAX_LISTED); i++)
		print_note("  %s", search->directories.items[i]);
	if (n > MAX_LISTED)
		print_note("  and %zu more", n - MAX_LISTED);
	return EXIT_FAILURE;
}

int unit_find_cgroup(const char *wanted, const char *within, char **ret_directory)
{
	struct cgroup_mounts mounts;
	cgroup_mounts_find("/proc", "", &mounts);
	const struct cgroup_mount *mount = &mounts.of[HIERARCHY_V2];
	const char *top = within ?: mount->directory;
	if (!within && (!*top || *mount->root))
		return FAIL(
			"a unit is recorded through cgroup v2, whose root is not mounted; give its processes to -p");
	CLEANUP(search_release) struct search search = { wanted, .similar.wanted = wanted };
	int err = walk(&search, top);
	if (err < 0)
		return FAIL("cannot look for units in %s: %s", top, strerror(-err));
	if (search.directories.n == 0)
		return FAIL("no unit '%s' is running in %s; %s", wanted, top,
			    search.similar.n ? similar_units_suggest(&search.similar).text
					     : "'systemctl --state=running' lists those that are");
	if (search.directories.n > 1)
		return fail_several(&search);
	*ret_directory = TAKE(search.directories.items[0]);
	return 0;
}
