/* The client's first stack: its arguments, environment and auxiliary vector. */
#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "dbt/core/load.h"
#include "dbt/core/regions.h"
#include "out/text.h"

enum {
	SPARE_SIZE = 128 << 10,
	RANDOM_SIZE = 16,
	STACK_ALIGNMENT = 16
};

typedef VEC(uint64_t) word_list;

/* The vDSO is left out: its loops repeat when the clock ticks meanwhile, so counts would vary. */
static const unsigned long inherited[] = { AT_MINSIGSTKSZ, AT_PAGESZ, AT_CLKTCK, AT_FLAGS,  AT_UID,
					   AT_EUID,        AT_GID,    AT_EGID,   AT_SECURE, AT_HWCAP2 };

static size_t size_of(char *const *texts)
{
	size_t size = 0;
	for (; *texts; texts++)
		size += strlen(*texts) + 1 + sizeof(uint64_t);
	return size;
}

static uint64_t push(uint64_t *sp, const void *data, size_t size)
{
	*sp -= size;
	memcpy((void *)*sp, data, size);
	return *sp;
}

static uint64_t push_texts(uint64_t *sp, char *const *texts, size_t *count)
{
	for (*count = 0; texts[*count];)
		++*count;
	for (size_t i = *count; i--;)
		push(sp, texts[i], strlen(texts[i]) + 1);
	return *sp;
}

static void add_pointers(word_list *words, uint64_t first, size_t count)
{
	for (; count--; first += strlen((const char *)first) + 1)
		VEC_PUSH(words, first);
	VEC_PUSH(words, 0);
}

static void add_auxiliary(word_list *words, uint64_t *sp, const struct loaded *loaded, uint64_t path)
{
	uint64_t platform = push(sp, "x86_64", sizeof "x86_64");
	uint64_t random = push(sp, (const void *)getauxval(AT_RANDOM), RANDOM_SIZE);
	struct dbt_thread features = { .regs[RAX] = 1 };
	processor_cpuid(&features);
	for (size_t i = 0; i < COUNT_OF(inherited); i++) {
		VEC_PUSH(words, inherited[i]);
		VEC_PUSH(words, getauxval(inherited[i]));
	}
	const uint64_t own[][2] = {
		{ AT_HWCAP, features.regs[RDX] },
		{ AT_PHDR, loaded->headers },
		{ AT_PHENT, sizeof(Elf64_Phdr) },
		{ AT_PHNUM, loaded->header_count },
		{ AT_BASE, loaded->interpreter_bias },
		{ AT_ENTRY, loaded->entry },
		{ AT_RANDOM, random },
		{ AT_EXECFN, path },
		{ AT_PLATFORM, platform },
		{ AT_NULL, 0 },
	};
	for (size_t i = 0; i < COUNT_OF(own); i++) {
		VEC_PUSH(words, own[i][0]);
		VEC_PUSH(words, own[i][1]);
	}
}

/* It grows as the kernel's own does, up to whatever the limit is at the time. */
static struct error *map_stack(size_t size, bool executable)
{
	int protection = PROT_READ | PROT_WRITE | (executable ? PROT_EXEC : 0);
	if (mmap((void *)(DBT_WINDOW_END - size), size, protection,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_GROWSDOWN, -1, 0) == MAP_FAILED)
		return error_errno(errno, "cannot map the program's stack");
	range_add((struct dbt_region){ .start = FAR_END,
				       .end = DBT_WINDOW_END,
				       .protection = protection,
				       .anonymous = true,
				       .stack = true });
	return NULL;
}

/* Makes /proc show the client's command line, environment and stack, on kernels that allow it. */
static void tell_kernel(struct prctl_mm_map facts, const struct loaded *loaded, const char *path)
{
	facts.start_code = facts.start_data = loaded->start;
	facts.end_code = facts.end_data = loaded->end;
	facts.start_brk = facts.brk = (uintptr_t)sbrk(0);
	facts.exe_fd = -1;
	prctl(PR_SET_MM, PR_SET_MM_MAP, &facts, sizeof facts, 0);
	prctl(PR_SET_NAME, text_basename(path));
}

struct error *stack_build(const struct exec_request *request, const struct loaded *loaded, uint64_t *sp)
{
	TRY(map_stack(PAGE_UP(size_of(request->argv) + size_of(request->environment) + SPARE_SIZE),
		      loaded->executable_stack));
	*sp = DBT_WINDOW_END - sizeof(uint64_t);
	size_t argument_count, variable_count;
	struct prctl_mm_map facts = { .env_end = push(sp, request->path, strlen(request->path) + 1) };
	facts.arg_end = facts.env_start = push_texts(sp, request->environment, &variable_count);
	facts.arg_start = push_texts(sp, request->argv, &argument_count);

	SCOPED(vec_drop) word_list words = { 0 };
	VEC_PUSH(&words, argument_count);
	add_pointers(&words, facts.arg_start, argument_count);
	add_pointers(&words, facts.env_start, variable_count);
	size_t auxiliary = words.count;
	*sp -= *sp % STACK_ALIGNMENT;
	add_auxiliary(&words, sp, loaded, facts.env_end);
	size_t size = words.count * sizeof(uint64_t);
	*sp -= (*sp - size) % STACK_ALIGNMENT;
	facts.start_stack = push(sp, words.items, size);
	facts.auxv = (__u64 *)*sp + auxiliary;
	facts.auxv_size = size - auxiliary * sizeof(uint64_t);
	tell_kernel(facts, loaded, request->path);
	return NULL;
}
