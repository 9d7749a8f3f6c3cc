#include "model/trace_totals.h"

#include "base/clock.h"
#include "syscall/copied.h"
#include "syscall/table.h"

/* A service meets new sockets for as long as it runs, so past this many they share a row. */
enum {
	FILES_MAX = 100000
};

void call_total_add(struct call_total *total, const struct call_total *more)
{
	total->shortest = total->count ? MIN(total->shortest, more->shortest) : more->shortest;
	total->longest = MAX(total->longest, more->longest);
	total->count += more->count;
	total->errors += more->errors;
	total->time += more->time;
	total->squares += more->squares;
}

static struct thread_total *thread_total(struct trace_totals *totals, uint32_t tid, const char *comm)
{
	struct thread_total *thread = map_put(&totals->threads, &tid, NULL);
	thread->tid = tid;
	if (comm && *comm)
		strncpy(thread->comm, comm, sizeof thread->comm - 1);
	return thread;
}

static void add_calls(struct trace_totals *totals, const struct call_total *more, const char *comm)
{
	uint32_t key[] = { totals->key == BY_THREAD ? more->tid : 0, more->call };
	struct call_total *total = map_put(&totals->calls, key, NULL);
	total->tid = key[0];
	total->call = more->call;
	call_total_add(total, more);
	if (totals->key == BY_THREAD)
		thread_total(totals, more->tid, comm)->events += 2 * more->count;
}

static struct file_total *file_total(struct trace_totals *totals, struct bytes name)
{
	static const char others[] = "(further files and sockets)";
	uint64_t key = hash_bytes(name.data, name.size);
	if (totals->files.count >= FILES_MAX && !map_find(&totals->files, &key)) {
		name = (struct bytes){ (const uint8_t *)others, sizeof others - 1 };
		key = 0;
	}
	struct file_total *file = map_put(&totals->files, &key, NULL);
	if (!file->name)
		file->name = arena_strndup(&totals->arena, (const char *)name.data, name.size);
	return file;
}

/* An open counts for the file that it opened, however it was named; a socket goes by its addresses. */
static struct bytes file_of(const struct call *call)
{
	static const char socket[] = "socket:";
	const struct bytes both[] = { call->exit, call->entry }, exit[] = { call->exit, { 0 } };
	uint32_t traits = syscall_traits(call->number);
	struct bytes better = { 0 }, name = call_subject(call);
	if (traits & (CALL_PATH | CALL_PATH_AT) && call->result > 0)
		better = copied_about(exit, COPIED_FD, (int32_t)call->result);
	else if (name.size >= sizeof socket && memcmp(name.data, socket, sizeof socket - 1) == 0)
		better = copied_about(both, COPIED_FD_DETAIL, (int32_t)call->args[0]);
	return better.size ? better : name;
}

static void add_to_file(struct trace_totals *totals, const struct call *call, const struct call_total *one)
{
	struct bytes name = file_of(call);
	if (!name.size)
		return;
	struct file_total *file = file_total(totals, name);
	call_total_add(&file->calls, one);
	uint32_t traits = syscall_traits(call->number);
	if (one->errors || !(traits & CALL_MOVES_DATA))
		return;
	struct transfers *transfers = traits & CALL_READS ? &file->reads : &file->writes;
	transfers->count++;
	transfers->bytes += call->result;
}

static void began(struct trace_listener *listener, const struct trace_thread *thread)
{
	(void)listener, (void)thread;
}

static void ended(struct trace_listener *listener, const struct trace_thread *thread)
{
	struct trace_totals *totals = CONTAINER_OF(listener, struct trace_totals, listener);
	if (!call_returned(thread) || thread->entry_lost)
		return;
	uint64_t time = call_duration(thread);
	struct call_total one = {
		.tid = thread->tid,
		.call = thread->call.number,
		.count = 1,
		.errors = thread->status == STATUS_FAILED,
		.time = time,
		.shortest = time,
		.longest = time,
		.squares = (double)time * (double)time,
	};
	if (totals->key == BY_FILE)
		add_to_file(totals, &thread->call, &one);
	else
		add_calls(totals, &one, thread->comm);
}

static void happened(struct trace_listener *listener, const struct event *event)
{
	struct trace_totals *totals = CONTAINER_OF(listener, struct trace_totals, listener);
	if (event->kind == EVENT_SYSCALL_TOTAL && event->total.count) {
		struct call_total more = {
			.tid = event->tid,
			.call = event->call,
			.count = event->total.count,
			.errors = event->total.errors,
			.time = event->total.time,
			.shortest = event->total.shortest,
			.longest = event->total.longest,
			.squares = (double)event->total.squares * MICROSECOND * MICROSECOND,
		};
		add_calls(totals, &more, event->comm);
	} else if (event->kind == EVENT_FAULT && totals->key == BY_THREAD) {
		struct thread_total *thread = thread_total(totals, event->tid, event->comm);
		thread->events++;
		++*(event->fault.major ? &thread->major_faults : &thread->minor_faults);
	}
}

void trace_totals_init(struct trace_totals *totals, enum totals_key key)
{
	*totals = (struct trace_totals){
		.listener = { began, ended, happened },
		.key = key,
		.calls = MAP_OF(uint32_t[2], struct call_total),
		.threads = MAP_OF(uint32_t, struct thread_total),
		.files = MAP_OF(uint64_t, struct file_total),
	};
}

void trace_totals_free(struct trace_totals *totals)
{
	map_free(&totals->calls);
	map_free(&totals->threads);
	map_free(&totals->files);
	arena_free(&totals->arena);
}

static uint64_t weight(const struct call_total *total, enum totals_order order)
{
	const uint64_t weights[ORDER_NUMBER + 1] = {
		[ORDER_TIME] = total->time,       [ORDER_SHORTEST] = total->shortest,
		[ORDER_LONGEST] = total->longest, [ORDER_MEAN] = call_total_mean(total),
		[ORDER_CALLS] = total->count,     [ORDER_ERRORS] = total->errors,
	};
	return weights[order];
}

static int compare_calls(const void *left, const void *right, void *context)
{
	const struct call_total *a = left, *b = right;
	enum totals_order order = *(const enum totals_order *)context;
	if (a->tid != b->tid)
		return COMPARE(a->tid, b->tid);
	if (order == ORDER_NAME)
		return strcmp(syscall_name(a->call).text, syscall_name(b->call).text);
	return COMPARE(weight(b, order), weight(a, order)) ?: COMPARE(a->call, b->call);
}

static int compare_files(const void *left, const void *right, void *context)
{
	const struct file_total *a = left, *b = right;
	enum totals_order order = *(const enum totals_order *)context;
	return COMPARE(weight(&b->calls, order), weight(&a->calls, order)) ?: strcmp(a->name, b->name);
}

call_total_list trace_totals_sorted(const struct trace_totals *totals, enum totals_order order)
{
	call_total_list rows = { 0 };
	MAP_EACH(struct call_total, total, &totals->calls)
		VEC_PUSH(&rows, *total);
	if (rows.count)
		qsort_r(rows.items, rows.count, sizeof *rows.items, compare_calls, &order);
	return rows;
}

file_total_list trace_totals_files(const struct trace_totals *totals, enum totals_order order)
{
	file_total_list rows = { 0 };
	MAP_EACH(struct file_total, file, &totals->files)
		VEC_PUSH(&rows, *file);
	if (rows.count)
		qsort_r(rows.items, rows.count, sizeof *rows.items, compare_files, &order);
	return rows;
}
