#include "profd-push/schedule.h"

#include <err.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/random.h"
#include "format/text/units.h"
#include "profd-push/status.h"

#define MAX_BACK_OFF_NS (5 * NS_PER_MINUTE)
/* So that the status stays fresh, and a step of the clock is noticed. */
#define MAX_SLEEP_NS (10 * NS_PER_S)
/* Hosts spread their requests over this, so that they do not all come in the same second. */
#define MAX_STAGGER_NS (20 * NS_PER_S)

struct turn {
	unsigned n_failures;
	int64_t retry_at_ns; /* by CLOCK_BOOTTIME */
};

/* From 0 to @ns. */
static int64_t random_part(int64_t ns, uint32_t random)
{
	return (int64_t)((__int128)ns * random >> 32);
}

int64_t back_off_ns(unsigned n_failures, int64_t retry_after_ns, uint32_t random)
{
	int64_t half_ns = MIN(NS_PER_S << MIN(n_failures - 1, 16), MAX_BACK_OFF_NS) / 2;
	return MAX(half_ns, retry_after_ns) + random_part(half_ns, random);
}

int schedule_once(struct sender *senders, size_t n)
{
	int64_t now_ns = clock_ns(CLOCK_REALTIME);
	int status = EXIT_SUCCESS;
	for (struct sender *sender = senders; sender < senders + n; sender++) {
		struct error error;
		int err = 0;
		sender_rewind(sender, now_ns);
		while (err == 0 && window_due_ns(&sender->cursor) <= now_ns)
			err = sender_advance(sender, now_ns, &error);
		if (err < 0) {
			warnx("%s: %s", engines[sender->engine].name, error.message);
			status = EXIT_FAILURE;
		}
	}
	return status;
}

static void take_turn(struct sender *sender, struct turn *turn, int64_t now_ns)
{
	struct error error;
	if (sender_advance(sender, now_ns, &error) == 0) {
		if (turn->n_failures)
			warnx("%s: sending works again", engines[sender->engine].name);
		turn->n_failures = 0;
		return;
	}
	int64_t pause_ns =
		back_off_ns(++turn->n_failures, error.retry_after_ns, (uint32_t)random_number());
	turn->retry_at_ns = clock_ns(CLOCK_BOOTTIME) + pause_ns;
	warnx("%s: %s; the lag is %s, and the next try is in %s", engines[sender->engine].name,
	      error.message, duration_text(now_ns - sender->cursor.sent_until_ns).text,
	      duration_text(pause_ns).text);
}

static void tell_systemd(const struct sender *senders, size_t n)
{
	CLEANUP(free) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	if (!out)
		return;
	for (size_t i = 0; i < n; i++) {
		fputs(i ? ". " : "", out);
		status_write(out, senders[i].engine, &senders[i].cursor, clock_ns(CLOCK_REALTIME));
	}
	if (fclose(out) == 0)
		sd_notifyf(0, "READY=1\nSTATUS=%s", text);
}

void schedule_forever(struct sender *senders, size_t n)
{
	struct turn turns[N_ENGINES] = { 0 };
	int64_t stagger_ns = random_part(MIN(senders->settings->interval_ns / 2, MAX_STAGGER_NS),
					 (uint32_t)random_number());
	for (int64_t last_boot_ns = clock_ns(CLOCK_BOOTTIME);;) {
		tell_systemd(senders, n);
		int64_t boot_ns = clock_ns(CLOCK_BOOTTIME), now_ns = clock_ns(CLOCK_REALTIME);
		int64_t sleep_ns = MAX_SLEEP_NS;
		for (size_t i = 0; i < n; i++) {
			/* What the clock now calls the last look: it may have stepped just after.
			 */
			sender_rewind(&senders[i], now_ns - (boot_ns - last_boot_ns));
			int64_t wait_ns =
				MAX(window_due_ns(&senders[i].cursor) + stagger_ns - now_ns,
				    turns[i].retry_at_ns - boot_ns);
			if (wait_ns <= 0)
				take_turn(&senders[i], &turns[i], now_ns);
			sleep_ns = MIN(sleep_ns, MAX(wait_ns, 0));
		}
		last_boot_ns = boot_ns;
		nanosleep(&(struct timespec){ sleep_ns / NS_PER_S, sleep_ns % NS_PER_S }, NULL);
	}
}
