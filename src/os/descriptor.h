/* What a descriptor leads to, in the words of strace -yy. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

/* What is not known, or not set yet, is zero. */
struct socket_facts {
	char protocol[32]; /* The kernel's name for it: "TCP", "UDPv6", "UNIX-STREAM", "NETLINK". */
	int family;
	uint64_t inode;
	union {
		struct {
			uint8_t local[16], remote[16];
			uint16_t local_port, remote_port; /* In host order. */
		} inet;
		struct {
			uint64_t peer;  /* An inode. */
			char name[108]; /* An abstract one starts with a NUL. */
			uint32_t name_size;
		} local;
		struct {
			uint32_t protocol, port;
		} netlink;
	};
};

/* Appends "TCP:[127.0.0.1:80->127.0.0.1:41000]", "UNIX-STREAM:[81->82,\"/run/x\"]" or "RAW:[83]". */
void descriptor_spell_socket(struct buffer *into, const struct socket_facts *socket);
/* Appends "char 1:3" or "block 8:0", and nothing for a file of another `mode`. */
void descriptor_spell_device(struct buffer *into, mode_t mode, unsigned major, unsigned minor);
