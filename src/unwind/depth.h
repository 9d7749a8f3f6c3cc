/* How deep a frame is at one instruction, for a walk that needs the frame pointer and was not given it. */
#pragma once

#include "sym/image.h"

/* The distance from the stack pointer up to the CFA at `off`, in a function that has a frame pointer. 0
 * unless every path from the function's start agrees on it, as they do not after alloca. */
int32_t frame_depth(const struct image *image, struct file_off off);
