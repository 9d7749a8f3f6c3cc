#include "sym/dwarf_file.h"

enum {
	NAME_BYTES = 24
};

/* Section 0 is always empty, and section 1 holds these names. */
static const char section_names[][NAME_BYTES] = {
	"",
	".shstrtab",
	".debug_info",
	".debug_abbrev",
	".debug_addr",
	".debug_line",
	".debug_line_str",
	".debug_ranges",
	".debug_rnglists",
	".debug_str",
	".debug_str_offsets",
	".debug_types",
	".debug_loc",
	".debug_loclists",
	".debug_frame",
};

enum {
	FIRST_DEBUG_SECTION = 2,
	SECTION_COUNT = COUNT_OF(section_names),
	FIRST_VARIABLE_SECTION = SECTION_COUNT - 3
};

/* An ELF file whose sections are empty until they are given their data. */
struct dwarf_outline {
	Elf64_Ehdr header;
	Elf64_Shdr sections[SECTION_COUNT];
	char names[sizeof section_names];
};

static struct dwarf_outline *outline_new(const struct image *image)
{
	struct dwarf_outline *outline = NEW(struct dwarf_outline);
	outline->header = image->header;
	outline->header.e_ident[EI_CLASS] = ELFCLASS64;
	outline->header.e_phnum = 0;
	outline->header.e_shoff = offsetof(struct dwarf_outline, sections);
	outline->header.e_shnum = SECTION_COUNT;
	outline->header.e_shstrndx = 1;
	outline->sections[1] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					     .sh_offset = offsetof(struct dwarf_outline, names),
					     .sh_size = sizeof section_names };
	for (size_t i = FIRST_DEBUG_SECTION; i < SECTION_COUNT; i++)
		outline->sections[i] = (Elf64_Shdr){ .sh_type = SHT_PROGBITS, .sh_name = i * NAME_BYTES };
	memcpy(outline->names, section_names, sizeof section_names);
	return outline;
}

/* Older tools mark a compressed section by its name: .zdebug_info. */
static const struct section *debug_section(const struct image *image, const char *name)
{
	SCOPED(memory_drop) char *old_name = xasprintf(".z%s", name + 1);
	const struct section *section = image_find_section(image, name);
	return section ? section : image_find_section(image, old_name);
}

bool image_has_dwarf(const struct image *image)
{
	return debug_section(image, ".debug_info") != NULL;
}

/* libdw takes it on trust that the last string of a section ends. */
static struct bytes whole_strings(struct bytes table)
{
	while (table.size && table.data[table.size - 1])
		table.size--;
	return table;
}

struct error *dwarf_file_open(struct dwarf_file *file, const struct image *image)
{
	file->outline = outline_new(image);
	file->elf = elf_memory((char *)file->outline, sizeof *file->outline);
	for (size_t i = FIRST_DEBUG_SECTION;
	     i < (file->with_variables ? SECTION_COUNT : FIRST_VARIABLE_SECTION); i++) {
		const struct section *section = debug_section(image, section_names[i]);
		Elf_Data *data = elf_getdata(elf_getscn(file->elf, i), NULL);
		if (!section || !data)
			continue;
		struct bytes bytes;
		TRY(section_contents(&file->expansions, image, section, &bytes));
		if (strcmp(strrchr(section_names[i], '_'), "_str") == 0)
			bytes = whole_strings(bytes);
		data->d_buf = (void *)bytes.data;
		data->d_size = bytes.size;
	}
	file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	return file->dwarf ? NULL : dwarf_failure();
}

struct bytes dwarf_file_section(const struct dwarf_file *file, const char *name)
{
	size_t number = 0;
	while (number < SECTION_COUNT && strcmp(section_names[number], name) != 0)
		number++;
	const Elf_Data *data = elf_getdata(elf_getscn(file->elf, number), NULL);
	return data ? (struct bytes){ data->d_buf, data->d_size } : (struct bytes){ 0 };
}

void dwarf_file_close(struct dwarf_file *file)
{
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	free(file->outline);
	expansions_free(&file->expansions);
	*file = (struct dwarf_file){ 0 };
}

struct error *dwarf_failure(void)
{
	return error_new("%s", dwarf_errmsg(-1));
}
