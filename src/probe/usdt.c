#include "probe/usdt.h"

#include "probe/functions.h"

enum {
	NOTE_STAPSDT = 3
};

/* "-4@12(%rsp)": the size, negative if it is signed, and the operand as the assembler spells it. */
static struct usdt_argument read_argument(const struct image *image, struct link_addr site, char *text)
{
	char *at, *symbol = NULL;
	long size = strtol(text, &at, 10);
	struct usdt_argument argument = { .is_signed = size < 0 };
	struct link_addr variable = site;
	if (*at != '@' || !machine_operand_parse(at + 1, &argument.operand, &symbol) ||
	    (symbol && !file_variable_find(image, symbol, &variable)))
		return argument;
	argument.operand.displacement += variable.value - site.value;
	if (labs(size) <= 8 && __builtin_popcountl(labs(size)) == 1)
		argument.size = labs(size);
	return argument;
}

/* The note holds three addresses: the site's, that of the section .stapsdt.base, and the semaphore's. The
 * second tells how far the file has been moved since it was linked. */
static struct usdt *read_site(const struct image *image, struct bytes contents, struct arena *arena)
{
	struct cursor c = cursor_over(contents);
	uint64_t site = cursor_u64(&c), base = cursor_u64(&c), semaphore = cursor_u64(&c);
	const struct section *now = image_find_section(image, ".stapsdt.base");
	uint64_t moved = now && base ? now->header.sh_addr - base : 0;
	struct usdt *usdt = ARENA_NEW(arena, struct usdt);
	usdt->provider = arena_printf(arena, "%s", cursor_string(&c));
	usdt->name = arena_printf(arena, "%s", cursor_string(&c));
	char *rest = arena_printf(arena, "%s", cursor_string(&c));
	if (c.failed || !image_file_off(image, (struct link_addr){ site + moved }, &usdt->site) ||
	    (semaphore && !image_file_off(image, (struct link_addr){ semaphore + moved }, &usdt->semaphore)))
		return NULL;
	for (char *word; (word = strsep(&rest, " ")) && usdt->argument_count < USDT_ARGUMENTS_MAX;)
		if (*word)
			usdt->arguments[usdt->argument_count++] =
				read_argument(image, (struct link_addr){ site + moved }, word);
	return usdt;
}

void usdt_read(const struct image *image, struct arena *arena, usdt_list *into)
{
	struct cursor c = cursor_over(image_section(image, ".note.stapsdt").bytes);
	while (cursor_left(&c) && image_is_64bit(image)) {
		struct note note = note_next(&c, sizeof(uint32_t));
		if (!note.contents.size || note.type != NOTE_STAPSDT || strcmp(note.owner, "stapsdt") != 0)
			continue;
		struct usdt *usdt = read_site(image, note.contents, arena);
		if (usdt)
			VEC_PUSH(into, usdt);
	}
}
