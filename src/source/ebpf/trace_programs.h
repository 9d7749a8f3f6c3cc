/* The tracer's generated skeleton, with the types that it mentions. */
#pragma once

#include <bpf/bpf.h>
#include <stdbool.h>

#include "abi/trace.h"
#include "bpf/tracer.skel.h"
