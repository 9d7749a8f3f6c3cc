/* The checks of `sonde doctor`. Each tries one thing, on sonde itself or its own child. If that works it
 * describes what it found in `detail`; if not, its error has the reason and the remedy. */
#pragma once

#include "base/buffer.h"

typedef struct error *check_function(struct buffer *detail);

/* checks_system.c */
check_function check_kernel, check_privilege, check_namespace, check_btf, check_ebpf, check_ptrace,
	check_tracefs, check_translator;
/* checks_perf.c */
check_function check_sampling, check_kernel_sampling, check_machine_sampling, check_counters,
	check_locked_memory, check_uprobes, check_kprobes;
/* checks_names.c */
check_function check_kernel_symbols, check_libc_symbols, check_debuginfod, check_table_cache;

bool has_capability(int capability);
/* The remedy for a refusal that `capabilities` would lift. Returns `err`. */
struct error *hint_privilege(struct error *err, const char *capabilities) MUST_USE;
