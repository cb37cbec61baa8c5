/* Accepts connections, decides what each peer may see, and gives each a thread, within limits. */
#pragma once

#include "profd/link.h"
#include "profd/worker/server/methods.h"

enum {
	MAX_CONNECTIONS = 64
};

struct connection {
	struct server *server;
	struct caller caller;
	atomic_bool is_open;
};

struct server {
	const struct worker_setup *setup;
	struct service service;
	struct connection connections[MAX_CONNECTIONS];
};

/* Accepts one connection, if one waits. With no descriptor to spare, it pauses briefly. */
void server_accept(struct server *server);

bool server_is_idle(const struct server *server);
