#include "profctl/tui/keys.h"

#include <curses.h>

#include "analysis/functions/neighbours.h"

#define CONTROL(letter) ((letter) - '@')

enum {
	ESCAPE = CONTROL('['),
	DELETE = 0x7f,
};

static const struct row *current_row(struct tui *tui)
{
	size_t cursor = current_view(&tui->stack)->cursor;
	if (cursor >= tui->table.rows.n || tui->table.rows.items[cursor].role == ROW_HEADING)
		return NULL;
	return &tui->table.rows.items[cursor];
}

/* Goes to the nearest row that is no heading, and looks in @direction first. */
static void move_cursor(struct tui *tui, ssize_t target, int direction)
{
	ssize_t n = tui->table.rows.n;
	target = MAX(MIN(target, n - 1), 0);
	current_view(&tui->stack)->cursor = 0;
	for (int tries = 0; tries < 2; tries++, direction = -direction)
		for (ssize_t i = target; i >= 0 && i < n; i += direction)
			if (tui->table.rows.items[i].role != ROW_HEADING) {
				current_view(&tui->stack)->cursor = i;
				return;
			}
}

void place_cursor(struct tui *tui)
{
	const struct view *view = current_view(&tui->stack);
	ARRAY_FOR_EACH(row, &tui->table.rows)
		if (view->chosen ? row->identity == view->chosen : row->role == ROW_SUBJECT) {
			move_cursor(tui, row - tui->table.rows.items, 1);
			return;
		}
	move_cursor(tui, view->chosen ? view->cursor : 0, 1);
}

static int travel(struct tui *tui, int key)
{
	struct view *view = current_view(&tui->stack);
	bool is_up =
		key == KEY_UP || key == 'k' || key == KEY_PPAGE || key == KEY_HOME || key == 'g';
	ssize_t distance = 1;
	if (key == KEY_PPAGE || key == KEY_NPAGE)
		distance = tui->page_rows;
	if (key == KEY_HOME || key == KEY_END || key == 'g' || key == 'G')
		distance = tui->table.rows.n;
	move_cursor(tui, (ssize_t)view->cursor + (is_up ? -distance : distance), is_up ? -1 : 1);
	/* At the top of a list it stays at the top, whatever comes to be the hottest. */
	view->chosen = view->cursor && current_row(tui) ? current_row(tui)->identity : 0;
	return 0;
}

static int step_in(struct tui *tui, int key)
{
	struct view *view = current_view(&tui->stack);
	const struct row *row = current_row(tui);
	if (!row || view->kind == VIEW_LINES)
		return 0;
	enum call_identity identity = view->by->identity;
	bool is_function = identity != CALLS_NONE && identity != CALLS_BY_FILE;
	if (key == 'a' && !is_function)
		return 0;

	enum view_kind kind = !is_function			       ? VIEW_LIST
			      : key == 'a' || row->role == ROW_SUBJECT ? VIEW_LINES
								       : VIEW_CALLS;
	const struct call_tree *tree = tui->table.tree;
	json_auto_t *labels = node_labels_json(tree, row->group, &view->by->labels);
	view->chosen = row->identity;
	tui->is_stale = true;
	if (!is_function)
		return view_stack_push(&tui->stack, kind,
				       row->function ? call_name(tree, row->function) : NULL,
				       labels);
	CLEANUP(free)
	char *name = identity == CALLS_BY_NAME ? strdup(call_name(tree, row->function))
					       : call_full_name(tree, row->function);
	return name ? view_stack_push(&tui->stack, kind, name, labels) : -ENOMEM;
}

static int step_out(struct tui *tui, UNUSED int key)
{
	struct view *view = current_view(&tui->stack);
	if (*view->filter)
		*view->filter = '\0';
	else if (tui->stack.n > 1)
		view_stack_pop(&tui->stack);
	tui->is_stale = true;
	return 0;
}

static int choose_tab(struct tui *tui, int key)
{
	size_t tab = view_stack_tab(&tui->stack);
	if (key == '\t')
		tab = tab + 1 < N_TABS ? tab + 1 : 0;
	else if (key == KEY_BTAB)
		tab = (tab ?: N_TABS) - 1;
	else
		tab = key - '1';
	view_stack_choose_tab(&tui->stack, tab);
	tui->is_stale = true;
	return 0;
}

static int reorder(struct tui *tui, int key)
{
	bool *choice = key == 't' ? &tui->order.by_total : &tui->order.by_name;
	*choice = !*choice;
	current_view(&tui->stack)->chosen = 0;
	tui->is_stale = true;
	return 0;
}

static int toggle_inlined(struct tui *tui, UNUSED int key)
{
	tui->wants_inlined = !tui->wants_inlined;
	tui->is_stale = true;
	return 0;
}

static int toggle_pause(struct tui *tui, UNUSED int key)
{
	tui->is_paused = !tui->is_paused;
	return 0;
}

static int begin_filter(struct tui *tui, UNUSED int key)
{
	tui->is_typing = true;
	return 0;
}

static int show_help(struct tui *tui, UNUSED int key)
{
	tui->shows_help = true;
	return 0;
}

static int quit(struct tui *tui, UNUSED int key)
{
	tui->is_done = true;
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

static void type_filter(struct tui *tui, int key)
{
	struct view *view = current_view(&tui->stack);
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
	tui->is_typing = key != ESCAPE && key != '\n' && key != KEY_ENTER;
	tui->is_stale = true;
}

int press_key(struct tui *tui, int key)
{
	if (key == KEY_RESIZE || key == 0)
		return 0;
	if (key == CONTROL('L')) {
		clearok(curscr, true);
		return 0;
	}
	if (tui->shows_help) {
		tui->shows_help = false;
		return 0;
	}
	tui->is_typing &= key != KEY_UP && key != KEY_DOWN;
	if (tui->is_typing) {
		type_filter(tui, key);
		return 0;
	}
	for (const struct binding *binding = bindings; binding->name; binding++)
		for (size_t i = 0; i < MAX_KEYS_PER_BINDING; i++)
			if (binding->keys[i] == key)
				return binding->act(tui, key);
	return 0;
}
