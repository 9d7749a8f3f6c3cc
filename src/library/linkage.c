#include "library/linkage.h"

#include "out/text.h"

struct linkage linkage_of(const struct image *image)
{
	struct linkage linkage = { image, symbol_table_of(image, SHT_DYNSYM), NULL,
				   MAP_OF(uint64_t, uint32_t) };
	for (struct cursor c = cursor_over(image_section(image, ".dynamic").bytes); cursor_left(&c);) {
		uint64_t tag = cursor_u64(&c), value = cursor_u64(&c);
		if (tag == DT_SONAME && *string_at(linkage.dynamic.names, value))
			linkage.soname = string_at(linkage.dynamic.names, value);
	}
	return linkage;
}

static bool is_function(const struct symbol *symbol)
{
	return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC;
}

static void add_imports(const struct linkage *linkage, struct bytes relocations, import_list *into)
{
	for (struct cursor c = cursor_over(relocations); cursor_left(&c);) {
		uint64_t place = cursor_u64(&c), info = cursor_u64(&c), addend = cursor_u64(&c);
		uint32_t type = ELF64_R_TYPE(info), number = ELF64_R_SYM(info);
		if (!number || number >= linkage->dynamic.count || addend)
			continue;
		struct symbol symbol = symbol_table_at(&linkage->dynamic, number);
		/* What the linker never saw has no type. */
		bool may_be_code = is_function(&symbol) || symbol.type == STT_NOTYPE;
		if (type == R_X86_64_JUMP_SLOT || (type == R_X86_64_GLOB_DAT && may_be_code) ||
		    (type == R_X86_64_64 && is_function(&symbol) && !symbol.defined))
			VEC_PUSH(into,
				 { { place }, number, type == R_X86_64_64, !symbol.defined && symbol.start });
	}
}

import_list linkage_imports(const struct linkage *linkage)
{
	import_list imports = { 0 };
	VEC_EACH(section, &linkage->image->sections)
		if (section->header.sh_type == SHT_RELA && section->header.sh_flags & SHF_ALLOC)
			add_imports(linkage, section->bytes, &imports);
	return imports;
}

static void index_exports(struct linkage *linkage)
{
	enum {
		OLD_VERSION = 0x8000
	};
	struct cursor versions = cursor_over(image_section(linkage->image, ".gnu.version").bytes);
	map_put(&linkage->exports, &(uint64_t){ 0 }, NULL);
	for (uint32_t number = 0; number < linkage->dynamic.count; number++) {
		struct symbol symbol = symbol_table_at(&linkage->dynamic, number);
		bool is_old = cursor_u16(&versions) & OLD_VERSION;
		if (!is_function(&symbol) || !symbol.defined)
			continue;
		const char *name = symbol.name;
		uint32_t *known =
			map_put(&linkage->exports, &(uint64_t){ hash_bytes(name, strlen(name)) }, NULL);
		if (!*known || !is_old)
			*known = number;
	}
}

bool linkage_export(struct linkage *linkage, const char *name, struct symbol *out)
{
	if (!linkage->exports.count)
		index_exports(linkage);
	const uint32_t *number = map_find(&linkage->exports, &(uint64_t){ hash_bytes(name, strlen(name)) });
	if (!number || !*number || strcmp(symbol_table_name(&linkage->dynamic, *number), name) != 0)
		return false;
	*out = symbol_table_at(&linkage->dynamic, *number);
	return true;
}

bool linkage_needs(const struct linkage *linkage, const char *soname)
{
	for (struct cursor c = cursor_over(image_section(linkage->image, ".dynamic").bytes);
	     cursor_left(&c);) {
		uint64_t tag = cursor_u64(&c), value = cursor_u64(&c);
		if (tag == DT_NEEDED &&
		    strcmp(text_basename(string_at(linkage->dynamic.names, value)), soname) == 0)
			return true;
	}
	return false;
}

bool linkage_takes(const struct linkage *linkage, const char *name)
{
	for (size_t number = 0; number < linkage->dynamic.count; number++)
		if (strcmp(symbol_table_name(&linkage->dynamic, number), name) == 0)
			return true;
	return false;
}

void linkage_free(struct linkage *linkage)
{
	map_free(&linkage->exports);
}
