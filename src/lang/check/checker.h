/* What the parts of the checker share. A map may be read above the line that gives it its type, so the probes
 * are checked again until nothing more is learnt, and only the last round's failures count. */
#pragma once

#include "lang/check/checked.h"

enum {
	VARIABLES_MAX = 2048,
	MAPS_MAX = 512,
};

struct binding {
	const char *name;
	struct variable *variable;
	const struct type *type; /* Of a number, the widest that it has been given up to this point. */
};

struct checker {
	struct unit *unit;
	struct arena *arena; /* The unit's, for what outlives a round. */
	struct checked *out;
	struct catalog *catalog;
	struct map map_names; /* A name's hash to `struct script_map *` */
	struct map addresses; /* A kernel symbol's hash to its address */
	struct map defined;   /* A `struct type_name *` to the `struct type *` that it defined */
	bool learnt;          /* In this round. */
	bool symbol_missing;  /* So the script will be refused, and no more need be sought. */
	size_t nodes;
	struct where where; /* Of the node being checked. */

	struct program *program; /* NULL outside probes. */
	const struct hook *hook; /* Its first. */
	struct map scope;        /* A name's hash to `struct binding` */
	unsigned loop_depth;
	const struct variable *stack_before_loop;
	const struct node *statement;
	struct map done_clears; /* The `struct node *` of each clear() that an earlier print has taken on */
};

typedef const struct expr *builder(struct checker *c, const struct node *node);

/* Reports a failure at a node, and gives a number to go on with. */
const struct expr *fail_at(struct checker *c, const struct node *node, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* Whether the failure just reported is the one to be shown, and so deserves the search for a remedy. */
static inline bool failure_is_shown(const struct checker *c)
{
	return c->unit->failures == 1;
}

/* build.c: operations on numbers are worked out at once where they can be. */
const struct expr *make_expr(struct checker *c, struct expr expr);
const struct expr *make_number(struct checker *c, uint64_t value, const struct type *type);
const struct expr *make_text(struct checker *c, const char *text);
const struct expr *make_helper(struct checker *c, uint32_t helper);
const struct expr *make_convert(struct checker *c, const struct expr *value, const struct type *type);
/* With C's conversions. */
const struct expr *make_binary(struct checker *c, enum operator_kind op, const struct expr *a,
			       const struct expr *b);
const struct expr *make_with(struct checker *c, enum operator_kind op, const struct expr *a, int64_t b);
const struct expr *make_fetch(struct checker *c, const struct expr *address, const struct type *type);
/* Of a value that is in memory. */
const struct expr *make_address(struct checker *c, const struct expr *value);
const struct expr *make_tuple(struct checker *c, const struct expr *const *items, size_t count);
const struct expr *make_sequence(struct checker *c, const struct expr *const *items, size_t count);
const struct expr *make_variable(struct checker *c, const struct variable *variable);
const struct expr *make_assign(struct checker *c, const struct variable *variable, const struct expr *value);
const struct type *common_integer(const struct type *a, const struct type *b);

#define ITEMS(...)                              \
	(const struct expr *[]){ __VA_ARGS__ }, \
		sizeof((const struct expr *[]){ __VA_ARGS__ }) / sizeof(struct expr *)

/* expression.c */
builder check_any;    /* As it is: perhaps void, perhaps an array of char. */
builder check_value;  /* One that can be kept or printed. An array of char becomes a string. */
builder check_number; /* An integer or a pointer. */
builder check_condition;
const struct expr *as_value(struct checker *c, const struct node *node, const struct expr *expr);
/* A number that is known now, from `low` to `high`. */
int64_t check_constant(struct checker *c, const struct node *node, int64_t low, int64_t high);
const char *check_literal(struct checker *c, const struct node *node);
const struct expr *apply_operator(struct checker *c, const struct node *node, const struct expr *a,
				  const struct expr *b);

/* access.c */
builder check_field, check_element, check_index, check_dereference, check_cast;
const struct expr *part_of(struct checker *c, const struct expr *whole, uint32_t offset,
			   const struct type *type);

/* definitions.c */
const struct type *check_type(struct checker *c, const struct node *node);
void check_definition(struct checker *c, const struct node *node);
/* Fails unless the type's size is known. */
bool require_complete(struct checker *c, const struct node *node, const struct type *type);

/* variables.c */
builder check_variable;
/* A variable that the script cannot name. */
struct variable *hidden_variable(struct checker *c, const struct type *type);
const struct expr *assign_variable(struct checker *c, const struct node *target, const struct expr *value);
/* Gives a hidden variable a name for a while. False after a failure. */
bool bind_variable(struct checker *c, const struct node *name, struct variable *variable);
void unbind_variable(struct checker *c, const struct node *name);
/* Keeps what the program's named variables are known to hold, and forgets the rest. */
void variables_begin_round(struct checker *c);

/* maps.c */
builder check_lookup, check_delete, check_has_key, check_length, check_each;
struct script_map *map_named(struct checker *c, const struct node *node);
/* The map that a node names without a key, or NULL after a failure. */
struct script_map *check_whole_map(struct checker *c, const struct node *node);
const struct expr *check_key(struct checker *c, const struct node *node, struct script_map *map,
			     const struct node *keys);
bool learn_value(struct checker *c, const struct node *node, struct script_map *map, enum aggregate aggregate,
		 const struct type *type);
const struct expr *assign_map(struct checker *c, const struct node *assignment);

/* aggregates.c */
enum aggregate aggregate_called(const struct node *node);
const struct expr *assign_aggregate(struct checker *c, const struct node *assignment);
const char *aggregate_name(enum aggregate aggregate);

/* statement.c */
builder check_statement, check_assignment;
/* Fails if one more loop would nest too deep. */
bool room_for_loop(struct checker *c, const struct node *node);
const struct expr *make_while(struct checker *c, const struct node *node, const struct expr *test,
			      const struct expr *body);
/* Gives a loop its condition and its body. What it has as a body already comes first. */
const struct expr *check_loop(struct checker *c, const struct node *node, struct expr loop);

/* builtins.c and context.c */
builder check_name, check_kernel_stack, check_user_stack, check_task_id;
builder check_args, check_retval, check_func, check_probe, check_register;
const struct expr *check_argument(struct checker *c, const struct node *node, size_t number, bool on_stack);
const struct expr *current_pid(struct checker *c);
bool stack_style_named(const struct node *node, enum stack_style *style);

/* calls.c and actions.c */
builder check_call;
const struct expr *make_action(struct checker *c, struct action action, const struct expr *const *arguments,
			       size_t count);
/* Fails unless the call has from `least` to `most` arguments. */
bool check_count(struct checker *c, const struct node *call, size_t least, size_t most);
builder check_formatted, check_print, check_clear, check_time, check_join, check_exit, check_signal,
	check_strftime;
builder check_str, check_buf, check_strncmp, check_strcontains, check_ntop, check_macaddr;
const struct expr *string_at_pointer(struct checker *c, const struct expr *address);
/* Ends with a piece whose conversion is 0. */
const struct format_piece *check_format(struct checker *c, const struct node *node);
