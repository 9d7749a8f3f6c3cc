/* sonde bpf -l. */
#include <bpf/btf.h>

#include "out/text.h"
#include "probe/layout.h"
#include "view/bpf.h"

static void print_to(void *out, const char *format, va_list args)
{
	vfprintf(out, format, args);
}

static void put_declaration(struct btf_dump *dump, uint32_t type, const char *name)
{
	LIBBPF_OPTS(btf_dump_emit_type_decl_opts, options, .field_name = name, .indent_level = 1);
	btf_dump__emit_type_decl(dump, type, &options);
}

static void put_members(FILE *out, const struct btf *btf, const struct btf_type *type)
{
	struct btf_dump *dump = btf_dump__new(btf, print_to, out, NULL);
	for (uint32_t i = 0; dump && i < btf_vlen(type); i++) {
		fputc('\t', out);
		put_declaration(dump, btf_members(type)[i].type,
				btf__name_by_offset(btf, btf_members(type)[i].name_off));
		if (btf_member_bitfield_size(type, i))
			fprintf(out, ": %u", btf_member_bitfield_size(type, i));
		fputs(";\n", out);
	}
	btf_dump__free(dump);
}

static struct error *list_type(FILE *out, struct catalog *catalog, const char *pattern, bool detailed)
{
	const char *name = strchr(pattern, ' ');
	const struct btf *btf;
	uint32_t id;
	if (!catalog_search(catalog, name + strspn(name, " "),
			    *pattern == 'u' ? BTF_KIND_UNION : BTF_KIND_STRUCT, &btf, &id))
		return error_new("the kernel has no %s", pattern);
	fprintf(out, "%s%s\n", pattern, detailed ? " {" : "");
	if (detailed) {
		put_members(out, btf, btf__type_by_id(btf, id));
		fputs("};\n\n", out);
	}
	return NULL;
}

static void put_fields(FILE *out, const char *tracepoint)
{
	SCOPED(layout_drop) struct layout *layout = NULL;
	if (error_ignore(layout_of_tracepoint(tracepoint, &layout)))
		return;
	VEC_EACH(field, &layout->fields) {
		const char *length =
			field->place == PLACE_FIXED ? strchrnul(field->type, '[') : strchr(field->type, 0);
		if (!field->is_common)
			fprintf(out, "    %.*s %s%s\n", (int)(length - field->type), field->type, field->name,
				length);
	}
}

static void put_arguments(FILE *out, struct catalog *catalog, const struct hook *hook)
{
	if (hook->kind == HOOK_TRACEPOINT)
		return put_fields(out, hook->function);
	for (size_t i = 0; hook->usdt && i < hook->usdt->argument_count; i++) {
		const struct usdt_argument *argument = &hook->usdt->arguments[i];
		fprintf(out, "    %s arg%zu\n",
			argument->size ? type_integer(argument->size, argument->is_signed)->name
				       : "unreadable",
			i);
	}
	const struct type *arguments = hook_arguments(catalog, hook);
	for (size_t i = 0; arguments && i < arguments->count; i++)
		if (arguments->fields[i].name)
			fprintf(out, "    %s %s\n", type_text(catalog->arena, arguments->fields[i].type),
				arguments->fields[i].name);
	if (hook->kind == HOOK_FEXIT)
		fprintf(out, "    %s retval\n",
			type_text(catalog->arena, catalog_result(catalog, hook->btf, hook->btf_id)));
}

static int compare_hooks(const void *a, const void *b)
{
	return strcmp(((const struct hook *)a)->name, ((const struct hook *)b)->name);
}

struct error *probes_list(FILE *out, const char *pattern, const struct script_settings *settings,
			  bool detailed)
{
	SCOPED(unit_release) struct unit unit = { .name = "", .text = "" };
	SCOPED(catalog_free) struct catalog catalog;
	catalog_init(&catalog, &unit.arena);
	if (text_starts(pattern, "struct ") || text_starts(pattern, "union "))
		return list_type(out, &catalog, pattern, detailed);
	SCOPED(hook_search_free)
	struct hook_search search = { &unit, &catalog, settings->pid, .program = settings->program };
	TRY(hooks_list(&search, pattern));
	VEC_SORT(&search.hooks, compare_hooks);
	VEC_EACH(hook, &search.hooks) {
		if (hook > search.hooks.items && compare_hooks(hook - 1, hook) == 0)
			continue;
		text_put(out, hook->name);
		fputc('\n', out);
		if (detailed)
			put_arguments(out, &catalog, hook);
	}
	return NULL;
}
