/* What the two forms share, and the summary. */
#include "view/library.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/strpool.h"
#include "out/json.h"
#include "sym/name.h"
#include "syscall/table.h"

void library_view_init(struct library_view *view, const struct library_display *display,
		       const struct run_info *run, struct trace_stream *stream)
{
	static const struct trace no_threads;
	bool is_json = display->trace.dialect == DIALECT_JSON;
	*view = (struct library_view){
		.listener = is_json ? library_json_listener : library_text_listener,
		.base = { .display = &display->trace, .run = run, .trace = &no_threads, .stream = stream },
		.display = display,
		.prototypes = MAP_OF(const char *, const struct prototype *),
		.names = MAP_OF(struct function_key, const char *),
	};
	if (is_json)
		trace_view_as_json(&view->base);
	else
		trace_view_as_text(&view->base);
}

void library_view_free(struct library_view *view)
{
	buffer_free(&view->base.scratch);
	map_free(&view->prototypes);
	map_free(&view->names);
	arena_free(&view->arena);
}

const char *library_view_name(struct library_view *view, struct function_key key)
{
	const char **name = map_put(&view->names, &key, NULL);
	if (*name)
		return *name;
	if (!key.symbol)
		return *name = arena_printf(&view->arena, "SYS_%s", syscall_name((int32_t)key.number).text);
	SCOPED(memory_drop)
	char *readable =
		view->display->demangle && name_is_mangled(key.symbol) ? name_readable(key.symbol) : NULL;
	return *name = arena_printf(&view->arena, "%s%s%s", readable ? readable : key.symbol,
				    key.callee ? "@" : "", key.callee ? key.callee : "");
}

static struct library_call printable(struct library_view *view, const struct nested_call *call)
{
	const struct prototype **prototype = map_put(&view->prototypes, &call->prototype, NULL);
	if (!*prototype)
		*prototype = prototype_parse(call->prototype, &view->arena);
	return (struct library_call){ *prototype, call->flags, call->entry, call->exit,
				      call->fate == FATE_RETURNED };
}

#define PRINT_PART(part)                                                              \
	void library_view_##part(struct library_view *view, struct buffer *out,       \
				 const struct nested_call *call)                      \
	{                                                                             \
		print_part(view, out, call, library_print_##part, call_print_##part); \
	}

static void print_part(struct library_view *view, struct buffer *out, const struct nested_call *call,
		       typeof(library_print_entry) *of_function, typeof(call_print_entry) *of_system_call)
{
	if (call->symbol) {
		struct library_call function = printable(view, call);
		of_function(out, &function, &view->display->notation);
	} else {
		struct call system = system_call_of(call);
		of_system_call(out, &system, &view->display->notation.print);
	}
}

PRINT_PART(entry)
PRINT_PART(exit)
PRINT_PART(result)

struct row {
	const char *name;
	struct function_total total;
};

typedef VEC(struct row) row_list;

static int by_time(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int order = COMPARE(b->total.time, a->total.time);
	return order ? order : strcmp(a->name, b->name);
}

/* Overloads share a row once they are demangled. */
static row_list rows_of(struct library_view *view, const struct library_trace *trace)
{
	SCOPED(strpool_free) struct strpool names = { 0 };
	row_list rows = { 0 };
	MAP_EACH(struct function_total, total, &trace->totals) {
		const char *name = library_view_name(
			view, *(const struct function_key *)map_key_of(&trace->totals, total));
		uint32_t number = strpool_number(&names, name, strlen(name));
		while (number >= rows.count)
			VEC_PUSH(&rows, { name, { 0 } });
		rows.items[number].total.count += total->count;
		rows.items[number].total.time += total->time;
	}
	VEC_SORT(&rows, by_time);
	return rows;
}

static void put_table(FILE *out, const row_list *rows, bool like_ltrace)
{
	static const char rule[] = "------ ----------- ----------- --------- --------------------\n";
	struct function_total sum = { 0 };
	VEC_EACH(row, rows) {
		sum.count += row->total.count;
		sum.time += row->total.time;
	}
	fprintf(out, "%% time     seconds  usecs/call     calls      function\n%s", rule);
	VEC_EACH(row, rows) {
		double time = (double)row->total.time;
		fprintf(out, "%6.2f %11.6f %11.*f %9" PRIu64 " ", 100 * time / (double)MAX(sum.time, 1),
			seconds_of(row->total.time), like_ltrace ? 0 : 3,
			time / (double)MICROSECOND / (double)MAX(row->total.count, 1), row->total.count);
		text_put(out, row->name);
		fputc('\n', out);
	}
	fprintf(out, "%s100.00 %11.6f %11s %9" PRIu64 " total\n", rule, seconds_of(sum.time), "", sum.count);
}

void library_view_summary(struct library_view *view, const struct library_trace *trace)
{
	SCOPED(vec_drop) row_list rows = rows_of(view, trace);
	FILE *out = view->base.stream->printer;
	if (view->display->trace.dialect != DIALECT_JSON)
		return put_table(out, &rows, view->display->notation.like_ltrace);
	VEC_EACH(row, &rows) {
		struct json json = json_record(out, "call_total");
		json_string(&json, "name", row->name);
		json_uint(&json, "calls", row->total.count);
		json_uint(&json, "total_ns", row->total.time);
		json_object_end(&json);
	}
}
