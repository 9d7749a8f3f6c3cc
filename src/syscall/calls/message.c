/* sendmsg, recvmsg and their plural forms, with control messages. */
#include "syscall/calls/network.h"

#include <netinet/in.h>
#include <time.h>

static void item_byte(struct printer *p, const void *item)
{
	put_hex(p, *(const uint8_t *)item);
}

static void item_packet_info(struct printer *p, const void *item)
{
	const struct in_pktinfo *info = item;
	struct_begin(p);
	FIELD(p, print_uint, info, ipi_ifindex);
	FIELD_AT(p, item_in_addr, info, ipi_spec_dst);
	FIELD_AT(p, item_in_addr, info, ipi_addr);
	struct_end(p);
}

static const struct control_form {
	int level, type;
	size_t size;
	item_printer *item;
	bool repeats;
} forms[] = {
	{ SOL_SOCKET, SCM_RIGHTS, sizeof(int), item_fd, true },
	{ SOL_SOCKET, SCM_CREDENTIALS, sizeof(struct ucred), item_ucred, false },
	{ SOL_SOCKET, SO_TIMESTAMP_OLD, sizeof(struct timeval), item_timeval, false },
	{ SOL_SOCKET, SO_TIMESTAMP_NEW, sizeof(struct timeval), item_timeval, false },
	{ SOL_SOCKET, SO_TIMESTAMPNS_OLD, sizeof(struct timespec), item_timespec, false },
	{ SOL_SOCKET, SO_TIMESTAMPNS_NEW, sizeof(struct timespec), item_timespec, false },
	{ SOL_SOCKET, SO_TIMESTAMPING_OLD, sizeof(struct timespec), item_timespec, true },
	{ SOL_SOCKET, SO_TIMESTAMPING_NEW, sizeof(struct timespec), item_timespec, true },
	{ SOL_IP, IP_PKTINFO, sizeof(struct in_pktinfo), item_packet_info, false },
	{ SOL_IP, IP_TTL, sizeof(int), item_uint, true },
	{ SOL_IP, IP_TOS, 1, item_byte, true },
};

static void put_control(struct printer *p, const struct cmsghdr *header, uint64_t data, uint64_t size)
{
	int level = header->cmsg_level;
	struct_begin(p);
	FIELD(p, put_uint, header, cmsg_len);
	field(p, "cmsg_level");
	put_symbol(p, &socket_levels, (uint32_t)level);
	field(p, "cmsg_type");
	if (level == SOL_SOCKET || level == SOL_IP)
		put_symbol(p, level == SOL_IP ? &ip_options : &control_types, (uint32_t)header->cmsg_type);
	else
		print_hex32(p, header->cmsg_type);
	for (const struct control_form *form = forms; form < forms + COUNT_OF(forms); form++) {
		if (form->level != level || form->type != header->cmsg_type || size < form->size)
			continue;
		field(p, "cmsg_data");
		if (form->repeats)
			put_array_at(p, data, size / form->size, form->size, form->item);
		else
			put_struct_at(p, data, form->size, form->item);
	}
	struct_end(p);
}

static void put_controls_at(struct printer *p, uint64_t address, uint64_t size)
{
	struct cmsghdr header;
	if (size < sizeof header || !peek(p, address, &header, sizeof header)) {
		put_address(p, address);
		return;
	}
	uint64_t at = 0;
	array_begin(p);
	while (size - at >= sizeof header && peek(p, address + at, &header, sizeof header)) {
		uint64_t length = MIN(MAX(header.cmsg_len, sizeof header), size - at);
		put_control(p, &header, address + at + sizeof header, length - sizeof header);
		at += MIN(CMSG_ALIGN(length), size - at);
		if (header.cmsg_len < sizeof header)
			break;
	}
	if (at < size) {
		put_more(p);
		put_comment(p, "%#lx", address + at);
	}
	array_end(p);
}

static void put_buffers(struct printer *p, const struct msghdr *message, uint64_t total)
{
	struct iovec only;
	if (message->msg_iovlen != 1 ||
	    !is_netlink_address(p, (uintptr_t)message->msg_name, message->msg_namelen) ||
	    !peek(p, (uintptr_t)message->msg_iov, &only, sizeof only)) {
		put_iovec_at(p, (uintptr_t)message->msg_iov, message->msg_iovlen, total);
		return;
	}
	array_begin(p);
	struct_begin(p);
	field(p, "iov_base");
	put_netlink_at(p, (uintptr_t)only.iov_base, MIN(only.iov_len, total));
	FIELD(p, put_uint, &only, iov_len);
	struct_end(p);
	array_end(p);
}

/* `total` bytes of the buffers hold data. */
static void put_message_at(struct printer *p, uint64_t address, uint64_t total)
{
	struct msghdr message;
	if (!fetch(p, address, &message, sizeof message))
		return;
	struct msghdr given = message;
	peek_entry(p, address, &given, sizeof given);
	struct_begin(p);
	field(p, "msg_name");
	put_sockaddr_at(p, (uintptr_t)message.msg_name, MIN(given.msg_namelen, message.msg_namelen));
	FIELD(p, print_int, &given, msg_namelen);
	if (message.msg_namelen != given.msg_namelen) {
		put_changed(p);
		print_int(p, message.msg_namelen);
	}
	field(p, "msg_iov");
	put_buffers(p, &message, total);
	FIELD(p, put_uint, &message, msg_iovlen);
	if (message.msg_controllen) {
		field(p, "msg_control");
		put_controls_at(p, (uintptr_t)message.msg_control, message.msg_controllen);
	}
	FIELD(p, put_uint, &message, msg_controllen);
	field(p, "msg_flags");
	put_flags(p, &message_flags, (uint32_t)message.msg_flags);
	struct_end(p);
}

static void print_sent(struct printer *p, uint64_t value)
{
	put_message_at(p, value, UINT64_MAX);
}

static void print_received(struct printer *p, uint64_t value)
{
	struct msghdr message;
	if (!call_failed(p->call)) {
		put_message_at(p, value, p->call->result);
	} else if (fetch(p, value, &message, sizeof message)) {
		struct_begin(p);
		FIELD(p, print_int, &message, msg_namelen);
		struct_end(p);
	}
}

static void put_messages_at(struct printer *p, uint64_t address, uint32_t count, bool received)
{
	struct mmsghdr entry;
	if (!fetch(p, address, &entry, sizeof entry))
		return;
	array_begin(p);
	for (uint32_t i = 0; i < count; i++, address += sizeof entry) {
		if ((i >= p->options->string_limit && !p->options->verbose) ||
		    !peek(p, address, &entry, sizeof entry)) {
			put_more(p);
			break;
		}
		struct_begin(p);
		field(p, "msg_hdr");
		put_message_at(p, address, received ? entry.msg_len : UINT64_MAX);
		if (i < p->call->result)
			FIELD(p, put_uint, &entry, msg_len);
		struct_end(p);
	}
	array_end(p);
}

static void print_all_sent(struct printer *p, uint64_t value)
{
	put_messages_at(p, value, p->call->args[2], false);
}

static void print_all_received(struct printer *p, uint64_t value)
{
	if (call_failed(p->call))
		put_address(p, value);
	else
		put_messages_at(p, value, p->call->result, true);
}

static void explain_time_left(struct printer *p)
{
	struct timespec left;
	if (!peek_exit(p, p->call->args[4], &left, sizeof left))
		return;
	aside_begin(p, "left");
	item_timespec(p, &left);
	aside_end(p);
}

static const struct call_row rows[] = {
	ROW(46, sendmsg, CALL_FD | CALL_WRITES, IS_NETWORK, RET_INT,
	    { FD("fd"), ARG("msg", print_sent, .copy = COPY(COPY_MSGHDR, AT_ENTRY)),
	      FLAGS("flags", message_flags) }),
	ROW(47, recvmsg, CALL_FD | CALL_READS, IS_NETWORK, RET_INT,
	    { FD("fd"),
	      ARG("msg", print_received, .copy = COPY(COPY_MSGHDR, AT_SUCCESS),
		  .also = COPY(COPY_BLOCK, AT_ENTRY, .unit = sizeof(struct msghdr))),
	      FLAGS("flags", message_flags) }),
	ROW(299, recvmmsg, CALL_FD | CALL_SIGNALS_PEER, IS_NETWORK, RET_INT,
	    { FD("fd"),
	      ARG("mmsg", print_all_received, .copy = COPY(COPY_MMSGHDR, AT_SUCCESS, LEN_RESULT),
		  .also = COPY(COPY_BLOCK, AT_ENTRY, LEN_ARG(2), .unit = sizeof(struct mmsghdr))),
	      UINT("vlen"), FLAGS("flags", message_flags),
	      TIMEOUT("timeout", struct timespec, item_timespec) },
	    .explain = explain_time_left),
	ROW(307, sendmmsg, CALL_FD | CALL_SIGNALS_PEER, IS_NETWORK, RET_INT,
	    { FD("fd"),
	      ARG("mmsg", print_all_sent,
		  .copy = COPY(COPY_BLOCK, AT_SUCCESS, LEN_RESULT, .unit = sizeof(struct mmsghdr)),
		  .also = COPY(COPY_MMSGHDR, AT_ENTRY, LEN_ARG(2))),
	      UINT("vlen"), FLAGS("flags", message_flags) }),
};

FAMILY(message, rows);
