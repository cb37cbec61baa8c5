/* Keeps threads blocked in known ways until it is killed. Each way has a function of its own. */
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void *on_mutex(void *unused)
{
	pthread_mutex_lock(&mutex);
	return unused;
}

void *on_file_lock(void *unused)
{
	flock(open("lock", O_RDWR | O_CREAT, 0600), LOCK_EX);
	flock(open("lock", O_RDWR), LOCK_EX);
	return unused;
}

void *on_socket(void *unused)
{
	int ends[2];
	char byte;
	return socketpair(AF_UNIX, SOCK_STREAM, 0, ends) || read(ends[0], &byte, 1) ? NULL : unused;
}

void *on_pipe(void *unused)
{
	int ends[2];
	char byte;
	return pipe(ends) || read(ends[0], &byte, 1) ? NULL : unused;
}

void *on_child(void *unused)
{
	pid_t child = fork();
	if (!child)
		pause();
	waitpid(child, NULL, 0);
	return unused;
}

void *on_timer(void *unused)
{
	sleep(1000);
	return unused;
}

void *on_accept(void *unused)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, 1))
		abort();
	return accept(fd, NULL, NULL) < 0 ? NULL : unused;
}

void *on_events(void *unused)
{
	epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, -1);
	return unused;
}

/* It has run between any two looks. */
void *in_naps(void *unused)
{
	while (usleep(100000) == 0)
		;
	return unused;
}

void *spinning(void *unused)
{
	for (;;)
		__asm__ volatile("");
	return unused;
}

static void start(void *(*function)(void *), int n)
{
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 65536);
	for (pthread_t thread; n--;)
		if (pthread_create(&thread, &small, function, NULL))
			abort();
}

/* usage: blocked [mutex|naps|spin THREADS] */
int main(int argc, char **argv)
{
	void *(*const ways[])(void *) = { on_mutex, on_file_lock, on_socket, on_pipe,
					  on_child, on_timer,	  on_accept, on_events };
	pthread_mutex_lock(&mutex);
	if (argc > 2)
		start(strcmp(argv[1], "mutex") == 0  ? on_mutex
		      : strcmp(argv[1], "naps") == 0 ? in_naps
						     : spinning,
		      (int)strtol(argv[2], NULL, 10));
	else
		for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++)
			start(ways[i], 1);
	pause();
	return 0;
}
