/* Writes JSON, each top-level value on one line. `key` is NULL in an array and at the top. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json {
	FILE *out;
	unsigned depth;
	bool needs_comma;
};

void json_object(struct json *json, const char *key);
void json_object_end(struct json *json);
void json_array(struct json *json, const char *key);
void json_array_end(struct json *json);
/* NULL gives null. A byte that is not UTF-8 becomes the four characters \xNN. */
void json_string(struct json *json, const char *key, const char *value);
void json_strings(struct json *json, const char *key, const char *const *values, size_t count);
void json_uint(struct json *json, const char *key, uint64_t value);
void json_int(struct json *json, const char *key, int64_t value);
/* To nine decimals; null if not finite. */
void json_number(struct json *json, const char *key, double value);
void json_bool(struct json *json, const char *key, bool value);
/* Opens an object of a stream, with its "schema" and "type". */
struct json json_record(FILE *out, const char *type);
