/* The lists that pass between layers. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

typedef VEC(pid_t) pid_list;
typedef VEC(const char *) text_list;
