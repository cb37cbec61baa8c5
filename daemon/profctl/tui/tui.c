#include "profctl/tui/tui.h"

#include <poll.h>

#include "profctl/cli/message.h"
#include "profctl/tui/keys.h"
#include "profctl/tui/screen.h"

/* Last, since it makes macros of common words. */
#include <term.h>

enum {
	ESCAPE_DELAY_MS = 50,
	MAX_WAIT_MS = 1000,
};

static bool can_draw(void)
{
	int reason;
	if (!isatty(STDOUT_FILENO) || setupterm(NULL, STDOUT_FILENO, &reason) != OK)
		return false;
	bool can_move = cursor_address != NULL;
	del_curterm(cur_term);
	return can_move;
}

static struct poller_detail wanted_detail(struct tui *tui)
{
	const struct view *view = current_view(&tui->stack);
	return (struct poller_detail){ .threads = view_needs_threads(view),
				       .inlined = tui->wants_inlined || view->kind == VIEW_LINES };
}

static bool is_running(const struct tui *tui)
{
	return poller_is_moving(tui->poller) && !tui->is_paused;
}

/* Brings the answer and the table up to date. Returns 0 or -ENOMEM. */
static int update(struct tui *tui)
{
	struct poller *poller = tui->poller;
	struct poller_detail wanted = wanted_detail(tui);
	bool is_due = is_running(tui) && clock_ns(CLOCK_MONOTONIC) >= poller->due_ns;
	bool lacks_detail = tui->is_stale && (wanted.inlined != poller->detail.inlined ||
					      wanted.threads > poller->detail.threads);
	if (lacks_detail)
		draw_reading(tui);
	if (is_due)
		poller_advance(poller);
	if (is_due || lacks_detail)
		tui->is_stale |= poller_refresh(poller, &wanted) == 0;
	if (!tui->is_stale)
		return 0;
	tui->is_stale = false;
	int err = view_table_fill(&tui->table, poller->answer.profile, current_view(&tui->stack),
				  tui->order);
	place_cursor(tui);
	return err;
}

static int wait_ms(const struct tui *tui)
{
	int64_t left_ns = tui->poller->due_ns - clock_ns(CLOCK_MONOTONIC);
	return is_running(tui) ? MIN(MAX(left_ns / NS_PER_MS + 1, 0), MAX_WAIT_MS) : MAX_WAIT_MS;
}

/* Under nohup, no signal says so. */
static bool has_hung_up(FILE *keyboard)
{
	struct pollfd terminal = { .fd = fileno(keyboard) };
	return poll(&terminal, 1, 0) > 0;
}

static int interact(struct tui *tui, FILE *keyboard)
{
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	prepare_styles();
	while (!tui->is_done && !has_hung_up(keyboard)) {
		if (update(tui) < 0)
			return EXIT_FAILURE;
		draw_screen(tui);
		timeout(wait_ms(tui));
		int key = getch();
		if (key != ERR && press_key(tui, key) < 0)
			return EXIT_FAILURE;
	}
	return 0;
}

int tui_run(struct poller *poller, const struct grouping *by, bool by_total)
{
	/* Standard input may be the recording. */
	CLEANUP(fclose) FILE *keyboard = can_draw() ? fopen("/dev/tty", "re") : NULL;
	if (!keyboard)
		return TUI_NO_TERMINAL;

	/* Debug files are too slow to read at every refresh, unless the user asks for that. */
	struct tui tui = { .poller = poller,
			   .order.by_total = by_total,
			   .wants_inlined =
				   !poller_is_moving(poller) && !poller->question.no_inline,
			   .is_stale = true };
	if (view_stack_push(&tui.stack, VIEW_LIST, NULL, NULL) < 0)
		return FAIL_NO_MEMORY();
	current_view(&tui.stack)->by = by;

	int status = poller_ask(stderr, poller, wanted_detail(&tui));
	if (status == 0) {
		/* A label that passed once is no slip of the finger, even if it goes away. */
		poller->question.keys = NULL;
		poller_refresh(poller, NULL);
		SCREEN *screen = newterm(NULL, stdout, keyboard);
		status = screen ? interact(&tui, keyboard) : EXIT_FAILURE;
		if (screen) {
			endwin();
			delscreen(screen);
		}
		if (status)
			status = FAIL_NO_MEMORY();
	}
	view_table_release_cleanup(&tui.table);
	view_stack_release_cleanup(&tui.stack);
	return status;
}
