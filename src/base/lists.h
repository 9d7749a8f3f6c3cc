/* The lists that pass between layers. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

typedef VEC(pid_t) pid_list;
typedef VEC(int) fd_list;
typedef VEC(const char *) text_list;

/* Sorts by bytes, and keeps one of each. */
void text_list_sort_unique(text_list *texts);
