#include "library/peculiar.h"

#include <string.h>

const struct peculiarity peculiarities[] = {
	{ "_dl_debug_state", ROLE_LOADER, HOOK_UNWATCHED },
	{ "_exit", ROLE_EXIT, 0 },
	{ "vfork", ROLE_VFORK, 0 },
	{ "dlopen", ROLE_DLOPEN, HOOK_KNOWS_CALLER },
	{ "dlmopen", ROLE_DLOPEN, HOOK_KNOWS_CALLER },
	{ "dlsym", ROLE_DLSYM, HOOK_KNOWS_CALLER },
	{ "dlvsym", ROLE_DLSYM, HOOK_KNOWS_CALLER },
	{ "dl_iterate_phdr", .flags = HOOK_UNWATCHED },
	{ "backtrace", .flags = HOOK_UNWATCHED },
	{ "_Unwind_Backtrace", .flags = HOOK_UNWATCHED },
	{ "__asan_*", .flags = HOOK_UNWATCHED },
	{ "__tsan_*", .flags = HOOK_UNWATCHED },
	{ "__sanitizer_*", .flags = HOOK_UNWATCHED },
	{ "execve", .flags = NEVER_ENTRY },
	{ "execveat", .flags = NEVER_ENTRY },
	{ "fexecve", .flags = NEVER_ENTRY },
	{ "syscall", .flags = NEVER_ENTRY },
	{ "_start", .flags = NEVER },
	{ "_start_c", .flags = NEVER },
	{ "__libc_start_main*", .flags = NEVER },
	{ "_init", .flags = NEVER },
	{ "_fini", .flags = NEVER },
	{ "frame_dummy", .flags = NEVER },
	{ "register_tm_clones", .flags = NEVER },
	{ "deregister_tm_clones", .flags = NEVER },
	{ "__do_global_dtors_aux", .flags = NEVER },
	{ "uw_*", .flags = NEVER },
	{ "__cxa_finalize", .flags = NEVER },
	{ "__gmon_start__", .flags = NEVER },
	{ "_ITM_*", .flags = NEVER },
	{ "__gxx_personality_*", .flags = NEVER },
	{ "__gcc_personality_*", .flags = NEVER },
	{ "mcount", .flags = NEVER },
	{ "_mcount", .flags = NEVER },
	{ "__fentry__", .flags = NEVER },
	{ "__restore_rt", .flags = NEVER },
	{ "__start_context", .flags = NEVER },
	{ "__morestack*", .flags = NEVER },
	{ "__x86_indirect_thunk*", .flags = NEVER },
	{ "__x86_return_thunk", .flags = NEVER },
	{ "__llvm_retpoline_*", .flags = NEVER },
	{ 0 },
};

struct peculiarity peculiarity_of(const char *symbol)
{
	for (const struct peculiarity *row = peculiarities; row->name; row++) {
		size_t length = strcspn(row->name, "*");
		if (strncmp(symbol, row->name, length) == 0 && (row->name[length] || !symbol[length]))
			return *row;
	}
	return (struct peculiarity){ .flags = strstr(symbol, ".cold") ? NEVER : 0 };
}
