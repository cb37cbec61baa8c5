#include "profctl/tui/keys.h"

#include <curses.h>

#include "profctl/verbs/chosen_function.h"

#define CONTROL(letter) ((letter) - '@')

enum {
	ESCAPE = CONTROL('['),
	DELETE = 0x7f,
};

static const struct row *current_row(struct live *live)
{
	size_t cursor = current_view(&live->trail)->cursor;
	if (cursor >= live->sheet.rows.n || live->sheet.rows.items[cursor].role == ROW_HEADING)
		return NULL;
	return &live->sheet.rows.items[cursor];
}

/* Goes to the nearest row that is no heading, and looks in @direction first. */
static void move_cursor(struct live *live, ssize_t target, int direction)
{
	ssize_t n = live->sheet.rows.n;
	target = MAX(MIN(target, n - 1), 0);
	current_view(&live->trail)->cursor = 0;
	for (int tries = 0; tries < 2; tries++, direction = -direction)
		for (ssize_t i = target; i >= 0 && i < n; i += direction)
			if (live->sheet.rows.items[i].role != ROW_HEADING) {
				current_view(&live->trail)->cursor = i;
				return;
			}
}

void place_cursor(struct live *live)
{
	const struct view *view = current_view(&live->trail);
	ARRAY_FOR_EACH(row, &live->sheet.rows)
		if (view->chosen ? row->identity == view->chosen : row->role == ROW_SUBJECT) {
			move_cursor(live, row - live->sheet.rows.items, 1);
			return;
		}
	move_cursor(live, view->chosen ? view->cursor : 0, 1);
}

static int travel(struct live *live, int key)
{
	struct view *view = current_view(&live->trail);
	bool is_up =
		key == KEY_UP || key == 'k' || key == KEY_PPAGE || key == KEY_HOME || key == 'g';
	ssize_t distance = 1;
	if (key == KEY_PPAGE || key == KEY_NPAGE)
		distance = live->page_rows;
	if (key == KEY_HOME || key == KEY_END || key == 'g' || key == 'G')
		distance = live->sheet.rows.n;
	move_cursor(live, (ssize_t)view->cursor + (is_up ? -distance : distance), is_up ? -1 : 1);
	/* At the top of a list it stays at the top, whatever comes to be the hottest. */
	view->chosen = view->cursor && current_row(live) ? current_row(live)->identity : 0;
	return 0;
}

static int step_in(struct live *live, int key)
{
	struct view *view = current_view(&live->trail);
	const struct row *row = current_row(live);
	if (!row || view->kind == VIEW_LINES)
		return 0;
	enum call_identity identity = view->by->identity;
	bool is_function = identity != CALLS_NONE && identity != CALLS_BY_FILE;
	if (key == 'a' && !is_function)
		return 0;

	enum view_kind kind = !is_function			       ? VIEW_LIST
			      : key == 'a' || row->role == ROW_SUBJECT ? VIEW_LINES
								       : VIEW_CALLS;
	const struct call_tree *tree = live->sheet.tree;
	json_auto_t *labels = node_labels_json(tree, row->group, &view->by->labels);
	view->chosen = row->identity;
	live->is_stale = true;
	if (!is_function)
		return trail_push(&live->trail, kind,
				  row->function ? call_name(tree, row->function) : NULL, labels);
	CLEANUP(free)
	char *name = identity == CALLS_BY_NAME ? strdup(call_name(tree, row->function))
					       : full_name(tree, row->function);
	return name ? trail_push(&live->trail, kind, name, labels) : -ENOMEM;
}

static int step_out(struct live *live, UNUSED int key)
{
	struct view *view = current_view(&live->trail);
	if (*view->filter)
		*view->filter = '\0';
	else if (live->trail.n > 1)
		trail_pop(&live->trail);
	live->is_stale = true;
	return 0;
}

static int choose_tab(struct live *live, int key)
{
	size_t tab = trail_tab(&live->trail);
	if (key == '\t')
		tab = tab + 1 < N_TABS ? tab + 1 : 0;
	else if (key == KEY_BTAB)
		tab = (tab ?: N_TABS) - 1;
	else
		tab = key - '1';
	trail_choose_tab(&live->trail, tab);
	live->is_stale = true;
	return 0;
}

static int reorder(struct live *live, int key)
{
	bool *choice = key == 't' ? &live->order.by_total : &live->order.by_name;
	*choice = !*choice;
	current_view(&live->trail)->chosen = 0;
	live->is_stale = true;
	return 0;
}

static int toggle_inlined(struct live *live, UNUSED int key)
{
	live->wants_inlined = !live->wants_inlined;
	live->is_stale = true;
	return 0;
}

static int toggle_pause(struct live *live, UNUSED int key)
{
	live->is_paused = !live->is_paused;
	return 0;
}

static int begin_filter(struct live *live, UNUSED int key)
{
	live->is_typing = true;
	return 0;
}

static int show_help(struct live *live, UNUSED int key)
{
	live->shows_help = true;
	return 0;
}

static int quit(struct live *live, UNUSED int key)
{
	live->is_done = true;
	return 0;
}

const struct binding bindings[] = {
	{ { 'q' }, quit, "q", "quit", "quit" },
	{ { '?', KEY_F(1) }, show_help, "?", "these keys", "help" },
	{ { '\n', KEY_ENTER, KEY_RIGHT, 'l' },
	  step_in,
	  "Enter",
	  "open a row: its functions, then callers and callees, then lines",
	  "open" },
	{ { ESCAPE, KEY_LEFT, KEY_BACKSPACE, DELETE, 'h' },
	  step_out,
	  "Esc",
	  "drop the filter, or go back",
	  "back" },
	{ { 'a' }, step_in, "a", "annotate: the function's source lines", "lines" },
	{ { '/' }, begin_filter, "/", "keep only the rows that have some text", "filter" },
	{ { 't' }, reorder, "t", "rank by self, or by total with callees", "self/total" },
	{ { 's' }, reorder, "s", "sort by cost, or by name", "sort" },
	{ { 'p', ' ' }, toggle_pause, "p", "pause, or go on; the other keys still work", "pause" },
	{ { 'i' },
	  toggle_inlined,
	  "i",
	  "show or hide inlined functions, from debug files",
	  "inlined" },
	{ { '1', '2', '3', '4', '5' },
	  choose_tab,
	  "1-5",
	  "list functions, processes, threads, units or files",
	  NULL },
	{ { '\t', KEY_BTAB }, choose_tab, "Tab", "the next of those", NULL },
	{ { KEY_UP, KEY_DOWN, 'k', 'j' }, travel, "Up Down", "move; also k and j", NULL },
	{ { KEY_PPAGE, KEY_NPAGE }, travel, "PgUp PgDn", "move by a page", NULL },
	{ { KEY_HOME, KEY_END, 'g', 'G' },
	  travel,
	  "Home End",
	  "move to an end; also g and G",
	  NULL },
	{ .name = NULL },
};

static void type_filter(struct live *live, int key)
{
	struct view *view = current_view(&live->trail);
	size_t length = strlen(view->filter);
	if (key == ESCAPE || key == CONTROL('U'))
		length = 0;
	else if (key == KEY_BACKSPACE || key == DELETE || key == CONTROL('H'))
		while (length && (view->filter[--length] & 0xc0) == 0x80)
			; /* back to the first byte of a character */
	else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < FILTER_SIZE)
		view->filter[length++] = (char)key;
	view->filter[length] = '\0';
	view->chosen = 0;
	live->is_typing = key != ESCAPE && key != '\n' && key != KEY_ENTER;
	live->is_stale = true;
}

int press_key(struct live *live, int key)
{
	if (key == KEY_RESIZE || key == 0)
		return 0;
	if (key == CONTROL('L')) {
		clearok(curscr, true);
		return 0;
	}
	if (live->shows_help) {
		live->shows_help = false;
		return 0;
	}
	live->is_typing &= key != KEY_UP && key != KEY_DOWN;
	if (live->is_typing) {
		type_filter(live, key);
		return 0;
	}
	for (const struct binding *binding = bindings; binding->name; binding++)
		for (size_t i = 0; i < MAX_KEYS_PER_BINDING; i++)
			if (binding->keys[i] == key)
				return binding->act(live, key);
	return 0;
}
