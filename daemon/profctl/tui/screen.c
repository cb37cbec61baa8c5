/* What surrounds the rows. */
#include "profctl/tui/screen.h"

#include "format/text/units.h"
#include "profctl/tui/keys.h"

enum {
	MIN_LINES_FOR_FRAME = 8,
	KEY_NAME_WIDTH = 10,
};

static void draw_title(struct pen *pen, const struct live *live, bool is_reading)
{
	const struct feed *feed = live->feed;
	char host[HOST_NAME_MAX + 1] = "", state[64] = "";
	gethostname(host, sizeof(host));
	if (is_reading)
		strcpy(state, "reading… ");
	else if (feed->failure)
		strcpy(state, "STALE ");
	else if (feed_is_moving(feed) && live->is_paused)
		strcpy(state, "PAUSED ");
	else if (feed_is_moving(feed))
		snprintf(state, sizeof(state), "live, every %s ",
			 duration_text(feed->interval_ns).text);

	const struct source *source = &feed->selection->source;
	pen_write(pen, INK_BAND,
		  selection_has_filter(feed->selection) ? " profctl top · selected samples of "
							: " profctl top · ");
	pen_write_left(pen, INK_BAND, source->path ? basename(source_name(source)) : host,
		       COLS - pen->x - (int)text_width(state));
	pen->x = MAX(COLS - (int)text_width(state), 0);
	pen_write(pen, INK_BAND, state);
	pen_end_line(pen, INK_BAND);
}

static void draw_tabs(struct pen *pen, const struct live *live)
{
	size_t current = trail_tab(&live->trail), width = 0;
	for (size_t i = 0; i < N_TABS; i++)
		width += strlen(" 1 ") + strlen(tabs[i].name) + 1;
	for (size_t i = 0; i < N_TABS; i++) {
		pen->is_inverse = i == current;
		pen_write(pen, INK_ACCENT, (char[]){ ' ', (char)('1' + i), ' ', '\0' });
		if (i == current || width <= (size_t)COLS) {
			pen_write(pen, INK_PLAIN, tabs[i].name);
			pen_write(pen, INK_PLAIN, " ");
		}
	}
	pen->is_inverse = false;
	if (live->feed->detail.inlined && COLS - pen->x > (int)strlen(" with inlined "))
		pen_write_right(pen, INK_FAINT, "with inlined ", COLS - pen->x);
	pen_end_line(pen, INK_PLAIN);
}

static void draw_crumb(struct pen *pen, const char *kind, const char *name)
{
	pen_write(pen, INK_FAINT, " › ");
	pen_write(pen, INK_FAINT, kind);
	pen_write(pen, INK_FAINT, " ");
	pen_write(pen, INK_STRONG, name);
}

static void draw_trail(struct pen *pen, struct live *live)
{
	static const char *const kinds[] = {
		[VIEW_LIST] = "file", [VIEW_CALLS] = "calls of", [VIEW_LINES] = "lines of"
	};
	struct view *view = current_view(&live->trail);
	const char *key;
	json_t *value;
	json_object_foreach(view->labels, key, value)
		draw_crumb(pen, key, json_string_value(value) ?: "-");
	if (view->subject)
		draw_crumb(pen, kinds[view->kind], view->subject);
	if (pen->x)
		pen_end_line(pen, INK_PLAIN);
}

static void draw_help(struct pen *pen, int limit)
{
	for (const struct binding *binding = bindings; binding->name && pen->y < limit; binding++) {
		pen_write_right(pen, INK_ACCENT, binding->name, KEY_NAME_WIDTH);
		pen_write(pen, INK_PLAIN, "  ");
		pen_write(pen, INK_PLAIN, binding->help);
		pen_end_line(pen, INK_PLAIN);
	}
}

static void draw_filter(struct pen *pen, struct live *live)
{
	size_t n_items = 0;
	ARRAY_FOR_EACH(row, &live->sheet.rows)
		n_items += row->role != ROW_HEADING;
	char counts[128];
	snprintf(counts, sizeof(counts), "  %s of %s rows; Esc shows all", count_text(n_items).text,
		 count_text(live->sheet.n_unfiltered).text);
	pen_write(pen, INK_ACCENT, " Filter: ");
	pen_write(pen, INK_STRONG, current_view(&live->trail)->filter);
	pen_write(pen, INK_CURSOR, live->is_typing ? " " : "");
	pen_write(pen, INK_FAINT, counts);
}

static void draw_hints(struct pen *pen)
{
	for (const struct binding *binding = bindings; binding->hint; binding++) {
		if (pen->x + strlen(binding->name) + strlen(binding->hint) + 3 > (size_t)COLS)
			break;
		pen_write(pen, INK_PLAIN, pen->x ? "  " : " ");
		pen_write(pen, INK_ACCENT, binding->name);
		pen_write(pen, INK_PLAIN, " ");
		pen_write(pen, INK_FAINT, binding->hint);
	}
}

void draw_reading(const struct live *live)
{
	draw_title(&(struct pen){ 0 }, live, true);
	refresh();
}

void draw_screen(struct live *live)
{
	erase();
	struct pen pen = { 0 };
	if (LINES >= MIN_LINES_FOR_FRAME) {
		draw_title(&pen, live, false);
		pen_write_lines(&pen, INK_HOT, live->feed->failure ?: "", LINES / 3);
		pen_write_lines(&pen, INK_PLAIN, live->feed->caption ?: "", LINES / 3);
		draw_tabs(&pen, live);
		draw_trail(&pen, live);
	}
	if (live->shows_help)
		draw_help(&pen, LINES - 1);
	else
		draw_sheet(&pen, live, LINES - 1);

	pen = (struct pen){ .y = LINES - 1 };
	if (live->shows_help)
		pen_write(&pen, INK_FAINT, " Any key goes back. See profctl(1).");
	else if (live->is_typing || *current_view(&live->trail)->filter)
		draw_filter(&pen, live);
	else
		draw_hints(&pen);
	refresh();
}
