/* The options of every command that can show a function's code. */
#pragma once

#include "cmd/option.h"

/* These go into the option table of a command whose arguments have a member `report`. */
// clang-format off
#define ANNOTATING_OPTIONS(args)                                                                       \
	{ 0, "source-dir", OPT_TEXTS(args, report.annotating.annotator.source_folders), .meta = "DIR", \
	  .help = "Look for source files in DIR first; may be repeated" },                             \
	{ 0, "symfs", OPT_TEXT(args, report.annotating.annotator.code_folder), .meta = "DIR",          \
	  .help = "Look for the programs and libraries to disassemble in DIR first" },                 \
	{ 'M', "disassembler-style", OPT_CHOICE(args, report.annotating.annotator.syntax),             \
	  .meta = "att|intel", .help = "The syntax of instructions" },                                 \
	{ 0, "no-source", OPT_FLAG(args, report.annotating.no_source),                                 \
	  .help = "Leave source text out" },                                          \
	{ 0, "asm-raw", OPT_FLAG(args, report.annotating.style.bytes),                                 \
	  .help = "Show the bytes of instructions" }

#define ANNOTATING_PERF_FLAGS                                  \
	{ 'M', "disassembler-style", "disassembler-style", NULL }, \
	{ 0, "prefix", "source-dir", NULL },                       \
	{ 0, "source", NULL, NULL },                               \
	{ 0, "no-asm-raw", NULL, NULL },                           \
	{ 0, "ignore-vmlinux", NULL, NULL }
// clang-format on
