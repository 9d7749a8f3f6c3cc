/* The options of sockets. */
#include "syscall/calls/network.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

static const struct {
	int level;
	const struct names *options;
} levels[] = {
	{ SOL_SOCKET, &socket_options },   { SOL_IP, &ip_options },   { SOL_IPV6, &ipv6_options },
	{ SOL_TCP, &tcp_options },         { SOL_UDP, &udp_options }, { SOL_PACKET, &packet_options },
	{ SOL_NETLINK, &netlink_options }, { SOL_ALG, &alg_options }, { SOL_TLS, &tls_options },
};

static void print_level(struct printer *p, uint64_t value)
{
	struct names known = socket_levels;
	known.unknown = "SOL_??";
	put_symbol(p, &known, (uint32_t)value);
}

static void print_option(struct printer *p, uint64_t value)
{
	for (size_t i = 0; i < COUNT_OF(levels); i++)
		if (levels[i].level == (int)p->call->args[1]) {
			put_symbol(p, levels[i].options, (uint32_t)value);
			return;
		}
	print_uint(p, value);
}

static void item_boxed_int(struct printer *p, const void *item)
{
	array_begin(p);
	item_int(p, item);
	array_end(p);
}

static void item_error(struct printer *p, const void *item)
{
	int code = *(const int *)item;
	array_begin(p);
	if (code && errno_name(code) && p->arg->copy.moments == AT_SUCCESS)
		put_word(p, errno_name(code));
	else
		put_int(p, code);
	array_end(p);
}

static void item_linger(struct printer *p, const void *item)
{
	const struct linger *linger = item;
	struct_begin(p);
	FIELD(p, put_int, linger, l_onoff);
	FIELD(p, put_int, linger, l_linger);
	struct_end(p);
}

void item_ucred(struct printer *p, const void *item)
{
	const struct ucred *peer = item;
	struct_begin(p);
	FIELD(p, put_int, peer, pid);
	FIELD(p, put_uid, peer, uid);
	FIELD(p, put_uid, peer, gid);
	struct_end(p);
}

static void item_group(struct printer *p, const void *item)
{
	const struct ip_mreq *group = item;
	struct_begin(p);
	FIELD_AT(p, item_in_addr, group, imr_multiaddr);
	FIELD_AT(p, item_in_addr, group, imr_interface);
	struct_end(p);
}

static void item_group6(struct printer *p, const void *item)
{
	const struct ipv6_mreq *group = item;
	struct_begin(p);
	put_in6_field(p, "ipv6mr_multiaddr", &group->ipv6mr_multiaddr);
	FIELD(p, put_uint, group, ipv6mr_interface);
	struct_end(p);
}

static const struct value_form {
	int level, option;
	uint32_t size;
	item_printer *item;
} forms[] = {
	{ SOL_SOCKET, SO_ERROR, sizeof(int), item_error },
	{ SOL_SOCKET, SO_LINGER, sizeof(struct linger), item_linger },
	{ SOL_SOCKET, SO_PEERCRED, sizeof(struct ucred), item_ucred },
	{ SOL_SOCKET, SO_ATTACH_FILTER, sizeof(struct sock_fprog), item_socket_filter },
	{ SOL_IP, IP_ADD_MEMBERSHIP, sizeof(struct ip_mreq), item_group },
	{ SOL_IP, IP_DROP_MEMBERSHIP, sizeof(struct ip_mreq), item_group },
	{ SOL_IPV6, IPV6_ADD_MEMBERSHIP, sizeof(struct ipv6_mreq), item_group6 },
	{ SOL_IPV6, IPV6_DROP_MEMBERSHIP, sizeof(struct ipv6_mreq), item_group6 },
};

/* The options of SOL_SOCKET that are an int, whatever size is given. */
static bool is_always_int(int option)
{
	return (option >= SO_DEBUG && option <= SO_PRIORITY) ||
	       (option >= SO_BSDCOMPAT && option <= SO_PASSCRED) || option == SO_RCVLOWAT ||
	       option == SO_SNDLOWAT;
}

static void put_value(struct printer *p, uint64_t address, uint32_t size)
{
	int level = (int)p->call->args[1], option = (int)p->call->args[2];
	for (const struct value_form *form = forms; form < forms + COUNT_OF(forms); form++)
		if (form->level == level && form->option == option && size >= form->size) {
			put_struct_at(p, address, form->size, form->item);
			return;
		}
	if (size == sizeof(int) || (level == SOL_SOCKET && is_always_int(option)))
		put_struct_at(p, address, sizeof(int), item_boxed_int);
	else
		put_data_at(p, address, size);
}

static void print_value_in(struct printer *p, uint64_t value)
{
	put_value(p, value, MAX((int)p->call->args[4], 0));
}

static void print_value_out(struct printer *p, uint64_t value)
{
	if (call_failed(p->call))
		put_address(p, value);
	else
		put_value(p, value, socklen_filled(p, p->call->args[4]));
}

static const struct variant setting_list[] = {
	VARIANT(SO_ATTACH_FILTER,
		{ SIZED_IN("optval", print_value_in, 4, .also = FILTER_CODE), INT("optlen") }),
};
static const struct variants settings = VARIANTS(2, UINT32_MAX, setting_list, NULL);

static const struct call_row rows[] = {
	ROW(54, setsockopt, CALL_FD, IS_NETWORK, RET_INT,
	    { FD("fd"), ARG("level", print_level), ARG("optname", print_option),
	      SIZED_IN("optval", print_value_in, 4), INT("optlen") },
	    .variants = &settings),
	ROW(55, getsockopt, CALL_FD, IS_NETWORK, RET_INT,
	    { FD("fd"), ARG("level", print_level), ARG("optname", print_option),
	      ARG("optval", print_value_out, .copy = COPY(COPY_BLOCK, AT_SUCCESS, LEN_POINTED(4), .unit = 1)),
	      SOCKLEN("optlen") }),
};

FAMILY(sockopt, rows);
