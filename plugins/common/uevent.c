#include "common/uevent.h"

#include <linux/netlink.h>
#include <sys/socket.h>

#include "base/scope.h"

int kes_uevent_open(void)
{
	const struct sockaddr_nl kernel_group = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	KES_AUTO(fd)
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT);
	if (fd < 0 || bind(fd, (const struct sockaddr *)&kernel_group, sizeof(kernel_group)) < 0)
		return -1;
	return kes_take_fd(&fd);
}

uint32_t kes_uevent_drain(int fd)
{
	for (uint32_t about = 0;;) {
		char message[256];  // "ACTION@PATH" comes first
		const ssize_t size = recv(fd, message, sizeof(message) - 1, 0);
		if (size < 0 && errno != ENOBUFS)
			return about;
		message[KES_MAX(size, 0)] = '\0';
		if (size < 0 || strstr(message, "@/module/"))
			about |= KES_UEVENT_MODULE;
		if (size < 0 || strstr(message, "@/devices/system/cpu/"))
			about |= KES_UEVENT_CPU;
	}
}
