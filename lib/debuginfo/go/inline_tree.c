#include "debuginfo/go/inline_tree.h"

enum {
	N_TRIED_FUNCTIONS = 64,
	MAX_CALL_SIZE = 20,
	CALL_WORK = 64, /* each is a read of the file */
	/* In moduledata, "gofunc" is word 38 in Go 1.18, and 40 from Go 1.20 to 1.26. */
	FIRST_BASE_WORD = 38,
	ABSENT = -1,
};

struct go_tree_format {
	uint32_t version; /* of the table */
	uint8_t pcdata;	  /* the number of the table of indexes */
	uint8_t funcdata; /* and that of the array */
	uint8_t size;
	/* Offsets in the runtime's inlinedCall. */
	int8_t name;
	int8_t id;
	int8_t marker; /* an instruction that has the call's position */
	int8_t line;   /* with the file before it */
};

static const struct go_tree_format formats[] = {
	/* version, pcdata, funcdata, size, name, id, marker, line */
	{ GO_1_2, 1, 2, 16, 12, ABSENT, ABSENT, 8 }, /* Go 1.9 */
	{ GO_1_2, 1, 2, 20, 12, 2, 16, 8 },	     /* Go 1.12 */
	{ GO_1_2, 2, 4, 20, 12, 2, 16, 8 },	     /* Go 1.13 */
	{ GO_1_16, 2, 3, 20, 12, 2, 16, 8 },	     { GO_1_18, 2, 3, 20, 12, 2, 16, 8 },
	{ GO_1_20, 2, 3, 16, 4, 0, 8, ABSENT },
};

static uint64_t find_array(const struct go_inline_tree *tree)
{
	const struct go_lines *table = tree->table;
	const struct go_record *record = &table->record;
	uint64_t number = tree->format->funcdata, first = table->pcdata + 4ULL * record->n_pcdata;
	/* Before functions had ids, the count took that byte. */
	if (number >= (tree->format->id == ABSENT ? record->id : record->n_funcdata))
		return 0;
	if (!go_entries_are_offsets(&table->layout)) {
		size_t word = table->image.word_size;
		return go_lines_uint(table, roundup(first, word) + number * word, word, 0);
	}
	uint32_t offset = go_lines_uint(table, first + number * 4, 4, UINT32_MAX);
	return offset == UINT32_MAX ? 0 : tree->base + offset;
}

/* Without a format, only the table of indexes is left to tell where a line is not a callee's. */
static int read_own_code(struct go_inline_tree *tree)
{
	struct go_lines *table = tree->table;
	uint8_t lowest = UINT8_MAX, highest = 0;
	for (const struct go_tree_format *f = formats; f < formats + ARRAY_SIZE(formats); f++) {
		if (f->version != table->layout.version)
			continue;
		lowest = MIN(lowest, f->pcdata);
		highest = MAX(highest, f->pcdata);
	}
	tree->indexes.n = 0;
	if (lowest != highest && table->record.n_pcdata > lowest)
		return 0;
	return go_lines_read_pcdata(table, lowest, &tree->indexes);
}

int go_inline_tree_select(struct go_inline_tree *tree)
{
	tree->address = tree->format ? find_array(tree) : 0;
	return tree->format
		       ? go_lines_read_pcdata(tree->table, tree->format->pcdata, &tree->indexes)
		       : read_own_code(tree);
}

static int32_t field_at(struct reader call, int offset, size_t size)
{
	reader_seek(&call, offset);
	return (int32_t)reader_int(&call, size);
}

bool go_inline_tree_get(const struct go_inline_tree *tree, int32_t index, struct go_call *ret)
{
	struct go_lines *table = tree->table;
	const struct go_tree_format *format = tree->format;
	if (!tree->address || index < 0 || !go_lines_spend(table, CALL_WORK))
		return false;
	uint8_t bytes[MAX_CALL_SIZE];
	struct file_range range =
		image_range(&table->image, tree->address + (uint64_t)index * format->size);
	if (range.size < format->size ||
	    source_read(&table->image.source, range.offset, bytes, format->size) < format->size)
		return false;

	struct reader fields = reader_over(bytes, format->size);
	struct go_call call = { .name = go_lines_name(table, field_at(fields, format->name, 4)) };
	if (format->marker == ABSENT) {
		call.parent = field_at(fields, 0, 4);
		call.file = field_at(fields, format->line - 4, 4);
		call.line = field_at(fields, format->line, 4);
	} else {
		uint32_t marker = field_at(fields, format->marker, 4);
		call.parent = go_steps_at(&tree->indexes, marker);
		call.file = go_steps_at(&table->files, marker);
		call.line = go_steps_at(&table->lines, marker);
	}
	if (format->id != ABSENT && tree->wrapper_id)
		call.is_wrapper = (uint8_t)field_at(fields, format->id, 1) == tree->wrapper_id;
	if (!call.name || call.parent < -1 || call.parent >= index || call.line < 0 ||
	    (format->line != ABSENT && call.line != field_at(fields, format->line, 4)))
		return false;
	*ret = call;
	return true;
}

/* Returns whether @tree's format and base fit the first functions that have calls, or -ENOMEM. */
static int fits(struct go_inline_tree *tree)
{
	struct go_lines *table = tree->table;
	const char *first_name = NULL;
	bool has_two_names = false; /* a run of zeros would read as calls of the first function */
	for (size_t i = 0, n_tried = 0; n_tried < N_TRIED_FUNCTIONS && go_lines_select(table, i);
	     i++) {
		if (!find_array(tree))
			continue;
		n_tried++;
		if (go_lines_read_positions(table) < 0 || go_inline_tree_select(tree) < 0)
			return -ENOMEM;
		ARRAY_FOR_EACH(step, &tree->indexes) {
			struct go_call call;
			if (step->value < 0)
				continue;
			if (!go_inline_tree_get(tree, step->value, &call))
				return false;
			first_name = first_name ?: call.name;
			has_two_names |= call.name != first_name;
		}
	}
	return has_two_names;
}

/* Fills @bases with distinct candidates, and returns their number or -ENOMEM. */
static int list_bases(const struct go_lines *table, uint64_t bases[GO_MODULE_WORDS])
{
	bases[0] = 0;
	if (!go_entries_are_offsets(&table->layout))
		return 1;
	uint64_t module[GO_MODULE_WORDS];
	int err = go_layout_read_module(&table->image, &table->layout, module), n = 0;
	for (size_t word = FIRST_BASE_WORD; !err && word < GO_MODULE_WORDS; word++) {
		bases[n] = module[word];
		int first = 0;
		while (bases[first] != bases[n])
			first++;
		n += first == n;
	}
	return err == -ENOMEM ? err : n;
}

/* Its number changes with the release, but it is the last, and the runtime has wrappers. */
static uint8_t find_wrapper_id(struct go_lines *table)
{
	uint8_t highest = 0;
	for (size_t i = 0; go_lines_select(table, i); i++)
		highest = MAX(highest, table->record.id);
	return highest;
}

int go_inline_tree_open(struct go_inline_tree *tree, struct go_lines *table)
{
	uint64_t bases[GO_MODULE_WORDS];
	int n_bases = list_bases(table, bases), n_fitting = 0;
	struct go_inline_tree trial_storage = { .table = table };
	CLEANUP(go_inline_tree_release) struct go_inline_tree *trial = &trial_storage;
	for (const struct go_tree_format *f = formats; f < formats + ARRAY_SIZE(formats); f++)
		for (int i = 0; f->version == table->layout.version && i < n_bases; i++) {
			trial->format = f;
			trial->base = bases[i];
			int verdict = fits(trial);
			if (verdict < 0)
				return verdict;
			if (!verdict)
				continue;
			tree->format = n_fitting++ ? NULL : f;
			tree->base = bases[i];
		}
	tree->table = table;
	tree->wrapper_id = find_wrapper_id(table);
	return MIN(n_bases, 0);
}

void go_inline_tree_release(struct go_inline_tree *tree)
{
	ARRAY_RELEASE(&tree->indexes);
}
