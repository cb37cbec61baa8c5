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
} styles[N_STYLES] = {
	[STYLE_FAINT] = { DEFAULT_COLOR, DEFAULT_COLOR, A_DIM, A_DIM },
	[STYLE_STRONG] = { DEFAULT_COLOR, DEFAULT_COLOR, A_BOLD, A_BOLD },
	[STYLE_BAND] = { COLOR_WHITE, COLOR_BLUE, A_BOLD, A_BOLD | A_UNDERLINE },
	[STYLE_CURSOR] = { COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE },
	[STYLE_ACCENT] = { COLOR_CYAN, DEFAULT_COLOR, A_BOLD, A_BOLD },
	[STYLE_GOOD] = { COLOR_GREEN, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[STYLE_WARM] = { COLOR_YELLOW, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[STYLE_HOT] = { COLOR_RED, DEFAULT_COLOR, A_BOLD, A_BOLD },
	[STYLE_KERNEL] = { COLOR_MAGENTA, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[STYLE_INLINED] = { COLOR_CYAN, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
};

static bool is_colored;

void prepare_styles(void)
{
	is_colored =
		wants_color() && has_colors() && start_color() == OK && use_default_colors() == OK;
	for (short style = STYLE_PLAIN + 1; is_colored && style < N_STYLES; style++)
		init_pair(style, styles[style].foreground, styles[style].background);
}

void draw_text_left(struct screen_position *at, enum style style, const char *raw, int width)
{
	width = MIN(width, COLS - at->x);
	CLEANUP(free) char *text = NULL;
	size_t size;
	FILE *out = width > 0 && at->y < LINES ? open_memstream(&text, &size) : NULL;
	if (!out)
		return;
	fprintf(out, "%*s", width - (int)text_write_cut(out, raw, TEXT_LINE, width), "");
	fclose(out);

	if (at->is_inverse)
		style = STYLE_CURSOR;
	attrset(is_colored ? COLOR_PAIR(style) | styles[style].with_color : styles[style].without);
	mvaddstr(at->y, at->x, text);
	attrset(A_NORMAL);
	at->x += width;
}

void draw_text(struct screen_position *at, enum style style, const char *raw)
{
	draw_text_left(at, style, raw, MIN(text_width(raw), (size_t)COLS));
}

void draw_text_right(struct screen_position *at, enum style style, const char *raw, int width)
{
	int used = MIN(text_width(raw), (size_t)MAX(width, 0));
	draw_text_left(at, style, "", width - used);
	draw_text_left(at, style, raw, used);
}

void draw_line_end(struct screen_position *at, enum style style)
{
	draw_text_left(at, style, "", COLS);
	*at = (struct screen_position){ .y = at->y + 1 };
}

void draw_text_lines(struct screen_position *at, enum style style, const char *raw, int limit)
{
	char *lines = strdupa(raw);
	for (char *line; (line = strtok_r(lines, "\n", &lines)) && at->y < limit;) {
		for (char *word; (word = strsep(&line, " "));) {
			if (at->x && at->x + 1 + text_width(word) > (size_t)COLS &&
			    at->y + 1 < limit)
				draw_line_end(at, STYLE_PLAIN);
			draw_text(at, style, " ");
			draw_text(at, style, word);
		}
		draw_line_end(at, STYLE_PLAIN);
	}
}
