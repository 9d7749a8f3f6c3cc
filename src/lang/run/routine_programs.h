/* The generated skeleton, with the types that it mentions. */
#pragma once

#include <bpf/bpf.h>
#include <stdbool.h>

#include "abi/script.h"
#include "bpf/routines.skel.h"
