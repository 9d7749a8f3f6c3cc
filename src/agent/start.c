/* The first code of the process to run after the loader's. It removes what brought the agent here. */
#include <sys/mman.h>

#include "agent/agent.h"
#include "agent/inject.h"

struct agent agent;

// NOLINTBEGIN(bugprone-reserved-identifier,readability-redundant-declaration): names of libc and the linker
extern char **environ __attribute__((weak));
extern struct r_debug _r_debug __attribute__((weak));
extern Elf64_Dyn _DYNAMIC[] __attribute__((visibility("hidden")));

/* AddressSanitizer refuses to run after a preloaded library, unless it is told otherwise. */
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
// NOLINTEND(bugprone-reserved-identifier,readability-redundant-declaration)

static int take_number(const char **at)
{
	int value = 0;
	for (; **at >= '0' && **at <= '9'; ++*at)
		value = value * 10 + **at - '0';
	*at += **at == ',';
	return value;
}

/* The two variables' places become an entry of the auxiliary vector that means nothing, for programs that
 * look for the vector behind the environment. */
static void forget_variables(char **own)
{
	for (int i = 0; i < INJECTED_VARIABLES; i++)
		memset(own[i], 0, strlen(own[i]));
	own[0] = NULL;
	own[1] = (char *)AT_IGNORE;
}

static uintptr_t auxiliary(const Elf64_auxv_t *vector, uint64_t type)
{
	while (vector->a_type != AT_NULL && vector->a_type != type)
		vector++;
	return vector->a_un.a_val;
}

static const Elf64_Phdr *segment_of_type(const Elf64_Phdr *segments, size_t count, uint32_t type)
{
	for (size_t i = 0; i < count; i++)
		if (segments[i].p_type == type)
			return &segments[i];
	return NULL;
}

static void find_clock(uintptr_t vdso)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)vdso;
	const Elf64_Phdr *dynamic =
		vdso ? segment_of_type((void *)(vdso + header->e_phoff), header->e_phnum, PT_DYNAMIC) : NULL;
	const Elf64_Sym *symbol =
		dynamic ? symbol_find(vdso, (void *)(vdso + dynamic->p_vaddr), "__vdso_clock_gettime") : NULL;
	if (symbol)
		agent.read_clock = (void *)(vdso + symbol->st_value);
}

/* The program's own DT_DEBUG is better than the symbol, of which it may have a stale copy. */
static struct r_debug *find_loader(const Elf64_auxv_t *vector)
{
	const Elf64_Phdr *segments = (const Elf64_Phdr *)auxiliary(vector, AT_PHDR);
	size_t count = auxiliary(vector, AT_PHNUM);
	const Elf64_Phdr *self = segment_of_type(segments, count, PT_PHDR);
	const Elf64_Phdr *dynamic = segment_of_type(segments, count, PT_DYNAMIC);
	uintptr_t found = 0;
	if (self && dynamic)
		found = dynamic_value((void *)((uintptr_t)segments - self->p_vaddr + dynamic->p_vaddr),
				      DT_DEBUG);
	return found ? (struct r_debug *)found : &_r_debug;
}

static bool meet_libraries(void)
{
	bool follows = true;
	for (struct link_map *map = agent.loader->r_map; map; map = map->l_next) {
		/* A debugger would open its own descriptor of that number. */
		if (map->l_ld == _DYNAMIC)
			map->l_name = "[sonde]";
		const Elf64_Sym *locate = symbol_find(map->l_addr, map->l_ld, "__errno_location");
		if (!locate || !symbol_find(map->l_addr, map->l_ld, "__libc_start_main"))
			continue;
		agent.errno_offset = ((char *(*)(void))(map->l_addr + locate->st_value))() - thread_pointer();
		follows &= exec_follow(map);
	}
	return follows;
}

/* The area is large, and must not come between the libraries and what is mapped next to them later. */
static long attach_far_away(void)
{
	const size_t distance = 64ULL << 30;
	long gap = SYS(mmap, NULL, distance, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE);
	long area = SYS(shmat, agent.area_id);
	if (gap > 0)
		SYS(munmap, gap, distance);
	return area;
}

static bool attach(void)
{
	long area = attach_far_away();
	long page = SYS(mmap, NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
	if (area < 0 || page < 0 || SYS(madvise, page, PAGE_BYTES, MADV_WIPEONFORK) < 0)
		return false;
	agent.process = (struct agent_process *)page;
	agent.area = (struct agent_area *)area;
	agent.layout = agent.area->layout;
	agent.settings = (char *)area + agent.layout.settings_at;
	agent.pid = SYS(getpid);
	SYS(madvise, area, agent.layout.size, MADV_DONTDUMP);
	return true;
}

/* glibc passes the environment, and has not set `environ` yet; musl does the opposite. */
__attribute__((constructor)) static void start(int argc, char **argv, char **environment)
{
	(void)argc, (void)argv;
	char **first = &environ && environ ? environ : environment, **end = first;
	while (*end)
		end++;
	if (end - first < INJECTED_VARIABLES || memcmp(end[-1], AGENT_VARIABLE, strlen(AGENT_VARIABLE)) != 0)
		return;
	const char *value = end[-1] + strlen(AGENT_VARIABLE);
	agent.area_id = take_number(&value);
	SYS(close, take_number(&value));
	agent.foreign = take_number(&value);
	forget_variables(end - INJECTED_VARIABLES);

	const Elf64_auxv_t *vector = (const Elf64_auxv_t *)(end + 1);
	agent.loader = find_loader(vector);
	if (!agent.loader || !attach())
		return;
	exec_mark_passage(false);
	find_clock(auxiliary(vector, AT_SYSINFO_EHDR));
	agent.program = (const char *)auxiliary(vector, AT_EXECFN);
	if (!meet_libraries())
		agent_note(OBSTACLE_NO_PATCHING, agent.program);
	struct seat *seat = seat_take();
	if (seat)
		seat_leave(seat);
	agent_main();
}
