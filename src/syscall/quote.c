/* The target's own bytes as text: strings, and the paths of descriptors. */
#include "syscall/emit.h"

#include <fcntl.h>

#include "syscall/copied.h"

enum {
	ESCAPE_MAX = 6 /* \u001b */
};

static bool is_plain(uint8_t byte)
{
	return byte >= ' ' && byte < 0x7f;
}

static bool is_space(uint8_t byte)
{
	return byte >= '\t' && byte <= '\r';
}

static char *hex_pair(char *to, const char *prefix, uint8_t byte)
{
	while (*prefix)
		*to++ = *prefix++;
	*to++ = "0123456789abcdef"[byte >> 4];
	*to++ = "0123456789abcdef"[byte & 15];
	return to;
}

/* As short as the next character allows. */
static char *octal_escape(char *to, uint8_t byte, uint8_t next)
{
	bool whole = next >= '0' && next <= '7';
	*to++ = '\\';
	if (whole || byte >> 6)
		*to++ = (char)('0' + (byte >> 6));
	if (whole || byte >> 3)
		*to++ = (char)('0' + (byte >> 3 & 7));
	*to++ = (char)('0' + (byte & 7));
	return to;
}

static void emit_escaped(struct printer *p, struct bytes text, bool escape_angles)
{
	char *to = emit_room(p, text.size * ESCAPE_MAX);
	for (size_t i = 0; i < text.size; i++) {
		uint8_t byte = text.data[i];
		bool quoting = byte == '"' || byte == '\\';
		if (is_plain(byte) && !quoting && !(escape_angles && (byte == '<' || byte == '>'))) {
			*to++ = (char)byte;
		} else if (quoting || is_space(byte)) {
			*to++ = '\\';
			*to++ = (char)(quoting ? byte : "tnvfr"[byte - '\t']);
		} else {
			to = octal_escape(to, byte, i + 1 < text.size ? text.data[i + 1] : 0);
		}
	}
	emit_done(p, to);
}

static void emit_all_hex(struct printer *p, struct bytes data)
{
	char *to = emit_room(p, data.size * ESCAPE_MAX);
	for (size_t i = 0; i < data.size; i++)
		to = hex_pair(to, in_json(p) ? "\\\\x" : "\\x", data.data[i]);
	emit_done(p, to);
}

/* A byte that is not UTF-8 becomes \xNN, as in all of sonde's JSON. */
static void emit_json(struct printer *p, struct bytes text)
{
	char *to = emit_room(p, text.size * ESCAPE_MAX);
	for (size_t i = 0, length; i < text.size; i += MAX(length, 1)) {
		uint8_t byte = text.data[i];
		length = is_plain(byte);
		if (byte >= 0x80) {
			char character[5] = { 0 };
			memcpy(character, text.data + i, MIN(text.size - i, 4));
			length = text_printable(character);
		}
		if (byte == '"' || byte == '\\')
			*to++ = '\\';
		if (length)
			to = mempcpy(to, text.data + i, length);
		else if (byte == '\n' || byte == '\t')
			to = mempcpy(to, byte == '\n' ? "\\n" : "\\t", 2);
		else
			to = hex_pair(to, byte < 0x80 ? "\\u00" : "\\\\x", byte);
	}
	emit_done(p, to);
}

static bool wants_hex(const struct printer *p, struct bytes text)
{
	for (size_t i = 0; p->options->hex == 1 && i < text.size; i++)
		if (!is_plain(text.data[i]) && !is_space(text.data[i]))
			return true;
	return p->options->hex > 1;
}

static void emit_quoted(struct printer *p, struct bytes text, bool hex)
{
	emit_colour(p, COLOUR_STRING);
	emit(p, "\"");
	if (hex)
		emit_all_hex(p, text);
	else if (in_json(p))
		emit_json(p, text);
	else
		emit_escaped(p, text, false);
	emit(p, "\"");
	emit_colour(p, COLOUR_OFF);
}

/* JSON marks a cut string with a member NAME_truncated, or by "..." where it has no name. */
static void put_quoted(struct printer *p, struct bytes text, bool cut, bool hex)
{
	bool named = p->awaits_value && innermost(p) == '{';
	begin_value(p);
	emit_quoted(p, text, hex);
	if (!cut)
		return;
	if (!in_json(p)) {
		emit(p, "...");
	} else if (named && p->key) {
		emit(p, ", \"");
		emit(p, p->key);
		emit(p, "_truncated\": true");
	} else {
		p->out->size--;
		emit(p, "...\"");
	}
}

void put_string(struct printer *p, struct bytes text, bool cut)
{
	put_quoted(p, text, cut, wants_hex(p, text));
}

void put_hex_string(struct printer *p, struct bytes data, bool cut)
{
	put_quoted(p, data, cut, true);
}

void put_chars(struct printer *p, const char *text, size_t capacity)
{
	size_t length = strnlen(text, capacity);
	bool cut = length && length == capacity;
	put_string(p, (struct bytes){ (const uint8_t *)text, length - cut }, cut);
}

static bool strip_ending(struct bytes *text, const char *ending)
{
	size_t size = strlen(ending);
	if (text->size < size || memcmp(text->data + text->size - size, ending, size) != 0)
		return false;
	text->size -= size;
	return true;
}

/* The engines have quoted any name in it already, but a recording may hold anything. */
static void emit_fd_detail(struct printer *p, struct bytes detail)
{
	char *to = emit_room(p, detail.size);
	for (size_t i = 0; i < detail.size; i++)
		*to++ = (char)(is_plain(detail.data[i]) ? detail.data[i] : '?');
	emit_done(p, to);
}

static void emit_fd_path(struct printer *p, struct bytes path, struct bytes detail)
{
	bool deleted = strip_ending(&path, " (deleted)");
	emit_colour(p, COLOUR_PATH);
	emit(p, "<");
	bool is_device = detail.size && path.data[0] == '/';
	if (detail.size && !is_device)
		emit_fd_detail(p, detail);
	else if (wants_hex(p, path))
		emit_all_hex(p, path);
	else
		emit_escaped(p, path, true);
	if (is_device) {
		emit(p, "<");
		emit_fd_detail(p, detail);
		emit(p, ">");
	}
	emit(p, deleted ? ">(deleted)" : ">");
	emit_colour(p, COLOUR_OFF);
}

static void json_member(struct printer *p, const char *name, struct bytes text)
{
	if (!text.size)
		return;
	field(p, name);
	put_string(p, text, false);
}

static void put_descriptor(struct printer *p, int32_t fd, bool is_cwd)
{
	bool described = p->options->fd_detail;
	if (described && in_json(p)) {
		struct_begin(p);
		field(p, "fd");
	}
	if (is_cwd)
		put_word(p, "AT_FDCWD");
	else
		put_int(p, fd);
	if (!described)
		return;
	struct bytes path = { 0 }, detail = { 0 };
	if (fd >= 0 || is_cwd)
		path = copied_about(p->memory, COPIED_FD, fd);
	if (path.size && p->options->fd_detail > 1)
		detail = copied_about(p->memory, COPIED_FD_DETAIL, fd);
	if (in_json(p)) {
		json_member(p, "path", path);
		json_member(p, "detail", detail);
		struct_end(p);
	} else if (path.size) {
		emit_fd_path(p, path, detail);
	}
}

void put_fd(struct printer *p, int32_t fd)
{
	put_descriptor(p, fd, false);
}

void put_dirfd(struct printer *p, int32_t fd)
{
	put_descriptor(p, fd, fd == AT_FDCWD);
}
