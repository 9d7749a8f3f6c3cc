/* Binary search for a boundary, which bsearch cannot find. */
#pragma once

#include <stddef.h>

/* How many of `count` items come before the boundary. `is_before` tells that of the item at `index`. */
#define BISECT(index, count, is_before)                           \
	({                                                        \
		size_t low_ = 0;                                  \
		for (size_t high_ = (count); low_ < high_;) {     \
			size_t index = low_ + (high_ - low_) / 2; \
			if (is_before)                            \
				low_ = index + 1;                 \
			else                                      \
				high_ = index;                    \
		}                                                 \
		low_;                                             \
	})
