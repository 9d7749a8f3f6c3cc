/* The size of the smallest page of memory on x86-64. */
#pragma once

enum {
	PAGE_BYTES = 4096
};
