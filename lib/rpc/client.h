/* Blocking calls to a daemon, one connection each. */
#pragma once

#include "rpc/protocol.h"

/* The daemon's refusal, when a call returns -EREMOTE. */
struct rpc_error {
	char name[64];
	char message[256];
};

/*
 * Other errors are those of connect(2), -ETIMEDOUT, -ECONNRESET if the daemon hangs up,
 * -EPROTONOSUPPORT if its answer is too new, or -EPROTO for a reply that makes no sense.
 */
int rpc_status(const char *socket_path, json_t **ret, struct rpc_error *error);

/* *@ret_own_only: the daemon shows this caller only its own processes. */
int rpc_query(const char *socket_path, const struct selector *selector, struct profile **ret,
	      bool *ret_own_only, struct rpc_error *error);
