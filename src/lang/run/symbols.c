/* The text of symbols and stacks. */
#include <inttypes.h>

#include "abi/script.h"
#include "lang/run/datum.h"
#include "out/text.h"
#include "probe/functions.h"

struct code_name {
	const char *function; /* Or NULL. */
	uint64_t address, offset;
	const char *path; /* NULL in the kernel. */
};

static struct code_name name_in_kernel(struct speller *speller, uint64_t address)
{
	if (!speller->kernel_read)
		error_ignore(kernel_symbols_read(&speller->kernel, "/proc/kallsyms"));
	speller->kernel_read = true;
	struct code_name name = { .address = address };
	name.function = kernel_symbols_find(&speller->kernel, address, &name.offset);
	return name;
}

/* A caller is shown at its return address, as bpftrace shows it, but named for the call before that. */
static struct code_name name_in_process(struct speller *speller, const struct script_frame *frame,
					bool is_caller)
{
	const struct module *module = frame->site.module;
	struct code_name name = { NULL, frame->address + is_caller, frame->site.address + is_caller,
				  module->path };
	if (module->kind == MODULE_UNKNOWN)
		return name;
	if (!speller->symbolizer)
		speller->symbolizer = symbolizer_new();
	struct namer *namer = symbolizer_namer(speller->symbolizer);
	struct site_names names;
	namer->name(namer, frame->site, &names);
	name.function = names.names[names.count - 1].function;
	if (name.function)
		name.offset = names.symbol_offset + is_caller;
	return name;
}

/* An address would mean nothing once its process is gone, so code without a symbol is known by its file. */
static void spell_name(const struct speller *speller, struct code_name name, bool with_offset,
		       struct buffer *into)
{
	if (name.function && *name.function != '[') {
		spell_untrusted(speller, name.function, SIZE_MAX / 2, into);
		if (with_offset)
			buffer_printf(into, "+%" PRIu64, name.offset);
	} else if (name.path && name.offset != name.address) {
		spell_untrusted(speller, text_basename(name.path), SIZE_MAX / 2, into);
		buffer_printf(into, "+0x%" PRIx64, name.offset);
	} else {
		buffer_printf(into, "0x%" PRIx64, name.address);
	}
}

static struct code_name name_frame(struct speller *speller, const struct script_stack *stack, size_t index)
{
	const struct script_frame *frame = &stack->frames[index];
	return frame->site.module ? name_in_process(speller, frame, index > 0)
				  : name_in_kernel(speller, frame->address);
}

static void spell_frame(struct datum datum, const struct script_stack *stack, size_t index,
			struct buffer *into)
{
	const struct script_frame *frame = &stack->frames[index];
	if (datum.type->style == STACK_RAW) {
		buffer_printf(into, "%" PRIx64 "\n", frame->address + (frame->site.module && index));
		return;
	}
	struct code_name name = name_frame(datum.speller, stack, index);
	if (datum.type->style == STACK_PERF)
		buffer_printf(into, "\t%" PRIx64 " ", name.address);
	else
		put_text(into, "    ");
	spell_name(datum.speller, name, true, into);
	if (datum.type->style == STACK_PERF && name.path) {
		put_text(into, " (");
		spell_untrusted(datum.speller, name.path, SIZE_MAX / 2, into);
		put_text(into, ")");
	}
	put_text(into, "\n");
}

static void spell_stack(struct datum datum, const struct script_stack *stack, struct buffer *into)
{
	const char *indent = datum.type->style == STACK_PERF ? "\t" : "    ";
	size_t wanted = datum.type->count ? datum.type->count : SIZE_MAX;
	put_text(into, "\n");
	for (size_t i = 0; stack && i < MIN(stack->count, wanted); i++)
		spell_frame(datum, stack, i, into);
	if (!stack || (stack->cut && stack->count < wanted))
		buffer_printf(into, "%s[%s stack]\n", indent, stack ? "cut" : "lost");
}

void datum_frames(struct datum stack, struct arena *arena, text_list *names)
{
	if (datum_word(stack) == STACK_NONE)
		return;
	const struct script_stack *found = stacks_find(stack.speller->stacks, datum_word(stack));
	for (size_t i = 0; found && i < found->count; i++) {
		SCOPED(buffer_free) struct buffer name = { 0 };
		spell_name(stack.speller, name_frame(stack.speller, found, i), false, &name);
		VEC_PUSH(names, arena_printf(arena, "%s", buffer_text(&name)));
	}
	if (!found || found->cut)
		VEC_PUSH(names, found ? "[cut stack]" : "[lost stack]");
}

/* The table has only functions. Looking for a variable reads the whole list, so it is done for few addresses.
 */
static void spell_kernel_symbol(struct speller *speller, uint64_t address, struct buffer *into)
{
	enum {
		SEARCHES_MAX = 64
	};
	struct code_name name = name_in_kernel(speller, address);
	uint64_t key[] = { TYPE_KERNEL_SYMBOL, address };
	if (!name.function && (int64_t)address < 0 && speller->texts.count < SEARCHES_MAX &&
	    !map_find(&speller->texts, key)) {
		SCOPED(memory_drop) char *variable = kernel_symbol_before(address);
		*(const char **)map_put(&speller->texts, key, NULL) =
			variable ? arena_printf(&speller->arena, "%s", variable) : NULL;
	}
	const char *const *variable = map_find(&speller->texts, key);
	name.function = variable ? *variable : name.function;
	spell_name(speller, name, false, into);
}

void spell_code(struct datum datum, struct buffer *into)
{
	uint64_t word = datum_word(datum);
	if (datum.type->kind == TYPE_KERNEL_SYMBOL)
		return spell_kernel_symbol(datum.speller, word, into);
	if (word == STACK_NONE)
		return;
	const struct script_stack *stack = stacks_find(datum.speller->stacks, word);
	if (datum.type->kind != TYPE_USER_SYMBOL)
		spell_stack(datum, stack, into);
	else if (stack && stack->count)
		spell_name(datum.speller, name_in_process(datum.speller, stack->frames, false), false, into);
	else
		put_text(into, "[lost symbol]");
}
