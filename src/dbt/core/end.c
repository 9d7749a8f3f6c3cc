/* The ways in which the client's process ends. */
#include <inttypes.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "dbt/core/core.h"
#include "out/output.h"

enum {
	FIRST_REAL_TIME = 32 /* The C library keeps those up to SIGRTMIN for itself. */
};

/* The client's limits are not meant for the report. */
static const int lifted_limits[] = { RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_AS, RLIMIT_DATA };

void dbt_suspend(struct dbt_thread *client)
{
	signals_block_all();
	dbt_stop_others(client);
}

void dbt_resume(struct dbt_thread *client)
{
	struct thread *thread = thread_of(client);
	for (int number = 1; number < SIGRTMIN; number++)
		if ((SIGNAL_BIT(number) & FAULT_SIGNALS) || number >= FIRST_REAL_TIME)
			signal_install(number, &thread->actions[number]);
	signals_apply_mask(thread);
}

void process_report(struct thread *thread, struct dbt_end *end)
{
	dbt_suspend(&thread->client);
	struct rlimit limits[COUNT_OF(lifted_limits)];
	for (size_t i = 0; i < COUNT_OF(limits); i++) {
		getrlimit(lifted_limits[i], &limits[i]);
		setrlimit(lifted_limits[i], &(struct rlimit){ limits[i].rlim_max, limits[i].rlim_max });
	}
	TELL_TOOL(ending, &thread->client, end);
	for (size_t i = 0; i < COUNT_OF(limits); i++)
		setrlimit(lifted_limits[i], &limits[i]);
}

/* For a thread that ends while the memory lives on. */
static void leave_memory(struct thread *thread)
{
	thread_end(thread);
	if (!thread->freed_by_parent)
		thread_recycle(thread);
	dbt_unlock(&thread->client);
}

static void conclude(struct thread *thread, struct dbt_end *end)
{
	signals_block_all();
	if (thread->client.pid == dbt.pid)
		process_report(thread, end);
	else
		leave_memory(thread);
}

static bool has_siblings(const struct thread *thread)
{
	DBT_EACH_THREAD(other)
	if (other != &thread->client && other->pid == thread->client.pid)
		return true;
	return false;
}

void process_exit(struct thread *thread, long number, int status)
{
	struct dbt_end end = { .reason = DBT_EXITED, .status = status & 0xff };
	if (number == SYS_exit && has_siblings(thread)) {
		signals_block_all();
		leave_memory(thread);
		switch_exit(SYS_exit, status);
	}
	conclude(thread, &end);
	switch_exit(SYS_exit_group, end.status);
}

void process_die(struct thread *thread, const siginfo_t *cause)
{
	int number = cause->si_signo;
	conclude(thread, &(struct dbt_end){ .reason = DBT_KILLED, .status = 128 + number, .cause = cause });
	/* A core would show the translator's registers, and so mislead. */
	if (thread->client.pid == dbt.pid)
		prctl(PR_SET_DUMPABLE, 0);
	KERNEL(SYS_rt_sigaction, number, (uintptr_t) & (struct action){ 0 }, 0, sizeof(uint64_t));
	KERNEL(SYS_tgkill, thread->client.pid, thread->client.tid, number);
	KERNEL(SYS_rt_sigprocmask, SIG_UNBLOCK, (uintptr_t) & (uint64_t){ SIGNAL_BIT(number) }, 0,
	       sizeof(uint64_t));
	/* The first process of a pid namespace survives its own signals. */
	switch_exit(SYS_exit_group, 128 + number);
}

void process_stop(struct thread *thread, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *what = xvasprintf(format, args);
	va_end(args);
	struct site site = dbt_site(thread->client.pc);
	struct namer *namer = symbolizer_namer(dbt_symbolizer());
	struct site_names names;
	namer->name(namer, site, &names);
	const struct site_name *name = names.names;
	struct buffer where = { 0 };
	if (name->function)
		buffer_printf(&where, "%s, ", name->function);
	if (name->file)
		buffer_printf(&where, "%s:%u, ", name->file, name->line);
	if (site.module->kind == MODULE_FILE)
		buffer_printf(&where, "%s+0x%" PRIx64, site.module->path, site.address);
	else
		buffer_printf(&where, "generated code");
	notice("%s at 0x%" PRIx64 " (%s)", what, thread->client.pc, buffer_text(&where));
	notice("the run stops here; this is a limit of sonde's translator");
	struct dbt_end end = { .reason = DBT_STOPPED, .status = 1 };
	conclude(thread, &end);
	switch_exit(SYS_exit_group, end.status);
}
