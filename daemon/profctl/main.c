#include <getopt.h>
#include <locale.h>
#include <string.h>

#include "profctl/cli/heap.h"
#include "profctl/cli/message.h"
#include "profctl/cli/selection.h"
#include "rpc/protocol.h"

static const struct verb {
	const char *name;
	const char *answers;
	verb_function *run;
} verbs[] = {
	{ "explain", "What went wrong?", verb_explain },
	{ "status", "Is profd healthy, and what does it cost?", verb_status },
	{ "top", "Which functions, processes or units use the CPU?", verb_top },
	{ "peek", "Who calls this function, and what does it call?", verb_peek },
	{ "annotate", "Which of its lines are hot?", verb_annotate },
	{ "query", "Which stacks are the hottest?", verb_query },
	{ "flamegraph", "Draw all the stacks as an interactive flame graph", verb_flamegraph },
	{ "timeline", "When did it start?", verb_timeline },
	{ "diff", "What changed?", verb_diff },
	{ "stats", "How good are each process's stacks?", verb_stats },
	{ "export", "Write samples for another tool, or as a recording", verb_export },
	{ "record", "Profile a command, a process or the machine, with no service", verb_record },
	{ "doctor", "Why does profd not start, or why are these stacks poor?", verb_doctor },
};

static void print_usage(FILE *out)
{
	fputs("Usage: profctl [--socket PATH | --fleet URL] VERB [OPTION]...\n\n"
	      "Asks profd, a recording or a fleet where the CPU time went.\n\nVerbs:\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		fprintf(out, "  %-11s %s\n", verbs[i].name, verbs[i].answers);
	fputs("\nOptions:\n"
	      "      --socket PATH  the daemon's socket (default: " RPC_DEFAULT_SOCKET ")\n"
	      "      --fleet URL    ask the ClickHouse that profd-push fills\n"
	      "  -h, --help         this text; 'profctl VERB --help' has a verb's options\n"
	      "      --version      the version\n"
	      "\nExamples:\n"
	      "  profctl explain --at 03:12\n"
	      "  profctl top --by unit\n"
	      "  profctl flamegraph -u nginx -S 03:10 -U 03:15 -o nginx.svg\n"
	      "  profctl diff --at 14:05 --window 30m\n"
	      "  profctl --fleet http://clickhouse:8123 top --by host,function\n"
	      "\nSee profctl(1).\n",
	      out);
}

static int run_verb(struct selection *selection, int argc, char **argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		if (strcmp(verbs[i].name, argv[0]) == 0)
			return verbs[i].run(selection, argc, argv);
	return FAIL_USAGE("there is no verb '%s'; see 'profctl --help'", argv[0]);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ "socket", required_argument, NULL, 's' },
		{ "fleet", required_argument, NULL, 'f' },
		{ "host", required_argument, NULL, 'f' },
		{ "credentials", required_argument, NULL, 'f' },
		{ "ca-file", required_argument, NULL, 'f' },
		{ 0 },
	};
	CLEANUP(selection_release) struct selection selection = selection_new();
	/* A fleet's options are passed on as the verb's own, so that a verb may refuse them. */
	CLEANUP(free) char **arguments = calloc(argc + 1, sizeof(*arguments));
	int n_arguments = 1;
	if (!arguments)
		return FAIL_NO_MEMORY();
	for (int at = 1, code; (code = getopt_long(argc, argv, "+:h", options, NULL)) >= 0;
	     at = optind)
		switch (code) {
		case 'h':
			print_usage(stdout);
			return EXIT_SUCCESS;
		case 'V':
			puts("profctl " PROFD_VERSION);
			return EXIT_SUCCESS;
		case 's':
			selection.backend.socket_path = optarg;
			break;
		case 'f':
			while (at < optind)
				arguments[n_arguments++] = argv[at++];
			break;
		case ':':
			return FAIL_USAGE("%s needs a value", argv[at]);
		default:
			return FAIL_USAGE("%.*s cannot come before the verb; see 'profctl --help'",
					  (int)strcspn(argv[at], "="), argv[at]);
		}

	if (optind == argc) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (strcmp(argv[optind], "help") != 0) {
		arguments[0] = argv[optind];
		while (++optind < argc)
			arguments[n_arguments++] = argv[optind];
		return run_verb(&selection, n_arguments, arguments);
	}
	if (optind + 1 < argc)
		return run_verb(&selection, 2, (char *[]){ argv[optind + 1], "--help", NULL });
	print_usage(stdout);
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	prepare_heap();
	/* Output is UTF-8 whatever the locale, so that a file is the same from cron or a shell. */
	setlocale(LC_CTYPE, "C.UTF-8");

	int status = run(argc, argv);
	if ((fflush(stdout) != 0 || ferror(stdout)) && status == EXIT_SUCCESS)
		return FAIL("cannot write to standard output: %s", strerror(errno));
	return status;
}
