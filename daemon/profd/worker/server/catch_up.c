#include "profd/worker/server/catch_up.h"

#include <string.h>
#include <sys/eventfd.h>

#include "profd/kernel_clock.h"

void catch_up_init(struct catch_up *catch_up, int notify_fd)
{
	*catch_up = (struct catch_up){ .lock = PTHREAD_MUTEX_INITIALIZER,
				       .answered = PTHREAD_COND_INITIALIZER,
				       .notify_fd = notify_fd };
}

char *catch_up_ask(struct catch_up *catch_up, bool needs_measures)
{
	pthread_mutex_lock(&catch_up->lock);
	int64_t asked_ns = kernel_clock_ns(CLOCK_BOOTTIME);
	while (catch_up->answered_ns < asked_ns) {
		catch_up->oldest_question_ns =
			MIN(catch_up->oldest_question_ns ?: asked_ns, asked_ns);
		if (needs_measures)
			catch_up->measures_question_ns =
				MIN(catch_up->measures_question_ns ?: asked_ns, asked_ns);
		eventfd_write(catch_up->notify_fd, 1);
		pthread_cond_wait(&catch_up->answered, &catch_up->lock);
	}
	char *status = catch_up->status ? strdup(catch_up->status) : NULL;
	pthread_mutex_unlock(&catch_up->lock);
	return status;
}

int64_t catch_up_question(struct catch_up *catch_up)
{
	pthread_mutex_lock(&catch_up->lock);
	int64_t question_ns = catch_up->oldest_question_ns;
	pthread_mutex_unlock(&catch_up->lock);
	return question_ns;
}

int64_t catch_up_measures_question(struct catch_up *catch_up)
{
	pthread_mutex_lock(&catch_up->lock);
	int64_t question_ns = catch_up->measures_question_ns;
	pthread_mutex_unlock(&catch_up->lock);
	return question_ns;
}

/* Those who asked later wake too, and ask again. */
void catch_up_answer(struct catch_up *catch_up, int64_t until_ns, char *status)
{
	pthread_mutex_lock(&catch_up->lock);
	free(catch_up->status);
	catch_up->status = status;
	catch_up->answered_ns = until_ns;
	catch_up->oldest_question_ns = catch_up->measures_question_ns = 0;
	pthread_cond_broadcast(&catch_up->answered);
	pthread_mutex_unlock(&catch_up->lock);
}
