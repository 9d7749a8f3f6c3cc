/* Between sonde and the eBPF program of sonde calls. */
#pragma once

#include "abi/hooks.h"

/* A uprobe's cookie says what happens at its place, which may be several things, in this order. Its low 16
 * bits are the function that starts there, and the next 16 the one that is called. The top
 * has the low bits of the place's link address. */
#define COOKIE_RETURNED (1ULL << 32)
#define COOKIE_ENTERED (1ULL << 33)
#define COOKIE_JUMPING (1ULL << 34)
#define COOKIE_CALLING (1ULL << 35)

enum {
	COOKIE_IMPORT_SHIFT = 16,
	COOKIE_ADDRESS_SHIFT = 36,
	HIT_STRING_MAX = 4096,
};

/* A `struct call_record` follows it. */
struct probe_hit {
	__u32 pid, tid;
	char comm[16];
	__u64 return_address;
	__u64 bias; /* Of the file that has the probe, if it is linked below 256 MiB. */
};
