#include "out/json.h"
#include "view/memcheck.h"

static void put_address(struct json *json, uint64_t address)
{
	SCOPED(memory_drop) char *text = xasprintf("0x%lx", address);
	json_string(json, "address", text);
}

static void put_stack(struct json *json, struct callers *stack)
{
	json_array(json, "stack");
	const caller_list *callers = stack ? callers_named(stack) : &(caller_list){ 0 };
	VEC_EACH(caller, callers) {
		json_object(json, NULL);
		put_address(json, caller->address);
		json_string(json, "function", caller->function);
		json_string(json, "module", caller->module);
		json_string(json, "file", caller->file);
		json_uint(json, "line", caller->line);
		json_object_end(json);
	}
	json_array_end(json);
}

static void put_amount(struct json *json, const char *key, struct amount amount)
{
	json_object(json, key);
	json_uint(json, "bytes", amount.bytes);
	json_uint(json, "blocks", amount.blocks);
	json_object_end(json);
}

static void put_finding(struct json *json, const struct memcheck_view *view, const struct finding *finding)
{
	json_object(json, NULL);
	json_string(json, "kind", finding->kind);
	json_string(json, "what", finding->what);
	json_bool(json, "is_error", finding->is_error);
	json_uint(json, "count", finding->count);
	if (finding->thread)
		json_uint(json, "thread", finding->thread);
	if (finding->address)
		put_address(json, finding->address);
	if (finding->size)
		json_uint(json, "size", finding->size);
	if (finding->leaked.blocks)
		put_amount(json, "leaked", finding->leaked);
	put_stack(json, finding->stack);
	json_array(json, "notes");
	for (const struct finding_note *note = finding->notes; note < finding->notes + finding->note_count;
	     note++) {
		json_object(json, NULL);
		json_string(json, "what", note->text);
		put_stack(json, note->stack);
		json_object_end(json);
	}
	json_array_end(json);
	if (view->with_suppressions && *finding->category) {
		SCOPED(memory_drop) char *text = memcheck_suppression(finding);
		json_string(json, "suppression", text);
	}
	json_object_end(json);
}

static void put_heap(struct json *json, const struct memcheck_outcome *outcome)
{
	json_object(json, "heap");
	json_bool(json, "checked", outcome->heap.replaced);
	put_amount(json, "in_use", outcome->heap.in_use);
	put_amount(json, "allocated", outcome->heap.allocated);
	json_uint(json, "frees", outcome->heap.frees);
	json_object_end(json);
	if (outcome->leaks.check == LEAK_CHECK_NO)
		return;
	json_object(json, "leaks");
	for (size_t kind = 0; kind < LEAK_KINDS; kind++)
		put_amount(json, leak_kind_names[kind], outcome->leaks.kinds[kind]);
	json_object_end(json);
}

void memcheck_put_json(const struct memcheck_view *view, const struct memcheck_outcome *outcome,
		       const struct dbt_end *end)
{
	static const char *const reasons[] = {
		[DBT_EXITED] = "exit", [DBT_KILLED] = "signal", [DBT_EXEC] = "exec", [DBT_STOPPED] = "stopped"
	};
	struct json json = { .out = view->out.file };
	json_object(&json, NULL);
	json_int(&json, "pid", getpid());
	json_array(&json, "command");
	for (char *const *word = dbt_origin()->argv; *word; word++)
		json_string(&json, NULL, *word);
	json_array_end(&json);
	json_string(&json, "end", reasons[end->reason]);
	json_int(&json, "status", end->status);
	json_uint(&json, "errors", outcome->errors);
	json_uint(&json, "contexts", outcome->contexts);
	json_uint(&json, "suppressed", outcome->suppressed_errors);
	json_bool(&json, "avx512", outcome->met_avx512);
	json_array(&json, "findings");
	VEC_EACH(finding, &outcome->findings)
		put_finding(&json, view, *finding);
	json_array_end(&json);
	if (end->reason != DBT_EXEC)
		put_heap(&json, outcome);
	json_object_end(&json);
}
