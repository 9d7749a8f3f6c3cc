/* Steps a program through ptrace, and walks its stack at each instruction. The truth is a shadow stack, kept
 * by watching the calls and returns. */
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/vec.h"
#include "unwind-images.h"
#include "unwind/walk.h"

enum {
	COPY_BYTES = 512 << 10,
	INSTRUCTION_BYTES_MAX = 15,
	CALL_OPCODE = 0xe8,
};

struct code {
	uint64_t start, end, offset;
	struct unwind_table *table;
};

struct call {
	uint64_t slot;  /* Where the return address is. */
	uint64_t frame; /* What the walk must record. */
};

struct tracee {
	struct code_finder finder;
	pid_t pid;
	struct user_regs_struct regs;
	VEC(struct code) code;
	VEC(struct call) calls;
	size_t wrong, deepest;
};

static bool find_known(struct tracee *tracee, struct run_addr address, struct unwind_rule *rule)
{
	VEC_EACH(code, &tracee->code) {
		if (address.value >= code->start && address.value < code->end) {
			*rule = unwind_table_find(
				code->table, (struct file_off){ address.value - code->start + code->offset });
			return true;
		}
	}
	return false;
}

static void read_maps(struct tracee *tracee)
{
	SCOPED(memory_drop) char *path = xasprintf("/proc/%d/maps", tracee->pid);
	SCOPED(stream_drop) FILE *maps = fopen(path, "re");
	for (char line[512]; fgets(line, sizeof line, maps);) {
		char *rest;
		struct code code = { .start = strtoull(line, &rest, 16) };
		code.end = strtoull(rest + 1, &rest, 16);
		if (strncmp(rest, " r-xp", 5) != 0 ||
		    find_known(tracee, (struct run_addr){ code.start }, &(struct unwind_rule){ 0 }))
			continue;
		code.offset = strtoull(rest + 5, &rest, 16);
		*strchrnul(rest, '\n') = 0;
		SCOPED(image_drop) struct image *image = open_image(strpbrk(rest, "/["));
		code.table = unwind_table_load(image);
		VEC_PUSH(&tracee->code, code);
	}
}

static bool find_rule(struct code_finder *finder, struct run_addr address, struct unwind_rule *rule)
{
	struct tracee *tracee = CONTAINER_OF(finder, struct tracee, finder);
	if (find_known(tracee, address, rule))
		return true;
	read_maps(tracee);
	return find_known(tracee, address, rule);
}

static uint64_t peek(const struct tracee *tracee, uint64_t address)
{
	return ptrace(PTRACE_PEEKDATA, tracee->pid, address, NULL);
}

static void read_memory(const struct tracee *tracee, uint64_t address, void *into, size_t size)
{
	process_vm_readv(tracee->pid, &(struct iovec){ into, size }, 1,
			 &(struct iovec){ (void *)address, size }, 1, 0);
}

/* As perf takes it: nothing below the stack pointer. */
static struct capture capture_of(const struct tracee *tracee)
{
	static uint8_t copy[COPY_BYTES];
	const struct user_regs_struct *r = &tracee->regs;
	uint64_t top = tracee->calls.count ? tracee->calls.items[0].slot + 8 : r->rsp;
	size_t size = top >= r->rsp ? MIN(top - r->rsp, sizeof copy) : 0;
	/* The page that sp points at may not exist yet. */
	size_t first = MIN(size, PAGE_SIZE - r->rsp % PAGE_SIZE);
	read_memory(tracee, r->rsp, copy, first);
	read_memory(tracee, r->rsp + first, copy + first, size - first);
	return (struct capture){
		.outcome = UNWIND_MORE,
		.regs = { .pc = r->rip,
			  .r = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8, r->r9,
				 r->r10, r->r11, r->r12, r->r13, r->r14, r->r15 },
			  .interrupted = 1 },
		.memory_start = r->rsp,
		.memory = { copy, size },
	};
}

static void check_stack(struct tracee *tracee)
{
	static uint64_t frames[UNWIND_FRAMES_MAX];
	struct capture capture = capture_of(tracee);
	size_t count = 0, depth = tracee->calls.count;
	bool right = unwind_walk(&capture, &tracee->finder, frames, &count) == UNWIND_WHOLE &&
		     count == depth + 1 && frames[0] == tracee->regs.rip;
	for (size_t i = 0; right && i < depth; i++)
		right = frames[depth - i] == tracee->calls.items[i].frame;
	if (!right && tracee->wrong++ < 10)
		print_message("at %#llx: %zu frames for %zu, the last %#lx\n", tracee->regs.rip, count,
			      depth + 1, frames[count - !!count]);
	tracee->deepest = MAX(tracee->deepest, count);
}

/* Returns the signal that stopped it, with any ptrace event above that, or 0 once it has ended. */
static int resume(struct tracee *tracee, enum __ptrace_request how, long signal)
{
	int status;
	ptrace(how, tracee->pid, NULL, signal);
	assert_int_equal(waitpid(tracee->pid, &status, __WALL), tracee->pid);
	if (!WIFSTOPPED(status)) {
		assert_int_equal(status, 0);
		return 0;
	}
	ptrace(PTRACE_GETREGS, tracee->pid, NULL, &tracee->regs);
	return status >> 8;
}

static void track_calls(struct tracee *tracee, const struct user_regs_struct *before, bool entered_handler)
{
	uint64_t sp = tracee->regs.rsp, pc = tracee->regs.rip;
	if (entered_handler) {
		VEC_PUSH(&tracee->calls, { before->rsp - 8, before->rip });
		VEC_PUSH(&tracee->calls, { sp, peek(tracee, sp) });
	} else if (sp == before->rsp - 8 && peek(tracee, sp) - before->rip - 2 <= INSTRUCTION_BYTES_MAX &&
		   (peek(tracee, sp) != pc || (uint8_t)peek(tracee, before->rip) == CALL_OPCODE)) {
		VEC_PUSH(&tracee->calls, { sp, peek(tracee, sp) - 1 });
	} else if (tracee->calls.count && sp == VEC_LAST(&tracee->calls)->slot + 8 &&
		   pc - VEC_LAST(&tracee->calls)->frame <= 1) {
		tracee->calls.count--;
	}
}

static void tracee_drop(struct tracee *tracee)
{
	VEC_EACH(code, &tracee->code)
		unwind_table_drop(&code->table);
	VEC_FREE(&tracee->code);
	VEC_FREE(&tracee->calls);
}

static int step(struct tracee *tracee, int stop)
{
	struct user_regs_struct before = tracee->regs;
	bool handled = stop == SIGUSR1 || stop == SIGUSR2;
	check_stack(tracee);
	stop = resume(tracee, PTRACE_SINGLESTEP, handled ? stop : 0);
	track_calls(tracee, &before, handled);
	return stop;
}

/* Only its first calls: later it may wait for its parent. */
static void check_new_thread(const struct tracee *parent)
{
	unsigned long tid;
	ptrace(PTRACE_GETEVENTMSG, parent->pid, NULL, &tid);
	SCOPED(tracee_drop) struct tracee thread = { .finder.find = find_rule, .pid = (pid_t)tid };
	waitpid(thread.pid, NULL, __WALL);
	ptrace(PTRACE_GETREGS, thread.pid, NULL, &thread.regs);
	while (thread.deepest < 3)
		step(&thread, 0);
	ptrace(PTRACE_DETACH, thread.pid, NULL, NULL);
	assert_int_equal(thread.wrong, 0);
}

/* From the first instruction of the dynamic loader to the last of exit. */
static void check_every_instruction(const char *compiler)
{
	SCOPED(memory_drop)
	char *line = xasprintf("%s tests/fixtures/unwind-tour.c -o \"$SCRATCH/tour\"", compiler);
	shell(line);
	SCOPED(tracee_drop) struct tracee tracee = { .finder.find = find_rule, .pid = fork() };
	if (!tracee.pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execle(scratch_path("tour"), "tour", NULL, (char *[]){ NULL });
		_exit(1);
	}
	waitpid(tracee.pid, NULL, 0);
	ptrace(PTRACE_SETOPTIONS, tracee.pid, NULL, PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE);
	ptrace(PTRACE_GETREGS, tracee.pid, NULL, &tracee.regs);
	for (int stop = SIGTRAP; stop;) {
		stop = step(&tracee, stop);
		if (stop >> 8 == PTRACE_EVENT_CLONE)
			check_new_thread(&tracee);
	}
	assert_int_equal(tracee.wrong, 0);
	assert_true(tracee.deepest > 200);
}

TEST(gcc_and_glibc)
{
	check_every_instruction("gcc -O2 -Wl,-z,lazy");
}

TEST(static_with_branch_protection)
{
	check_every_instruction("gcc -O2 -static -fcf-protection");
}

TEST(clang_and_lld_without_unwind_data)
{
	check_every_instruction(
		"clang -O2 -fuse-ld=lld -fno-asynchronous-unwind-tables -fcf-protection -Wl,-z,lazy");
}

TEST(musl)
{
	check_every_instruction("musl-gcc -O2 -static -s");
}

/* Code lies below CODE_END, and the rule for an address is rules[address / 0x100]. */
enum {
	CODE_END = 0x400,
	STACK = 0x8000,
	IN_PLAIN = 0x050,
	IN_UNKNOWN = 0x150,
	IN_CLONE = 0x250,
	IN_START = 0x350,
};

static bool find_made_up(struct code_finder *finder __attribute__((unused)), struct run_addr address,
			 struct unwind_rule *rule)
{
	static const struct unwind_rule rules[] = {
		{ .kind = RULE_REGISTER, .base = UNWIND_SP, .offset = 8 },
		{ .kind = RULE_FRAME_POINTER },
		{ .kind = RULE_CLONE, .base = UNWIND_SP, .offset = 8 },
		{ .kind = RULE_OUTERMOST },
	};
	if (address.value - 1 >= CODE_END - 1)
		return false;
	*rule = rules[address.value / 0x100];
	return true;
}

static void assert_walk(struct unwind_regs regs, const uint64_t *stack, size_t words,
			enum unwind_outcome outcome, size_t expected)
{
	static uint64_t frames[UNWIND_FRAMES_MAX];
	regs.r[UNWIND_SP] = STACK;
	regs.interrupted = 1;
	struct capture capture = { .regs = regs,
				   .memory_start = STACK,
				   .memory = { (const uint8_t *)stack, words * 8 } };
	size_t count = 0;
	assert_int_equal(unwind_walk(&capture, &(struct code_finder){ .find = find_made_up }, frames, &count),
			 outcome);
	assert_int_equal(count, expected);
}

TEST(a_short_copy_or_a_return_to_data_cuts_the_stack)
{
	struct unwind_regs regs = { .pc = IN_PLAIN };
	assert_walk(regs, (uint64_t[]){ IN_PLAIN, IN_START }, 2, UNWIND_WHOLE, 3);
	assert_walk(regs, (uint64_t[]){ IN_PLAIN, IN_START }, 1, UNWIND_CUT, 2);
	assert_walk(regs, NULL, 0, UNWIND_CUT, 1);
	assert_walk(regs, (uint64_t[]){ STACK, IN_START }, 2, UNWIND_CUT, 1);
	assert_walk(regs, (uint64_t[]){ 0, IN_START }, 2, UNWIND_CUT, 1);
}

TEST(depth_is_bounded)
{
	static uint64_t stack[UNWIND_FRAMES_MAX];
	for (size_t i = 0; i < UNWIND_FRAMES_MAX; i++)
		stack[i] = i + 1 < UNWIND_FRAMES_MAX ? IN_PLAIN : IN_START;
	struct unwind_regs regs = { .pc = IN_PLAIN };
	assert_walk(regs, stack, UNWIND_FRAMES_MAX, UNWIND_CUT, UNWIND_FRAMES_MAX);
	assert_walk(regs, stack + 1, UNWIND_FRAMES_MAX - 1, UNWIND_WHOLE, UNWIND_FRAMES_MAX);
}

TEST(only_a_chain_of_frame_pointers_ends_at_null)
{
	struct unwind_regs regs = { .pc = IN_UNKNOWN, .r[UNWIND_BP] = STACK };
	assert_walk(regs, (uint64_t[]){ STACK + 16, IN_UNKNOWN, 0, IN_UNKNOWN }, 4, UNWIND_WHOLE, 3);
	assert_walk(regs, (uint64_t[]){ 0, IN_PLAIN, IN_UNKNOWN }, 3, UNWIND_CUT, 3);
	assert_walk(regs, (uint64_t[]){ STACK, IN_UNKNOWN }, 2, UNWIND_CUT, 2);
	assert_walk((struct unwind_regs){ .pc = IN_UNKNOWN }, NULL, 0, UNWIND_CUT, 1);
}

TEST(after_clone_only_the_parent_has_a_caller)
{
	const uint64_t stack[] = { IN_START };
	assert_walk((struct unwind_regs){ .pc = IN_CLONE, .r[UNWIND_AX] = 812 }, stack, 1, UNWIND_WHOLE, 2);
	assert_walk((struct unwind_regs){ .pc = IN_CLONE }, stack, 1, UNWIND_WHOLE, 1);
}

int main(void)
{
	/* Stepping is several times faster when both processes share a CPU. */
	cpu_set_t cpus = { 0 };
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof cpus, &cpus);

	const struct CMUnitTest tests[] = {
		cmocka_unit_test(gcc_and_glibc),
		cmocka_unit_test(static_with_branch_protection),
		cmocka_unit_test(clang_and_lld_without_unwind_data),
		cmocka_unit_test(musl),
		cmocka_unit_test(a_short_copy_or_a_return_to_data_cuts_the_stack),
		cmocka_unit_test(depth_is_bounded),
		cmocka_unit_test(only_a_chain_of_frame_pointers_ends_at_null),
		cmocka_unit_test(after_clone_only_the_parent_has_a_caller),
	};
	return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
