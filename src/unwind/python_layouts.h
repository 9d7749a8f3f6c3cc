/* The versions of CPython whose frames can be read. tests/fixtures/python-layout.c checks a row against the
 * headers of its version. */
#pragma once

#include "abi/python.h"

/* In the order of `struct python_layout`. 0 stands for a member that the version lacks. */
// clang-format off
static const struct python_layout python_layouts[] = {
	/*   runtime  interpreter     thread              frame                       code                                   string */
	{  9, {  32 }, {    0,    8 }, { 8, 176, 24,  0 }, { 24, 32, 104,  0,  0, 108 }, { 112, 104, 40, 120,  48,   0, 128 }, { 48, 72 } },
	{ 10, {  32 }, {    0,    8 }, { 8, 176, 24,  0 }, { 24, 32,  96,  0,  0, 100 }, { 112, 104, 40, 120,  48,   0, 128 }, { 48, 72 } },
	{ 11, {  40 }, {    0,   16 }, { 8, 152,  8, 56 }, { 48, 32,  56, 69, 68,  70 }, { 128, 112, 72, 136, 184, 168, 172 }, { 48, 72 } },
	{ 12, {  40 }, {    0,   72 }, { 8, 136,  0, 56 }, {  8,  0,  56, 70,  0,  71 }, { 128, 112, 68, 136, 192, 176, 180 }, { 40, 56 } },
	{ 13, { 632 }, { 7264, 7344 }, { 8, 152, 72,  0 }, {  8,  0,  56, 70,  0,  71 }, { 128, 112, 68, 136, 200, 184, 188 }, { 40, 56 } },
	{ 14, { 808 }, { 7272, 7344 }, { 8, 152, 72,  0 }, {  8,  0,  56, 74,  0,  75 }, { 128, 112, 68, 136, 208, 192, 196 }, { 40, 56 } },
};
// clang-format on

/* Where glibc and musl keep a thread's id, from its pthread_t. */
static const __u16 pthread_tid_offsets[] = { 720, 48 };
