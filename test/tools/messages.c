/*
 * Two boards exchange numbered messages over TCP. Usage: messages ADDRESS listen|connect
 *
 * Each writes the marker "sent N" just before it sends one, and "received N" just after one has come.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/scope.h"

enum {
	PORT = 7000,
	COUNT = 400,
	PAUSE_MS = 3,
};

static int join(const struct sockaddr *address, bool listens)
{
	for (;; kes_sleep_ms(20)) {
		KES_AUTO(fd) int fd = socket(AF_INET, SOCK_STREAM, 0);
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
		if (listens)
			return bind(fd, address, sizeof(struct sockaddr_in)) < 0 || listen(fd, 1) < 0
				       ? -1
				       : accept(fd, NULL, NULL);
		if (connect(fd, address, sizeof(struct sockaddr_in)) == 0)
			return kes_take_fd(&fd);
	}
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(PORT) };
	if (argc != 3 || inet_pton(AF_INET, argv[1], &address.sin_addr) != 1)
		return 2;
	const bool listens = strcmp(argv[2], "listen") == 0;
	KES_AUTO(fd) int marker = open("/sys/kernel/tracing/trace_marker", O_WRONLY | O_CLOEXEC);
	KES_AUTO(fd) int peer = join((const struct sockaddr *)&address, listens);
	if (marker < 0 || peer < 0 ||
	    setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) < 0)
		return 1;
	for (uint32_t number = 0; number < COUNT; number++) {
		uint32_t message = number;
		if (number % 2 == listens) {
			kes_sleep_ms(PAUSE_MS);
			dprintf(marker, "sent %u\n", number);
			if (write(peer, &message, sizeof(message)) != sizeof(message))
				return 1;
		} else {
			if (recv(peer, &message, sizeof(message), MSG_WAITALL) != sizeof(message))
				return 1;
			dprintf(marker, "received %u\n", message);
		}
	}
	return 0;
}
