/* What the files about sockets share. */
#pragma once

#include "syscall/calls/common.h"

/* From sockaddr.c. */
void put_sockaddr(struct printer *p, struct bytes address);
void put_sockaddr_at(struct printer *p, uint64_t address, uint32_t size);
bool is_netlink_address(struct printer *p, uint64_t address, uint32_t size);
value_printer put_ethernet_protocol; /* In network order. */
item_printer item_in_addr;
void put_in6_field(struct printer *p, const char *name, const void *address);

/* From sockopt.c. */
item_printer item_ucred;

/* From netlink.c: the messages in a buffer, as far as it was copied. */
void put_netlink_at(struct printer *p, uint64_t address, uint64_t size);

/* From network.c: a pointer to a socklen_t that the call changes. */
value_printer print_socklen;
#define SOCKLEN(name) ARG(name, print_socklen, .copy = COPY(COPY_BLOCK, AT_ENTRY | AT_SUCCESS, .unit = 4))
/* How much the call wrote into the buffer that this socklen_t measures. */
uint32_t socklen_filled(const struct printer *p, uint64_t address);
