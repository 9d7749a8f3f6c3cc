/* Asks the kernel about the sockets of other processes, through sock_diag. */
#pragma once

#include "base/map.h"
#include "os/descriptor.h"

struct sockets {
	int diag_fd;          /* -1 until it is needed. */
	struct map connected; /* Inode to struct socket_facts: finding one means listing them all. */
};

void sockets_init(struct sockets *sockets);
void sockets_free(struct sockets *sockets);
/* `link` is the descriptor's entry in /proc. A socket in another network namespace gets no addresses. */
bool sockets_find(struct sockets *sockets, const char *link, uint64_t inode, struct socket_facts *out);

/* When a TCP connection last sent and received data, by sonde's clock and to within a tick of the kernel's.
 */
struct socket_traffic {
	uint64_t sent, received;
};

/* Both are quick, and take a TCP connection that sockets_find has given. The first is false if it has closed.
 */
bool sockets_traffic(struct sockets *sockets, const struct socket_facts *connection,
		     struct socket_traffic *out);
bool sockets_was_accepted(struct sockets *sockets, const struct socket_facts *connection);
