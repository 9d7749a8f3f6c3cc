/* Each byte that no function has claimed yet is tried as the start of one. The guess stands if every path
 * returns with the stack as it found it, and agrees with the paths that it meets. */
#include "unwind/infer.h"

#include "unwind/instruction.h"

enum {
	STUB_BYTES_MAX = 256,
	STACK_ALIGNMENT = 16,
	/* These bound the work on bytes that are not code. */
	DECODES_PER_BYTE = 2,
	INVALID_INSTRUCTIONS_MAX = 32,
};

static const struct frame_shape shape_at_entry = { .sp = 8 };

struct path {
	size_t at;
	struct frame_shape shape;
	size_t last_return; /* The address after the last call on an aligned stack, or 0. */
};

struct byte_facts {
	struct unwind_rule rule; /* RULE_FRAME_POINTER until a function claims the byte. */
	bool after_last_call;    /* The call before it never returns. */
};

struct inference {
	struct bytes code;
	struct byte_facts *facts;
	size_t decodes_left, invalid;
	VEC(struct path) pending;
	VEC(size_t) claimed;             /* By the function that is being tried. */
	bool returns, calls_misaligned;  /* The same function. */
	struct frame_shape switch_shape; /* At the latest indirect jump inside a frame. */
};

static struct unwind_rule rule_of(struct frame_shape shape)
{
	if ((!shape.sp && !shape.has_frame_pointer) || MAX(shape.bp_slot, shape.bx_slot) > INT16_MAX)
		return RULE_OF_KIND(RULE_UNSUPPORTED);
	return (struct unwind_rule){
		.kind = RULE_REGISTER,
		.base = shape.has_frame_pointer ? UNWIND_BP : UNWIND_SP,
		.offset = shape.has_frame_pointer ? shape.bp_slot : shape.sp,
		.bp_at = (int16_t)-shape.bp_slot,
		.bx_at = (int16_t)-shape.bx_slot,
	};
}

static struct frame_shape shape_of(struct unwind_rule rule)
{
	return (struct frame_shape){
		.sp = rule.base == UNWIND_SP ? rule.offset : 0,
		.bp_slot = -rule.bp_at,
		.bx_slot = -rule.bx_at,
		.has_frame_pointer = rule.base == UNWIND_BP,
	};
}

static bool is_claimed(const struct inference *in, size_t at)
{
	return in->facts[at].rule.kind != RULE_FRAME_POINTER;
}

static void claim(struct inference *in, size_t from, size_t to, struct unwind_rule rule)
{
	for (size_t at = from; at < to && !is_claimed(in, at); at++) {
		in->facts[at].rule = rule;
		VEC_PUSH(&in->claimed, at);
	}
}

/* Code that is entered with the wrong shape makes its calls on a misaligned stack. Compilers do so too, for
 * callees that they know, but not in a function that also makes aligned calls. */
static bool note_call(struct inference *in, struct path *path)
{
	if (path->shape.sp % STACK_ALIGNMENT) {
		in->calls_misaligned = true;
		return !path->last_return;
	}
	path->last_return = path->at;
	return true;
}

/* Padding after a call may lead to the next function. If not, the sweep resumes with the call's shape. */
static bool may_follow_call(const struct inference *in, size_t at)
{
	return at < in->code.size && !in->facts[at].after_last_call &&
	       instruction_apply(in->code, at, &(struct frame_shape){ 0 }).flow != FLOW_PADDING;
}

/* Follows one path to its end. False at a contradiction. */
static bool follow(struct inference *in, struct path *path)
{
	while (path->at < in->code.size) {
		struct unwind_rule rule = rule_of(path->shape), known = in->facts[path->at].rule;
		if (is_claimed(in, path->at))
			return known.base == rule.base && known.offset == rule.offset;
		if (!in->decodes_left)
			return false;
		in->decodes_left--;
		struct instruction instruction = instruction_apply(in->code, path->at, &path->shape);
		claim(in, path->at, instruction.end, rule);
		/* Only code that leaves for another stack may lose track of its own. */
		if (rule.kind == RULE_UNSUPPORTED)
			return instruction.flow == FLOW_JUMP && instruction.indirect;
		path->at = instruction.flow == FLOW_JUMP ? instruction.target : instruction.end;

		switch (instruction.flow) {
		case FLOW_RETURN:
			in->returns = true;
			return path->shape.sp == shape_at_entry.sp;
		case FLOW_TRAP:
			return true;
		case FLOW_INVALID:
			return false;
		case FLOW_BRANCH:
			VEC_PUSH(&in->pending, { instruction.target, path->shape, path->last_return });
			break;
		case FLOW_JUMP:
			if (instruction.indirect && path->shape.sp != shape_at_entry.sp)
				in->switch_shape = path->shape;
			break;
		case FLOW_CALL:
			if (!note_call(in, path))
				return false;
			if (!may_follow_call(in, path->at))
				return true;
			break;
		default:
			break;
		}
	}
	return true;
}

/* Follows all paths from `path`. At a contradiction it claims nothing, and `path` is the one at fault. */
static bool follow_all(struct inference *in, struct path *path)
{
	struct frame_shape switch_shape = in->switch_shape;
	in->pending.count = in->claimed.count = 0;
	in->returns = in->calls_misaligned = false;
	bool consistent = follow(in, path);
	while (consistent && in->pending.count) {
		*path = in->pending.items[--in->pending.count];
		consistent = follow(in, path);
	}
	if (consistent && (in->returns || !in->calls_misaligned))
		return true;
	VEC_EACH(at, &in->claimed)
		in->facts[*at].rule = RULE_OF_KIND(RULE_FRAME_POINTER);
	in->switch_shape = switch_shape;
	return false;
}

/* A contradiction after a call means that the call never returns, and the path ran into other code. */
static bool try_function(struct inference *in, size_t start, struct frame_shape shape)
{
	for (;;) {
		struct path path = { .at = start, .shape = shape };
		if (follow_all(in, &path))
			return true;
		if (!path.last_return || in->facts[path.last_return].after_last_call)
			return false;
		in->facts[path.last_return].after_last_call = true;
	}
}

/* The head of a lazy PLT, `push GOT+8(%rip); jmp *GOT+16(%rip)`, is entered with an index pushed. */
static bool is_plt_head(struct bytes code, size_t at)
{
	const uint8_t *text = code.data + at;
	return code.size - at >= 9 && memcmp(text, "\xff\x35", 2) == 0 &&
	       memcmp(text + 6 + (text[6] == 0xf2), "\xff\x25", 2) == 0;
}

/* What is no function may continue the code before it, or be a case of a switch. */
static bool try_shapes(struct inference *in, size_t at, struct unwind_rule before)
{
	if (is_plt_head(in->code, at))
		return try_function(in, at, (struct frame_shape){ .sp = 16 });
	return try_function(in, at, shape_at_entry) ||
	       (before.offset > shape_at_entry.sp && try_function(in, at, shape_of(before))) ||
	       try_function(in, at, in->switch_shape);
}

static bool ends_path(enum flow flow)
{
	return flow == FLOW_JUMP || flow == FLOW_RETURN || flow == FLOW_TRAP;
}

static void sweep(struct inference *in)
{
	bool may_start = true;
	struct unwind_rule before = { 0 };
	for (size_t at = 0;
	     at < in->code.size && in->decodes_left && in->invalid < INVALID_INSTRUCTIONS_MAX;) {
		if (is_claimed(in, at)) {
			before = in->facts[at++].rule;
			may_start = true;
			continue;
		}
		struct instruction instruction = instruction_apply(in->code, at, &(struct frame_shape){ 0 });
		in->invalid += instruction.flow == FLOW_INVALID;
		bool filler = instruction.flow == FLOW_PADDING || instruction.flow == FLOW_TRAP;
		if (may_start && !filler && try_shapes(in, at, before))
			continue;
		if (may_start && instruction.flow == FLOW_PADDING)
			claim(in, at, instruction.end, before);
		may_start = ends_path(instruction.flow) || (may_start && filler);
		at = instruction.end;
	}
}

void infer_functions(struct bytes code, uint32_t start, struct rows *rows)
{
	struct inference in = {
		.code = code,
		.facts = xcalloc(code.size + 1, sizeof *in.facts),
		.decodes_left = DECODES_PER_BYTE * code.size,
	};
	sweep(&in);
	for (size_t at = 0; at < code.size; at++)
		rows_set(rows, start + at, in.facts[at].rule);
	free(in.facts);
	VEC_FREE(&in.pending);
	VEC_FREE(&in.claimed);
}

size_t infer_stub_size(struct bytes code)
{
	size_t at = 0, size = MIN(code.size, STUB_BYTES_MAX), callee = SIZE_MAX;
	bool after_call = false;
	while (at < size && at != callee) {
		struct instruction instruction = instruction_apply(code, at, &(struct frame_shape){ 0 });
		if (instruction.flow == FLOW_RETURN)
			return 0;
		at = instruction.end;
		if (ends_path(instruction.flow) || (after_call && instruction.flow == FLOW_PADDING))
			break;
		after_call = instruction.flow == FLOW_CALL;
		if (after_call)
			callee = instruction.target;
	}
	return at;
}
