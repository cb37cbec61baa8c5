#include "profctl/tui/poller.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "profctl/print/heading.h"

enum {
	MAX_SAID_BYTES = 8192,
	/* On a host that is hot already, asking takes at most a fifth of the time. */
	REST_PER_WORK = 4,
};

void feed_advance(struct feed *feed)
{
	if (!feed_is_moving(feed))
		return;
	int64_t now_ns = clock_ns(CLOCK_REALTIME);
	/* The clock may have been set back. */
	if (!feed->selection->since || feed->question.since_ns >= now_ns)
		feed->question.since_ns = MAX(now_ns - feed->window_ns, 0);
	feed->question.until_ns = now_ns;
}

int feed_open(struct feed *feed)
{
	int status = question_from_selection(feed->selection, &feed->question);
	feed_advance(feed);
	return status;
}

int feed_ask(struct feed *feed, struct feed_detail detail)
{
	struct selection selection = *feed->selection;
	selection.no_inline = !detail.inlined;
	if (detail.threads)
		selection.filter.detail |= DETAIL_THREADS;

	int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
	struct answer fresh = { 0 };
	int status = ask(&selection, &feed->question, &fresh);
	int64_t end_ns = clock_ns(CLOCK_MONOTONIC);
	feed->due_ns = end_ns + MAX(feed->interval_ns, REST_PER_WORK * (end_ns - start_ns));
	answer_release_cleanup(status ? &fresh : &feed->answer);
	if (status == 0) {
		feed->answer = fresh;
		feed->detail = detail;
	}
	return status;
}

/* While it lasts, stderr leads to memory, and not across the screen. */
struct capture {
	int memory_fd;
	int real_fd;
};

static struct capture capture_begin(void)
{
	struct capture capture = { memfd_create("stderr", MFD_CLOEXEC),
				   fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0) };
	if (capture.real_fd >= 0)
		dup2(capture.memory_fd, STDERR_FILENO);
	return capture;
}

static void capture_end(struct capture capture, char **said)
{
	char text[MAX_SAID_BYTES];
	ssize_t size = pread(capture.memory_fd, text, sizeof(text), 0);
	free(*said);
	*said = strndup(text, MAX(size, 0));
	dup2(capture.real_fd, STDERR_FILENO);
	close_cleanup(&capture.real_fd);
	close_cleanup(&capture.memory_fd);
}

int feed_ask_quietly(struct feed *feed, struct feed_detail detail)
{
	free(TAKE(feed->failure));
	struct capture capture = capture_begin();
	int status = feed_ask(feed, detail);
	if (status == 0)
		report_open(feed->selection, &feed->answer, "");
	capture_end(capture, status ? &feed->failure : &feed->caption);
	return status;
}

void feed_describe(struct feed *feed)
{
	struct capture capture = capture_begin();
	report_open(feed->selection, &feed->answer, "");
	capture_end(capture, &feed->caption);
}

void feed_release_cleanup(struct feed *feed)
{
	answer_release_cleanup(&feed->answer);
	free(feed->caption);
	free(feed->failure);
}
