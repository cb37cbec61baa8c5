#include "fleet/clickhouse/interruption.h"

#include "base/macro.h"

static const int endings[] = { SIGINT, SIGTERM, SIGHUP };

void interruption_hold(struct interruption *interruption)
{
	sigset_t blocked;
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	sigemptyset(&interruption->held);
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		/* One that is ignored, as under nohup, would be pending all the same. */
		struct sigaction action;
		if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL &&
		    !sigismember(&blocked, endings[i]))
			sigaddset(&interruption->held, endings[i]);
	}
	pthread_sigmask(SIG_BLOCK, &interruption->held, NULL);
}

bool interruption_is_pending(const struct interruption *interruption)
{
	sigset_t pending;
	sigpending(&pending);
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (sigismember(&interruption->held, endings[i]) &&
		    sigismember(&pending, endings[i]))
			return true;
	return false;
}

void interruption_release_cleanup(struct interruption *interruption)
{
	pthread_sigmask(SIG_UNBLOCK, &interruption->held, NULL);
}
