#include "profctl/cli/progress.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/text/escape.h"

#define DELAY_NS (500 * NS_PER_MS)
#define TICK_NS (100 * NS_PER_MS)
#define ERASE_LINE "\r\033[K"

enum {
	TEXT_SIZE = 512,
	DECORATION_WIDTH = sizeof("|  1000 s"),
};

static struct {
	pid_t owner; /* 0 while there is no thread; a forked child has none either */
	pthread_t thread;
	sem_t stop;
	char text[TEXT_SIZE];
} ticker;

/* The work forks, so this takes no lock of stdio's. Returns whether it drew. */
static bool draw(const char *line)
{
	/* A background job must not write over the shell's prompt. */
	return tcgetpgrp(STDERR_FILENO) == getpgrp() &&
	       write(STDERR_FILENO, line, strlen(line)) > 0;
}

static void *tick(UNUSED void *unused)
{
	int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
	bool has_drawn = false;
	for (size_t n = 0;; n++) {
		int64_t next_ns = clock_ns(CLOCK_MONOTONIC) + (n ? TICK_NS : DELAY_NS);
		struct timespec next = { next_ns / NS_PER_S, next_ns % NS_PER_S };
		if (sem_clockwait(&ticker.stop, CLOCK_MONOTONIC, &next) == 0)
			break;
		char line[TEXT_SIZE + 64];
		snprintf(line, sizeof(line), ERASE_LINE "%c %s %lld s", "|/-\\"[n % 4], ticker.text,
			 (next_ns - start_ns) / NS_PER_S);
		has_drawn |= draw(line);
	}
	if (has_drawn)
		draw(ERASE_LINE);
	return NULL;
}

/* A line that wrapped could not be erased. */
static bool fit_text(const char *raw)
{
	struct winsize size;
	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0 || size.ws_col <= DECORATION_WIDTH)
		return false;
	CLEANUP(fclose) FILE *out = fmemopen(ticker.text, sizeof(ticker.text), "w");
	return out && text_write_cut(out, raw, TEXT_LINE, size.ws_col - DECORATION_WIDTH);
}

void progress_show(const char *work)
{
	progress_end();
	if (!work || strcmp(getenv("TERM") ?: "dumb", "dumb") == 0 || !fit_text(work))
		return;

	sigset_t all, before;
	sigfillset(&all);
	sem_init(&ticker.stop, 0, 0);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&ticker.thread, NULL, tick, NULL) == 0)
		ticker.owner = getpid();
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void progress_end(void)
{
	if (ticker.owner != getpid())
		return;
	int saved_errno = errno;
	sem_post(&ticker.stop);
	pthread_join(ticker.thread, NULL);
	sem_destroy(&ticker.stop);
	ticker.owner = 0;
	errno = saved_errno;
}
