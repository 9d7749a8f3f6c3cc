/* The threads, the one lock, and how one thread stops the others. */
#include <asm/prctl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "dbt/core/cache.h"

/* A thread's memory holds a guard page, the host's stack, its signal stack, the vector registers, the struct
 * and the tool's area, in that order. */
enum {
	HOST_STACK = 2 << 20,
	SIGNAL_STACK = 64 << 10,
	VECTOR_ROOM = PAGE_BYTES,
	BELOW_THREAD = PAGE_BYTES + HOST_STACK + SIGNAL_STACK + VECTOR_ROOM,
	POKE_VALUE = 0x736f6e64,
};

enum lock_state {
	FREE,
	TAKEN,
	CONTENDED
};

static _Atomic uint32_t lock;
static struct thread *living, *ended;
static unsigned created;

static size_t thread_memory(void)
{
	return BELOW_THREAD + DBT_TOOL_AREA + PAGE_UP(dbt.tool->thread_size);
}

static void free_gone_threads(void)
{
	for (struct thread **link = &ended; *link;) {
		struct thread *thread = *link;
		if (!thread->gone) {
			link = &thread->next;
			continue;
		}
		*link = thread->next;
		munmap((char *)thread - BELOW_THREAD, thread_memory());
	}
}

struct thread *thread_new(void)
{
	free_gone_threads();
	uint8_t *memory = dbt_reserve(thread_memory());
	if (!memory)
		return NULL;
	mprotect(memory, PAGE_BYTES, PROT_NONE);
	struct thread *thread = (struct thread *)(memory + BELOW_THREAD);
	thread->self = thread;
	thread->client.vectors = (uint8_t *)thread - VECTOR_ROOM;
	thread->client.number = ++created;
	thread->alternate.ss_flags = SS_DISABLE;
	cache_forget_returns(thread);
	thread->next = living;
	living = thread;
	return thread;
}

void *thread_stack_top(struct thread *thread)
{
	return (char *)thread - VECTOR_ROOM - SIGNAL_STACK;
}

void thread_settle_in(struct thread *thread)
{
	stack_t stack = { .ss_sp = thread_stack_top(thread), .ss_size = SIGNAL_STACK };
	KERNEL(SYS_arch_prctl, ARCH_SET_GS, (uintptr_t)thread);
	KERNEL(SYS_sigaltstack, (uintptr_t)&stack);
	thread->client.pid = (pid_t)KERNEL(SYS_getpid, 0);
	thread->client.tid = (pid_t)KERNEL(SYS_gettid, 0);
}

void thread_end(struct thread *thread)
{
	if (thread->ended)
		return;
	TELL_TOOL(thread_ended, &thread->client);
	thread->ended = true;
	struct thread **link = &living;
	while (*link != thread)
		link = &(*link)->next;
	*link = thread->next;
}

void thread_recycle(struct thread *thread)
{
	thread->next = ended;
	ended = thread;
}

void threads_forget_others(struct thread *thread)
{
	while (living) {
		struct thread *other = living;
		living = other->next;
		if (other != thread)
			thread_recycle(other);
	}
	for (struct thread *other = ended; other; other = other->next)
		other->gone = true;
	living = thread;
	thread->next = NULL;
	thread->client.number = created = 1;
}

struct dbt_thread *dbt_next_thread(const struct dbt_thread *thread)
{
	struct thread *next = thread ? thread_of((struct dbt_thread *)thread)->next : living;
	return next ? &next->client : NULL;
}

static void tell_interruption(struct thread *thread)
{
	struct trace *trace = TAKE(thread->cut_trace);
	if (trace)
		TELL_TOOL(interrupted, &thread->client, &trace->shown, thread->cut_at);
}

void dbt_lock(struct dbt_thread *client)
{
	struct thread *thread = thread_of(client);
	thread->busy = false;
	uint32_t expected = FREE;
	if (!atomic_compare_exchange_strong(&lock, &expected, TAKEN))
		while (atomic_exchange(&lock, CONTENDED) != FREE)
			KERNEL(SYS_futex, (uintptr_t)&lock, FUTEX_WAIT_PRIVATE, CONTENDED);
	if (thread->attention & ATTEND_STOP)
		thread->attention &= ~ATTEND_STOP;
	tell_interruption(thread);
}

void dbt_unlock(struct dbt_thread *client)
{
	struct thread *thread = thread_of(client);
	atomic_store_explicit(&thread->busy, true, memory_order_relaxed);
	if (atomic_exchange(&lock, FREE) == CONTENDED)
		KERNEL(SYS_futex, (uintptr_t)&lock, FUTEX_WAKE_PRIVATE, 1);
}

long thread_call(struct thread *thread, long number, const uint64_t args[6])
{
	for (;;) {
		thread->busy = false;
		long result = switch_call(number, args);
		thread->busy = true;
		if (thread->attention & ATTEND_STOP) {
			dbt_lock(&thread->client);
			dbt_unlock(&thread->client);
		}
		if (result != CALL_RESTART || (thread->attention & ATTEND_SIGNAL))
			return result;
	}
}

static bool poke(const struct thread *thread)
{
	siginfo_t info = { .si_signo = SIGTRAP, .si_code = SI_QUEUE };
	info.si_value.sival_int = POKE_VALUE;
	return KERNEL(SYS_rt_tgsigqueueinfo, thread->client.pid, thread->client.tid, SIGTRAP,
		      (uintptr_t)&info) == 0;
}

bool thread_is_poke(const siginfo_t *info)
{
	return info->si_signo == SIGTRAP && info->si_code == SI_QUEUE &&
	       info->si_value.sival_int == POKE_VALUE;
}

/* A thread that is not busy finds its attention set before it runs or blocks, so no poke ends a call. */
void dbt_stop_others(struct dbt_thread *client)
{
	for (struct thread *other = living; other; other = other->next) {
		if (other == thread_of(client))
			continue;
		other->attention |= ATTEND_STOP;
		/* A child that shares the memory may have been killed. */
		if (other->busy && !poke(other))
			other->busy = false;
	}
	for (struct thread *other = living; other; other = other->next) {
		while (other != thread_of(client) && other->busy)
			usleep(20);
		tell_interruption(other);
	}
}

bool dbt_read(void *into, uint64_t address, size_t size)
{
	return switch_copy(into, (const void *)address, size);
}

bool dbt_write(uint64_t address, const void *from, size_t size)
{
	return switch_copy((void *)address, from, size);
}

bool dbt_read_text(char *into, uint64_t address, size_t room)
{
	for (size_t done = 0; done < room;) {
		size_t size = MIN(MIN(room - done, 256), PAGE_BYTES - (address + done) % PAGE_BYTES);
		if (!dbt_read(into + done, address + done, size))
			return false;
		if (memchr(into + done, 0, size))
			return true;
		done += size;
	}
	return false;
}
