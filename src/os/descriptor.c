#include "os/descriptor.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/stat.h>

#include "base/scope.h"

#define NAMED(protocol) [NETLINK_##protocol] = #protocol

static const char *const netlink_protocols[] = {
	NAMED(ROUTE),     NAMED(USERSOCK),      NAMED(FIREWALL), NAMED(SOCK_DIAG), NAMED(NFLOG),
	NAMED(XFRM),      NAMED(SELINUX),       NAMED(ISCSI),    NAMED(AUDIT),     NAMED(FIB_LOOKUP),
	NAMED(CONNECTOR), NAMED(NETFILTER),     NAMED(IP6_FW),   NAMED(DNRTMSG),   NAMED(KOBJECT_UEVENT),
	NAMED(GENERIC),   NAMED(SCSITRANSPORT), NAMED(ECRYPTFS), NAMED(RDMA),      NAMED(CRYPTO),
	NAMED(SMC),
};

static void spell_endpoint(struct buffer *into, int family, const uint8_t *address, uint16_t port)
{
	char text[INET6_ADDRSTRLEN];
	inet_ntop(family, address, text, sizeof text);
	buffer_printf(into, family == AF_INET6 ? "[%s]:%u" : "%s:%u", text, port);
}

static void spell_inet(struct buffer *into, const struct socket_facts *socket)
{
	spell_endpoint(into, socket->family, socket->inet.local, socket->inet.local_port);
	if (!socket->inet.remote_port)
		return;
	buffer_printf(into, "->");
	spell_endpoint(into, socket->family, socket->inet.remote, socket->inet.remote_port);
}

static void spell_name(struct buffer *into, const char *name, size_t size)
{
	bool abstract = !name[0];
	if (!abstract)
		size = strnlen(name, size);
	buffer_printf(into, ",%s\"", abstract ? "@" : "");
	for (size_t i = abstract; i < size; i++) {
		unsigned char byte = name[i];
		bool digit_follows = i + 1 < size && name[i + 1] >= '0' && name[i + 1] <= '7';
		if (byte == '"' || byte == '\\')
			buffer_printf(into, "\\%c", byte);
		else if (byte >= '\t' && byte <= '\r')
			buffer_printf(into, "\\%c", "tnvfr"[byte - '\t']);
		else if (isascii(byte) && isprint(byte))
			buffer_put(into, &byte, 1);
		else
			buffer_printf(into, digit_follows ? "\\%03o" : "\\%o", byte);
	}
	buffer_printf(into, "\"");
}

static void spell_local(struct buffer *into, const struct socket_facts *socket)
{
	buffer_printf(into, "%" PRIu64, socket->inode);
	if (socket->local.peer)
		buffer_printf(into, "->%" PRIu64, socket->local.peer);
	if (socket->local.name_size)
		spell_name(into, socket->local.name, MIN(socket->local.name_size, sizeof socket->local.name));
}

static void spell_netlink(struct buffer *into, uint32_t protocol, uint32_t port)
{
	if (protocol < COUNT_OF(netlink_protocols) && netlink_protocols[protocol])
		buffer_printf(into, "%s:%u", netlink_protocols[protocol], port);
	else
		buffer_printf(into, "%u", protocol);
}

void descriptor_spell_socket(struct buffer *into, const struct socket_facts *socket)
{
	const char *protocol = socket->protocol;
	bool has_ports = !strncmp(protocol, "TCP", 3) || !strncmp(protocol, "UDP", 3);
	buffer_printf(into, "%.*s:[", (int)sizeof socket->protocol, protocol);
	if (has_ports && socket->inet.local_port)
		spell_inet(into, socket);
	else if (socket->family == AF_UNIX)
		spell_local(into, socket);
	else if (socket->family == AF_NETLINK && socket->netlink.port)
		spell_netlink(into, socket->netlink.protocol, socket->netlink.port);
	else
		buffer_printf(into, "%" PRIu64, socket->inode);
	buffer_printf(into, "]");
}

void descriptor_spell_device(struct buffer *into, mode_t mode, unsigned major, unsigned minor)
{
	if (S_ISCHR(mode) || S_ISBLK(mode))
		buffer_printf(into, "%s %u:%u", S_ISCHR(mode) ? "char" : "block", major, minor);
}
