/* The fields of a tracepoint's or a probe's record, from the text of its format file. */
#pragma once

#include "abi/fetch.h"
#include "base/buffer.h"
#include "base/vec.h"

/* The fields that begin a probe's record. The last has two bits for each argument: its `enum value_state`. */
#define PROBE_FIELD_PREFIX "__probe_"
#define PROBE_FIELD_IP PROBE_FIELD_PREFIX "ip"
#define PROBE_FIELD_FUNCTION PROBE_FIELD_PREFIX "func"
#define PROBE_FIELD_CALLER PROBE_FIELD_PREFIX "ret_ip"
#define PROBE_FIELD_STATES "common_states"

enum field_place {
	PLACE_FIXED,    /* `size` bytes at `offset`. */
	PLACE_DYNAMIC,  /* __data_loc: there, 16 bits of offset in the record and then 16 bits of size. */
	PLACE_RELATIVE, /* __rel_loc: the same, with the offset counted from the end of those 32 bits. */
};

struct layout_field {
	const char *name;
	const char *type; /* As in the file: "const char *", "char[16]", "__data_loc char[]". */
	uint32_t offset, size;
	uint32_t element_size; /* Of an array; otherwise 0. */
	enum field_place place;
	bool is_signed, is_pointer;
	bool is_hex, is_float; /* By the types of probes: x32, f64. */
	uint32_t argument;     /* Of a probe, counted from 1; otherwise 0. */
	bool is_string;        /* An array of char. */
	bool is_common;        /* common_pid and the others that begin every record. */
};

struct layout {
	VEC(struct layout_field) fields;
	const struct layout_field *states; /* NULL unless it is one of sonde's probes. */
	struct tep_handle *parser;
	struct tep_event *event;
};

struct field_value {
	enum value_state state;
	struct bytes bytes;
	uint64_t number; /* Unless it is an array. Extended by its sign. */
};

static inline bool value_is_there(struct field_value value)
{
	return value.state == VALUE_READ || value.state == VALUE_CUT;
}

/* `name` is "system:event". */
struct error *layout_parse(const char *name, const char *format, struct layout **out);
/* That of a tracepoint of the running kernel. */
struct error *layout_of_tracepoint(const char *name, struct layout **out);
void layout_drop(struct layout **owner);

/* Or NULL. */
const struct layout_field *layout_find(const struct layout *layout, const char *name);
struct field_value layout_value(const struct layout *layout, const struct layout_field *field,
				struct bytes record);
/* The next element of an array. */
uint64_t layout_next_number(const struct layout_field *field, struct cursor *elements);
double layout_real(const struct layout_field *field, uint64_t number);
/* The caller frees it. */
char *layout_string(struct field_value value);
