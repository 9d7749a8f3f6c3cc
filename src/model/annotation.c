#include "model/annotation_parts.h"

struct counting {
	struct annotation *annotation;
	struct map line_numbers; /* From a file and a line to an index in the annotation's lines. */
	struct map counted;      /* From a share to the number of the last stack in it. */
	uint32_t stack_number;
};

#define EACH_KEY(key, cost, profile, section)                                             \
	MAP_EACH(struct cost, cost, &(profile)->costs)                                    \
		for (const struct profile_key *key = map_key_of(&(profile)->costs, cost); \
		     (key) && (key)->comm && section_holds(section, key); (key) = NULL)

static bool same_module(const struct module *a, const struct module *b)
{
	return strcmp(a->path, b->path) == 0 &&
	       strcmp(a->build_id ? a->build_id : "", b->build_id ? b->build_id : "") == 0;
}

const struct function *annotation_find(const struct profile *profile, struct section section,
				       const char *name, const struct module *module)
{
	EACH_KEY(key, cost, profile, section)
	{
		STACK_EACH(level, key->stack) {
			const struct function *function = level->frame->function;
			if (strcmp(function->name, name) == 0 &&
			    (!module || same_module(function->module, module)))
				return function;
		}
	}
	return NULL;
}

void annotation_note(struct annotation *annotation, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	SCOPED(memory_drop) char *note = xvasprintf(format, args);
	va_end(args);
	VEC_PUSH(&annotation->notes, strpool_intern(&annotation->strings, note));
}

void annotation_note_error(struct annotation *annotation, const char *missing, struct error *err)
{
	annotation_note(annotation, "no %s: %s%s%s", missing, err->message, err->hint ? "; " : "",
			err->hint ? err->hint : "");
	error_free(err);
}

struct place annotation_place(struct annotation *annotation, const char *file, uint32_t line)
{
	return file && line ? (struct place){ strpool_intern(&annotation->strings, file), line }
			    : (struct place){ 0 };
}

static int lowest_spot_first(const void *a, const void *b)
{
	const struct spot *left = a, *right = b;
	return COMPARE(left->frame->address, right->frame->address);
}

static spot_list find_spots(const struct profile *profile, struct section section,
			    const struct function *function)
{
	spot_list spots = { 0 };
	SCOPED(map_free) struct map seen = MAP_OF(const struct frame *, bool);
	EACH_KEY(key, cost, profile, section)
	{
		STACK_EACH(level, key->stack) {
			bool fresh = false;
			if (level->frame->function == function)
				map_put(&seen, &level->frame, &fresh);
			if (fresh)
				VEC_PUSH(&spots, { level->frame, stack_host(level)->frame, key->pid });
		}
	}
	VEC_SORT(&spots, lowest_spot_first);
	return spots;
}

static int compare_with_instruction(const void *address, const void *item)
{
	const struct annotated_instruction *instruction = item;
	uint64_t wanted = *(const uint64_t *)address;
	return wanted < instruction->address
		       ? -1
		       : wanted - instruction->address >= MAX(instruction->code.length, 1U);
}

struct annotated_instruction *annotation_instruction_at(const struct annotation *annotation, uint64_t address)
{
	if (!annotation->instructions.count)
		return NULL;
	return bsearch(&address, annotation->instructions.items, annotation->instructions.count,
		       sizeof(struct annotated_instruction), compare_with_instruction);
}

static struct annotated_line *line_at(struct counting *counting, struct place place)
{
	struct annotation *annotation = counting->annotation;
	if (!place.file)
		return NULL;
	bool fresh;
	size_t *index =
		map_put(&counting->line_numbers, (uint64_t[]){ (uintptr_t)place.file, place.line }, &fresh);
	if (fresh) {
		*index = annotation->lines.count;
		VEC_PUSH(&annotation->lines, { .place = place });
	}
	return &annotation->lines.items[*index];
}

/* The recording's word holds. Debug data that was installed later fills in for it. */
static struct annotated_line *line_of(struct counting *counting, const struct frame *frame)
{
	const struct annotated_instruction *instruction =
		annotation_instruction_at(counting->annotation, frame->address);
	struct place place = annotation_place(counting->annotation, frame->file, frame->line);
	return line_at(counting, !place.file && instruction ? instruction->own : place);
}

/* A stack that passes a place several times counts there once. */
static void charge(struct counting *counting, struct share *share, struct cost cost, bool self)
{
	uint32_t *last = map_put(&counting->counted, &share, NULL);
	if (*last != counting->stack_number)
		cost_add(&share->total, cost);
	*last = counting->stack_number;
	if (self)
		cost_add(&share->self, cost);
}

/* The outermost of the function's frames at the place where the cost arose, or NULL. */
static const struct stack *self_level(const struct profile_key *key, const struct function *function)
{
	const struct stack *found = NULL;
	STACK_EACH(level, key->activity == ACTIVITY_PREEMPTED ? NULL : profile_key_level(key)) {
		found = level->frame->function == function ? level : found;
		if (!level->frame->inlined)
			break;
	}
	return found;
}

static void count_stack(struct counting *counting, const struct profile_key *key, struct cost cost,
			const struct function *function)
{
	struct annotation *annotation = counting->annotation;
	const struct stack *self = self_level(key, function);
	counting->stack_number++;
	STACK_EACH(level, key->stack) {
		if (level->frame->function != function)
			continue;
		struct annotated_instruction *instruction =
			annotation_instruction_at(annotation, level->frame->address);
		struct annotated_line *line = line_of(counting, level->frame);
		charge(counting, &annotation->share, cost, level == self);
		if (annotation->self_only && level != self)
			continue;
		if (instruction)
			charge(counting, &instruction->share, cost, level == self);
		if (line)
			charge(counting, &line->share, cost, level == self);
	}
}

static void count(struct annotation *annotation, const struct profile *profile,
		  const struct function *function, const spot_list *spots)
{
	struct counting counting = { .annotation = annotation,
				     .line_numbers = MAP_OF(uint64_t[2], size_t),
				     .counted = MAP_OF(struct share *, uint32_t) };
	/* All lines are made first, so that none moves while they are counted. */
	VEC_EACH(spot, spots)
		line_of(&counting, spot->frame);
	VEC_EACH(instruction, &annotation->instructions)
		line_at(&counting, instruction->own);
	EACH_KEY(key, cost, profile, annotation->section)
	{
		annotation->whole += cost->weight;
		count_stack(&counting, key, *cost, function);
	}
	map_free(&counting.line_numbers);
	map_free(&counting.counted);
}

static const struct function *copy_function(struct strpool *strings, const struct function *original)
{
	struct module *module = arena_copy(&strings->arena, original->module, sizeof *module);
	struct function *function = arena_copy(&strings->arena, original, sizeof *function);
	module->path = strpool_intern(strings, module->path);
	module->build_id = strpool_intern(strings, module->build_id);
	function->name = strpool_intern(strings, function->name);
	function->module = module;
	return function;
}

struct annotation annotation_of(struct annotator *annotator, const struct profile *profile,
				struct section section, const struct function *function)
{
	const struct run_info *run = recording_run(profile->rec);
	struct annotation annotation = { .section = section,
					 .exact = run->flags & RUN_EXACT,
					 .self_only = run->flags & RUN_NO_CALL_SITES };
	annotation.function = copy_function(&annotation.strings, function);
	SCOPED(vec_drop) spot_list spots = find_spots(profile, section, function);
	uint64_t built = annotation_add_code(&annotation, annotator, profile->rec, &spots);
	count(&annotation, profile, function, &spots);
	if (annotation.self_only && annotation_has_callees(&annotation))
		annotation_note(
			&annotation,
			"only self cost is shown by line; sonde callgraph --json has that of each call site");
	annotation_add_source(&annotation, annotator, recording_user(profile->rec),
			      built ? MIN(built, run->start_date) : run->start_date);
	annotation.section.counter = strpool_intern(&annotation.strings, section.counter);
	return annotation;
}

void annotation_free(struct annotation *annotation)
{
	VEC_FREE(&annotation->instructions);
	VEC_FREE(&annotation->lines);
	VEC_FREE(&annotation->notes);
	strpool_free(&annotation->strings);
}
