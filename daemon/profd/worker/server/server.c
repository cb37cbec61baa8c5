#include "profd/worker/server/server.h"

#include <sys/socket.h>

enum {
	MAX_CONNECTIONS_PER_USER = 8,
	/* The rest are kept for those who see everything. */
	MAX_RESTRICTED_CONNECTIONS = MAX_CONNECTIONS / 2,
	STARVED_PAUSE_US = 10000,
};

static bool is_in_group(int fd, const struct ucred *peer, gid_t group)
{
	socklen_t size = 0;
	getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);
	CLEANUP(free) gid_t *groups = size ? malloc(size) : NULL;
	if (!groups || getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
		size = 0;
	for (size_t i = 0; i < size / sizeof(gid_t); i++)
		if (groups[i] == group)
			return true;
	return peer->gid == group;
}

/* Turns the caller away if there is none. */
static struct connection *find_room(struct server *server, const struct caller *caller)
{
	struct connection *free_one = NULL;
	size_t n_own = 0, n_restricted = 0;
	for (struct connection *other = server->connections;
	     other < server->connections + MAX_CONNECTIONS; other++) {
		if (!other->is_open) {
			free_one = other;
			continue;
		}
		n_own += other->caller.uid == caller->uid;
		n_restricted += !other->caller.sees_everything;
	}

	char message[128];
	if (!caller->sees_everything && n_own >= MAX_CONNECTIONS_PER_USER)
		snprintf(message, sizeof(message), "too many connections: a user may have %d",
			 MAX_CONNECTIONS_PER_USER);
	else if (!caller->sees_everything && n_restricted >= MAX_RESTRICTED_CONNECTIONS)
		snprintf(message, sizeof(message),
			 "too many connections: users outside the group profd may have %d in all",
			 MAX_RESTRICTED_CONNECTIONS);
	else if (!free_one)
		snprintf(message, sizeof(message), "too many connections: there may be %d in all",
			 MAX_CONNECTIONS);
	else
		return free_one;
	methods_turn_away(caller->fd, message);
	return NULL;
}

static void *serve(void *argument)
{
	struct connection *connection = argument;
	methods_serve(&connection->server->service, &connection->caller);
	/* In this order, so that a client which sees the end may connect again at once. */
	int fd = connection->caller.fd;
	connection->is_open = false;
	close(fd);
	return NULL;
}

void server_accept(struct server *server)
{
	const struct worker_setup *setup = server->setup;
	CLEANUP(close) int fd = accept4(setup->listen_fd, NULL, NULL, SOCK_CLOEXEC);
	/* The client stays in the queue, which would wake us again at once. */
	if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED)
		usleep(STARVED_PAUSE_US);
	struct ucred peer;
	socklen_t size = sizeof(peer);
	if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		return;
	struct caller caller = { .fd = fd,
				 .uid = peer.uid,
				 .sees_everything = peer.uid == 0 || peer.uid == setup->owner_uid ||
						    is_in_group(fd, &peer, setup->reader_gid) };

	struct connection *connection = find_room(server, &caller);
	if (!connection)
		return;
	connection->server = server;
	connection->caller = caller;
	connection->is_open = true;
	pthread_t thread;
	if (pthread_create(&thread, NULL, serve, connection) != 0) {
		connection->is_open = false;
		methods_turn_away(fd, "the daemon is out of memory or threads");
		return;
	}
	pthread_detach(thread);
	TAKE_FD(fd);
}

bool server_is_idle(const struct server *server)
{
	for (size_t i = 0; i < MAX_CONNECTIONS; i++)
		if (server->connections[i].is_open)
			return false;
	return true;
}
