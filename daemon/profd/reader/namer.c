#include "profd/reader/namer.h"

#include <jansson.h>
#include <seccomp.h>
#include <sys/prctl.h>

#include "proc/container_names.h"
#include "profd/reader/privileges.h"

enum {
	TIME_LIMIT_S = 5,
	/* A file of empty objects takes 80 times its size. podman's list of 5,000 fits. */
	HEAP_BYTES = 48 * MIB,
};

/* Only what is touched of it takes memory. */
static char *heap;
static size_t heap_used;

static void *allocate(size_t size)
{
	if (size > HEAP_BYTES - heap_used)
		_exit(EXIT_FAILURE);
	void *block = heap + heap_used;
	heap_used += roundup(size, _Alignof(max_align_t));
	return block;
}

static void keep_block(UNUSED void *block)
{
}

/* It can open nothing, and get no more memory. */
static int filter_system_calls(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	if (!filter)
		return -ENOMEM;
	int err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(pread64), 1,
				   SCMP_A0(SCMP_CMP_EQ, NAMER_FILE_FD, 0));
	err = err
		      ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(write), 1,
					  SCMP_A0(SCMP_CMP_EQ, NAMER_NAMES_FD, 0));
	err = err ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(exit_group), 0);
#ifdef __SANITIZE_ADDRESS__
	/* It asks before every exit, and fails if it gets no answer. */
	err = err ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(sigaltstack), 0);
#endif
	return err ?: seccomp_load(filter);
}

_Noreturn void namer_main(const char *format, const char *id)
{
	prctl(PR_SET_NAME, "profd-namer");
	alarm(TIME_LIMIT_S);
	json_object_seed(0);
	json_set_alloc_funcs(allocate, keep_block);
	heap = malloc(HEAP_BYTES);
	char *text = malloc(MAX_ENGINE_FILE_BYTES);
	if (!heap || !text || give_up_privileges() < 0 || filter_system_calls() < 0)
		_exit(EXIT_FAILURE);
	ssize_t size = pread(NAMER_FILE_FD, text, MAX_ENGINE_FILE_BYTES, 0);
	struct container_names names;
	bool is_named = size > 0 &&
			container_names_parse(strtoul(format, NULL, 10), id, text, size, &names) &&
			write(NAMER_NAMES_FD, &names, sizeof(names)) == sizeof(names);
	_exit(is_named ? EXIT_SUCCESS : EXIT_FAILURE);
}
