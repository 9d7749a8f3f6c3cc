/* libbpf fits the programs to the running kernel by searching its 6 MB of BTF once for each type, which
 * takes longer than all the rest of starting. This gives it just the types that the programs mention, and
 * keeps them in the cache. Their numbers are not the kernel's, so programs must not ask for a type's id. */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"

struct kernel_types {
	int fd;
	char path[32];
	struct bpf_object_open_opts options;
};

/* The options with which to open a skeleton. */
const struct bpf_object_open_opts *kernel_types_open(struct kernel_types *types);
/* Between opening and loading. */
struct error *kernel_types_fill(struct kernel_types *types, const struct bpf_object *object);
void kernel_types_close(struct kernel_types *types);
