#include "profd/worker/server.h"

#include <sys/socket.h>

#include "rpc/protocol.h"

enum {
	MAX_CONNECTIONS_PER_USER = 8,
	/* The rest are kept for those who see everything. */
	MAX_RESTRICTED_CONNECTIONS = MAX_CONNECTIONS / 2,
	MAX_PEER_GROUPS = 1024,
};

static bool is_in_group(int fd, const struct ucred *peer, gid_t group)
{
	gid_t groups[MAX_PEER_GROUPS];
	socklen_t size = sizeof(groups);
	if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
		size = 0;
	for (size_t i = 0; i < size / sizeof(gid_t); i++)
		if (groups[i] == group)
			return true;
	return peer->gid == group;
}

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
	bool is_over =
		n_own >= MAX_CONNECTIONS_PER_USER || n_restricted >= MAX_RESTRICTED_CONNECTIONS;
	return is_over && !caller->sees_everything ? NULL : free_one;
}

static void *serve(void *argument)
{
	struct connection *connection = argument;
	calls_serve(&connection->server->service, &connection->caller);
	close(connection->caller.fd);
	connection->is_open = false;
	return NULL;
}

void server_accept(struct server *server)
{
	const struct worker_setup *setup = server->setup;
	CLEANUP(close) int fd = accept4(setup->listen_fd, NULL, NULL, SOCK_CLOEXEC);
	struct ucred peer;
	socklen_t size = sizeof(peer);
	if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		return;
	struct caller caller = { .fd = fd,
				 .uid = peer.uid,
				 .sees_everything = peer.uid == 0 || peer.uid == setup->owner_uid ||
						    is_in_group(fd, &peer, setup->reader_gid) };

	struct connection *connection = find_room(server, &caller);
	pthread_t thread;
	if (connection) {
		connection->server = server;
		connection->caller = caller;
		connection->is_open = true;
		if (pthread_create(&thread, NULL, serve, connection) == 0) {
			pthread_detach(thread);
			TAKE_FD(fd);
			return;
		}
		connection->is_open = false;
	}
	/* A new socket has room for this, so it cannot block. */
	calls_refuse(fd, RPC_ERROR_LIMIT,
		     "too many connections: a user may have %d, and all together %d",
		     MAX_CONNECTIONS_PER_USER, MAX_CONNECTIONS);
}

bool server_is_idle(const struct server *server)
{
	for (size_t i = 0; i < MAX_CONNECTIONS; i++)
		if (server->connections[i].is_open)
			return false;
	return true;
}
