#include "profd/monitor/sampling/probes.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "abi/record.h"
#include "profd/log.h"
#include "profd/monitor/sampling/probe_reader.h"

#define TRACEFS "/sys/kernel/tracing"
#define WEIGHED_PROVIDER "profd" /* that of <profd.h> */

enum {
	SEMAPHORE_SHIFT = 32
};

/* Where it is not mounted, a mount that is attached nowhere will do, and leaves no trace. */
static int open_tracefs(void)
{
	if (faccessat(AT_FDCWD, TRACEFS "/events", F_OK, AT_EACCESS) == 0)
		return open(TRACEFS, O_PATH | O_CLOEXEC);
	CLEANUP(close) int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

static int attach_tracepoint(attachments *list, const struct probe_name *probe,
			     const struct bpf_program *program, uint64_t cookie)
{
	CLEANUP(close) int tracefs = open_tracefs();
	if (tracefs < 0)
		return log_error(-errno, "tracepoints need tracefs; mount it on " TRACEFS);
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "events/%s/%s/id", probe->group, probe->name);
	int id = read_number_at(tracefs, path);
	if (id == -ENOENT || id == -ENOTDIR) {
		log_message("this kernel has no tracepoint %s:%s; see " TRACEFS "/available_events",
			    probe->group, probe->name);
		return id;
	}
	/* The program runs on every CPU, whichever the event is on. */
	int err = id < 0 ? id
			 : attachments_add(list,
					   (struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT,
								     .config = id },
					   (struct perf_target){ -1, sched_getcpu() }, program,
					   cookie);
	return err < 0 ? log_error(err, "cannot trace %s:%s", probe->group, probe->name) : 0;
}

static int explain_search(int err, const struct probe_name *probe)
{
	if (err == -ENOENT && probe->group[0])
		log_message("%s has no USDT probe %s:%s; 'readelf -n' lists those it has",
			    probe->file, probe->group, probe->name);
	else if (err == -ENOENT)
		log_message("%s has no function %s; it may be inlined, or its symbol stripped",
			    probe->file, probe->name);
	else if (err == -ENOEXEC || err == -EBADMSG)
		log_message("%s is not an " ARCH_NAME " program or library, or it is damaged",
			    probe->file);
	else if (err == -ENOTSUP)
		log_message("%s in %s is an indirect function (IFUNC); probe what it resolves to",
			    probe->name, probe->file);
	else if (err == -E2BIG)
		log_message("%s has %s in more than %d places", probe->file, probe->name,
			    MAX_PROBE_SITES);
	else
		log_error(err, "cannot read %s", probe->file);
	return err;
}

int probes_attach_file(attachments *list, const struct probe_name *probe,
		       const struct bpf_program *program, uint64_t cookie)
{
	/* Only a regular file is opened, and the kernel gets the very file that was searched. */
	CLEANUP(close) int place = open(probe->file, O_PATH | O_CLOEXEC);
	struct stat info;
	if (place < 0 || fstat(place, &info) < 0)
		return log_error(-errno, "cannot open %s", probe->file);
	if (!S_ISREG(info.st_mode))
		return explain_search(-ENOEXEC, probe);
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", place);
	CLEANUP(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return log_error(-errno, "cannot open %s", probe->file);
	struct probe_sites sites;
	int err = probe_reader_find(fd, probe->group[0] ? probe->group : NULL, probe->name, &sites);
	if (err < 0)
		return explain_search(err, probe);

	int type = perf_source_type("uprobe");
	if (type < 0) {
		log_message("cannot probe %s: the kernel lacks CONFIG_UPROBE_EVENTS", probe->file);
		return type;
	}
	/* One that is bound to a process would miss its children, so the program checks the scope.
	 */
	struct perf_target target = { -1, sched_getcpu() };
	for (uint32_t i = 0; !err && i < sites.n; i++) {
		struct perf_event_attr attributes = {
			.type = type,
			.config = sites.items[i].semaphore_offset << SEMAPHORE_SHIFT,
			.uprobe_path = (uintptr_t)path,
			.probe_offset = sites.items[i].file_offset,
		};
		err = attachments_add(list, attributes, target, program, cookie);
	}
	return err < 0 ? log_error(err, "cannot probe %s in %s", probe->name, probe->file) : 0;
}

int probes_attach(attachments *list, const struct settings *settings,
		  const struct probe_programs *programs)
{
	int err = 0;
	for (uint32_t event = 0; !err && event < settings->events.n; event++) {
		const struct event_spec *spec = &settings->events.items[event];
		struct probe_name probe;
		if (!event_is_probe(spec) || !probe_name_split(spec, &probe))
			continue;
		if (spec->source == SOURCE_TRACEPOINT)
			err = attach_tracepoint(list, &probe, programs->tracepoint, event);
		else
			err = probes_attach_file(list, &probe, programs->uprobe,
						 event | (strcmp(probe.group, WEIGHED_PROVIDER) == 0
								  ? COOKIE_HAS_WEIGHT
								  : 0));
	}
	return err;
}
