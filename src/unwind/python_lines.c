/* The three forms in which CPython has kept the lines of its bytecode. Each reader gives how far the line at
 * a position is from the function's first, or NO_LINE past the table's end. The few instructions that the
 * compiler made up have no line, and count with the one before. */
#include "unwind/python_codes.h"

#define NO_LINE INT32_MIN

/* 3.9: pairs of steps, in bytes and in lines. */
static int64_t line_in_steps(struct cursor c, int64_t position)
{
	int64_t line = 0;
	while (cursor_left(&c) >= 2) {
		position -= cursor_u8(&c);
		if (position < 0)
			break;
		line += (int8_t)cursor_u8(&c);
	}
	return line;
}

/* 3.10: pairs of a range's length and its step in lines, which is -128 for code that has no line. */
static int64_t line_in_ranges(struct cursor c, int64_t position)
{
	for (int64_t line = 0; cursor_left(&c) >= 2;) {
		position -= cursor_u8(&c);
		int step =
			(int8_t)cursor_u8(&c); // NOLINT(bugprone-signed-char-misuse,cert-str34-c): a number
		line += step == INT8_MIN ? 0 : step;
		if (position < 0)
			return line;
	}
	return NO_LINE;
}

/* Six bits a byte, lowest first; the lowest of all is the sign. */
static int64_t signed_number(struct cursor c)
{
	int64_t value = 0;
	for (int shift = 0, byte = 0x40; byte & 0x40 && shift < 36; shift += 6) {
		byte = cursor_u8(&c);
		value |= (int64_t)(byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Since 3.11: only an entry's first byte has the top bit. It holds the entry's form, and how many two-byte
 * units it covers. */
static int64_t line_in_locations(struct cursor c, int64_t position)
{
	enum {
		SAME_LINE = 10, /* The two forms after it are one and two lines on. */
		WITHOUT_COLUMNS = 13,
		IN_FULL,
		NOWHERE
	};
	for (int64_t line = 0; cursor_left(&c);) {
		const int head = cursor_u8(&c), form = head >> 3 & 15;
		if (!(head & 0x80))
			continue;
		if (form == WITHOUT_COLUMNS || form == IN_FULL)
			line += signed_number(c);
		else if (form > SAME_LINE && form != NOWHERE)
			line += form - SAME_LINE;
		position -= 2L * ((head & 7) + 1);
		if (position < 0)
			return line;
	}
	return NO_LINE;
}

uint32_t python_function_line(const struct python_function *function, int32_t position)
{
	const uint32_t first = function->script.first_line;
	if (position < 0 || !first)
		return first;
	const struct cursor c = cursor_over(function->lines);
	const int64_t step = function->minor == 9    ? line_in_steps(c, position)
			     : function->minor == 10 ? line_in_ranges(c, position)
						     : line_in_locations(c, position);
	return step == NO_LINE ? 0 : MAX(first + step, 0);
}
