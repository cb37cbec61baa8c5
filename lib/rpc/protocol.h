/*
 * The socket protocol: varlink framing, so each message is a JSON object and a NUL.
 *
 *	-> {"method": RPC_STATUS}
 *	<- {"parameters": {...what `profctl status --json` prints...}}
 *
 *	-> {"method": RPC_QUERY, "parameters": {...a selector...}}
 *	<- {"parameters": {"bytes": N, "own_only": true or absent}}, then N bytes of
 *profile_encode()
 *
 * Any call may instead get {"error": RPC_ERROR_..., "parameters": {"message": "..."}}.
 *
 * A selector has the fields of struct selector, each optional, with the booleans "addresses",
 * "threads" and "label_values" for its detail. A string that is not UTF-8 travels as an array of
 *its bytes. An unknown field is refused, because a filter that is ignored gives a wrong answer.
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

enum {
	RPC_MAX_LIST = 8192,   /* entries in one list of a selector: the most CPUs that Linux has */
	RPC_MAX_STRING = 4096, /* bytes in one of its strings */
};

DEFINE_CLEANUP(json_t *, json_decref)

/* NULL if memory runs out. */
json_t *selector_to_json(const struct selector *selector);

/*
 * A NULL @json passes everything. On -EINVAL, *@ret_bad_field names the field, and may be borrowed
 * from @json. The caller releases *@ret.
 */
int selector_from_json(json_t *json, struct selector *ret, const char **ret_bad_field);
