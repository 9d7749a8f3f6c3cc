/* The static probes that a program was built with, from the notes of its ELF file. */
#pragma once

#include "probe/registers.h"
#include "sym/elf.h"

enum {
	USDT_ARGUMENTS_MAX = 12
};

struct usdt_argument {
	uint8_t size; /* 0 if sonde cannot read it. */
	bool is_signed;
	struct machine_operand operand;
};

/* One site. A probe that was inlined has several, each with its arguments in other places. */
struct usdt {
	const char *provider, *name;
	struct file_off site, semaphore; /* The latter is 0 if there is none. */
	size_t argument_count;
	struct usdt_argument arguments[USDT_ARGUMENTS_MAX];
};

typedef VEC(struct usdt *) usdt_list;

void usdt_read(const struct image *image, struct arena *arena, usdt_list *into);
