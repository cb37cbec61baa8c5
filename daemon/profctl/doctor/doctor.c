/* profctl doctor: why does profd not start, or why are some stacks poor, and what mends it? */
#include "format/text/units.h"
#include "profctl/cli/message.h"
#include "profctl/doctor/host.h"
#include "profctl/doctor/stacks.h"
#include "profctl/print/rows.h"

#define MAX_LOST_SHARE 0.01

static const struct flag flags[] = {
	{ 0, "json", NULL, "print JSON", flag_true, 0 },
	{ 0 },
};

static const struct command_help help = {
	"Checks the kernel, its settings, your privileges and the daemon. With -p or any other\n"
	"selector, it also explains those samples' poor stacks, file by file. Each finding comes\n"
	"with its remedy, and the exit status is 1 if there is a problem.",
	"  profctl doctor\n"
	"  profctl doctor -p \"$(pidof nginx)\"\n"
	"  profctl doctor -i incident.profd\n",
};

static void judge_silence(const char *socket_path, int err, const struct rpc_error *error,
			  struct findings *findings)
{
	if (err == -ENOENT || err == -ECONNREFUSED) {
		add_finding(findings, LEVEL_PROBLEM, "daemon",
			    "profd is not running: nothing listens on %s.", socket_path);
		add_remedy(findings, "Run 'systemctl start profd'; if that fails, 'journalctl -u "
				     "profd' says why. 'profctl record' needs no daemon.");
		return;
	}
	add_finding(findings, LEVEL_PROBLEM, "daemon", "profd cannot be asked at %s: %s.",
		    socket_path, err == -EREMOTE ? error->message : strerror(-err));
	add_remedy(findings, err == -EACCES || err == -EPERM
				     ? "Use sudo, or join the group that owns that socket."
				     : "See 'journalctl -u profd', and restart it.");
}

static void judge_daemon(const json_t *status, struct findings *findings)
{
	const char *scope = string_field(status, "scope"),
		   *version = string_field(status, "version");
	add_finding(findings, LEVEL_OK, "daemon", "profd %s has been sampling %s%s for %s.",
		    version, *scope ? "only the cgroup " : "the whole machine", scope,
		    duration_text(count_field(status, "uptime_ns")).text);
	if (strcmp(version, PROFD_VERSION) != 0) {
		add_finding(findings, LEVEL_NOTE, "version", "This profctl is " PROFD_VERSION ".");
		add_remedy(findings, "After an upgrade, run 'systemctl restart profd'.");
	}

	judge_confinement(status, findings);

	const json_t *warnings = json_object_get(status, "warnings");
	for (size_t i = 0; i < json_array_size(warnings); i++)
		add_finding(findings, LEVEL_WARNING, "daemon-warning", "%s",
			    json_string_value(json_array_get(warnings, i)) ?: "");

	const json_t *samples = json_object_get(status, "samples");
	uint64_t lost = count_field(samples, "lost");
	double lost_share = share_of(lost, lost + count_field(samples, "kept"));
	if (lost_share >= MAX_LOST_SHARE) {
		add_finding(findings, LEVEL_WARNING, "lost", "%s of the samples were lost.",
			    percent_text(lost_share).text);
		add_remedy(findings, "'profctl status' gives the reasons. For ring-full, lower "
				     "'frequency' or 'stack-size' in /etc/profd.conf.");
	}
	uint64_t n_restarts = count_field(json_object_get(status, "worker"), "restarts");
	if (n_restarts) {
		add_finding(findings, LEVEL_WARNING, "restarts", "Restarts of the worker: %s.",
			    count_text(n_restarts).text);
		add_remedy(findings, "'journalctl -u profd' says why.");
	}
}

/* Returns whether the daemon answers. */
static bool examine_host(const char *socket_path, struct findings *findings)
{
	json_auto_t *status = NULL;
	struct rpc_error error;
	int err = rpc_status(socket_path, &status, &error);
	struct host_facts facts;
	read_host_facts(&facts);
	judge_host(&facts, status, findings);
	if (err < 0)
		judge_silence(socket_path, err, &error, findings);
	else
		judge_daemon(status, findings);
	return err == 0;
}

static void judge_absence(const struct selection *selection, struct findings *findings)
{
	const selector_numbers *pids = &selection->question.filter.pids;
	add_finding(findings, LEVEL_WARNING, "stacks", "There are no such samples to examine.");
	if (selection->backend.path)
		add_remedy(findings, "'profctl top --by pid' shows what the recording holds.");
	else if (pids->n == 1 && getpgid(pids->items[0]) < 0 && errno == ESRCH)
		add_remedy(findings,
			   "There is no process %u. If it has exited, reach back with -S.",
			   pids->items[0]);
	else if (selection->backend.own_only)
		add_remedy(findings, "If it is another user's, or setuid, use sudo.");
	else
		add_remedy(findings, "A process is sampled only while it uses a CPU, and only in "
				     "profd's scope. Try again under load, or reach back with -S.");
}

static int examine_stacks(struct selection *selection, struct findings *findings)
{
	CLEANUP(answer_release) struct answer answer = { 0 };
	/* A runtime's own frames may be the ones with a flaw. */
	selection->question.frames = FRAMES_ALL;
	int status = ask_selection(selection, NULL, STACKS_INLINED, &answer);
	if (status)
		return status;
	fputc('\n', stderr);
	if (!answer.summary.count)
		judge_absence(selection, findings);
	else if (judge_stacks(&answer, !selection->question.no_inline, findings) < 0)
		return FAIL_NO_MEMORY();
	return 0;
}

int verb_doctor(struct selection *selection, int argc, char **argv)
{
	bool as_json = false;
	int status = parse_selection(argc, argv, &help, flags, &as_json, selection);
	if (status)
		return status;

	json_auto_t *list = json_array();
	struct findings findings = { .list = list };
	bool is_selective =
		question_has_filter(&selection->question) || selection->since || selection->until;
	/* A recording may come from another machine, so this one says nothing about it. */
	if (selection->backend.path ||
	    (examine_host(selection->backend.socket_path, &findings) && is_selective))
		status = examine_stacks(selection, &findings);
	if (findings.is_incomplete)
		return FAIL_NO_MEMORY();
	if (status)
		return status;

	if (as_json)
		status = print_json(json_pack("{sO}", "findings", list));
	else
		print_findings(&findings);
	return findings.n_by_level[LEVEL_PROBLEM] ? EXIT_FAILURE : status;
}
