/* The headers of netlink messages. Their payloads stay bytes. */
#include "syscall/calls/network.h"

#include <linux/netlink.h>
#include <linux/rtnetlink.h>

#include "syscall/copied.h"

/* A type's meaning depends on the socket's protocol, which only -yy finds out. */
static bool is_routing(const struct printer *p)
{
	static const char start[] = "NETLINK:[ROUTE";
	struct bytes detail = copied_about(p->memory, COPIED_FD_DETAIL, (int32_t)p->call->args[0]);
	return detail.size >= strlen(start) && memcmp(detail.data, start, strlen(start)) == 0;
}

static void put_header(struct printer *p, const struct nlmsghdr *header)
{
	bool routes = header->nlmsg_type >= RTM_BASE && is_routing(p);
	bool gets = routes && header->nlmsg_type % 4 == RTM_GETLINK % 4;
	struct_begin(p);
	FIELD(p, put_uint, header, nlmsg_len);
	FIELD_SYMBOL(p, *(routes ? &route_types : &netlink_types), header, nlmsg_type);
	field(p, "nlmsg_flags");
	flags_begin(p);
	uint64_t rest = flags_known(p, &netlink_flags, header->nlmsg_flags);
	flags_end(p, gets ? flags_known(p, &netlink_get_flags, rest) : rest);
	FIELD(p, put_uint, header, nlmsg_seq);
	FIELD(p, print_int, header, nlmsg_pid);
	struct_end(p);
}

static void put_message(struct printer *p, const struct nlmsghdr *header, uint64_t address, uint64_t size)
{
	size = MIN(size, header->nlmsg_len);
	if (size <= sizeof *header) {
		put_header(p, header);
		return;
	}
	size -= sizeof *header;
	array_begin(p);
	put_header(p, header);
	struct bytes payload = peek_bytes(p, address + sizeof *header, MIN(size, p->options->string_limit));
	if (header->nlmsg_type == NLMSG_DONE && size == sizeof(int) && payload.size == size)
		put_struct_at(p, address + sizeof *header, size, item_int);
	else
		put_hex_string(p, payload, payload.size < size);
	array_end(p);
}

void put_netlink_at(struct printer *p, uint64_t address, uint64_t size)
{
	struct nlmsghdr header;
	if (size < sizeof header || !peek(p, address, &header, sizeof header) ||
	    header.nlmsg_len < sizeof header) {
		put_data_at(p, address, size);
		return;
	}
	bool several = NLMSG_ALIGN(header.nlmsg_len) < size;
	if (several)
		array_begin(p);
	for (uint64_t at = 0; at < size; at += NLMSG_ALIGN((uint64_t)header.nlmsg_len)) {
		if (!peek(p, address + at, &header, sizeof header) || header.nlmsg_len < sizeof header) {
			put_more(p);
			break;
		}
		put_message(p, &header, address + at, size - at);
		if (!several)
			return;
	}
	array_end(p);
}
