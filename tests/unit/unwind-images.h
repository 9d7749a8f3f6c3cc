/* Opens files for the unwinder's tests. */
#pragma once

#include <dlfcn.h>

#include "scratch.h"
#include "unwind/table.h"

static inline struct image *open_image(const char *path)
{
	struct image *image = NULL;
	assert_ok(image_open(&(struct image_query){ .path = path }, &image));
	return image;
}

static inline const char *libc_path(void)
{
	Dl_info info;
	assert_true(dladdr(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &info));
	return info.dli_fname;
}

static inline struct unwind_rule rule_at(const struct image *image, const struct unwind_table *table,
					 uint64_t address)
{
	struct file_off off;
	assert_true(image_file_off(image, (struct link_addr){ address }, &off));
	return unwind_table_find(table, off);
}
