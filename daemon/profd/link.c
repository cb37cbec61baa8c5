#include "profd/link.h"

#include <sys/socket.h>

union descriptor_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

int message_send(int socket_fd, const void *bytes, size_t size, int passed_fd, int flags)
{
	union descriptor_message control = { .header = { .cmsg_len = CMSG_LEN(sizeof(int)),
							 .cmsg_level = SOL_SOCKET,
							 .cmsg_type = SCM_RIGHTS } };
	memcpy(CMSG_DATA(&control.header), &passed_fd, sizeof(passed_fd));
	struct msghdr message = { .msg_iov = &(struct iovec){ (void *)bytes, size },
				  .msg_iovlen = 1,
				  .msg_control = passed_fd < 0 ? NULL : &control,
				  .msg_controllen = passed_fd < 0 ? 0 : sizeof(control) };
	return sendmsg(socket_fd, &message, flags | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int message_receive(int socket_fd, void *bytes, size_t size, int *ret_fd)
{
	union descriptor_message control;
	struct msghdr message = { .msg_iov = &(struct iovec){ bytes, size },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	ssize_t n = TEMP_FAILURE_RETRY(recvmsg(socket_fd, &message, MSG_CMSG_CLOEXEC));
	if (n != (ssize_t)size)
		return n < 0 ? -errno : -ECONNRESET;
	*ret_fd = -1;
	if (CMSG_FIRSTHDR(&message))
		memcpy(ret_fd, CMSG_DATA(&control.header), sizeof(*ret_fd));
	return 0;
}

int reply_send(int channel_fd, int result)
{
	int status = MIN(result, 0);
	return message_send(channel_fd, &status, sizeof(status), result, 0);
}

int reply_receive(int channel_fd)
{
	int status = 0, fd = -1;
	int err = message_receive(channel_fd, &status, sizeof(status), &fd) ?: status;
	/* The kernel drops a descriptor for which we have no room. */
	return err ?: fd < 0 ? -EMFILE : fd;
}
