/* What surrounds the rows. */
#include "profctl/tui/screen.h"

#include "base/host_name.h"
#include "format/text/units.h"
#include "profctl/tui/keys.h"

enum {
	MIN_LINES_FOR_FRAME = 8,
	KEY_NAME_WIDTH = 10,
};

static void draw_title(struct screen_position *at, const struct tui *tui, bool is_reading)
{
	const struct poller *poller = tui->poller;
	char host[HOST_NAME_MAX + 1] = "", state[64] = "";
	host_name(host, sizeof(host));
	if (is_reading)
		strcpy(state, "reading… ");
	else if (poller->failure)
		strcpy(state, "STALE ");
	else if (poller_is_moving(poller) && tui->is_paused)
		strcpy(state, "PAUSED ");
	else if (poller_is_moving(poller))
		snprintf(state, sizeof(state), "live, every %s ",
			 duration_text(poller->interval_ns).text);

	const struct backend *backend = &poller->selection->backend;
	draw_text(at, STYLE_BAND,
		  question_has_filter(&poller->question) ? " profctl top · selected samples of "
							 : " profctl top · ");
	draw_text_left(at, STYLE_BAND, backend->path ? basename(backend_name(backend)) : host,
		       COLS - at->x - (int)text_width(state));
	at->x = MAX(COLS - (int)text_width(state), 0);
	draw_text(at, STYLE_BAND, state);
	draw_line_end(at, STYLE_BAND);
}

static void draw_tabs(struct screen_position *at, const struct tui *tui)
{
	size_t current = view_stack_tab(&tui->stack), width = 0;
	for (size_t i = 0; i < N_TABS; i++)
		width += strlen(" 1 ") + strlen(tabs[i].name) + 1;
	for (size_t i = 0; i < N_TABS; i++) {
		at->is_inverse = i == current;
		draw_text(at, STYLE_ACCENT, (char[]){ ' ', (char)('1' + i), ' ', '\0' });
		if (i == current || width <= (size_t)COLS) {
			draw_text(at, STYLE_PLAIN, tabs[i].name);
			draw_text(at, STYLE_PLAIN, " ");
		}
	}
	at->is_inverse = false;
	if (tui->poller->detail.inlined && COLS - at->x > (int)strlen(" with inlined "))
		draw_text_right(at, STYLE_FAINT, "with inlined ", COLS - at->x);
	draw_line_end(at, STYLE_PLAIN);
}

static void draw_crumb(struct screen_position *at, const char *kind, const char *name)
{
	draw_text(at, STYLE_FAINT, " › ");
	draw_text(at, STYLE_FAINT, kind);
	draw_text(at, STYLE_FAINT, " ");
	draw_text(at, STYLE_STRONG, name);
}

static void draw_breadcrumbs(struct screen_position *at, struct tui *tui)
{
	static const char *const kinds[] = {
		[VIEW_LIST] = "file", [VIEW_CALLS] = "calls of", [VIEW_LINES] = "lines of"
	};
	struct view *view = current_view(&tui->stack);
	const char *key;
	json_t *value;
	json_object_foreach(view->labels, key, value)
		draw_crumb(at, key, json_string_value(value) ?: "-");
	if (view->subject)
		draw_crumb(at, kinds[view->kind], view->subject);
	if (at->x)
		draw_line_end(at, STYLE_PLAIN);
}

static void draw_help(struct screen_position *at, int limit)
{
	for (const struct binding *binding = bindings; binding->name && at->y < limit; binding++) {
		draw_text_right(at, STYLE_ACCENT, binding->name, KEY_NAME_WIDTH);
		draw_text(at, STYLE_PLAIN, "  ");
		draw_text(at, STYLE_PLAIN, binding->help);
		draw_line_end(at, STYLE_PLAIN);
	}
}

static void draw_filter(struct screen_position *at, struct tui *tui)
{
	size_t n_items = 0;
	ARRAY_FOR_EACH(row, &tui->table.rows)
		n_items += row->role != ROW_HEADING;
	char counts[128];
	snprintf(counts, sizeof(counts), "  %s of %s rows; Esc shows all", count_text(n_items).text,
		 count_text(tui->table.n_unfiltered).text);
	draw_text(at, STYLE_ACCENT, " Filter: ");
	draw_text(at, STYLE_STRONG, current_view(&tui->stack)->filter);
	draw_text(at, STYLE_CURSOR, tui->is_typing ? " " : "");
	draw_text(at, STYLE_FAINT, counts);
}

static void draw_hints(struct screen_position *at)
{
	for (const struct binding *binding = bindings; binding->hint; binding++) {
		if (at->x + strlen(binding->name) + strlen(binding->hint) + 3 > (size_t)COLS)
			break;
		draw_text(at, STYLE_PLAIN, at->x ? "  " : " ");
		draw_text(at, STYLE_ACCENT, binding->name);
		draw_text(at, STYLE_PLAIN, " ");
		draw_text(at, STYLE_FAINT, binding->hint);
	}
}

void draw_reading(const struct tui *tui)
{
	draw_title(&(struct screen_position){ 0 }, tui, true);
	refresh();
}

void draw_screen(struct tui *tui)
{
	erase();
	struct screen_position at = { 0 };
	if (LINES >= MIN_LINES_FOR_FRAME) {
		draw_title(&at, tui, false);
		draw_text_lines(&at, STYLE_HOT, tui->poller->failure ?: "", LINES / 3);
		draw_text_lines(&at, STYLE_PLAIN, tui->poller->caption ?: "", LINES / 3);
		draw_tabs(&at, tui);
		draw_breadcrumbs(&at, tui);
	}
	if (tui->shows_help)
		draw_help(&at, LINES - 1);
	else
		draw_table(&at, tui, LINES - 1);

	at = (struct screen_position){ .y = LINES - 1 };
	if (tui->shows_help)
		draw_text(&at, STYLE_FAINT, " Any key goes back. See profctl(1).");
	else if (tui->is_typing || *current_view(&tui->stack)->filter)
		draw_filter(&at, tui);
	else
		draw_hints(&at);
	refresh();
}
