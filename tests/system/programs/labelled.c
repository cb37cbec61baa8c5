/*
 * A user of <profd.h>. Built with -DPLUGIN it is a library for its own "unload" mode.
 * usage: labelled routes | labelled unload LIBRARY RUNS
 */
#include <dlfcn.h>
#include <profd.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : abort())

#ifdef PLUGIN
void in_plugin(void)
{
	profd_set_label("plugin", "yes");
	profd_tracepoint("plugin", 1);
}
#else

static void work(long ms)
{
	struct timespec start, now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	do {
		for (volatile int i = 0; i < 100000; i++)
			;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	} while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < ms);
}

void checkout(void)
{
	work(100);
}

void search(void)
{
	work(100);
}

void unlabelled(void)
{
	work(100);
}

void *newborn(void *unused)
{
	work(100);
	return unused;
}

static void fill_up(void)
{
	for (char key[] = "a"; key[0] < 'a' + PROFD_MAX_LABELS; key[0]++)
		CHECK(profd_set_label(key, "x") == 0);
	CHECK(profd_set_label("one-more", "x") == -1);
	CHECK(profd_set_label("c", NULL) == 0 && profd_set_label("one-more", "x") == 0);
	CHECK(profd_set_label("", "x") == -1);
	profd_clear_labels();
	CHECK(profd_set_label("a-key-of-thirty-two-letters-----", "x") == -1);
}

static void routes(void)
{
	fill_up();
	char value[] = "/checkout";
	profd_set_label("tenant", "two\nlines");
	profd_set_label("unit", "sshd.service");
	profd_set_label("route", value);
	value[1] = '?';
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, newborn, NULL) == 0);
	checkout();
	pthread_join(thread, NULL);
	profd_set_label("tenant", NULL);
	profd_set_label("route", "/search");
	search();
	profd_clear_labels();
	unlabelled();
}

static void (*in_plugin)(void);
static atomic_int n_out_of_plugin;

static void *call_for_ever(__attribute__((unused)) void *unused)
{
	in_plugin();
	n_out_of_plugin++;
	for (unsigned i = 0;; i++) {
		profd_set_label("turn", i % 2 ? "odd" : "even");
		profd_tracepoint("turn", 1);
		if (i % 64 == 0)
			sched_yield();
	}
	return NULL;
}

static void *call_once(void *unused)
{
	in_plugin();
	n_out_of_plugin++;
	while (n_out_of_plugin > 0)
		sched_yield();
	return unused;
}

/* Threads that have used the plug-in go on after it is unloaded: one to its end, two past ours. */
static void unload_and_exit(const char *path)
{
	void *plugin = dlopen(path, RTLD_NOW);
	CHECK(plugin && (in_plugin = dlsym(plugin, "in_plugin")));
	pthread_t thread;
	for (int i = 0; i < 3; i++)
		CHECK(pthread_create(&thread, NULL, i < 2 ? call_for_ever : call_once, NULL) == 0);
	while (n_out_of_plugin < 3)
		sched_yield();
	CHECK(dlclose(plugin) == 0 && !dlopen(path, RTLD_NOW | RTLD_NOLOAD));
	n_out_of_plugin = 0;
	pthread_join(thread, NULL);
	exit(0);
}

int main(int argc, char **argv)
{
	if (argc < 4) {
		routes();
		return 0;
	}
	long n_clean = 0;
	for (long runs = strtol(argv[3], NULL, 10); runs--;) {
		int status = -1;
		if (fork() == 0)
			unload_and_exit(argv[2]);
		wait(&status);
		n_clean += status == 0;
	}
	printf("%ld\n", n_clean);
	return 0;
}
#endif
