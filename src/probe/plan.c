#include "probe/plan.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "os/container.h"
#include "probe/flow.h"
#include "probe/layout.h"

enum {
	SITES_MAX = 4096,
	WORD = sizeof(uint64_t),
};

struct planning {
	struct subject *subject;
	struct probe_plan *plan;
	place_list places;
	VEC(struct variables) variables;     /* At each place. */
	VEC(struct spec_argument) arguments; /* One for each field. */
	uint32_t size;                       /* Of the record, without its strings. */
};

static void planning_free(struct planning *p)
{
	VEC_EACH(variables, &p->variables)
		variables_free(variables);
	VEC_FREE(&p->variables);
	VEC_FREE(&p->arguments);
	VEC_FREE(&p->places);
}

static bool is_all_variables(const struct spec_argument *argument)
{
	return strcmp(argument->value, "$vars") == 0 || strcmp(argument->value, "$params") == 0;
}

static void survey_places(struct planning *p, const struct probe_spec *spec)
{
	bool needs_frame = false;
	VEC_EACH(argument, &spec->arguments)
		needs_frame |= argument_is_variable(argument) || is_all_variables(argument);
	VEC_EACH(argument, &spec->arguments) /* These mean what the caller passed. */
		needs_frame &= !strchr(argument->value, '%') && !strstr(argument->value, "$arg");
	VEC_EACH(place, &p->places) {
		if (needs_frame)
			flow_skip_prologue(p->subject, place);
		VEC_PUSH(&p->variables,
			 spec->arguments.count ? variables_at(p->subject, place) : (struct variables){ 0 });
		if (place->kind >= PLACE_RETURN)
			VEC_LAST(&p->variables)->each.count = 0;
	}
}

/* The shape is that at the first place that has the variable. */
static struct error *find_shape(struct planning *p, const struct spec_argument *argument,
				struct field_shape *shape)
{
	SCOPED(error_drop) struct error *first = NULL;
	for (size_t i = 0; i < p->places.count; i++) {
		SCOPED(vec_drop) step_list steps = { 0 };
		struct fetching f = { p->subject, &p->places.items[i], &steps, false };
		struct error *err = argument_compile(&f, &p->variables.items[i], argument, shape);
		if (!err || err->code != ENOENT)
			return err;
		if (first)
			error_free(err);
		else
			first = err;
	}
	return TAKE(first);
}

static bool has_field(const struct probe_plan *plan, const char *name)
{
	VEC_EACH(field, &plan->fields)
		if (strcmp(field->name, name) == 0)
			return true;
	return false;
}

/* As in perf: the last member's name, or the argument's number. */
static const char *name_field(struct planning *p, const struct spec_argument *argument)
{
	struct arena *arena = &p->plan->arena;
	if (argument->name)
		return arena_printf(arena, "%s", argument->name);
	if (!argument_is_variable(argument))
		return arena_printf(arena, "arg%zu", p->plan->fields.count + 1);
	const char *last = argument->value;
	for (const char *at = last; *at; at++)
		last = *at == '.' || *at == '>' ? at + 1 : last;
	const char *name = arena_strndup(arena, last, strcspn(last, "["));
	if (argument->type && strstr(argument->type, "string") && last == argument->value &&
	    !strchr(last, '['))
		name = arena_printf(arena, "%s_string", name);
	return has_field(p->plan, name) ? spec_make_name(arena, argument->value) : name;
}

static struct error *add_field(struct planning *p, const struct spec_argument *argument)
{
	struct plan_field field = { .name = name_field(p, argument), .offset = p->size };
	TRY(find_shape(p, argument, &field.shape));
	if (has_field(p->plan, field.name) || !strncmp(field.name, "common_", strlen("common_")) ||
	    !strncmp(field.name, PROBE_FIELD_PREFIX, strlen(PROBE_FIELD_PREFIX)))
		return error_usage("the name %s is taken; write NAME=%s", field.name, argument->value);
	p->size += MAX((field.shape.count * field.shape.size + WORD - 1) / WORD, 1) * WORD;
	if (p->plan->fields.count == FETCH_ARGUMENTS_MAX || p->size > FETCH_RECORD_BYTES / 2)
		return error_usage("a probe takes at most %d arguments, of %d bytes together",
				   FETCH_ARGUMENTS_MAX, FETCH_RECORD_BYTES / 2);
	VEC_PUSH(&p->plan->fields, field);
	VEC_PUSH(&p->arguments, *argument);
	return NULL;
}

static struct error *add_all_variables(struct planning *p, bool parameters_only)
{
	for (size_t i = 0; i < p->places.count; i++) {
		struct variables *all = &p->variables.items[i];
		if (p->places.items[i].kind >= PLACE_RETURN)
			return error_usage("after a return there are no variables; fetch $retval");
		if (!all->known && p->places.count == 1)
			return subject_lacks_dwarf(p->subject, "the variables there");
		VEC_EACH(variable, &all->each) {
			if ((parameters_only && !variable->is_parameter) || !spec_is_name(variable->name) ||
			    has_field(p->plan, variable->name) ||
			    !variable_is_available(p->subject, &p->places.items[i], all, variable))
				continue;
			SCOPED(error_drop)
			struct error *err = add_field(p, &(struct spec_argument){ .value = variable->name });
			if (err)
				warnings_add(&p->subject->warnings, "%s is left out: %s", variable->name,
					     err->message);
		}
	}
	return NULL;
}

static void add_header_steps(struct fetching *f, uint32_t size)
{
	const struct place *place = f->place;
	steps_add(f, FETCH_BEGIN, size);
	steps_address(f, place->kind > PLACE_RETURN ? place->symbol->start : place->address);
	steps_add(f, FETCH_PUT_NUMBER, offsetof(struct fetch_header, ip));
	if (place->kind < PLACE_RETURN)
		return;
	if (place->kind == PLACE_RETURN)
		steps_add(f, FETCH_PC, 0);
	else
		steps_return_address(f);
	steps_add(f, FETCH_PUT_NUMBER, offsetof(struct fetch_header, caller));
}

static void add_field_steps(struct planning *p, struct fetching *f, struct variables *variables, size_t index)
{
	struct plan_field *field = &p->plan->fields.items[index];
	struct field_shape shape;
	size_t first = f->steps->count;
	if (error_ignore(argument_compile(f, variables, &p->arguments.items[index], &shape)) ||
	    shape.style != field->shape.style || shape.count != field->shape.count ||
	    shape.size != field->shape.size) {
		f->steps->count = first;
		steps_add(f, FETCH_PUT_ABSENT, 0);
	}
	struct fetch_step *put = VEC_LAST(f->steps);
	put->operand = field->offset;
	put->argument = index + 1;
	field->absences += put->op == FETCH_PUT_ABSENT;
	VEC_LAST(&p->plan->sites)->reads_strings |= put->op == FETCH_PUT_STRING || put->op == FETCH_PUT_ARRAY;
}

static struct error *locate_site(const struct planning *p, const struct place *place, struct probe_site *site)
{
	struct subject *subject = p->subject;
	struct file_off off;
	site->at_return = place->kind == PLACE_RETURN;
	if (subject_is_kernel(subject) && place->symbol) {
		site->function = arena_printf(&p->plan->arena, "%s", place->symbol->name);
		site->offset = place->address - place->symbol->start;
		site->address = place->address + subject->slide;
		return NULL;
	}
	if (subject_is_kernel(subject) ||
	    !image_file_off(subject->image, (struct link_addr){ place->address }, &off))
		return error_new("%s has no code at %#" PRIx64, subject->title, place->address);
	site->path = arena_printf(&p->plan->arena, "%s", subject->home.path);
	site->offset = off.value;
	return NULL;
}

static struct error *add_site(struct planning *p, const struct place *place)
{
	struct probe_plan *plan = p->plan;
	struct fetching f = { p->subject, place, &plan->steps, !subject_is_kernel(p->subject) };
	VEC_PUSH(&plan->sites, { .first_step = plan->steps.count });
	struct plan_site *site = VEC_LAST(&plan->sites);
	add_header_steps(&f, p->size);
	for (size_t i = 0; i < plan->fields.count; i++)
		add_field_steps(p, &f, &p->variables.items[place - p->places.items], i);
	site->step_count = plan->steps.count - site->first_step;
	if (site->step_count > FETCH_STEPS_MAX)
		return error_new("the arguments take more than %d steps to fetch", FETCH_STEPS_MAX);
	return locate_site(p, f.place, &site->site);
}

static struct error *check_absences(struct planning *p, const struct probe_spec *spec)
{
	for (size_t i = 0; i < p->plan->fields.count; i++) {
		size_t absences = p->plan->fields.items[i].absences;
		const char *value = p->arguments.items[i].value;
		bool is_float = p->plan->fields.items[i].shape.style == FIELD_STYLE_FLOAT;
		if (absences == p->places.count && p->places.items[0].kind == PLACE_TAIL_CALL)
			return error_hint(
				error_new("%s cannot be read at %s: the function ends by jumping to another",
					  value, spec->point),
				"probe the return of that one; without %s, sonde probe names it", value);
		if (absences == p->places.count)
			return error_hint(error_new("%s cannot be read at %s: it is %s", value, spec->point,
						    is_float ? "in a vector register, or optimised out"
							     : "optimised out"),
					  "sonde probe -V shows what can be read there; try another line");
		if (absences)
			warnings_add(&p->subject->warnings,
				     "%s cannot be read at %zu of the %zu places of %s", value, absences,
				     p->places.count, spec->point);
	}
	return NULL;
}

static void describe_field(struct buffer *into, const char *name, struct field_shape shape, size_t offset)
{
	bool is_string = shape.style == FIELD_STYLE_STRING;
	buffer_printf(into, "\tfield:");
	if (is_string || shape.is_pointer)
		buffer_printf(into, "%s %s", is_string ? "__data_loc char[]" : "void *", name);
	else
		buffer_printf(into, "%c%u %s", shape.style, shape.size * CHAR_BIT, name);
	if (shape.count)
		buffer_printf(into, "[%u]", shape.count);
	buffer_printf(into, ";\toffset:%zu;\tsize:%u;\tsigned:%d;\n", offset,
		      is_string ? (uint32_t)sizeof(uint32_t) : shape.size * MAX(shape.count, 1),
		      shape.style == FIELD_STYLE_SIGNED);
}

static const char *describe(struct probe_plan *plan, bool at_return)
{
	static const struct field_shape word = { FIELD_STYLE_HEX, WORD, 0, true };
	SCOPED(buffer_free) struct buffer text = { 0 };
	buffer_printf(&text, "name: probe\nID: 0\nformat:\n");
	describe_field(&text, PROBE_FIELD_STATES, word, offsetof(struct fetch_header, states));
	buffer_printf(&text, "\n");
	describe_field(&text, at_return ? PROBE_FIELD_FUNCTION : PROBE_FIELD_IP, word,
		       offsetof(struct fetch_header, ip));
	if (at_return)
		describe_field(&text, PROBE_FIELD_CALLER, word, offsetof(struct fetch_header, caller));
	VEC_EACH(field, &plan->fields)
		describe_field(&text, field->name, field->shape, field->offset);
	return arena_printf(&plan->arena, "%s\nprint fmt: \"\"\n", buffer_text(&text));
}

static struct error *plan_in(struct subject *subject, const struct probe_definition *definition,
			     struct probe_plan *plan)
{
	SCOPED(spec_free) struct probe_spec spec = { 0 };
	SCOPED(planning_free) struct planning p = { subject, plan, .size = sizeof(struct fetch_header) };
	TRY(spec_parse(definition->text, &spec));
	TRY(places_find(subject, &spec, !definition->no_inlines, &p.places));
	if (p.places.count > SITES_MAX)
		return error_new("%s is at %zu places, and the limit is %d", spec.point, p.places.count,
				 SITES_MAX);
	survey_places(&p, &spec);
	VEC_EACH(argument, &spec.arguments)
		TRY(is_all_variables(argument) ? add_all_variables(&p, argument->value[1] == 'p')
					       : add_field(&p, argument));
	VEC_EACH(place, &p.places)
		TRY(add_site(&p, place));
	const char *function = place_function_name(subject, &p.places.items[0]);
	plan->function = function ? arena_printf(&plan->arena, "%s", function) : NULL;
	plan->format = describe(plan, spec.at_return);
	return check_absences(&p, &spec);
}

struct error *subject_reopen(struct probe_home home, struct subject **subject)
{
	SCOPED(memory_drop)
	char *theirs = home.kind == HOME_FILE && home.pid ? container_find_file(home.pid, home.path) : NULL;
	if (theirs)
		home.path = theirs;
	const struct probe_home *open = *subject ? &(*subject)->home : NULL;
	if (open && open->kind == home.kind &&
	    (open->path && home.path ? strcmp(open->path, home.path) == 0 : open->path == home.path))
		return NULL;
	subject_drop(subject);
	return subject_open(home, subject);
}

/* The kernel's DWARF takes seconds to read, so it is looked for only when its symbols and BTF do not do. */
struct error *plan_make(const struct probe_definition *definition, struct subject **subject,
			struct probe_plan *out)
{
	struct probe_home home = definition->home;
	*out = (struct probe_plan){ 0 };
	TRY(subject_reopen(home, subject));
	SCOPED(error_drop) struct error *err = plan_in(*subject, definition, out);
	SCOPED(memory_drop)
	char *vmlinux =
		err && !err->usage && home.kind == HOME_KERNEL && !home.path ? subject_find_vmlinux() : NULL;
	if (!vmlinux ||
	    error_ignore(subject_reopen((struct probe_home){ HOME_KERNEL, .path = vmlinux }, subject)))
		return TAKE(err);
	plan_free(out);
	return plan_in(*subject, definition, out);
}

void plan_free(struct probe_plan *plan)
{
	VEC_FREE(&plan->sites);
	VEC_FREE(&plan->steps);
	VEC_FREE(&plan->fields);
	arena_free(&plan->arena);
	*plan = (struct probe_plan){ 0 };
}
