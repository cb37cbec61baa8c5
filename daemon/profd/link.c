#include "profd/link.h"

#include <sys/socket.h>

union descriptor_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

int reply_send(int channel_fd, int result)
{
	int status = MIN(result, 0);
	union descriptor_message control = { .header = { .cmsg_len = CMSG_LEN(sizeof(int)),
							 .cmsg_level = SOL_SOCKET,
							 .cmsg_type = SCM_RIGHTS } };
	memcpy(CMSG_DATA(&control.header), &result, sizeof(result));
	struct msghdr message = { .msg_iov = &(struct iovec){ &status, sizeof(status) },
				  .msg_iovlen = 1,
				  .msg_control = status ? NULL : &control,
				  .msg_controllen = status ? 0 : sizeof(control) };
	return sendmsg(channel_fd, &message, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int reply_receive(int channel_fd)
{
	int result;
	union descriptor_message control;
	struct msghdr message = { .msg_iov = &(struct iovec){ &result, sizeof(result) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	ssize_t n = TEMP_FAILURE_RETRY(recvmsg(channel_fd, &message, MSG_CMSG_CLOEXEC));
	if (n != sizeof(result))
		return n < 0 ? -errno : -ECONNRESET;
	if (result < 0)
		return result;
	/* The kernel drops a descriptor for which we have no room. */
	if (!CMSG_FIRSTHDR(&message))
		return -EMFILE;
	memcpy(&result, CMSG_DATA(&control.header), sizeof(result));
	return result;
}
