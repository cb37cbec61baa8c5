/* Those who wait for one thing. Its owner wakes them when it has news, and only on its own thread.
 */
#pragma once

#include <sys/queue.h>

#include "base/macro.h"

struct waiter {
	LIST_ENTRY(waiter) link;
};

/* Zeroed, it is empty. It must be empty when it is freed. */
struct wait_list {
	LIST_HEAD(waiters, waiter) waiters;
	void (*wake)(void *context, struct waiter *waiter); /* the same for all of them */
	void *context;
};

static inline bool wait_list_is_empty(const struct wait_list *list)
{
	return LIST_EMPTY(&list->waiters);
}

static inline void wait_list_add(struct wait_list *list, struct waiter *waiter,
				 void (*wake)(void *context, struct waiter *waiter), void *context)
{
	LIST_INSERT_HEAD(&list->waiters, waiter, link);
	list->wake = wake;
	list->context = context;
}

static inline void waiter_leave(struct waiter *waiter)
{
	if (waiter->link.le_prev)
		LIST_REMOVE(waiter, link);
	waiter->link.le_prev = NULL;
}

/* Takes each off the list and wakes it, in the order of their coming. They may join it again. */
static inline void wait_list_wake(struct wait_list *list)
{
	struct waiters woken = { 0 };
	for (struct waiter *waiter; (waiter = LIST_FIRST(&list->waiters));) {
		LIST_REMOVE(waiter, link);
		LIST_INSERT_HEAD(&woken, waiter, link);
	}
	for (struct waiter *waiter; (waiter = LIST_FIRST(&woken));) {
		waiter_leave(waiter);
		list->wake(list->context, waiter);
	}
}
