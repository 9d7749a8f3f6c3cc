#include "unwind/bare.h"

#include "sym/elf.h"
#include "unwind/infer.h"

enum {
	FUNCTION_ALIGNMENT = 16,
	/* More bare code in one piece comes from a runtime such as V8. Its routines share frames, which only
	 * their frame pointers describe. */
	INFERRED_BYTES_MAX = 1 << 20,
	START_CONTEXT_BYTES_MAX = 64,
	REGISTER_DX = 1,
};

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define CLONE_RULE                                                 \
	{                                                          \
		.kind = RULE_CLONE, .base = UNWIND_SP, .offset = 8 \
	}

/* Code that is known by its bytes, as it does what no function does. */
static const struct idiom {
	const char *text, *mask; /* '?' in the mask stands for any byte. */
	struct unwind_rule rule;
	size_t outermost; /* How many bytes at its end only a new thread runs. */
} idioms[] = {
	/* The byte at which a handler's return address is looked up; mov $SYS_rt_sigreturn, %rax; syscall */
	{ "\x00\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", "?.........", { .kind = RULE_SIGNAL }, 0 },
	/* glibc's clone and clone3: syscall; test %rax, %rax; jl error; jz child; ret */
	{ "\x0f\x05\x48\x85\xc0\x7c\x00\x74\x01\xc3", "......?...", CLONE_RULE, 0 },
	{ "\x0f\x05\x48\x85\xc0\x0f\x8c\x00\x00\x00\x00\x74\x01\xc3", ".......????...", CLONE_RULE, 0 },
	/* musl's: syscall; test %eax, %eax; jnz parent; then the child calls its function and exits. */
	{ "\x0f\x05\x85\xc0\x75\x0f\x31\xed\x5f\x41\xff\xd1\x89\xc7\x31\xc0\xb0\x3c\x0f\x05\xf4",
	  ".....................", CLONE_RULE, 15 },
	/* musl's vfork, which has popped its return address: mov $SYS_vfork, %eax; syscall; push %rdx */
	{ "\xb8\x3a\x00\x00\x00\x0f\x05\x52",
	  "........",
	  { .kind = RULE_LINK_REGISTER, .base = UNWIND_SP, .extra = REGISTER_DX },
	  0 },
};

static struct bytes bytes_of(const struct bare_code *bare, struct file_range range)
{
	return (struct bytes){ bare->file.data + range.start, range.end - range.start };
}

static bool matches(const struct idiom *idiom, struct bytes code)
{
	for (size_t i = 0; idiom->mask[i]; i++)
		if (i == code.size || (idiom->mask[i] != '?' && code.data[i] != (uint8_t)idiom->text[i]))
			return false;
	return true;
}

/* Every idiom has a system call in it, and those are quick to find. */
static const struct idiom *find_idiom(struct bytes code, size_t *start)
{
	static const char syscall[] = { 0x0f, 0x05 };
	const uint8_t *end = code.data + code.size;
	for (const uint8_t *at = code.data; (at = memmem(at, end - at, syscall, sizeof syscall)); at++) {
		for (const struct idiom *idiom = idioms; idiom < idioms + COUNT_OF(idioms); idiom++) {
			size_t lead = (const char *)memmem(idiom->text, strlen(idiom->mask), syscall,
							   sizeof syscall) -
				      idiom->text;
			*start = at - code.data - lead;
			if (*start < code.size &&
			    matches(idiom, (struct bytes){ code.data + *start, code.size - *start }))
				return idiom;
		}
	}
	return NULL;
}

static void fill_functions(const struct bare_code *bare, struct file_range range, bool infer,
			   struct rows *rows)
{
	if (infer)
		infer_functions(bytes_of(bare, range), range.start, rows);
	else
		rows_set(rows, range.start, RULE_OF_KIND(RULE_FRAME_POINTER));
	go_table_fill(&bare->go, range.start, range.end, rows);
}

static void fill_around_idioms(const struct bare_code *bare, struct file_range range, bool infer,
			       struct rows *rows)
{
	size_t at;
	for (const struct idiom *idiom; (idiom = find_idiom(bytes_of(bare, range), &at));) {
		fill_functions(bare, (struct file_range){ range.start, range.start + at }, infer, rows);
		rows_set(rows, range.start + at, idiom->rule);
		range.start += at + strlen(idiom->mask);
		rows_set(rows, range.start - idiom->outermost, RULE_OF_KIND(RULE_OUTERMOST));
	}
	fill_functions(bare, range, infer, rows);
}

static void fill_code(const struct bare_code *bare, struct file_range range, struct rows *rows)
{
	bool infer = !bare->is_go && range.end - range.start <= INFERRED_BYTES_MAX;
	bool has_entry = bare->entry && bare->entry >= range.start && bare->entry < range.end;
	size_t stub = has_entry
			      ? infer_stub_size(bytes_of(bare, (struct file_range){ bare->entry, range.end }))
			      : 0;
	if (stub) {
		fill_around_idioms(bare, (struct file_range){ range.start, bare->entry }, infer, rows);
		rows_set(rows, bare->entry, RULE_OF_KIND(RULE_OUTERMOST));
		range.start = bare->entry + stub;
	}
	fill_around_idioms(bare, range, infer, rows);
	rows_set(rows, range.end, RULE_OF_KIND(RULE_FRAME_POINTER));
}

/* Judged by its size, as reading it would page in all of the code. Only glibc's clone looks alike. */
static bool is_padding(const struct bare_code *bare, struct file_range gap)
{
	size_t at;
	return gap.end - gap.start < FUNCTION_ALIGNMENT && gap.end % FUNCTION_ALIGNMENT == 0 &&
	       gap.start % FUNCTION_ALIGNMENT && !(bare->has_libc && find_idiom(bytes_of(bare, gap), &at));
}

void bare_code_fill(struct bare_code *bare, struct file_range gap, struct rows *rows)
{
	if (gap.start == gap.end || is_padding(bare, gap))
		return;
	rows_set(rows, gap.start, RULE_OF_KIND(RULE_FRAME_POINTER));
	for (; bare->next < bare->code.count; bare->next++) {
		struct file_range code = bare->code.items[bare->next];
		struct file_range both = { MAX(code.start, gap.start), MIN(code.end, gap.end) };
		if (both.start < both.end)
			fill_code(bare, both, rows);
		if (code.end > gap.end)
			return;
		gap.start = MAX(gap.start, code.end);
	}
}

/* glibc's __start_context: mov %rbx, %rsp; mov (%rsp), %rdi */
static bool is_start_context(struct bytes code)
{
	static const char text[] = "\x48\x89\xdc\x48\x8b\x3c\x24";
	return code.size <= START_CONTEXT_BYTES_MAX &&
	       memmem(code.data, MIN(code.size, strlen(ENDBR64) + strlen(text)), text, strlen(text));
}

bool bare_code_overrule(const struct bare_code *bare, const struct fde *fde, struct rows *rows)
{
	struct bytes code = bytes_of(bare, (struct file_range){ fde->start, fde->end });
	if (!fde->start)
		return false;
	/* makecontext makes the first byte a return address, which is looked up one byte before. */
	bool context = bare->has_libc && is_start_context(code);
	if (!context && !(bare->is_program && fde->start == bare->entry))
		return false;
	rows_set(rows, fde->start - context, RULE_OF_KIND(RULE_OUTERMOST));
	return true;
}

static void add_code(struct bare_code *bare, uint64_t start, uint64_t size)
{
	uint64_t limit = MIN(bare->file.size, UINT32_MAX);
	if (start <= limit && size <= limit - start)
		VEC_PUSH(&bare->code, { start, start + size });
}

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const struct file_range *)a)->start, ((const struct file_range *)b)->start);
}

/* Sections are the better guide: an executable segment may hold data too. */
static void find_code(struct bare_code *bare, const struct image *image)
{
	VEC_EACH(section, &image->sections)
		if (section->header.sh_flags & SHF_EXECINSTR && section->bytes.size)
			add_code(bare, section->header.sh_offset, section->bytes.size);
	bool has_sections = bare->code.count;
	VEC_EACH(segment, &image->segments)
		if (!has_sections && segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			add_code(bare, segment->p_offset, segment->p_filesz);
	VEC_SORT(&bare->code, compare_ranges);
}

static bool needs_libraries(const struct image *image)
{
	for (struct cursor c = cursor_over(image_section(image, ".dynamic").bytes); cursor_left(&c);
	     cursor_u64(&c))
		if (cursor_u64(&c) == DT_NEEDED)
			return true;
	return false;
}

struct bare_code bare_code_new(const struct image *image, const struct frame_entries *entries)
{
	struct bare_code bare = {
		.file = image_bytes(image),
		.is_program = image->header.e_type == ET_EXEC || image_interpreter(image),
		.go = go_table_read(image),
		.is_go = entries->is_go,
	};
	find_code(&bare, image);
	VEC_EACH(cie, &entries->cies)
		bare.has_libc |= cie->signal_frame;
	/* Older linkers give every library an entry point. A dynamic loader is one that needs no other. */
	struct file_off entry;
	if ((bare.is_program || !needs_libraries(image)) && image_file_off(image, image_entry(image), &entry))
		bare.entry = entry.value;
	return bare;
}

void bare_code_free(struct bare_code *bare)
{
	VEC_FREE(&bare->code);
}
