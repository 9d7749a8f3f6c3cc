/* The instructions of an annotation. A function may lie in several symbols: its clones, its cold part, and
 * the functions that it was inlined into. */
#include <sys/utsname.h>

#include "model/annotation_parts.h"
#include "out/text.h"

enum {
	INSTRUCTIONS_MAX = 200000
};

struct reader {
	struct annotation *annotation;
	struct machine_code *code;
	unsigned flags;
};

static uint64_t start_of(const struct spot *spot)
{
	return spot->host->address - MIN(spot->host->symbol_offset, spot->host->address);
}

/* Which of the names is the annotated function, or -1 if its code is not here. */
static int own_level(const struct annotation *annotation, const struct site_names *names,
		     const struct spot *spot)
{
	int level = (int)names->count - 1;
	if (spot->host->function == spot->frame->function)
		return level;
	while (level >= 0 && (!names->names[level].function ||
			      strcmp(names->names[level].function, annotation->function->name) != 0))
		level--;
	return level;
}

static void describe(struct annotation *annotation, struct annotated_instruction *instruction,
		     const struct site_names *names, int level)
{
	const struct site_name *own = &names->names[level], *inner = names->names;
	instruction->own = annotation_place(annotation, own->file, own->line);
	instruction->inner = annotation_place(annotation, inner->file, inner->line);
	instruction->inlined = level ? strpool_intern(&annotation->strings, inner->function) : NULL;
}

/* The kernel's symbols have no size, so each runs on through the filling before the next. */
static void drop_filling(struct annotation *annotation, uint64_t last_seen)
{
	while (annotation->instructions.count) {
		const struct annotated_instruction *last = VEC_LAST(&annotation->instructions);
		if (last->address <= last_seen ||
		    !(strstr(last->code.text, "nop") || text_starts(last->code.text, "int3")))
			return;
		annotation->instructions.count--;
	}
}

/* `spot` is the last one in its symbol. */
static void read_symbol(const struct reader *reader, const struct spot *spot)
{
	struct annotation *annotation = reader->annotation;
	const struct function *host = spot->host->function;
	uint64_t start = start_of(spot);
	struct site_names names;
	for (uint64_t address = start; annotation->instructions.count < INSTRUCTIONS_MAX;) {
		struct annotated_instruction instruction = {
			.address = address,
			.linked = machine_code_linked(reader->code, address),
			.offset = address - start,
			.host = host == spot->frame->function
					? NULL
					: strpool_intern(&annotation->strings, host->name),
		};
		machine_code_name(reader->code, address, &names);
		if ((address > spot->host->address && names.symbol_offset != instruction.offset) ||
		    !machine_code_read(reader->code, address, reader->flags, instruction.bytes,
				       &instruction.code))
			break;
		address += instruction.code.length;
		int level = own_level(annotation, &names, spot);
		bool repeats = annotation->instructions.count &&
			       VEC_LAST(&annotation->instructions)->address >= instruction.address;
		if (level < 0 || repeats)
			continue;
		describe(annotation, &instruction, &names, level);
		VEC_PUSH(&annotation->instructions, instruction);
	}
	drop_filling(annotation, spot->host->address);
}

static void link_targets(const struct reader *reader)
{
	struct annotation *annotation = reader->annotation;
	VEC_EACH(instruction, &annotation->instructions) {
		const struct disassembly *code = &instruction->code;
		uint64_t address = code->target - instruction->linked + instruction->address;
		const struct annotated_instruction *to =
			code->direct && code->kind != DISASSEMBLED_CALL
				? annotation_instruction_at(annotation, address)
				: NULL;
		instruction->jump = to && to->address == address ? to : NULL;
		instruction->target = machine_code_target(reader->code, code);
	}
}

/* Without a build id, only the symbols can tell that the code has changed. */
static bool has_same_symbol(struct machine_code *code, const struct frame *host)
{
	struct site_names names;
	machine_code_name(code, host->address, &names);
	const char *name = names.names[names.count - 1].function;
	return names.symbol_offset == host->symbol_offset &&
	       (host->function->flags & FUNCTION_UNNAMED ||
		(name && strcmp(name, host->function->name) == 0));
}

static struct error *check_unchanged(struct machine_code *code, const struct run_info *run,
				     const spot_list *spots)
{
	const struct module *module = spots->items[0].frame->function->module;
	if (module->kind == MODULE_FILE && module->build_id)
		return NULL;
	bool same = machine_code_date(code) <= run->start_date;
	VEC_EACH(spot, spots)
		same = same && has_same_symbol(code, spot->host);
	if (same)
		return NULL;
	return module->kind == MODULE_KERNEL ? error_new("the kernel's functions have moved since the "
							 "recording, as they do at each boot")
					     : error_new("%s has changed since the recording", module->path);
}

/* Disassembly must begin at an instruction, and a caller's address lies inside one. */
static bool knows_start(struct machine_code *code, const struct frame *host)
{
	struct site_names names;
	if (!(host->function->flags & FUNCTION_UNNAMED) || host->symbol_offset)
		return host->symbol_offset < host->address || !host->address;
	machine_code_name(code, host->address + 1, &names);
	return names.symbol_offset == 1;
}

static struct error *open_code(struct reader *reader, struct code_store *store, const struct recording *rec,
			       const spot_list *spots)
{
	const struct run_info *run = recording_run(rec);
	const struct spot *first = spots->items;
	const struct module *module = first->frame->function->module;
	struct utsname system;
	if (module->kind == MODULE_JIT)
		return error_new(
			"this code was generated as the program ran, and a recording does not keep it");
	if (module->kind == MODULE_UNKNOWN)
		return error_new("no file is known to hold this code");
	if (module->kind == MODULE_KERNEL && uname(&system) == 0 &&
	    strcmp(system.release, run->kernel_release) != 0)
		return error_new("the recording is of Linux %s, and this is %s", run->kernel_release,
				 system.release);
	/* A build id shows that a file is the one that ran, unless a stranger has written it down. */
	bool proven = module->build_id || module->kind == MODULE_KERNEL;
	uid_t user = proven ? recording_stranger(rec) : recording_user(rec);
	TRY(code_store_open(store, module, (pid_t)first->pid, user, &reader->code));
	TRY(check_unchanged(reader->code, run, spots));
	if (!knows_start(reader->code, first->host))
		return error_new("neither a symbol nor unwind data tells where this function begins");
	return NULL;
}

/* What the recording alone can tell of code that has no lines. */
static void list_addresses(struct annotation *annotation, const spot_list *spots)
{
	VEC_EACH(spot, spots)
		if (spot->frame->file && spot->frame->line)
			return;
	VEC_EACH(spot, spots) {
		uint64_t address = spot->frame->address;
		if (!annotation_instruction_at(annotation, address))
			VEC_PUSH(&annotation->instructions, { .address = address,
							      .linked = address,
							      .offset = spot->host->symbol_offset });
	}
}

static struct error *disassemble(struct reader *reader, const spot_list *spots)
{
	struct annotation *annotation = reader->annotation;
	const struct module *module = annotation->function->module;
	VEC_EACH(spot, spots)
		if (spot == VEC_LAST(spots) || start_of(spot) != start_of(spot + 1))
			read_symbol(reader, spot);
	if (!annotation->instructions.count)
		return error_new("%s does not show where this function's code is", module->path);
	link_targets(reader);
	if (annotation->instructions.count == INSTRUCTIONS_MAX)
		annotation_note(annotation, "only the first %s instructions are shown",
				figure_count(INSTRUCTIONS_MAX).text);
	if (module->kind == MODULE_FILE && !module->build_id)
		annotation_note(
			annotation,
			"the recording has no build id for %s, so only its date and symbols were checked",
			module->path);
	return NULL;
}

uint64_t annotation_add_code(struct annotation *annotation, struct annotator *annotator,
			     const struct recording *rec, const spot_list *spots)
{
	if (!spots->count || frame_in_script(spots->items[0].frame))
		return 0;
	if (!annotator->store)
		annotator->store = code_store_new(annotator->code_folder);
	struct reader reader = { .annotation = annotation,
				 .flags = annotator->syntax == SYNTAX_INTEL ? DISASSEMBLE_INTEL : 0 };
	struct error *err = open_code(&reader, annotator->store, rec, spots);
	if (!err)
		err = disassemble(&reader, spots);
	annotation->disassembled = !err;
	if (!err)
		return machine_code_date(reader.code);
	annotation_note_error(annotation, "instructions", err);
	list_addresses(annotation, spots);
	return 0;
}

void annotator_free(struct annotator *annotator)
{
	code_store_drop(&annotator->store);
}
