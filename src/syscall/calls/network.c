/* Making and connecting sockets, and moving plain buffers through them. */
#include "syscall/calls/network.h"

#include <sys/socket.h>

enum {
	TYPE_MASK = 0xf
};

static void print_type(struct printer *p, uint64_t value)
{
	const char *type = name_of(&socket_types, value & TYPE_MASK);
	if (!type) {
		put_symbol(p, &socket_types, (uint32_t)value);
		return;
	}
	flags_begin(p);
	flags_word(p, type);
	uint64_t rest = flags_known(p, &socket_flags, (uint32_t)value & ~TYPE_MASK);
	flags_end(p, rest);
	if (rest && !(value & (SOCK_CLOEXEC | SOCK_NONBLOCK)))
		put_comment(p, "%s", socket_flags.unknown);
}

static void print_protocol(struct printer *p, uint64_t value)
{
	int family = (int)p->call->args[0];
	if (family == AF_INET || family == AF_INET6)
		put_symbol(p, &ip_protocols, (uint32_t)value);
	else if (family == AF_NETLINK)
		put_symbol(p, &netlink_protocols, (uint32_t)value);
	else if (family == AF_PACKET)
		put_ethernet_protocol(p, value);
	else
		print_int(p, value);
}

void print_socklen(struct printer *p, uint64_t value)
{
	int32_t before, after;
	if (!peek_entry(p, value, &before, sizeof before)) {
		put_address(p, value);
		return;
	}
	array_begin(p);
	put_int(p, before);
	if (peek_exit(p, value, &after, sizeof after) && after != before) {
		put_changed(p);
		put_int(p, after);
	}
	array_end(p);
}

uint32_t socklen_filled(const struct printer *p, uint64_t address)
{
	uint32_t room = UINT32_MAX, wanted = 0;
	peek_entry(p, address, &room, sizeof room);
	peek_exit(p, address, &wanted, sizeof wanted);
	return MIN(room, wanted);
}

static void print_address_in(struct printer *p, uint64_t value)
{
	put_sockaddr_at(p, value, step_length(p, &p->arg->copy));
}

static void print_address_out(struct printer *p, uint64_t value)
{
	put_sockaddr_at(p, value, socklen_filled(p, p->call->args[p->arg->copy.length_at]));
}

static void print_sent(struct printer *p, uint64_t value)
{
	const uint64_t *args = p->call->args;
	(is_netlink_address(p, args[4], args[5]) ? put_netlink_at : put_data_at)(p, value, args[2]);
}

/* With MSG_TRUNC the result can exceed the buffer. */
static void print_received(struct printer *p, uint64_t value)
{
	const uint64_t *args = p->call->args, size = MIN((uint64_t)p->call->result, args[2]);
	if (call_failed(p->call))
		put_address(p, value);
	else if (is_netlink_address(p, args[4], socklen_filled(p, args[5])))
		put_netlink_at(p, value, size);
	else
		put_data_at(p, value, size);
}

#define ADDRESS_IN(name, size_at) SIZED_IN(name, print_address_in, size_at)
#define ADDRESS_OUT(name, size_at) \
	ARG(name, print_address_out, .copy = COPY(COPY_BLOCK, AT_SUCCESS, LEN_POINTED(size_at), .unit = 1))

static const struct call_row rows[] = {
	ROW(41, socket, 0, IS_NETWORK, RET_FD,
	    { SYMBOL("family", address_families), ARG("type", print_type), ARG("protocol", print_protocol) }),
	ROW(42, connect, CALL_FD | CALL_SIGNALS_PEER, IS_NETWORK, RET_INT,
	    { FD("fd"), ADDRESS_IN("uservaddr", 2), INT("addrlen") }),
	ROW(43, accept, CALL_FD, IS_NETWORK, RET_FD,
	    { FD("fd"), ADDRESS_OUT("upeer_sockaddr", 2), SOCKLEN("upeer_addrlen") }),
	ROW(44, sendto, CALL_FD | CALL_WRITES, IS_NETWORK, RET_INT,
	    { FD("fd"), ARG("buff", print_sent, .copy = COPY(COPY_DATA, AT_ENTRY, LEN_ARG(2))), SIZE("len"),
	      FLAGS("flags", message_flags), ADDRESS_IN("addr", 5), INT("addr_len") }),
	ROW(45, recvfrom, CALL_FD | CALL_READS, IS_NETWORK, RET_INT,
	    { FD("fd"), ARG("ubuf", print_received, .copy = COPY(COPY_DATA, AT_SUCCESS, LEN_RESULT)),
	      SIZE("size"), FLAGS("flags", message_flags), ADDRESS_OUT("addr", 5), SOCKLEN("addr_len") }),
	ROW(48, shutdown, CALL_FD | CALL_SIGNALS_PEER, IS_NETWORK, RET_INT,
	    { FD("fd"), SYMBOL("how", shutdown_ways) }),
	ROW(49, bind, CALL_FD, IS_NETWORK, RET_INT, { FD("fd"), ADDRESS_IN("umyaddr", 2), INT("addrlen") }),
	ROW(50, listen, CALL_FD, IS_NETWORK, RET_INT, { FD("fd"), INT("backlog") }),
	ROW(51, getsockname, CALL_FD, IS_NETWORK, RET_INT,
	    { FD("fd"), ADDRESS_OUT("usockaddr", 2), SOCKLEN("usockaddr_len") }),
	ROW(52, getpeername, CALL_FD, IS_NETWORK, RET_INT,
	    { FD("fd"), ADDRESS_OUT("usockaddr", 2), SOCKLEN("usockaddr_len") }),
	ROW(53, socketpair, 0, IS_NETWORK, RET_INT,
	    { SYMBOL("family", address_families), ARG("type", print_type), INT("protocol"),
	      FD_PAIR_OUT("usockvec") }),
	ROW(288, accept4, CALL_FD, IS_NETWORK, RET_FD,
	    { FD("fd"), ADDRESS_OUT("upeer_sockaddr", 2), SOCKLEN("upeer_addrlen"),
	      FLAGS("flags", socket_flags) }),
};

FAMILY(network, rows);
