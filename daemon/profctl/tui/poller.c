#include "profctl/tui/poller.h"

#include "profctl/print/heading.h"

enum {
	/* On a host that is hot already, asking takes at most a fifth of the time. */
	REST_PER_WORK = 4,
};

void poller_advance(struct poller *poller)
{
	if (!poller_is_moving(poller))
		return;
	int64_t now_ns = clock_ns(CLOCK_REALTIME);
	/* The clock may have been set back. */
	if (!poller->selection->since || poller->question.since_ns >= now_ns)
		poller->question.since_ns = MAX(now_ns - poller->window_ns, 0);
	poller->question.until_ns = now_ns;
}

int poller_ask(FILE *out, struct poller *poller, struct poller_detail detail)
{
	struct question question = poller->question;
	question.no_inline = !detail.inlined;
	if (detail.threads)
		question.filter.detail |= DETAIL_THREADS;

	int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
	struct answer fresh = { 0 };
	int status = ask_or_fail(out, &question, &fresh);
	int64_t end_ns = clock_ns(CLOCK_MONOTONIC);
	poller->due_ns = end_ns + MAX(poller->interval_ns, REST_PER_WORK * (end_ns - start_ns));
	answer_release_cleanup(status ? &fresh : &poller->answer);
	if (status == 0) {
		poller->answer = fresh;
		poller->detail = detail;
	}
	return status;
}

int poller_refresh(struct poller *poller, const struct poller_detail *detail)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	if (!out)
		return EXIT_FAILURE;
	/* Nothing may write across the screen. */
	poller->question.backend->on_progress = NULL;
	poller->question.debug.hides_downloads = true;
	int status = detail ? poller_ask(out, poller, *detail) : 0;
	if (status == 0)
		write_heading(out, &poller->answer, "");
	fclose(out);

	free(TAKE(poller->failure));
	char **shown = status ? &poller->failure : &poller->caption;
	free(*shown);
	*shown = text;
	return status;
}

void poller_release_cleanup(struct poller *poller)
{
	answer_release_cleanup(&poller->answer);
	free(poller->caption);
	free(poller->failure);
}
