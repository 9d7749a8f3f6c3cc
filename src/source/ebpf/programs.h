/* The generated skeleton, with the types that it mentions. */
#pragma once

#include <bpf/bpf.h>
#include <stdbool.h>

#include "abi/probe.h"
#include "bpf/profiler.skel.h"
