/* The code of a recording's modules, read from the files as they are now. An address is as in `struct frame`,
 * unless it is said to be linked. */
#pragma once

#include "rec/site.h"
#include "x86/disassemble.h"

/* Keeps modules open, with their symbols. */
struct code_store;
struct machine_code;

/* `folder` is searched before the modules' own paths, or is NULL. It must outlive the store. */
struct code_store *code_store_new(const char *folder);
void code_store_drop(struct code_store **owner);
/* Opens a file or the kernel, and refuses a file of another build. `pid` is a process that ran the module and
 * may still have it, or 0. `reader` is as for file_open_regular. The result belongs to the store. */
struct error *code_store_open(struct code_store *store, const struct module *module, pid_t pid, uid_t reader,
			      struct machine_code **out);

/* When its file was last written, in seconds since 1970, or 0. */
uint64_t machine_code_date(const struct machine_code *code);
/* The address that objdump and gdb show. */
uint64_t machine_code_linked(const struct machine_code *code, uint64_t address);
/* Returns false where there is nothing to read. Targets are linked addresses. */
bool machine_code_read(const struct machine_code *code, uint64_t address, unsigned flags,
		       uint8_t bytes[X86_INSTRUCTION_MAX], struct disassembly *out);
/* The strings last until the next call on the store. */
void machine_code_name(struct machine_code *code, uint64_t address, struct site_names *out);
/* The function or variable that an instruction leads or refers to, or NULL. Lives as long as the store. */
const char *machine_code_target(struct machine_code *code, const struct disassembly *instruction);
