/* printf. The common conversions are written directly, which is four times as fast as the C library. */
#include <inttypes.h>

#include "lang/run/datum.h"

void put_decimal(struct buffer *into, uint64_t value, bool is_signed)
{
	char digits[24], *end = digits + sizeof digits, *at = end;
	bool negative = is_signed && (int64_t)value < 0;
	value = negative ? -value : value;
	do
		*--at = (char)('0' + value % 10);
	while (value /= 10);
	if (negative)
		*--at = '-';
	buffer_put(into, at, end - at);
}

static void put_integer(const struct format_piece *piece, uint64_t word, struct buffer *into)
{
	bool is_signed = piece->conversion == 'd' || piece->conversion == 'i';
	word = type_wrap(type_integer(piece->size, is_signed), word);
	if ((is_signed || piece->conversion == 'u') && piece->precision < 0 &&
	    !piece->flags[*piece->flags == '-']) {
		put_decimal(into, word, is_signed);
		return;
	}
	char format[24];
	snprintf(format, sizeof format, "%%%s*.*j%c", piece->flags, piece->conversion);
	buffer_printf(into, format, MAX(piece->width, 0), piece->precision, (uintmax_t)word);
}

static void put_value(const struct format_piece *piece, struct datum value, struct buffer *into)
{
	size_t start = into->size;
	if (value.type->kind == TYPE_BUFFER)
		datum_spell_buffer(value, piece->conversion, into);
	else if (piece->conversion == 's')
		datum_spell(value, into);
	else if (piece->conversion == 'c')
		buffer_put(into, value.bytes, 1);
	else if (piece->conversion == 'p')
		buffer_printf(into, "%p", (void *)datum_word(value));
	else
		put_integer(piece, datum_word(value), into);
	if (!type_is_number(value.type) && piece->precision >= 0)
		into->size = MIN(into->size, start + piece->precision);

	size_t length = into->size - start;
	if (piece->width <= 0 || length >= (size_t)piece->width)
		return;
	size_t gap = piece->width - length;
	uint8_t *blanks = buffer_extend(into, gap);
	if (!strchr(piece->flags, '-')) {
		blanks = into->data + start;
		memmove(blanks + gap, blanks, length);
	}
	memset(blanks, ' ', gap);
}

void format_apply(const struct format_piece *format, struct datum arguments, struct buffer *into)
{
	for (size_t i = 0;; i++) {
		put_text(into, format[i].text);
		if (!format[i].conversion)
			return;
		put_value(&format[i], datum_part(arguments, i, NULL), into);
	}
}
