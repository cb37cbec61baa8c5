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

static struct layout lay_out(const struct sheet *sheet)
{
	struct layout layout = { 0 };
	size_t widths[MAX_CELLS] = { 0 };
	ARRAY_FOR_EACH(row, &sheet->rows) {
		layout.peak = MAX(layout.peak, row->shares[sheet->main_share]);
		for (size_t i = 0; row->role != ROW_HEADING && i + 1 < sheet->n_cells; i++)
			if (widths[i] < MAX_CELL_WIDTH)
				widths[i] = MAX(widths[i], text_width(row->cells[i]));
	}

	int spare = COLS - SHARE_WIDTH - GAP - MIN_NAME_WIDTH;
	layout.shares[sheet->main_share] = SHARE_WIDTH;
	if (sheet->n_shares > 1)
		layout.shares[!sheet->main_share] = claim(&spare, SHARE_WIDTH);
	for (size_t i = 0; i + 1 < sheet->n_cells; i++) {
		size_t width = MAX(widths[i], strlen(sheet->cell_headings[i]));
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

static void draw_headings(struct pen *pen, struct live *live, const struct layout *layout)
{
	const struct sheet *sheet = &live->sheet;
	const struct summary *summary = &live->feed->answer.summary;
	bool by_name = live->order.by_name && current_view(&live->trail)->kind != VIEW_LINES;
	for (size_t i = 0; i < sheet->n_shares; i++)
		pen_write_right(
			pen, INK_BAND,
			heading_text(sheet->share_headings[i], i == sheet->main_share && !by_name)
				.text,
			layout->shares[i]);
	pen_write_right(pen, INK_BAND,
			has_cores(summary)	      ? "CORES"
			: unit_is_time(summary->unit) ? "TIME"
						      : "AMOUNT",
			layout->rate);
	pen_write_left(pen, INK_BAND, "", layout->bar ? layout->bar + 2 * GAP : GAP);
	size_t name = sheet->n_cells - 1;
	for (size_t i = 0; i < name; i++)
		pen_write_left(pen, INK_BAND, heading_text(sheet->cell_headings[i], false).text,
			       layout->cells[i]);
	pen_write(pen, INK_BAND, heading_text(sheet->cell_headings[name], by_name).text);
	pen_end_line(pen, INK_BAND);
}

static enum ink heat(double share)
{
	return share >= HOT_SHARE ? INK_HOT : share >= WARM_SHARE ? INK_WARM : INK_GOOD;
}

static void draw_bar(struct pen *pen, double share, const struct layout *layout)
{
	static const char *const blocks[EIGHTHS] = { "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	char bar[BAR_WIDTH * sizeof("█")] = "", *end = bar;
	int left = share > 0 ? (int)ceil(share / layout->peak * BAR_WIDTH * EIGHTHS) : 0;
	for (; left > 0; left -= EIGHTHS)
		end = stpcpy(end, blocks[MIN(left, EIGHTHS) - 1]);
	pen_write_left(pen, INK_PLAIN, "", GAP);
	pen_write_left(pen, heat(share), bar, layout->bar);
}

static void draw_name(struct pen *pen, const struct row *row, const char *name, bool shows_file)
{
	static const enum ink inks[CALL_GROUP + 1] = {
		[FRAME_KERNEL] = INK_KERNEL,  [FRAME_INLINED] = INK_INLINED,
		[FRAME_JIT] = INK_GOOD,	      [FRAME_INTERPRETED] = INK_GOOD,
		[FRAME_TRUNCATED] = INK_WARM,
	};
	enum ink ink = row->role == ROW_SUBJECT ? INK_STRONG : inks[row->kind];
	const char *ending = kind_remark(call_kind_name(row->kind));
	if (COLS - pen->x < MIN_NAME_WIDTH || (row->kind == FRAME_KERNEL && shows_file))
		ending = "";
	/* Only the offset tells one unnamed function of a file from another. */
	const char *offset = strrchr(name, '+');
	if (offset && strncmp(offset, "+0x", 3) == 0 && pen->x + text_width(name) > (size_t)COLS &&
	    strlen(offset) < MIN_NAME_WIDTH)
		ending = offset;
	size_t room = MAX(COLS - pen->x - (int)strlen(ending), 0);
	pen_write_left(pen, ink, name, MIN(text_width(name), room));
	pen_write(pen, ending == offset ? ink : INK_FAINT, ending);
}

static void draw_row(struct pen *pen, const struct live *live, const struct row *row,
		     const struct layout *layout, bool has_cursor)
{
	const struct sheet *sheet = &live->sheet;
	const struct summary *summary = &live->feed->answer.summary;
	for (size_t i = 0; i < sheet->n_shares; i++)
		pen_write_right(pen, i == sheet->main_share ? INK_STRONG : INK_PLAIN,
				row->shares[i] > 0 ? percent_text(row->shares[i]).text : "",
				layout->shares[i]);
	struct quantity cost =
		has_cores(summary)
			? rate_text(rate_of(row->weight, summary->covered_ns, summary->unit),
				    summary->unit)
			: weight_text(row->weight, summary->unit);
	pen_write_right(pen, INK_PLAIN, row->weight ? cost.text : "", layout->rate);
	if (layout->bar)
		draw_bar(pen, row->shares[sheet->main_share], layout);
	pen_write(pen, INK_PLAIN, " ");
	pen->is_inverse = has_cursor;
	pen_write(pen, INK_PLAIN, " ");
	for (size_t i = 0; i + 1 < sheet->n_cells; i++) {
		pen_write_left(pen, INK_FAINT, row->cells[i], layout->cells[i] - GAP);
		pen_write_left(pen, INK_PLAIN, "", MIN(layout->cells[i], GAP));
	}
	size_t name = sheet->n_cells - 1;
	draw_name(pen, row, row->cells[name],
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

void draw_sheet(struct pen *pen, struct live *live, int limit)
{
	const struct sheet *sheet = &live->sheet;
	struct view *view = current_view(&live->trail);
	struct layout layout = lay_out(sheet);
	draw_headings(pen, live, &layout);
	live->page_rows = MAX(limit - pen->y, 1);
	scroll_to_cursor(view, sheet->rows.n, live->page_rows);

	for (size_t i = view->first_shown; i < sheet->rows.n && pen->y < limit; i++) {
		const struct row *row = &sheet->rows.items[i];
		if (row->role == ROW_HEADING) {
			pen_write(pen, INK_ACCENT, " ");
			pen_write(pen, INK_ACCENT, row->cells[0]);
			pen_write(pen, INK_WARM, row->cells[1] ?: "");
		} else {
			draw_row(pen, live, row, &layout, i == view->cursor);
		}
		pen_end_line(pen, INK_PLAIN);
	}
	if (!sheet->n_unfiltered && live->feed->answer.summary.count)
		pen_write_lines(pen, INK_FAINT, "It has no samples in this range. Esc goes back.",
				limit);
}
