#include "ring/side_band.h"

#include <sys/sysmacros.h>

/* What follows the header, as linux/perf_event.h lays it out. */
union body {
	struct {
		uint32_t pid, parent_pid, tid;
	} task;
	struct {
		uint32_t pid, tid;
		uint64_t start, size, file_offset;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t protection, flags;
		char path[];
	} mmap;
	struct {
		uint64_t start;
		uint32_t size;
		uint16_t type, flags;
		char name[];
	} symbol;
	struct {
		uint64_t id, count;
	} loss;
};

struct side_event side_event_decode(const struct perf_event_header *header, int64_t time_ns)
{
	const union body *body = (const void *)(header + 1);
	struct side_event event = { .time_ns = time_ns, .pid = body->task.pid };
	if (header->type == PERF_RECORD_MMAP2) {
		event.kind = SIDE_MAP;
		event.mapping = (struct reported_mapping){
			.start = body->mmap.start,
			.end = body->mmap.start + body->mmap.size,
			.file_offset = body->mmap.file_offset,
			.identity = { makedev(body->mmap.major, body->mmap.minor), body->mmap.inode,
				      body->mmap.generation },
			.path = (char *)body->mmap.path,
		};
	} else if (header->type == PERF_RECORD_COMM &&
		   (header->misc & PERF_RECORD_MISC_COMM_EXEC)) {
		event.kind = SIDE_EXEC;
	} else if (header->type == PERF_RECORD_FORK && body->task.pid == body->task.tid) {
		event.kind = SIDE_FORK;
		event.parent_pid = body->task.parent_pid;
	} else if (header->type == PERF_RECORD_EXIT && body->task.pid == body->task.tid) {
		event.kind = SIDE_EXIT;
	} else if (header->type == PERF_RECORD_LOST) {
		event = (struct side_event){ SIDE_LOSS, time_ns, .n_lost = body->loss.count };
	} else if (header->type == PERF_RECORD_KSYMBOL) {
		bool is_gone = body->symbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
		event = (struct side_event){
			is_gone ? SIDE_KERNEL_CODE_GONE : SIDE_KERNEL_CODE, time_ns,
			.mapping = { .start = body->symbol.start,
				     .end = body->symbol.start + body->symbol.size,
				     .path = (char *)body->symbol.name }
		};
	}
	return event;
}
