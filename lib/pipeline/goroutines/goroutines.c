#include "pipeline/goroutines/goroutines.h"

#include <utlist.h>

#include "base/random.h"
#include "pipeline/goroutines/parked.h"
#include "profile/waiting.h"
#include "runtime/readers/exchange.h"

#define MEAN_TURN_NS (1 * NS_PER_S)
#define MAX_LOADING_NS (10 * NS_PER_S)
#define IDLE_READER_NS (30 * NS_PER_S)
#define LONG_WAIT_NS (2 * NS_PER_MINUTE)
/* Go's monitor thread wakes every minute, so such a process is stopped, or has left the scope. */
#define UNSEEN_NS (5 * NS_PER_MINUTE)
#define FIRST_PAUSE_NS (2 * NS_PER_S)
#define MAX_PAUSE_NS (5 * NS_PER_MINUTE)
#define NS_PER_GOROUTINE (NS_PER_S / 256) /* of the allowance */
#define MAX_CREDIT_NS (4 * NS_PER_S)

enum {
	MAX_GO_PROCESSES = 512,
	/* Of those that Java and Node leave free. Any other is started for one look. */
	MAX_KEPT_READERS = 8,
	/* As so many goroutines. */
	LOOK_COST = 8,
	READER_COST = 256,
};

struct go_process {
	struct job job;
	struct goroutines *goroutines;
	struct process *process;
	uint32_t labels; /* of its latest sample, less the program's own */
	struct exchange exchange;
	struct parked parked; /* at the last look */
	bool is_due, is_asking;
	int64_t asked_ns;   /* when the last look began */
	int64_t known_ns;   /* when the last that succeeded did; 0 after one that failed */
	int64_t quiet_ns;   /* up to when it has not run since */
	int64_t counted_ns; /* up to when its goroutines have samples */
	int64_t pause_ns;
	struct go_process *prev, *next;
};

static void count_until(struct go_process *go, int64_t until_ns)
{
	if (until_ns <= go->counted_ns)
		return;
	parked_count(&go->parked, go->goroutines->pipeline->live, go->counted_ns, until_ns);
	go->counted_ns = until_ns;
}

static void flush(struct go_process *go)
{
	count_until(go, go->quiet_ns);
	parked_flush(&go->parked, go->goroutines->pipeline->live);
}

static void spend(struct goroutines *goroutines, int64_t n_goroutines)
{
	goroutines->repaid_ns =
		MAX(goroutines->repaid_ns, goroutines->pipeline->now_ns - MAX_CREDIT_NS) +
		n_goroutines * NS_PER_GOROUTINE;
}

static size_t count_readers(const struct goroutines *goroutines)
{
	size_t n = 0;
	for (const struct go_process *go = goroutines->processes; go; go = go->next)
		n += go->exchange.fd >= 0;
	return n;
}

static void run_look(struct job *job)
{
	exchange_run(&((struct go_process *)job)->exchange);
}

static int learn(struct go_process *go)
{
	const struct exchange *exchange = &go->exchange;
	parked_clear(&go->parked);
	if (exchange->err)
		return exchange->err;
	/* A reader that was started after an exec, or for a pid's next owner, reads another. */
	if (exchange->last.status != READING_READY ||
	    process_had_pid_until_ns(go->process) != INT64_MAX)
		return -ESRCH;
	return parked_learn(&go->parked, reader_over(exchange->answers.items, exchange->answers.n),
			    go->goroutines->unwinding, go->process, go->labels, go->asked_ns);
}

static void finish_look(struct job *job)
{
	struct go_process *go = (struct go_process *)job;
	struct goroutines *goroutines = go->goroutines;
	go->is_asking = goroutines->is_looking = false;
	int err = learn(go);
	ARRAY_RELEASE(&go->exchange.answers);
	spend(goroutines, LOOK_COST + go->parked.n_chosen);
	go->known_ns = err ? 0 : go->asked_ns;
	/* The next look, with the binary loaded, stands for this one's time too. */
	if (err == -EAGAIN && go->asked_ns - go->counted_ns < MAX_LOADING_NS)
		err = 0;
	else
		count_until(go, go->asked_ns);
	/* A slow one keeps all the others waiting. */
	bool is_trouble = err || go->exchange.duration_ns > MEAN_TURN_NS;
	go->pause_ns = is_trouble ? MIN(MAX(2 * go->pause_ns, FIRST_PAUSE_NS), MAX_PAUSE_NS) : 0;
	if (err || count_readers(goroutines) > MAX_KEPT_READERS)
		exchange_close(&go->exchange);
}

static void start_look(struct goroutines *goroutines, struct go_process *go)
{
	struct host *host = goroutines->pipeline->host;
	struct questions_head *head = &go->exchange.head;
	if (go->exchange.fd < 0)
		spend(goroutines, READER_COST);
	count_until(go, go->quiet_ns);
	head->seed = random_number();
	head->long_ago_ns = host->now_ns(host, CLOCK_MONOTONIC) + go->process->monotonic_offset_ns -
			    LONG_WAIT_NS;
	go->asked_ns = goroutines->pipeline->now_ns;
	go->is_due = false;
	go->is_asking = goroutines->is_looking = true;
	DL_DELETE(goroutines->processes, go);
	DL_APPEND(goroutines->processes, go);
	host->submit(host, JOB_ASKS_READER, &go->job);
}

/* At random, lest it fall into step with a program's own timers. */
static void plan_turn(struct goroutines *goroutines)
{
	goroutines->next_turn_ns = goroutines->pipeline->now_ns + MEAN_TURN_NS / 2 +
				   (int64_t)(random_number() % MEAN_TURN_NS);
}

static struct go_process *add_process(struct goroutines *goroutines, struct process *process,
				      uint64_t list_address)
{
	struct go_process *go = malloc(sizeof(*go));
	if (!go)
		return NULL;
	*go = (struct go_process){
		.parked.period_ns = goroutines->is_coarse ? LOOK_PERIOD_NS : 0,
		.job = { .run = run_look, .finish = finish_look, .lane = UINT64_MAX },
		.goroutines = goroutines,
		.process = process_ref(process),
		.exchange = { goroutines->pipeline->host, process->lineage, .fd = -1,
			      .head = { RUNTIME_GO, .table_address = list_address } },
		.counted_ns = process->sampled_ns,
	};
	if (!goroutines->n_processes++)
		plan_turn(goroutines);
	DL_APPEND(goroutines->processes, go);
	return process->goroutines = go;
}

static void remove_process(struct goroutines *goroutines, struct go_process *go)
{
	flush(go);
	DL_DELETE(goroutines->processes, go);
	goroutines->n_processes--;
	exchange_close(&go->exchange);
	ARRAY_RELEASE(&go->parked.sums);
	go->process->goroutines = NULL;
	process_unref(go->process);
	free(go);
}

static bool is_wanted(const struct goroutines *goroutines, const struct process *process)
{
	return goroutines->is_on && !goroutines->pipeline->is_native_only && !process->exited_ns &&
	       !process->ended_ns && goroutines->pipeline->now_ns - process->sampled_ns < UNSEEN_NS;
}

void goroutines_see(struct goroutines *goroutines, struct process *process, uint64_t list_address,
		    uint32_t labels)
{
	struct go_process *go = process->goroutines;
	if (!go && is_wanted(goroutines, process) && goroutines->n_processes < MAX_GO_PROCESSES)
		go = add_process(goroutines, process, list_address);
	if (go)
		go->labels = labels;
}

/* A thread that has run is sampled when it next waits, so no sample means no change. */
static void take_turn(struct goroutines *goroutines, struct go_process *go)
{
	int64_t now_ns = goroutines->pipeline->now_ns;
	if (!is_wanted(goroutines, go->process)) {
		remove_process(goroutines, go);
		return;
	}
	if (now_ns - go->asked_ns > IDLE_READER_NS)
		exchange_close(&go->exchange);
	if (go->process->sampled_ns >= go->known_ns)
		go->is_due = now_ns - go->asked_ns >= go->pause_ns;
	else
		go->quiet_ns = now_ns;
}

void goroutines_advance(struct goroutines *goroutines)
{
	int64_t now_ns = goroutines->pipeline->now_ns;
	struct go_process *go, *next;
	if (now_ns >= goroutines_deadline_ns(goroutines)) {
		plan_turn(goroutines);
		DL_FOREACH_SAFE(goroutines->processes, go, next)
			if (!go->is_asking)
				take_turn(goroutines, go);
	}
	if (goroutines->is_looking || goroutines->repaid_ns > now_ns)
		return;
	DL_FOREACH(goroutines->processes, go)
		if (go->is_due && is_wanted(goroutines, go->process)) {
			start_look(goroutines, go);
			return;
		}
}

int64_t goroutines_deadline_ns(const struct goroutines *goroutines)
{
	return goroutines->processes ? goroutines->next_turn_ns : INT64_MAX;
}

void goroutines_flush(struct goroutines *goroutines)
{
	for (struct go_process *go = goroutines->processes; go; go = go->next)
		flush(go);
}

void goroutines_move(struct goroutines *goroutines, struct importer *importer)
{
	for (struct go_process *go = goroutines->processes; go; go = go->next) {
		struct stack_and_labels own = { .labels = go->labels };
		live_move(&own, importer);
		go->labels = own.labels;
		ARRAY_FOR_EACH(sum, &go->parked.sums)
			live_move(&sum->where, importer);
	}
}
