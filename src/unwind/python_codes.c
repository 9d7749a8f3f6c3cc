#include "unwind/python_codes.h"

#include "base/buffer.h"

/* A program may compile new code for as long as it runs. */
enum {
	MEMORY_MAX = 64 << 20
};

void python_codes_init(struct python_codes *codes)
{
	*codes = (struct python_codes){ .by_id = MAP_OF(uint64_t, const struct python_function *) };
}

void python_codes_free(struct python_codes *codes)
{
	map_free(&codes->by_id);
	strpool_free(&codes->strings);
	arena_free(&codes->arena);
}

static void put_utf8(struct buffer *out, uint32_t point)
{
	/* Python keeps the bytes of a path that is not UTF-8 as these surrogates. */
	if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
		*buffer_extend(out, 1) = point;
		return;
	}
	int following = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
	*buffer_extend(out, 1) = 0xff80 >> following | point >> 6 * following;
	while (following--)
		*buffer_extend(out, 1) = 0x80 | (point >> 6 * following & 0x3f);
}

static const char *intern_text(struct python_codes *codes, struct bytes characters, uint32_t width)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	struct cursor c = cursor_over(characters);
	while (width && cursor_left(&c) >= width)
		put_utf8(&text, cursor_uint(&c, width));
	return strpool_intern(&codes->strings, buffer_text(&text));
}

void python_codes_add(struct python_codes *codes, const struct python_code *code, struct bytes name,
		      struct bytes file, struct bytes lines)
{
	if (python_codes_find(codes, code->id))
		return;
	codes->overflowed = codes->memory > MEMORY_MAX;
	if (codes->overflowed)
		return;
	struct python_function *function = ARENA_NEW(&codes->arena, struct python_function);
	*function = (struct python_function){
		.script = { { .kind = MODULE_SCRIPT, .path = intern_text(codes, file, code->file.width) },
			    intern_text(codes, name, code->name.width),
			    code->lines.width ? MAX(code->first_line, 0) : 0 },
		.lines = { lines.size ? arena_copy(&codes->arena, lines.data, lines.size) : NULL,
			   lines.size },
		.minor = code->minor,
	};
	codes->memory += sizeof *function + name.size + file.size + lines.size;
	*(const struct python_function **)map_put(&codes->by_id, &code->id, NULL) = function;
}

const struct python_function *python_codes_find(const struct python_codes *codes, uint64_t id)
{
	const struct python_function *const *found = map_find(&codes->by_id, &id);
	return found ? *found : NULL;
}

struct site python_codes_site(const struct python_codes *codes, struct python_frame frame)
{
	static const struct script_function unread = { { .kind = MODULE_SCRIPT, .path = SCRIPT_MARKS },
						       "[unread Python function]",
						       0 };
	const struct python_function *function = python_codes_find(codes, frame.code);
	if (!function)
		return (struct site){ &unread.module, 0 };
	return (struct site){ &function->script.module, python_function_line(function, frame.position) };
}
