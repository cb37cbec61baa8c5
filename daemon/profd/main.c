#include <signal.h>

#include "profd/kernel_clock.h"
#include "profd/link.h"
#include "profd/monitor/monitor.h"
#include "profd/reader/namer.h"
#include "profd/reader/reader.h"
#include "profd/worker/worker.h"

int main(int argc, char **argv)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (argc == 2 && strcmp(argv[1], READER_OPTION) == 0)
		reader_main();
	if (argc == 4 && strcmp(argv[1], NAMER_OPTION) == 0)
		namer_main(argv[2], argv[3]);
	kernel_clock_init();
	if (argc == 3 && strcmp(argv[1], WORKER_OPTION) == 0)
		return worker_main((int)strtol(argv[2], NULL, 10));

	const struct options options = { argc, argv };
	int status = options_check(&options);
	return status < 0 ? monitor_main(&options) : status;
}
