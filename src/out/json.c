#include "out/json.h"

#include <inttypes.h>
#include <math.h>

#include "out/text.h"

static size_t plain_length(const char *text)
{
	size_t length = 0;
	while (text[length] >= ' ' && text[length] < 0x7f && text[length] != '"' && text[length] != '\\')
		length++;
	return length;
}

static void put_string(FILE *out, const char *text)
{
	fputc('"', out);
	for (size_t length; *text; text += MAX(length, 1)) {
		unsigned char byte = *text;
		length = plain_length(text) ?: text_printable(text);
		if (byte == '"' || byte == '\\')
			fputc('\\', out);
		if (length)
			fwrite(text, 1, length, out);
		else if (byte == '\n' || byte == '\t')
			fputs(byte == '\n' ? "\\n" : "\\t", out);
		else
			fprintf(out, byte < 0x80 ? "\\u%04x" : "\\\\x%02x", byte);
	}
	fputc('"', out);
}

static void begin_value(struct json *json, const char *key)
{
	if (json->needs_comma)
		fputs(", ", json->out);
	if (key) {
		put_string(json->out, key);
		fputs(": ", json->out);
	}
	json->needs_comma = true;
}

static void enter(struct json *json, const char *key, char bracket)
{
	begin_value(json, key);
	fputc(bracket, json->out);
	json->depth++;
	json->needs_comma = false;
}

static void leave(struct json *json, char bracket)
{
	fputc(bracket, json->out);
	json->needs_comma = --json->depth > 0;
	if (!json->depth)
		fputc('\n', json->out);
}

void json_object(struct json *json, const char *key)
{
	enter(json, key, '{');
}

void json_object_end(struct json *json)
{
	leave(json, '}');
}

void json_array(struct json *json, const char *key)
{
	enter(json, key, '[');
}

void json_array_end(struct json *json)
{
	leave(json, ']');
}

void json_string(struct json *json, const char *key, const char *value)
{
	begin_value(json, key);
	if (value)
		put_string(json->out, value);
	else
		fputs("null", json->out);
}

void json_strings(struct json *json, const char *key, const char *const *values, size_t count)
{
	json_array(json, key);
	for (size_t i = 0; i < count; i++)
		json_string(json, NULL, values[i]);
	json_array_end(json);
}

void json_uint(struct json *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	fprintf(json->out, "%" PRIu64, value);
}

void json_int(struct json *json, const char *key, int64_t value)
{
	begin_value(json, key);
	fprintf(json->out, "%" PRId64, value);
}

void json_number(struct json *json, const char *key, double value)
{
	if (!isfinite(value)) {
		json_string(json, key, NULL);
		return;
	}
	char digits[336];
	int length = snprintf(digits, sizeof digits, "%.9f", value);
	while (digits[length - 1] == '0' && digits[length - 2] != '.')
		length--;
	begin_value(json, key);
	fwrite(digits, 1, length, json->out);
}

void json_bool(struct json *json, const char *key, bool value)
{
	begin_value(json, key);
	fputs(value ? "true" : "false", json->out);
}

struct json json_record(FILE *out, const char *type)
{
	struct json json = { .out = out };
	json_object(&json, NULL);
	json_uint(&json, "schema", 1);
	json_string(&json, "type", type);
	return json;
}
