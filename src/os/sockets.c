#include "os/sockets.h"

#include <linux/inet_diag.h>
#include <linux/netlink_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/xattr.h>

#include "base/clock.h"
#include "base/scope.h"

enum {
	REPLY_SIZE = 32 << 10,
	CONNECTED_MAX = 1 << 16,
};

struct request {
	struct nlmsghdr header;
	union {
		struct inet_diag_req_v2 inet;
		struct unix_diag_req local;
		struct netlink_diag_req netlink;
	};
};

static void read_inet(const struct inet_diag_msg *reply, struct socket_facts *facts)
{
	if (reply->idiag_inode != facts->inode)
		return;
	memcpy(facts->inet.local, reply->id.idiag_src, sizeof facts->inet.local);
	memcpy(facts->inet.remote, reply->id.idiag_dst, sizeof facts->inet.remote);
	facts->inet.local_port = ntohs(reply->id.idiag_sport);
	facts->inet.remote_port = ntohs(reply->id.idiag_dport);
}

static void read_local(const struct nlmsghdr *reply, struct socket_facts *facts)
{
	int left = (int)NLMSG_PAYLOAD(reply, sizeof(struct unix_diag_msg));
	const struct rtattr *item = (const void *)((const struct unix_diag_msg *)NLMSG_DATA(reply) + 1);
	for (; RTA_OK(item, left); item = RTA_NEXT(item, left)) {
		if (item->rta_type == UNIX_DIAG_PEER) {
			facts->local.peer = *(const uint32_t *)RTA_DATA(item);
		} else if (item->rta_type == UNIX_DIAG_NAME) {
			facts->local.name_size = MIN(RTA_PAYLOAD(item), sizeof facts->local.name);
			memcpy(facts->local.name, RTA_DATA(item), facts->local.name_size);
		}
	}
}

static void read_netlink(const struct netlink_diag_msg *reply, struct socket_facts *facts)
{
	if (reply->ndiag_ino != facts->inode)
		return;
	facts->netlink.protocol = reply->ndiag_protocol;
	facts->netlink.port = reply->ndiag_portid;
}

static void read_replies(int fd, struct socket_facts *facts)
{
	uint32_t block[REPLY_SIZE / sizeof(uint32_t)];
	for (ssize_t left; (left = recv(fd, block, sizeof block, 0)) > 0;)
		for (const struct nlmsghdr *reply = (void *)block; NLMSG_OK(reply, left);
		     reply = NLMSG_NEXT(reply, left)) {
			if (reply->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return;
			if (facts->family == AF_UNIX) {
				read_local(reply, facts);
				return;
			}
			if (facts->family == AF_NETLINK)
				read_netlink(NLMSG_DATA(reply), facts);
			else
				read_inet(NLMSG_DATA(reply), facts);
		}
}

/* Sets the family. False for a protocol whose addresses are not shown. */
static bool make_request(struct socket_facts *facts, struct request *request)
{
	*request = (struct request){ .header = { sizeof *request, SOCK_DIAG_BY_FAMILY,
						 NLM_F_REQUEST | NLM_F_DUMP } };
	bool tcp = !strncmp(facts->protocol, "TCP", 3);
	if (tcp || !strncmp(facts->protocol, "UDP", 3)) {
		facts->family = strstr(facts->protocol, "v6") ? AF_INET6 : AF_INET;
		request->inet = (struct inet_diag_req_v2){ .sdiag_family = facts->family,
							   .sdiag_protocol = tcp ? IPPROTO_TCP : IPPROTO_UDP,
							   .idiag_states = ~0U };
	} else if (!strncmp(facts->protocol, "UNIX", 4)) {
		facts->family = AF_UNIX;
		request->header.nlmsg_flags = NLM_F_REQUEST;
		request->local = (struct unix_diag_req){
			.sdiag_family = AF_UNIX,
			.udiag_ino = facts->inode,
			.udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
			.udiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE },
		};
	} else if (!strcmp(facts->protocol, "NETLINK")) {
		facts->family = AF_NETLINK;
		request->netlink = (struct netlink_diag_req){ .sdiag_family = AF_NETLINK,
							      .sdiag_protocol = NDIAG_PROTO_ALL };
	}
	return facts->family != AF_UNSPEC;
}

bool sockets_find(struct sockets *sockets, const char *link, uint64_t inode, struct socket_facts *out)
{
	const struct socket_facts *known = map_find(&sockets->connected, &inode);
	if (known) {
		*out = *known;
		return true;
	}
	memset(out, 0, sizeof *out);
	out->inode = inode;
	if (getxattr(link, "system.sockprotoname", out->protocol, sizeof out->protocol - 1) <= 0)
		return false;
	if (sockets->diag_fd < 0)
		sockets->diag_fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	struct request request;
	if (make_request(out, &request) && send(sockets->diag_fd, &request, sizeof request, 0) > 0)
		read_replies(sockets->diag_fd, out);

	if (sockets->connected.count == CONNECTED_MAX)
		map_free(&sockets->connected);
	if (!strncmp(out->protocol, "TCP", 3) && out->inet.remote_port)
		*(struct socket_facts *)map_put(&sockets->connected, &inode, NULL) = *out;
	return true;
}

/* Finds the socket that would get a packet from `remote_port`: the connection, or else a listener. */
static bool look_up(const struct sockets *sockets, const struct socket_facts *connection,
		    uint16_t remote_port, struct tcp_info *out)
{
	struct request request = {
		.header = { sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST },
		.inet = { .sdiag_family = connection->family,
			  .sdiag_protocol = IPPROTO_TCP,
			  .idiag_ext = 1 << (INET_DIAG_INFO - 1),
			  .id = { htons(connection->inet.local_port), htons(remote_port),
				  .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
	};
	memcpy(request.inet.id.idiag_src, connection->inet.local, sizeof connection->inet.local);
	memcpy(request.inet.id.idiag_dst, connection->inet.remote, sizeof connection->inet.remote);
	uint32_t block[REPLY_SIZE / sizeof(uint32_t)];
	const struct nlmsghdr *reply = (void *)block;
	if (send(sockets->diag_fd, &request, sizeof request, 0) <= 0 ||
	    recv(sockets->diag_fd, block, sizeof block, 0) <= 0 || reply->nlmsg_type != SOCK_DIAG_BY_FAMILY)
		return false;
	int left = (int)NLMSG_PAYLOAD(reply, sizeof(struct inet_diag_msg));
	const struct rtattr *item = (const void *)((const struct inet_diag_msg *)NLMSG_DATA(reply) + 1);
	*out = (struct tcp_info){ 0 };
	for (; RTA_OK(item, left); item = RTA_NEXT(item, left))
		if (item->rta_type == INET_DIAG_INFO)
			memcpy(out, RTA_DATA(item), MIN(RTA_PAYLOAD(item), sizeof *out));
	return out->tcpi_state;
}

bool sockets_traffic(struct sockets *sockets, const struct socket_facts *connection,
		     struct socket_traffic *out)
{
	struct tcp_info info;
	if (!look_up(sockets, connection, connection->inet.remote_port, &info) ||
	    info.tcpi_state == TCP_LISTEN)
		return false;
	uint64_t now = clock_now();
	*out = (struct socket_traffic){ now - MIN(info.tcpi_last_data_sent * MILLISECOND, now),
					now - MIN(info.tcpi_last_data_recv * MILLISECOND, now) };
	return true;
}

bool sockets_was_accepted(struct sockets *sockets, const struct socket_facts *connection)
{
	struct tcp_info info;
	return look_up(sockets, connection, 0, &info) && info.tcpi_state == TCP_LISTEN;
}

void sockets_init(struct sockets *sockets)
{
	*sockets = (struct sockets){ .diag_fd = -1, .connected = MAP_OF(uint64_t, struct socket_facts) };
}

void sockets_free(struct sockets *sockets)
{
	fd_drop(&sockets->diag_fd);
	map_free(&sockets->connected);
}
