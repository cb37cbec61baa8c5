/* profctl explain: what went wrong. */
#include "base/host_name.h"
#include "base/text/escape.h"
#include "explain/page.h"
#include "explain/words/sentences.h"
#include "explain/words/subject_title.h"
#include "profctl/cli/message.h"
#include "profctl/cli/progress.h"
#include "profctl/print/output.h"
#include "profctl/print/rows.h"

#define DEFAULT_RANGE_NS (15 * NS_PER_MINUTE)
#define AFTER_MOMENT_NS \
	(5 * NS_PER_MINUTE) /* an alert comes late, so most of the range is before */

struct explain_options {
	struct row_options rows;
	const char *at;
	struct output output;
};

static const struct flag flags[] = {
	{ 0, "at", "TIME", "look at the 15 minutes around TIME", flag_text,
	  offsetof(struct explain_options, at) },
	{ 'o', "output", "FILE", "write the findings with their graphs too, as .html", flag_text,
	  offsetof(struct explain_options, output.path) },
	JSON_FLAG(struct explain_options),
	{ 0 },
};

static const struct command_help help = {
	"Says what was unusual in the last 15 minutes, the cause first. The selectors choose the\n"
	"units that you care about; the cause may still be another.",
	"  profctl explain\n"
	"  profctl explain --at 03:12 -u api -o incident.html\n",
};

static int check_options(struct explain_options *options, struct selection *selection)
{
	const struct question *question = &selection->question;
	if (question->filter.event || question->filter.cpus.n || has_patterns(&question->patterns))
		return FAIL_USAGE(
			"explain looks at all that a unit does; leave out --event, --cpu, --focus and --ignore");
	if (options->at && (selection->since || selection->until))
		return FAIL_USAGE("--at gives the range; leave out --since and --until");
	struct error error;
	int status = write_failure(stderr, backend_open(&selection->backend, &error), &error);
	if (!status && selection->backend.input.profile)
		return FAIL("%s does not say %s; explain needs profd's history or a recording",
			    backend_name(&selection->backend),
			    selection->backend.input.has_times
				    ? "what its units used and waited for"
				    : "when its samples were taken");
	if (status || !options->output.path)
		return status;

	options->output.format = format_by_name("html");
	if (output_is_stdout(&options->output) ||
	    format_by_extension(options->output.path) != options->output.format)
		return FAIL_USAGE("%s: the page's name ends in .html", options->output.path);
	return output_check(&options->output, selection->backend.path);
}

static int choose_range(const struct explain_options *options, const struct selection *selection,
			struct question *question)
{
	int64_t at_ns = 0;
	int status = !options->at ? read_closed_range(selection, question)
				  : read_time(selection, "--at", options->at, &at_ns)
					    ?: refuse_future(selection, &selection->backend, "--at", at_ns - 1);
	if (options->at) {
		question->until_ns = MIN(at_ns, MAX_TIME_NS - AFTER_MOMENT_NS) + AFTER_MOMENT_NS;
		if (!selection->backend.path)
			question->until_ns = MIN(question->until_ns, selection->now_ns);
	}
	if (!selection->since)
		question->since_ns = MAX(question->until_ns - DEFAULT_RANGE_NS, 0);
	return status;
}

static json_t *name_json(const char *raw)
{
	return raw && *raw ? text_json(raw) : json_null();
}

static json_t *finding_json(const struct explanation *explanation, const struct finding *finding)
{
	const struct symptom *symptom = finding->symptom;
	const struct profile *totals = explanation->totals;
	struct subject_title title = subject_title(totals, symptom->subject);
	return json_pack(
		"{ss so so so so so so so sI so so so}", "kind", finding_kind_name(finding->kind),
		"unit", name_json(profile_string(totals, symptom->subject.unit)), "cgroup",
		name_json(profile_string(totals, symptom->subject.cgroup)), "container_name",
		name_json(title.container_name), "pod", name_json(title.pod), "namespace",
		name_json(title.namespace), "program", name_json(finding->program), "function",
		name_json(finding->culprit.function), "onset_ns", (json_int_t)symptom->onset_ns,
		"end_ns", symptom->is_ongoing ? json_null() : json_integer(symptom->range.end_ns),
		"text", text_json(finding->text), "command", text_json(finding->command));
}

static int print_explanation_json(const struct explanation *explanation)
{
	json_auto_t *findings = json_array();
	json_auto_t *notes = json_array();
	for (size_t i = 0; i < explanation->n_findings; i++)
		if (add_row(findings, finding_json(explanation, &explanation->findings[i])))
			return EXIT_FAILURE;
	ARRAY_FOR_EACH(note, &explanation->notes.lines)
		if (add_row(notes, text_json(*note)))
			return EXIT_FAILURE;
	return print_json(
		json_pack("{s{sI sI sI sf sb sb} sO sI sO}", "summary", "start_ns",
			  (json_int_t)explanation->range.start_ns, "end_ns",
			  (json_int_t)explanation->range.end_ns, "sampled_ns",
			  (json_int_t)explanation->sampled_ns, "lost_share",
			  explanation->lost_share, "has_baseline", explanation->has_baseline,
			  "own_only", explanation->backend->own_only, "findings", findings,
			  "more_findings", (json_int_t)explanation->n_more, "notes", notes));
}

static void print_line(const char *indent, const char *raw)
{
	fputs(indent, stdout);
	text_write(stdout, raw, TEXT_LINE);
	putchar('\n');
}

static void print_explanation(const struct explanation *explanation)
{
	if (!explanation->n_findings)
		puts(verdict_without_findings(explanation));
	for (size_t i = 0; i < explanation->n_findings; i++) {
		print_line(i ? "\n" : "", explanation->findings[i].text);
		print_line("    ", explanation->findings[i].command);
	}
	for (size_t i = 0; i < explanation->notes.lines.n; i++)
		print_line(i ? "" : "\n", explanation->notes.lines.items[i]);
}

static int write_page(const void *context, FILE *out)
{
	const struct explanation *explanation = context;
	char host[HOST_NAME_MAX + 1] = "", title[NAME_MAX + 32];
	host_name(host, sizeof(host));
	snprintf(title, sizeof(title), "What was unusual %s %s",
		 explanation->backend->path ? "in" : "on",
		 explanation->backend->path ? basename(backend_name(explanation->backend)) : host);
	return write_explanation_page(explanation, title, out);
}

int verb_explain(struct selection *selection, int argc, char **argv)
{
	struct explain_options options = { 0 };
	int status = parse_selection(argc, argv, &help, flags, &options, selection)
			     ?: check_options(&options, selection);
	struct question question = selection->question;
	status = status ?: choose_range(&options, selection, &question);
	if (status)
		return status;

	CLEANUP(explanation_release) struct explanation explanation = { 0 };
	struct error error;
	progress_show("Reading the history");
	int err = explain(&question, &explanation, &error);
	progress_end();
	status = write_failure(stderr, err, &error);
	if (status)
		return status;
	fprintf(stderr, "%s\n", coverage_text(&explanation).text);
	if (options.rows.json)
		status = print_explanation_json(&explanation);
	else
		print_explanation(&explanation);
	fflush(stdout);
	return status || !options.output.path
		       ? status
		       : output_write_with(&options.output, write_page, &explanation);
}
