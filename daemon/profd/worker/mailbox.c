#include "profd/worker/mailbox.h"

#include <string.h>
#include <sys/eventfd.h>

#include "profd/kernel_clock.h"

void mailbox_init(struct mailbox *mailbox, int notify_fd)
{
	*mailbox = (struct mailbox){ .lock = PTHREAD_MUTEX_INITIALIZER,
				     .answered = PTHREAD_COND_INITIALIZER,
				     .notify_fd = notify_fd };
}

char *mailbox_ask(struct mailbox *mailbox)
{
	pthread_mutex_lock(&mailbox->lock);
	int64_t asked_ns = kernel_clock_ns(CLOCK_BOOTTIME);
	while (mailbox->answered_ns < asked_ns) {
		mailbox->oldest_question_ns =
			MIN(mailbox->oldest_question_ns ?: asked_ns, asked_ns);
		eventfd_write(mailbox->notify_fd, 1);
		pthread_cond_wait(&mailbox->answered, &mailbox->lock);
	}
	char *status = mailbox->status ? strdup(mailbox->status) : NULL;
	pthread_mutex_unlock(&mailbox->lock);
	return status;
}

int64_t mailbox_question(struct mailbox *mailbox)
{
	pthread_mutex_lock(&mailbox->lock);
	int64_t question_ns = mailbox->oldest_question_ns;
	pthread_mutex_unlock(&mailbox->lock);
	return question_ns;
}

/* Those who asked later wake too, and ask again. */
void mailbox_answer(struct mailbox *mailbox, int64_t until_ns, char *status)
{
	pthread_mutex_lock(&mailbox->lock);
	free(mailbox->status);
	mailbox->status = status;
	mailbox->answered_ns = until_ns;
	mailbox->oldest_question_ns = 0;
	pthread_cond_broadcast(&mailbox->answered);
	pthread_mutex_unlock(&mailbox->lock);
}
