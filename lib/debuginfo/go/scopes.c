#include "debuginfo/go/scopes.h"

#include "debuginfo/go/inline_tree.h"
#include "object/go_table.h"

struct filler {
	struct source_map *map;
	struct go_lines table;
	struct go_inline_tree tree;

	/* Of the selected function. */
	INTERNED(int32_t) indexes; /* of the calls seen so far, and -1 for itself... */
	ARRAY(uint32_t) scopes;	   /* ...and their scopes, or 0 */
};

static void forget_scopes(struct filler *filler)
{
	INTERNED_RELEASE(&filler->indexes);
	ARRAY_RELEASE(&filler->scopes);
}

static void filler_release_cleanup(struct filler *filler)
{
	forget_scopes(filler);
	go_inline_tree_release(&filler->tree);
	go_lines_release(&filler->table);
}

/* Returns the string for @text, or 0 if that is NULL. */
static int add_string(struct filler *filler, const char *text, size_t limit)
{
	return text ? string_table_add(&filler->map->strings, text, strnlen(text, limit)) : 0;
}

static int add_position(struct filler *filler, int32_t file, int32_t line,
			struct source_position *ret)
{
	int id = line > 0 ? add_string(filler, go_lines_file(&filler->table, file), PATH_MAX) : 0;
	if (id > 0)
		*ret = (struct source_position){ .file = id, .line = line };
	return MIN(id, 0);
}

/* A scope has no home: a name of Go's is one function, whichever files its lines are in. */
static int add_scope(struct filler *filler, uint32_t parent, const struct go_call *call)
{
	/* It is cut as the daemon cuts it, so that the function is the same where it is inlined. */
	int name = add_string(filler, call->is_wrapper ? NULL : call->name, MAX_GO_NAME_LENGTH);
	struct source_scope scope = { .parent = parent, .name = name };
	if (name < 0 || add_position(filler, call->file, call->line, &scope.call) < 0)
		return -ENOMEM;
	return ARRAY_PUSH(&filler->map->scopes, scope) ?: (int)filler->map->scopes.n - 1;
}

/* Returns the scope of the call at @index, or 0 if it or any call around it is unknown. */
// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
static int find_scope(struct filler *filler, int32_t index, int depth)
{
	int id = INTERN(&filler->indexes, &index);
	if (id < 0 || (size_t)id < filler->scopes.n)
		return id < 0 ? id : (int)filler->scopes.items[id];
	if (ARRAY_PUSH(&filler->scopes, 0) < 0)
		return -ENOMEM;

	struct go_call call = { 0 };
	int scope = 0;
	if (index == -1) {
		call.name = go_lines_name(&filler->table, filler->table.record.name);
		scope = call.name ? add_scope(filler, 0, &call) : 0;
	} else if (depth < MAX_SCOPE_DEPTH && go_inline_tree_get(&filler->tree, index, &call)) {
		int parent = find_scope(filler, call.parent, depth + 1);
		scope = parent > 0 ? add_scope(filler, parent, &call) : parent;
	}
	filler->scopes.items[id] = MAX(scope, 0);
	return scope;
}

static int fill_place(struct filler *filler, uint64_t address, struct source_place *ret)
{
	const struct go_lines *table = &filler->table;
	uint64_t offset = address - table->start;
	struct source_place place = { 0 };
	int err = add_position(filler, go_steps_at(&table->files, offset),
			       go_steps_at(&table->lines, offset), &place.position);
	/* That is padding, or C that Go's linker took in. */
	if (err < 0 || !place.position.file)
		return err;
	int scope = find_scope(filler, go_steps_at(&filler->tree.indexes, offset), 1);
	if (scope > 0)
		*ret = (struct source_place){ scope, place.position };
	return MIN(scope, 0);
}

bool has_go_table(const struct object_file *file)
{
	struct image image;
	struct go_layout layout;
	image_init(&image, file);
	return go_layout_find(&image, &layout) == 0;
}

int source_map_fill_go(struct source_map *map, const struct object_file *file,
		       struct address_list addresses)
{
	CLEANUP(filler_release) struct filler filler = { .map = map };
	struct go_lines *table = &filler.table;
	int err = go_lines_open(table, file) ?: go_inline_tree_open(&filler.tree, table);
	err = err ?: source_map_prepare(map, addresses.n);
	for (size_t i = 0; !err && i < addresses.n;) {
		if (!go_lines_select(table, go_lines_find(table, addresses.items[i]))) {
			i++;
			continue;
		}
		forget_scopes(&filler);
		err = go_lines_read_positions(table) ?: go_inline_tree_select(&filler.tree);
		for (; !err && i < addresses.n && addresses.items[i] < table->end; i++)
			err = fill_place(&filler, addresses.items[i], &map->places.items[i]);
	}
	return err;
}
