#include "profctl/tui/styled_text.h"

#include "profctl/print/rows.h"

enum {
	DEFAULT_COLOR = -1
};

static const struct {
	short foreground;
	short background;
	attr_t with_color;
	attr_t without;
} inks[N_INKS] = {
	[INK_FAINT] = { DEFAULT_COLOR, DEFAULT_COLOR, A_DIM, A_DIM },
	[INK_STRONG] = { DEFAULT_COLOR, DEFAULT_COLOR, A_BOLD, A_BOLD },
	[INK_BAND] = { COLOR_WHITE, COLOR_BLUE, A_BOLD, A_BOLD | A_UNDERLINE },
	[INK_CURSOR] = { COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE },
	[INK_ACCENT] = { COLOR_CYAN, DEFAULT_COLOR, A_BOLD, A_BOLD },
	[INK_GOOD] = { COLOR_GREEN, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[INK_WARM] = { COLOR_YELLOW, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[INK_HOT] = { COLOR_RED, DEFAULT_COLOR, A_BOLD, A_BOLD },
	[INK_KERNEL] = { COLOR_MAGENTA, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[INK_INLINED] = { COLOR_CYAN, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
};

static bool is_colored;

void prepare_inks(void)
{
	is_colored =
		wants_color() && has_colors() && start_color() == OK && use_default_colors() == OK;
	for (short ink = INK_PLAIN + 1; is_colored && ink < N_INKS; ink++)
		init_pair(ink, inks[ink].foreground, inks[ink].background);
}

void pen_write_left(struct pen *pen, enum ink ink, const char *raw, int width)
{
	width = MIN(width, COLS - pen->x);
	CLEANUP(free) char *text = NULL;
	size_t size;
	FILE *out = width > 0 && pen->y < LINES ? open_memstream(&text, &size) : NULL;
	if (!out)
		return;
	fprintf(out, "%*s", width - (int)text_write_cut(out, raw, TEXT_LINE, width), "");
	fclose(out);

	if (pen->is_inverse)
		ink = INK_CURSOR;
	attrset(is_colored ? COLOR_PAIR(ink) | inks[ink].with_color : inks[ink].without);
	mvaddstr(pen->y, pen->x, text);
	attrset(A_NORMAL);
	pen->x += width;
}

void pen_write(struct pen *pen, enum ink ink, const char *raw)
{
	pen_write_left(pen, ink, raw, MIN(text_width(raw), (size_t)COLS));
}

void pen_write_right(struct pen *pen, enum ink ink, const char *raw, int width)
{
	int used = MIN(text_width(raw), (size_t)MAX(width, 0));
	pen_write_left(pen, ink, "", width - used);
	pen_write_left(pen, ink, raw, used);
}

void pen_end_line(struct pen *pen, enum ink ink)
{
	pen_write_left(pen, ink, "", COLS);
	*pen = (struct pen){ .y = pen->y + 1 };
}

void pen_write_lines(struct pen *pen, enum ink ink, const char *raw, int limit)
{
	char *lines = strdupa(raw);
	for (char *line; (line = strtok_r(lines, "\n", &lines)) && pen->y < limit;) {
		for (char *word; (word = strsep(&line, " "));) {
			if (pen->x && pen->x + 1 + text_width(word) > (size_t)COLS &&
			    pen->y + 1 < limit)
				pen_end_line(pen, INK_PLAIN);
			pen_write(pen, ink, " ");
			pen_write(pen, ink, word);
		}
		pen_end_line(pen, INK_PLAIN);
	}
}
