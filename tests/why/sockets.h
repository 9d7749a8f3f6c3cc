/* A server of either family on this machine, and the way to it. */
#pragma once

#include "plant.h"

static const struct sockaddr_un unix_address = { AF_UNIX, "backend.sock" };

static inline struct sockaddr_in loopback(int port)
{
	return (struct sockaddr_in){ AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, { 0 } };
}

/* Publishes the port that the kernel chose (0 for AF_UNIX) as the target of the link server.port. */
static inline int listen_on(int family)
{
	int fd = must(socket(family, SOCK_STREAM, 0), "socket");
	struct sockaddr_in address = loopback(0);
	socklen_t length = sizeof address;
	char port[8];

	if (family == AF_UNIX) {
		must(bind(fd, &unix_address, sizeof unix_address), "bind");
	} else {
		must(bind(fd, &address, length), "bind");
		must(getsockname(fd, &address, &length), "getsockname");
	}
	must(listen(fd, 8), "listen");
	snprintf(port, sizeof port, "%d", ntohs(address.sin_port));
	must(symlink(port, "server.port"), "server.port");
	return fd;
}

static inline int connect_to_server(void)
{
	char port[8] = "";
	while (readlink("server.port", port, sizeof port - 1) < 0)
		sleep_ms(5);

	struct sockaddr_in address = loopback((int)strtol(port, NULL, 10));
	int fd = must(socket(address.sin_port ? AF_INET : AF_UNIX, SOCK_STREAM, 0), "socket");
	if (address.sin_port)
		must(connect(fd, &address, sizeof address), "connect");
	else
		must(connect(fd, &unix_address, sizeof unix_address), "connect");
	return fd;
}

static inline void ask(int fd)
{
	if (!send_message(fd) || !receive_message(fd))
		errx(1, "the server went away");
}
