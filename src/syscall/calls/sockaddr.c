/* The addresses of sockets. */
#include "syscall/calls/network.h"

#include <arpa/inet.h>
#include <linux/if_alg.h>
#include <linux/if_packet.h>
#include <linux/netlink.h>
#include <linux/vm_sockets.h>
#include <sys/un.h>

enum {
	FAMILY_SIZE = sizeof(sa_family_t)
};

static void put_converted(struct printer *p, const char *function, uint64_t value)
{
	put_prefix(p, function);
	put_uint(p, value);
	put_suffix(p, ")");
}

static void put_port(struct printer *p, uint16_t port)
{
	put_converted(p, "htons(", ntohs(port));
}

void put_ethernet_protocol(struct printer *p, uint64_t value)
{
	put_prefix(p, "htons(");
	put_symbol(p, &ethernet_protocols, ntohs(value));
	put_suffix(p, ")");
}

static void put_ip(struct printer *p, int family, const void *address)
{
	char text[INET6_ADDRSTRLEN];
	put_chars(p, inet_ntop(family, address, text, sizeof text), sizeof text);
}

void item_in_addr(struct printer *p, const void *item)
{
	put_prefix(p, "inet_addr(");
	put_ip(p, AF_INET, item);
	put_suffix(p, ")");
}

void put_in6_field(struct printer *p, const char *name, const void *address)
{
	field_unlabelled(p, name);
	put_prefix(p, "inet_pton(AF_INET6, ");
	put_ip(p, AF_INET6, address);
	put_suffix(p, ", &");
	put_suffix(p, name);
	put_suffix(p, ")");
}

static void put_unix(struct printer *p, const void *item, size_t size)
{
	const char *path = ((const struct sockaddr_un *)item)->sun_path;
	size = MIN(size, sizeof(struct sockaddr_un)) - FAMILY_SIZE;
	if (path[0]) {
		field(p, "sun_path");
		put_string(p, (struct bytes){ (const uint8_t *)path, strnlen(path, size) }, false);
		return;
	}
	field(p, in_json(p) ? "abstract_name" : "sun_path");
	put_prefix(p, "@");
	put_string(p, (struct bytes){ (const uint8_t *)path + 1, size - 1 }, false);
}

static void put_inet(struct printer *p, const void *item, size_t size)
{
	(void)size;
	const struct sockaddr_in *address = item;
	FIELD(p, put_port, address, sin_port);
	FIELD_AT(p, item_in_addr, address, sin_addr);
}

static void put_inet6(struct printer *p, const void *item, size_t size)
{
	const struct sockaddr_in6 *address = item;
	FIELD(p, put_port, address, sin6_port);
	field(p, "sin6_flowinfo");
	put_converted(p, "htonl(", ntohl(address->sin6_flowinfo));
	put_in6_field(p, "sin6_addr", &address->sin6_addr);
	if (size >= sizeof *address)
		FIELD(p, put_uint, address, sin6_scope_id);
}

static void put_netlink(struct printer *p, const void *item, size_t size)
{
	(void)size;
	const struct sockaddr_nl *address = item;
	FIELD(p, print_int, address, nl_pid);
	field(p, "nl_groups");
	if (in_json(p))
		put_uint(p, address->nl_groups);
	else
		put_wordf(p, "%#08x", address->nl_groups);
}

static void put_packet(struct printer *p, const void *item, size_t size)
{
	const struct sockaddr_ll *address = item;
	FIELD(p, put_ethernet_protocol, address, sll_protocol);
	FIELD(p, print_uint, address, sll_ifindex);
	FIELD_SYMBOL(p, hardware_types, address, sll_hatype);
	FIELD_SYMBOL(p, packet_types, address, sll_pkttype);
	FIELD(p, put_uint, address, sll_halen);
	if (!address->sll_halen)
		return;
	size_t at = offsetof(struct sockaddr_ll, sll_addr), end = at + address->sll_halen;
	field(p, "sll_addr");
	array_begin(p);
	for (; at < MIN(end, size); at++)
		put_hex(p, ((const uint8_t *)item)[at]);
	if (end > size)
		put_more(p);
	array_end(p);
}

static void put_vsock(struct printer *p, const void *item, size_t size)
{
	(void)size;
	const struct sockaddr_vm *address = item;
	FIELD_SYMBOL(p, vsock_contexts, address, svm_cid);
	FIELD(p, put_hex, address, svm_port);
	FIELD(p, put_hex, address, svm_flags);
}

static void put_algorithm(struct printer *p, const void *item, size_t size)
{
	(void)size;
	const struct sockaddr_alg *address = item;
	FIELD_CHARS(p, address, salg_type);
	FIELD(p, put_hex, address, salg_feat);
	FIELD(p, put_hex, address, salg_mask);
	FIELD_CHARS(p, address, salg_name);
}

static const struct {
	size_t least;
	void (*put)(struct printer *p, const void *item, size_t size);
} forms[AF_MAX] = {
	[AF_UNIX] = { FAMILY_SIZE + 1, put_unix },
	[AF_INET] = { sizeof(struct sockaddr_in), put_inet },
	[AF_INET6] = { offsetof(struct sockaddr_in6, sin6_scope_id), put_inet6 },
	[AF_NETLINK] = { sizeof(struct sockaddr_nl), put_netlink },
	[AF_PACKET] = { offsetof(struct sockaddr_ll, sll_addr), put_packet },
	[AF_VSOCK] = { sizeof(struct sockaddr_vm), put_vsock },
	[AF_ALG] = { offsetof(struct sockaddr_alg, salg_name) + 1, put_algorithm },
};

void put_sockaddr(struct printer *p, struct bytes address)
{
	struct sockaddr_storage whole = { 0 };
	size_t size = MIN(address.size, sizeof whole);
	memcpy(&whole, address.data, size);
	sa_family_t family = whole.ss_family;
	struct_begin(p);
	field(p, "sa_family");
	put_symbol(p, &address_families, family);
	if (family < AF_MAX && forms[family].put && size >= forms[family].least) {
		forms[family].put(p, &whole, size);
	} else if (size > FAMILY_SIZE) {
		field(p, "sa_data");
		put_string(p, (struct bytes){ address.data + FAMILY_SIZE, size - FAMILY_SIZE }, false);
	}
	struct_end(p);
}

void put_sockaddr_at(struct printer *p, uint64_t address, uint32_t size)
{
	size = (int32_t)size < 0 ? 0 : MIN(size, sizeof(struct sockaddr_storage));
	struct bytes bytes = peek_bytes(p, address, size);
	if (bytes.size < MAX(size, FAMILY_SIZE))
		put_address(p, address);
	else
		put_sockaddr(p, bytes);
}

bool is_netlink_address(struct printer *p, uint64_t address, uint32_t size)
{
	sa_family_t family;
	return address && size >= sizeof(struct sockaddr_nl) && peek(p, address, &family, sizeof family) &&
	       family == AF_NETLINK;
}
