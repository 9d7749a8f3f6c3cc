#include "sym/symtab.h"

#include <inttypes.h>

#include "sym/name.h"

static size_t entry_size(const struct image *image)
{
	return image_is_64bit(image) ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

struct symbol_table symbol_table_of(const struct image *image, uint32_t type)
{
	VEC_EACH(section, &image->sections) {
		const struct section *names = image_section_number(image, section->header.sh_link);
		if (section->header.sh_type == type && names)
			return (struct symbol_table){ image, section->bytes, names->bytes,
						      section->bytes.size / entry_size(image) };
	}
	return (struct symbol_table){ 0 };
}

static Elf64_Sym entry_at(const struct symbol_table *table, size_t number)
{
	Elf64_Sym wide;
	Elf32_Sym narrow;
	if (image_is_64bit(table->image)) {
		memcpy(&wide, table->entries.data + number * sizeof wide, sizeof wide);
		return wide;
	}
	memcpy(&narrow, table->entries.data + number * sizeof narrow, sizeof narrow);
	return (Elf64_Sym){ narrow.st_name,  narrow.st_info,  narrow.st_other,
			    narrow.st_shndx, narrow.st_value, narrow.st_size };
}

const char *symbol_table_name(const struct symbol_table *table, size_t number)
{
	return number < table->count ? string_at(table->names, entry_at(table, number).st_name) : "";
}

struct symbol symbol_table_at(const struct symbol_table *table, size_t number)
{
	Elf64_Sym entry = entry_at(table, number);
	return (struct symbol){
		.name = string_at(table->names, entry.st_name),
		.start = entry.st_value,
		.size = entry.st_size,
		.binding = ELF64_ST_BIND(entry.st_info),
		.type = ELF64_ST_TYPE(entry.st_info),
		.defined = entry.st_shndx != SHN_UNDEF,
		.section = image_section_number(table->image, entry.st_shndx),
	};
}

/* Exported names come first, so that the choice is the same in .dynsym and in .symtab. */
static int compare_aliases(const struct symbol *a, const struct symbol *b)
{
	int order = COMPARE(a->binding == STB_LOCAL, b->binding == STB_LOCAL);
	if (!order)
		order = name_compare_aliases(a->name, b->name);
	if (!order)
		order = COMPARE(a->binding == STB_WEAK, b->binding == STB_WEAK);
	return order ? order : strcmp(a->name, b->name);
}

static void keep_better(struct symbol *best, struct symbol other)
{
	if (*other.name && (!best->name || compare_aliases(&other, best) < 0))
		*best = other;
}

static bool is_code(const struct image *image, const Elf64_Sym *entry)
{
	int type = ELF64_ST_TYPE(entry->st_info);
	if (entry->st_shndx == SHN_UNDEF || !entry->st_name)
		return false;
	if (type == STT_FUNC || type == STT_GNU_IFUNC)
		return true;
	const struct section *section = image_section_number(image, entry->st_shndx);
	return type == STT_NOTYPE && section && (section->header.sh_flags & SHF_EXECINSTR);
}

bool symbol_index_add(struct symbol_index *index, const struct image *image, uint32_t type)
{
	struct symbol_table table = symbol_table_of(image, type);
	size_t first = 0;
	VEC_EACH(earlier, &index->tables)
		first += earlier->count;
	VEC_PUSH(&index->tables, table);
	index->complete |= type == SHT_SYMTAB && table.count;
	VEC_RESERVE(&index->spans, index->spans.count + table.count);
	for (size_t i = 0; i < table.count; i++) {
		Elf64_Sym entry = entry_at(&table, i);
		if (is_code(image, &entry))
			spans_add(&index->spans, entry.st_value, entry.st_size, first + i);
	}
	return table.count != 0;
}

static struct symbol symbol_of(const struct symbol_index *index, const struct span *span)
{
	const struct symbol_table *table = index->tables.items;
	size_t number = span->value;
	for (; number >= table->count; table++)
		number -= table->count;
	return symbol_table_at(table, number);
}

bool symbol_index_find(const struct symbol_index *index, struct link_addr addr, struct symbol *out)
{
	*out = (struct symbol){ 0 };
	SPANS_EACH(span, &index->spans, addr.value) {
		if (out->name && span->start != out->start)
			break;
		keep_better(out, symbol_of(index, span));
	}
	return out->name != NULL;
}

bool symbol_index_label(const struct symbol_index *index, struct link_addr addr, struct symbol *out)
{
	const struct span *last = spans_before(&index->spans, addr.value);
	*out = (struct symbol){ 0 };
	for (size_t i = last ? last - index->spans.items + 1 : 0; i--;) {
		const struct span *span = &index->spans.items[i];
		if (span->start != last->start)
			break;
		if (span->size)
			return false;
		keep_better(out, symbol_of(index, span));
	}
	return out->section && addr.value - out->section->header.sh_addr < out->section->header.sh_size;
}

void symbol_index_free(struct symbol_index *index)
{
	VEC_FREE(&index->tables);
	VEC_FREE(&index->spans);
}

static void find_variable(const struct image *image, uint32_t type, struct link_addr addr,
			  struct symbol *best)
{
	struct symbol_table table = symbol_table_of(image, type);
	for (size_t i = 0; i < table.count; i++) {
		Elf64_Sym entry = entry_at(&table, i);
		if (ELF64_ST_TYPE(entry.st_info) == STT_OBJECT && entry.st_shndx != SHN_UNDEF &&
		    addr.value - entry.st_value < entry.st_size)
			keep_better(best, symbol_table_at(&table, i));
	}
}

char *image_variable_name(const struct image *image, struct link_addr addr)
{
	struct symbol best = { 0 };
	find_variable(image, SHT_SYMTAB, addr, &best);
	find_variable(image, SHT_DYNSYM, addr, &best);
	if (!best.name || image_changed(image))
		return NULL;
	SCOPED(memory_drop) char *name = name_readable(best.name);
	uint64_t offset = addr.value - best.start;
	return offset ? xasprintf("%s+0x%" PRIx64, name, offset) : TAKE(name);
}

bool image_find_symbol(const struct image *image, const char *name, struct image_symbol *out)
{
	struct symbol_table table = symbol_table_of(image, SHT_DYNSYM);
	if (table.count <= 1)
		table = symbol_table_of(image, SHT_SYMTAB);
	if (!table.names.size || !memmem(table.names.data, table.names.size, name, strlen(name) + 1))
		return false;
	for (size_t i = 0; i < table.count; i++) {
		Elf64_Sym entry = entry_at(&table, i);
		if (entry.st_shndx != SHN_UNDEF && strcmp(string_at(table.names, entry.st_name), name) == 0) {
			*out = (struct image_symbol){ { entry.st_value }, entry.st_size };
			return true;
		}
	}
	return false;
}
