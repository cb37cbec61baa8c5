/* The rows, and which of their columns fit. */
#include <ctype.h>
#include <math.h>

#include "format/text/units.h"
#include "profctl/tui/screen.h"

#define WARM_SHARE 0.02
#define HOT_SHARE 0.10

enum {
	SHARE_WIDTH = 8,
	RATE_WIDTH = 9,
	BAR_WIDTH = 12,
	MAX_CELL_WIDTH = 20,
	MIN_NAME_WIDTH = 24,
	GAP = 2,
	EIGHTHS = 8,
};

/* A width of 0 leaves a column out. The name has the rest of the line. */
struct layout {
	int shares[MAX_SHARES];
	int rate;
	int bar;
	int cells[MAX_CELLS];
	double peak; /* the share of a full bar */
};

/* Grants @width if the name keeps enough of *@spare. */
static int claim(int *spare, int width)
{
	if (width > *spare)
		return 0;
	*spare -= width;
	return width;
}

static struct layout lay_out(const struct view_table *table)
{
	struct layout layout = { 0 };
	size_t widths[MAX_CELLS] = { 0 };
	ARRAY_FOR_EACH(row, &table->rows) {
		layout.peak = MAX(layout.peak, row->shares[table->main_share]);
		for (size_t i = 0; row->role != ROW_HEADING && i + 1 < table->n_cells; i++)
			if (widths[i] < MAX_CELL_WIDTH)
				widths[i] = MAX(widths[i], text_width(row->cells[i]));
	}

	int spare = COLS - SHARE_WIDTH - GAP - MIN_NAME_WIDTH;
	layout.shares[table->main_share] = SHARE_WIDTH;
	if (table->n_shares > 1)
		layout.shares[!table->main_share] = claim(&spare, SHARE_WIDTH);
	for (size_t i = 0; i + 1 < table->n_cells; i++) {
		size_t width = MAX(widths[i], strlen(table->cell_headings[i]));
		layout.cells[i] = claim(&spare, MIN(width, MAX_CELL_WIDTH) + GAP);
	}
	layout.rate = claim(&spare, RATE_WIDTH);
	/* The bar only repeats a number, so long names come first. */
	spare -= BAR_WIDTH;
	layout.bar = claim(&spare, BAR_WIDTH + GAP) ? BAR_WIDTH : 0;
	return layout;
}

struct heading {
	char text[64];
};

static struct heading heading_text(const char *word, bool is_sorted)
{
	struct heading heading;
	snprintf(heading.text, sizeof(heading.text), "%s%.50s", is_sorted ? "▾" : "", word);
	for (char *letter = heading.text; *letter; letter++)
		*letter = (char)toupper((unsigned char)*letter);
	return heading;
}

static void draw_headings(struct screen_position *at, struct tui *tui, const struct layout *layout)
{
	const struct view_table *table = &tui->table;
	const struct summary *summary = &tui->poller->answer.summary;
	bool by_name = tui->order.by_name && current_view(&tui->stack)->kind != VIEW_LINES;
	for (size_t i = 0; i < table->n_shares; i++)
		draw_text_right(
			at, STYLE_BAND,
			heading_text(table->share_headings[i], i == table->main_share && !by_name)
				.text,
			layout->shares[i]);
	draw_text_right(at, STYLE_BAND,
			has_cores(summary)	      ? "CORES"
			: unit_is_time(summary->unit) ? "TIME"
						      : "AMOUNT",
			layout->rate);
	draw_text_left(at, STYLE_BAND, "", layout->bar ? layout->bar + 2 * GAP : GAP);
	size_t name = table->n_cells - 1;
	for (size_t i = 0; i < name; i++)
		draw_text_left(at, STYLE_BAND, heading_text(table->cell_headings[i], false).text,
			       layout->cells[i]);
	draw_text(at, STYLE_BAND, heading_text(table->cell_headings[name], by_name).text);
	draw_line_end(at, STYLE_BAND);
}

static enum style heat(double share)
{
	return share >= HOT_SHARE ? STYLE_HOT : share >= WARM_SHARE ? STYLE_WARM : STYLE_GOOD;
}

static void draw_bar(struct screen_position *at, double share, const struct layout *layout)
{
	static const char *const bar_ends[EIGHTHS] = { "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	char bar[BAR_WIDTH * sizeof("█")] = "", *end = bar;
	int left = share > 0 ? (int)ceil(share / layout->peak * BAR_WIDTH * EIGHTHS) : 0;
	for (; left > 0; left -= EIGHTHS)
		end = stpcpy(end, bar_ends[MIN(left, EIGHTHS) - 1]);
	draw_text_left(at, STYLE_PLAIN, "", GAP);
	draw_text_left(at, heat(share), bar, layout->bar);
}

static void draw_name(struct screen_position *at, const struct row *row, const char *name,
		      bool shows_file)
{
	static const enum style styles[CALL_GROUP + 1] = {
		[FRAME_KERNEL] = STYLE_KERNEL,	[FRAME_INLINED] = STYLE_INLINED,
		[FRAME_JIT] = STYLE_GOOD,	[FRAME_INTERPRETED] = STYLE_GOOD,
		[FRAME_TRUNCATED] = STYLE_WARM,
	};
	enum style style = row->role == ROW_SUBJECT ? STYLE_STRONG : styles[row->kind];
	const char *ending = kind_remark(call_kind_name(row->kind));
	if (COLS - at->x < MIN_NAME_WIDTH || (row->kind == FRAME_KERNEL && shows_file))
		ending = "";
	/* Only the offset tells one unnamed function of a file from another. */
	const char *offset = strrchr(name, '+');
	if (offset && strncmp(offset, "+0x", 3) == 0 && at->x + text_width(name) > (size_t)COLS &&
	    strlen(offset) < MIN_NAME_WIDTH)
		ending = offset;
	size_t room = MAX(COLS - at->x - (int)strlen(ending), 0);
	draw_text_left(at, style, name, MIN(text_width(name), room));
	draw_text(at, ending == offset ? style : STYLE_FAINT, ending);

	char callers[48];
	int length = snprintf(callers, sizeof(callers), " < %zu caller%s", row->n_callers,
			      row->n_callers == 1 ? "" : "s");
	if (row->n_callers && at->x + length <= COLS)
		draw_text(at, STYLE_FAINT, callers);
}

static void draw_row(struct screen_position *at, const struct tui *tui, const struct row *row,
		     const struct layout *layout, bool has_cursor)
{
	const struct view_table *table = &tui->table;
	const struct summary *summary = &tui->poller->answer.summary;
	for (size_t i = 0; i < table->n_shares; i++)
		draw_text_right(at, i == table->main_share ? STYLE_STRONG : STYLE_PLAIN,
				row->shares[i] > 0 ? percent_text(row->shares[i]).text : "",
				layout->shares[i]);
	struct quantity cost =
		has_cores(summary)
			? rate_text(rate_of(row->weight, summary->covered_ns, summary->unit),
				    summary->unit)
			: weight_text(row->weight, summary->unit);
	draw_text_right(at, STYLE_PLAIN, row->weight ? cost.text : "", layout->rate);
	if (layout->bar)
		draw_bar(at, row->shares[table->main_share], layout);
	draw_text(at, STYLE_PLAIN, " ");
	at->is_inverse = has_cursor;
	draw_text(at, STYLE_PLAIN, " ");
	for (size_t i = 0; i + 1 < table->n_cells; i++) {
		draw_text_left(at, STYLE_FAINT, row->cells[i], layout->cells[i] - GAP);
		draw_text_left(at, STYLE_PLAIN, "", MIN(layout->cells[i], GAP));
	}
	size_t name = table->n_cells - 1;
	draw_name(at, row, row->cells[name],
		  name && layout->cells[name - 1] && *row->cells[name - 1] == '[');
}

static void scroll_to_cursor(struct view *view, size_t n_rows, size_t page)
{
	size_t margin = MIN(page / 4, 3);
	if (view->cursor + margin >= view->first_shown + page)
		view->first_shown = view->cursor + margin + 1 - page;
	view->first_shown = MIN(view->first_shown, view->cursor - MIN(view->cursor, margin));
	view->first_shown = MIN(view->first_shown, n_rows - MIN(n_rows, page));
}

void draw_table(struct screen_position *at, struct tui *tui, int limit)
{
	const struct view_table *table = &tui->table;
	struct view *view = current_view(&tui->stack);
	struct layout layout = lay_out(table);
	draw_headings(at, tui, &layout);
	tui->page_rows = MAX(limit - at->y, 1);
	scroll_to_cursor(view, table->rows.n, tui->page_rows);

	for (size_t i = view->first_shown; i < table->rows.n && at->y < limit; i++) {
		const struct row *row = &table->rows.items[i];
		if (row->role == ROW_HEADING) {
			draw_text(at, STYLE_ACCENT, " ");
			draw_text(at, STYLE_ACCENT, row->cells[0]);
			draw_text(at, STYLE_WARM, row->cells[1] ?: "");
		} else {
			draw_row(at, tui, row, &layout, i == view->cursor);
		}
		draw_line_end(at, STYLE_PLAIN);
	}
	if (!table->n_unfiltered && tui->poller->answer.summary.count)
		draw_text_lines(at, STYLE_FAINT, "It has no samples in this range. Esc goes back.",
				limit);
}
