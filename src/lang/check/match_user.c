/* Probes in programs and libraries. */
#include <ctype.h>
#include <errno.h>

#include "lang/check/matchers.h"
#include "os/container.h"
#include "os/proc.h"
#include "probe/attach.h"
#include "probe/functions.h"
#include "sym/name.h"

typedef struct error *file_matcher(struct match *match, const struct image *image);

struct mapped_files {
	struct arena *arena;
	text_list *paths;
};

static struct error *add_mapped(void *context, const struct proc_mapping *mapping)
{
	const struct mapped_files *files = context;
	if (!mapping->executable || *mapping->path != '/')
		return NULL;
	const char *path = arena_strndup(files->arena, mapping->path, proc_path_length(mapping->path));
	if (!files->paths->count || strcmp(*VEC_LAST(files->paths), path) != 0)
		VEC_PUSH(files->paths, path);
	return NULL;
}

/* No name, or a star, stands for the target's files. */
static struct error *find_files(struct match *match, const char *name, text_list *paths)
{
	const struct hook_search *search = match->search;
	SCOPED(vec_drop) text_list names = { 0 };
	if (*name && strcmp(name, "*") != 0)
		VEC_PUSH(&names, name);
	else if (search->program)
		VEC_PUSH(&names, search->program);
	else if (search->pid)
		TRY(proc_each_mapping(search->pid, add_mapped,
				      &(struct mapped_files){ match->arena, &names }));
	else
		return error_new("this probe needs a file's name, or -p or -c to say which files to look in");
	VEC_EACH(each, &names)
		code_files_find(*each, search->pid, match->arena, paths);
	for (size_t i = 0; search->pid && i < paths->count; i++) {
		SCOPED(memory_drop) char *theirs = container_find_file(search->pid, paths->items[i]);
		paths->items[i] = arena_printf(match->arena, "%s", theirs);
	}
	return NULL;
}

static struct error *match_files(struct match *match, const char *name, file_matcher *matcher)
{
	SCOPED(vec_drop) text_list paths = { 0 };
	TRY(probes_available(false));
	TRY(find_files(match, name, &paths));
	VEC_EACH(path, &paths) {
		SCOPED(image_drop) struct image *image = NULL;
		struct error *err = image_from_path(*path, &image);
		if (err && paths.count == 1)
			return err;
		match->hook.path = *path;
		if (!error_ignore(err))
			TRY(matcher(match, image));
	}
	return NULL;
}

static bool names_function(struct match *match, const char *pattern, const char *symbol)
{
	if (match_name(match, pattern, symbol))
		return true;
	SCOPED(memory_drop) char *readable = name_is_mangled(symbol) ? name_readable(symbol) : NULL;
	return readable && match_name(match, pattern, readable);
}

static struct error *add_function(struct match *match, const struct file_function *function, uint64_t offset)
{
	if (offset && offset >= function->size)
		return error_new("%s ends before that offset", function->name);
	SCOPED(memory_drop)
	char *readable = name_is_mangled(function->name) ? name_readable(function->name) : NULL;
	const char *suffix = offset ? arena_printf(match->arena, "+%ju", (uintmax_t)offset) : "";
	struct hook *hook = match_add(match, "%s:%s%s", match->hook.path, function->name, suffix);
	hook->function = readable ? arena_printf(match->arena, "%s", readable) : function->name;
	hook->offset = function->start.value + offset;
	if (function->indirect && !hook->optional && !match->search->listing)
		unit_warn(
			match->search->unit, hook->where,
			"%s only chooses a variant for this processor, so its calls are not seen; try *%s_*",
			function->name, function->name);
	if (readable && hook->kind == HOOK_URETPROBE && !match->warned && !match->search->listing)
		unit_warn(match->search->unit, hook->where,
			  "an exception that passes through %s while it has a uretprobe ends its program",
			  readable);
	match->warned |= readable != NULL;
	return NULL;
}

/* A breakpoint in the middle of an instruction would change what the program does. */
static struct error *check_boundary(const struct match *match, const struct image *image,
				    const file_function_list *functions, struct file_off at)
{
	VEC_EACH(function, functions)
		if (at.value - function->start.value < MAX(function->size, 1))
			return file_instruction_begins(image, function->start, at)
				       ? NULL
				       : error_new("no instruction of %s begins there", function->name);
	if (match->search->unsafe)
		return NULL;
	return error_hint(
		error_new("no known function is at this address, so no instruction may begin there"),
		"--unsafe probes it all the same");
}

static struct error *match_address(struct match *match, const struct image *image,
				   const file_function_list *functions)
{
	char *end;
	struct link_addr address = { strtoull(match_last(match), &end, 0) + match->hook.offset };
	struct file_off at;
	if (*end || !image_file_off(image, address, &at))
		return error_new("%s has no code at %s", match->hook.path, match_last(match));
	struct hook *hook = match_add(match, "%s:%s", match->hook.path, match_last(match));
	hook->function = match_last(match);
	hook->offset = at.value;
	return check_boundary(match, image, functions, at);
}

/* A uretprobe replaces the return address. A function's split-off part and an entry point have none, and
 * these others keep theirs or look at it. */
static bool returns_plainly(const char *name)
{
	static const char *const others[] = { "start",         "setjmp",
					      "sigsetjmp",     "vfork",
					      "clone",         "clone3",
					      "getcontext",    "swapcontext",
					      "restore_rt",    "dlopen",
					      "dlsym",         "dlvsym",
					      "Unwind_Resume", "Unwind_RaiseException",
					      "cxa_throw",     "cxa_rethrow" };
	for (size_t i = 0; i < COUNT_OF(others); i++)
		if (strcmp(name + strspn(name, "_"), others[i]) == 0 && (i || *name == '_'))
			return false;
	return !strstr(name, ".cold");
}

static struct error *match_functions(struct match *match, const struct image *image)
{
	if (match->hook.kind == HOOK_URETPROBE && file_moves_stacks(image) && !match->search->listing)
		return error_hint(
			error_new("%s is a Go program, which a uretprobe would crash", match->hook.path),
			"put a uprobe on each return instruction: uprobe:FILE:FUNCTION+OFFSET");
	SCOPED(vec_drop) file_function_list functions = { 0 };
	file_functions_read(image, match->hook.path, match->search->pid, match->arena, &functions);
	const char *pattern = match_last(match);
	if (isdigit((unsigned char)*pattern))
		return match_address(match, image, &functions);
	VEC_EACH(function, &functions) {
		if (!names_function(match, pattern, function->name))
			continue;
		if (match->hook.kind == HOOK_URETPROBE && !returns_plainly(function->name)) {
			if (has_wildcard(pattern))
				continue;
			return error_new(
				"%s does not return as other functions do, so a uretprobe would break it",
				pattern);
		}
		TRY(add_function(match, function, match->hook.offset));
		if (match->hook.offset)
			TRY(check_boundary(match, image, &functions,
					   (struct file_off){ function->start.value + match->hook.offset }));
	}
	return NULL;
}

struct error *match_uprobe(struct match *match)
{
	if (match->count > 2 && strcmp(match->parts[1], "cpp") != 0)
		return error_hint(error_new("a probe has no such part as '%s'", match->parts[1]),
				  "put a name with colons in double quotes");
	TRY(match_take_offset(match));
	return match_files(match, match->parts[0], match_functions);
}

static struct error *match_notes(struct match *match, const struct image *image)
{
	SCOPED(vec_drop) usdt_list sites = { 0 };
	usdt_read(image, match->arena, &sites);
	VEC_EACH(each, &sites) {
		const struct usdt *usdt = *each;
		if (!match_name(match, match_last(match), usdt->name) ||
		    (match->count > 2 && *match->parts[1] &&
		     !match_name(match, match->parts[1], usdt->provider)))
			continue;
		struct hook *hook =
			match_add(match, "%s:%s:%s", match->hook.path, usdt->provider, usdt->name);
		hook->function = usdt->name;
		hook->offset = usdt->site.value;
		hook->usdt = usdt;
	}
	return NULL;
}

struct error *match_usdt(struct match *match)
{
	return match_files(match, match->count > 1 ? match->parts[0] : "", match_notes);
}
