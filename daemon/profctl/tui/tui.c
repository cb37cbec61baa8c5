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

static struct feed_detail wanted_detail(struct live *live)
{
	const struct view *view = current_view(&live->trail);
	return (struct feed_detail){ .threads = view_needs_threads(view),
				     .inlined = live->wants_inlined || view->kind == VIEW_LINES };
}

static bool is_running(const struct live *live)
{
	return feed_is_moving(live->feed) && !live->is_paused;
}

/* Brings the answer and the sheet up to date. */
static int update(struct live *live)
{
	struct feed *feed = live->feed;
	struct feed_detail wanted = wanted_detail(live);
	bool is_due = is_running(live) && clock_ns(CLOCK_MONOTONIC) >= feed->due_ns;
	bool lacks_detail = live->is_stale && (wanted.inlined != feed->detail.inlined ||
					       wanted.threads > feed->detail.threads);
	if (lacks_detail)
		draw_reading(live);
	if (is_due)
		feed_advance(feed);
	if (is_due || lacks_detail)
		live->is_stale |= feed_ask_quietly(feed, wanted) == 0;
	if (!live->is_stale)
		return 0;
	live->is_stale = false;
	int status = sheet_fill(&live->sheet, feed->answer.profile, current_view(&live->trail),
				live->order);
	place_cursor(live);
	return status;
}

static int wait_ms(const struct live *live)
{
	int64_t left_ns = live->feed->due_ns - clock_ns(CLOCK_MONOTONIC);
	return is_running(live) ? MIN(MAX(left_ns / NS_PER_MS + 1, 0), MAX_WAIT_MS) : MAX_WAIT_MS;
}

/* Under nohup, no signal says so. */
static bool has_hung_up(FILE *keyboard)
{
	struct pollfd terminal = { .fd = fileno(keyboard) };
	return poll(&terminal, 1, 0) > 0;
}

static int interact(struct live *live, FILE *keyboard)
{
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	prepare_inks();
	while (!live->is_done && !has_hung_up(keyboard)) {
		int status = update(live);
		if (status)
			return status;
		draw_screen(live);
		timeout(wait_ms(live));
		int key = getch();
		if (key != ERR && press_key(live, key) < 0)
			return EXIT_FAILURE;
	}
	return 0;
}

int live_run(struct feed *feed, const struct grouping *by, bool by_total)
{
	/* Standard input may be the recording. */
	CLEANUP(fclose) FILE *keyboard = can_draw() ? fopen("/dev/tty", "re") : NULL;
	if (!keyboard)
		return LIVE_NO_TERMINAL;

	/* Debug files are too slow to read at every refresh, unless the user asks for that. */
	struct live live = { .feed = feed,
			     .order.by_total = by_total,
			     .wants_inlined = !feed_is_moving(feed) && !feed->selection->no_inline,
			     .is_stale = true };
	if (trail_push(&live.trail, VIEW_LIST, NULL, NULL) < 0)
		return FAIL_NO_MEMORY();
	current_view(&live.trail)->by = by;

	int status = feed_ask(feed, wanted_detail(&live));
	if (status == 0) {
		/* A label that passed once is no slip of the finger, even if it goes away. */
		feed->question.keys = NULL;
		feed_describe(feed);
		SCREEN *screen = newterm(NULL, stdout, keyboard);
		status = screen ? interact(&live, keyboard) : EXIT_FAILURE;
		if (screen) {
			endwin();
			delscreen(screen);
		}
		if (status)
			status = FAIL_NO_MEMORY();
	}
	sheet_release_cleanup(&live.sheet);
	trail_release_cleanup(&live.trail);
	return status;
}
