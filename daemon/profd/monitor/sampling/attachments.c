#include "profd/monitor/sampling/attachments.h"

#include <fcntl.h>
#include <sys/syscall.h>

int attachments_take(attachments *list, struct bpf_link *link)
{
	if (!link)
		return -errno;
	int err = ARRAY_PUSH(list, link);
	if (err < 0)
		bpf_link__destroy(link);
	return err;
}

int attachments_add(attachments *list, struct perf_event_attr attributes, struct perf_target target,
		    const struct bpf_program *program, uint64_t cookie)
{
	attributes.size = sizeof(attributes);
	attributes.disabled = 1;
	CLEANUP(close)
	int fd = (int)syscall(SYS_perf_event_open, &attributes, target.pid, target.cpu, -1,
			      PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return -errno;
	/* This enables the event, and the link then owns it. */
	LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = cookie);
	struct bpf_link *link = bpf_program__attach_perf_event_opts(program, fd, &options);
	if (link)
		TAKE_FD(fd);
	return attachments_take(list, link);
}

void attachments_release(attachments *list)
{
	ARRAY_FOR_EACH(link, list)
		bpf_link__destroy(*link);
	ARRAY_RELEASE(list);
}

int read_number_at(int directory_fd, const char *path)
{
	char text[16] = "";
	CLEANUP(close) int fd = openat(directory_fd, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		return -errno;
	return (int)strtol(text, NULL, 10);
}

int perf_source_type(const char *name)
{
	char path[128];
	snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/type", name);
	return read_number_at(AT_FDCWD, path);
}
