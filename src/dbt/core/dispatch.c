/* What each thread does for all its life: enter the cache, and serve the exit by which it comes back. */
#include <sys/mman.h>

#include "dbt/core/cache.h"
#include "dbt/core/regions.h"

enum {
	REQUEST_IS_WATCHED = 0x1001 /* RUNNING_ON_VALGRIND */
};

/* Exchanges the borrowed registers with the client's values of them. */
static void exchange_borrowed(struct dbt_thread *client, uint16_t borrowed)
{
	for (; borrowed; borrowed &= borrowed - 1) {
		enum reg reg = __builtin_ctz(borrowed);
		uint64_t value = client->regs[reg];
		client->regs[reg] = client->spill[reg];
		client->spill[reg] = value;
	}
}

/* Returns the exit taken, or NO_EXIT. */
static uint32_t enter(struct thread *thread, const uint8_t *code, uint32_t heeded, uint64_t extra_flags)
{
	thread->code = code;
	thread->exit = NO_EXIT;
	fs_set(thread->client.fs);
	switch_enter(thread, heeded, extra_flags);
	thread->client.fs = fs_get(&thread->client.fs);
	fs_set(processor.host_fs);
	return thread->exit;
}

static void wait_while_stopped(struct thread *thread)
{
	dbt_lock(&thread->client);
	dbt_unlock(&thread->client);
}

/* The middle of a trace is no place for a signal, so the thread steps on to one that is. */
static uint32_t resume(struct thread *thread, const uint8_t *code)
{
	for (;;) {
		if (thread->attention & ATTEND_STOP)
			wait_while_stopped(thread);
		bool steps = thread->attention & ATTEND_SIGNAL;
		uint32_t exit = enter(thread, code, steps ? ATTEND_STOP : UINT32_MAX, steps ? TRAP_FLAG : 0);
		if (exit != NO_EXIT || thread->cut_trace)
			return exit;
	}
}

void dbt_jump(struct dbt_thread *client, uint64_t pc)
{
	client->pc = pc;
	thread_of(client)->jumped = true;
}

/* Runs from `code` up to an exit that is not a helper's. */
static uint32_t run(struct thread *thread, const uint8_t *code)
{
	uint32_t number = enter(thread, code, UINT32_MAX, 0);
	while (number != NO_EXIT) {
		const struct exit *exit = cache_exit(number);
		exchange_borrowed(&thread->client, exit->borrowed);
		thread->client.pc = exit->kind == EXIT_MISS ? thread->client.target : exit->pc;
		if (exit->kind != EXIT_HELPER)
			break;
		thread->in_helper = true;
		thread->jumped = false;
		exit->helper(&thread->client, exit->argument);
		number = NO_EXIT;
		if (!thread->jumped) {
			exchange_borrowed(&thread->client, exit->borrowed);
			number = resume(thread, exit->site);
		}
		thread->in_helper = false;
	}
	return number;
}

/* NULL if the thread has been given a fault. */
static struct trace *find_trace(struct thread *thread, uint8_t version)
{
	uint64_t pc = thread->client.pc;
	const struct dbt_region *region = region_at(pc);
	if (!region || !(region->protection & PROT_EXEC)) {
		signal_raise_fault(thread, SIGSEGV, region ? SEGV_ACCERR : SEGV_MAPERR, pc);
		return NULL;
	}
	struct trace *trace = cache_find(pc, version);
	return trace ? trace : translate(thread, version, false);
}

/* Returns the code to go on at, or NULL. */
static const uint8_t *translate_for(struct thread *thread, uint32_t number)
{
	struct exit exit = *cache_exit(number);
	unsigned generation = cache_generation();
	dbt_lock(&thread->client);
	if (generation != cache_generation() || cache_make_room(thread))
		exit = (struct exit){ .kind = EXIT_MISS };
	if (exit.kind == EXIT_HOT || exit.kind == EXIT_STALE)
		exit.version = exit.trace->shown.version;
	if (exit.kind == EXIT_STALE)
		cache_retire(exit.trace);
	struct trace *trace = exit.kind == EXIT_HOT && !exit.trace->retired
				      ? translate(thread, exit.version, true)
				      : find_trace(thread, exit.version);
	if (trace && exit.kind == EXIT_LINK)
		cache_link(number, trace);
	if (trace && exit.kind == EXIT_MISS && !trace->in_sieve)
		sieve_add(trace);
	const uint8_t *code = trace ? trace->code : NULL;
	dbt_unlock(&thread->client);
	return code;
}

static void serve_request(struct dbt_thread *client)
{
	uint64_t words[6];
	if (!dbt_read(words, client->regs[RAX], sizeof words))
		return;
	if (words[0] == REQUEST_IS_WATCHED)
		client->regs[RDX] = 1;
	else
		TELL_TOOL(request, client, words, &client->regs[RDX]);
}

/* Returns the code to go on at, or NULL to go on at the thread's pc. */
static const uint8_t *serve(struct thread *thread, uint32_t number)
{
	enum exit_kind kind = cache_exit(number)->kind;
	switch (kind) {
	case EXIT_SYSCALL:
		call_serve(thread);
		return NULL;
	case EXIT_BREAKPOINT:
		signal_raise_fault(thread, SIGTRAP, SI_KERNEL, 0);
		return NULL;
	case EXIT_CPUID:
	case EXIT_REQUEST:
		dbt_lock(&thread->client);
		(kind == EXIT_CPUID ? processor_cpuid : serve_request)(&thread->client);
		dbt_unlock(&thread->client);
		return NULL;
	default:
		return translate_for(thread, number);
	}
}

void thread_main(struct thread *thread)
{
	struct dbt_thread *client = &thread->client;
	thread_settle_in(thread);
	wait_while_stopped(thread);
	signals_apply_mask(thread);
	for (const uint8_t *code = NULL;;) {
		if (thread->attention || thread->cut_trace) {
			dbt_lock(client);
			if (thread->attention & ATTEND_SIGNAL)
				signals_deliver(thread);
			dbt_unlock(client);
			code = NULL;
		}
		if (!code) {
			client->target = client->pc;
			client->spill[RCX] = client->regs[RCX];
			code = cache_lookup_code();
		}
		uint32_t exit = run(thread, code);
		code = exit == NO_EXIT ? NULL : serve(thread, exit);
	}
}
