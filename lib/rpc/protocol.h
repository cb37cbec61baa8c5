/*
 * The socket protocol: varlink framing, so each message is a JSON object and a NUL.
 *
 *	-> {"method": RPC_STATUS}
 *	<- {"parameters": {...what `profctl status --json` prints...}}
 *
 *	-> {"method": RPC_QUERY, "parameters": {...a selector...}}
 *	<- {"parameters": {"bytes": N}}, then N bytes of profile_encode()
 *
 * Any call may instead get {"error": RPC_ERROR_..., "parameters": {"message": "..."}}.
 */
#pragma once

#include <jansson.h>

#include "profile/selector.h"

#define RPC_DEFAULT_SOCKET "/run/profd/profd.sock"

#define RPC_STATUS "io.profd.Status"
#define RPC_QUERY "io.profd.Query"

#define RPC_ERROR_METHOD "org.varlink.service.MethodNotFound"
#define RPC_ERROR_PARAMETER "org.varlink.service.InvalidParameter"
#define RPC_ERROR_PERMISSION "org.varlink.service.PermissionDenied"
#define RPC_ERROR_LIMIT "io.profd.LimitExceeded"
#define RPC_ERROR_FAILED "io.profd.Failed"

DEFINE_CLEANUP(json_t *, json_decref)

/* NULL if memory runs out. */
json_t *selector_to_json(const struct selector *selector);

/* A NULL @json passes everything. On -EINVAL, *@ret_bad_field names the field. */
int selector_from_json(json_t *json, struct selector *ret, const char **ret_bad_field);
