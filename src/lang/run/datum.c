#include "lang/run/datum.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <pwd.h>

#include "base/clock.h"
#include "out/text.h"

void speller_init(struct speller *speller)
{
	*speller = (struct speller){
		.texts = MAP_OF(uint64_t[2], const char *),
		.boot_date = (int64_t)(clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME)),
	};
}

void speller_free(struct speller *speller)
{
	symbolizer_drop(&speller->symbolizer);
	stacks_drop(&speller->stacks);
	kernel_symbols_free(&speller->kernel);
	map_free(&speller->texts);
	arena_free(&speller->arena);
}

uint64_t datum_word(struct datum datum)
{
	uint64_t word = 0;
	memcpy(&word, datum.bytes, datum.type->size);
	return type_wrap(datum.type, word);
}

struct datum datum_part(struct datum datum, size_t index, uint64_t *room)
{
	const struct type *type = datum.type;
	if (type->kind == TYPE_ARRAY)
		return (struct datum){ type->target, datum.bytes + index * type->target->size,
				       datum.speller };
	const struct field *field = &type->fields[index];
	struct datum part = { field->type, datum.bytes + field->offset, datum.speller };
	if (field->form != FIELD_FIXED)
		part.type = type_integer(sizeof(uint32_t), false);
	if (!field->bits)
		return part;
	*room = 0;
	memcpy(room, part.bytes, MIN((field->first_bit + field->bits + 7) / 8, (int)sizeof *room));
	*room <<= (64 - field->first_bit - field->bits) & 63;
	*room = field->type->is_signed ? (uint64_t)((int64_t)*room >> (64 - field->bits))
				       : *room >> (64 - field->bits);
	part.bytes = (const uint8_t *)room;
	return part;
}

void spell_untrusted(const struct speller *speller, const char *text, size_t size, struct buffer *into)
{
	size = strnlen(text, size);
	if (!speller->for_terminal) {
		buffer_put(into, text, size);
		return;
	}
	SCOPED(memory_drop) char *copy = xasprintf("%.*s", (int)size, text);
	for (const char *at = copy; *at;) {
		size_t length = *at == '\n' || *at == '\t' ? 1 : text_printable(at);
		if (length)
			buffer_put(into, at, length);
		else
			buffer_printf(into, "\\x%02x", (uint8_t)*at);
		at += MAX(length, 1);
	}
}

void datum_spell_buffer(struct datum datum, char conversion, struct buffer *into)
{
	uint64_t size = datum_word((struct datum){ &type_uint64, .bytes = datum.bytes });
	const uint8_t *bytes = datum.bytes + sizeof size;
	for (size_t i = 0; i < MIN(size, datum.type->size - sizeof size); i++) {
		if (conversion == 'H')
			buffer_printf(into, i ? " %02x" : "%02x", bytes[i]);
		else if (conversion == 'R' || bytes[i] < ' ' || bytes[i] > '~')
			buffer_printf(into, "\\x%02x", bytes[i]);
		else
			buffer_put(into, &bytes[i], 1);
	}
}

static void spell_list(struct datum datum, struct buffer *into)
{
	struct list_head head;
	memcpy(&head, datum.bytes, sizeof head);
	const char *texts = (const char *)datum.bytes + sizeof head;
	for (size_t at = 0; at < head.size; at += strnlen(texts + at, head.size - at) + 1) {
		put_text(into, at ? datum.type->name : "");
		spell_untrusted(datum.speller, texts + at, head.size - at, into);
	}
	put_text(into, head.cut ? "..." : "");
}

/* As strftime, with %f for microseconds. */
static void spell_time(struct datum datum, struct buffer *into)
{
	uint64_t date = datum.speller->boot_date + datum_word(datum);
	SCOPED(buffer_free) struct buffer format = { 0 };
	for (const char *at = datum.type->name; *at;) {
		size_t length = *at == '%' && at[1] ? 2 : 1;
		if (length == 2 && at[1] == 'f')
			buffer_printf(&format, "%06" PRIu64, date % SECOND / MICROSECOND);
		else
			buffer_put(&format, at, length);
		at += length;
	}
	struct tm parts = { 0 };
	localtime_r(&(time_t){ (time_t)(date / SECOND) }, &parts);
	size_t room = 16 * format.size + 64;
	char *text = (char *)buffer_extend(into, room);
	into->size -= room - strftime(text, room, buffer_text(&format), &parts);
}

static void spell_user(struct datum datum, struct buffer *into)
{
	uint64_t id = datum_word(datum);
	const char **name = map_put(&datum.speller->texts, (uint64_t[]){ TYPE_USER, id }, NULL);
	const struct passwd *account = *name ? NULL : getpwuid(id);
	if (!*name)
		*name = account ? arena_printf(&datum.speller->arena, "%s", account->pw_name)
				: arena_printf(&datum.speller->arena, "%" PRIu64, id);
	put_text(into, *name);
}

static void spell_ip(struct datum datum, struct buffer *into)
{
	char text[INET6_ADDRSTRLEN];
	int family = (int)datum_word((struct datum){ &type_uint64, .bytes = datum.bytes });
	put_text(into, inet_ntop(family, datum.bytes + sizeof(uint64_t), text, sizeof text) ?: "");
}

static void spell_parts(struct datum datum, const char *opening, const char *separator, const char *closing,
			struct buffer *into)
{
	put_text(into, opening);
	for (uint64_t i = 0, room; i < datum.type->count; i++) {
		put_text(into, i ? separator : "");
		if (datum.type->kind == TYPE_STRUCT && datum.type->fields[i].name)
			buffer_printf(into, ".%s = ", datum.type->fields[i].name);
		datum_spell(datum_part(datum, i, &room), into);
	}
	put_text(into, closing);
}

void datum_spell(struct datum datum, struct buffer *into)
{
	const uint8_t *bytes = datum.bytes;
	switch (type_is_chars(datum.type) ? TYPE_STRING : datum.type->kind) {
	case TYPE_VOID:
		return;
	case TYPE_INTEGER:
	case TYPE_POINTER:
		return put_decimal(into, datum_word(datum), datum.type->is_signed);
	case TYPE_TIME:
		return spell_time(datum, into);
	case TYPE_USER:
		return spell_user(datum, into);
	case TYPE_ERRNO:
		return put_text(into, strerror((int)datum_word(datum)));
	case TYPE_STRING:
		return spell_untrusted(datum.speller, (const char *)bytes, datum.type->size, into);
	case TYPE_BUFFER:
		return datum_spell_buffer(datum, 'r', into);
	case TYPE_LIST:
		return spell_list(datum, into);
	case TYPE_IP:
		return spell_ip(datum, into);
	case TYPE_MAC:
		return buffer_printf(into, "%02X:%02X:%02X:%02X:%02X:%02X", bytes[0], bytes[1], bytes[2],
				     bytes[3], bytes[4], bytes[5]);
	case TYPE_TUPLE:
		return spell_parts(datum, "(", ", ", ")", into);
	case TYPE_ARRAY:
		return spell_parts(datum, "[", ",", "]", into);
	case TYPE_STRUCT:
		return spell_parts(datum, "{ ", ", ", " }", into);
	default:
		return spell_code(datum, into);
	}
}

void datum_spell_key(struct datum key, const char *separator, struct buffer *into)
{
	bool several = key.type->kind == TYPE_TUPLE;
	for (uint64_t i = 0, room; i < (several ? key.type->count : 1); i++) {
		struct datum part = several ? datum_part(key, i, &room) : key;
		put_text(into, i ? separator : "");
		if (part.type->kind == TYPE_POINTER)
			buffer_printf(into, "0x%" PRIx64, datum_word(part));
		else
			datum_spell(part, into);
	}
}
