/* Carries out a copy plan, one turn at a time; compiled both into eBPF and into user space.
 * The including file first defines `struct copy_host`, and these:
 *
 *	The number in the 1 to 8 bytes at `address`, or 0 if they cannot be read. It is not recorded.
 *	__u64 copy_peek(struct copy_host *host, __u64 address, __u32 size);
 *	Records as COPIED_MEMORY as many of the bytes as can be read.
 *	void copy_memory(struct copy_host *host, __u64 address, __u32 size);
 *	The same, but ends after the first NUL. Returns how many bytes it recorded.
 *	__u32 copy_string(struct copy_host *host, __u64 address, __u32 size);
 *	Records COPIED_FD, and COPIED_FD_DETAIL if that is wanted. `fd` may be AT_FDCWD, or not open.
 *	void copy_fd(struct copy_host *host, __s32 fd);
 *	Records COPIED_CUT.
 *	void copy_cut(struct copy_host *host, __u64 address);
 *	Overwrites `plan` with the current call's variant, if there is one.
 *	bool copy_variant(struct copy_host *host, __u32 selector, struct copy_plan *plan);
 *
 * To use it, fill the copier down to `plan`, call copy_begin, then copy_turn until it returns false.
 */
#pragma once

#include <stdbool.h>

#include "abi/plan.h"

#define COPY_INLINE static inline __attribute__((always_inline))

/* An array in the target's memory that is being gone through. */
struct copy_array {
	__u64 at;
	__u32 left;
	__u32 stride;
};

struct copier {
	struct copy_options options;
	__u64 args[6];
	__s64 result;
	__u32 word; /* The size of a pointer: 4 in a 32-bit call, else 8. */
	struct copy_plan plan;

	__u32 moment, step;
	__u32 room;     /* What remains of COPY_BYTES_MAX; 0 ends the work. */
	__u64 unspent;  /* How much more of the vector holds data. */
	__u64 first;    /* The start of `strings`. */
	__u32 fd_index; /* The next bit of `fd_set`. */
	struct copy_array strings, vector, messages, controls, fds, fd_set;

	struct copy_host host;
};

enum {
	COPY_FDCWD = -100,
	COPY_NAME_MAX = 128, /* struct sockaddr_storage */
	COPY_MSGHDR_WORDS = 7,
};

COPY_INLINE __u64 copy_min(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

COPY_INLINE void copy_begin(struct copier *c, enum copy_moment moment)
{
	c->moment = moment;
	c->step = 0;
	c->room = COPY_BYTES_MAX;
	c->strings.left = c->vector.left = c->messages.left = 0;
	c->controls.left = c->fds.left = c->fd_set.left = 0;
}

COPY_INLINE __u64 copy_argument(const struct copier *c, __u64 index)
{
	__asm__ volatile("" : "+r"(index)); /* The verifier must see the bound on the value that is used. */
	return index < 6 ? c->args[index] : 0;
}

COPY_INLINE __u64 copy_next(struct copy_array *array)
{
	array->left--;
	array->at += array->stride;
	return array->at - array->stride;
}

COPY_INLINE void copy_charge(struct copier *c, __u64 address, __u64 size)
{
	size += sizeof(struct copied);
	if (size < c->room) {
		c->room -= size;
		return;
	}
	copy_cut(&c->host, address);
	c->room = 0;
}

COPY_INLINE void copy_bytes(struct copier *c, __u64 address, __u64 size)
{
	if (!address || !size || !c->room)
		return;
	size = copy_min(size, c->room);
	copy_memory(&c->host, address, size);
	copy_charge(c, address, size);
}

COPY_INLINE void copy_text(struct copier *c, __u64 address, __u64 size)
{
	if (address)
		copy_charge(c, address, copy_string(&c->host, address, copy_min(size, c->room)));
}

COPY_INLINE void copy_data(struct copier *c, __u64 address, __u64 size)
{
	copy_bytes(c, address, c->options.whole_data ? size : copy_min(size, c->options.string_limit));
}

COPY_INLINE void copy_descriptor(struct copier *c, __s32 fd)
{
	if (c->options.fd_detail && (fd >= 0 || fd == COPY_FDCWD))
		copy_fd(&c->host, fd);
}

/* Copies the array itself, and returns it with as many elements as are shown. */
COPY_INLINE struct copy_array copy_elements(struct copier *c, __u64 address, __u64 count, __u32 stride)
{
	count = address ? copy_min(count, COPY_VECTOR_MAX) : 0;
	copy_bytes(c, address, count * stride);
	if (!c->options.verbose && !c->options.whole_data)
		count = copy_min(count, c->options.string_limit);
	return (struct copy_array){ address, count, stride };
}

/* Each member of a struct msghdr takes one word. */
COPY_INLINE void copy_message(struct copier *c, __u64 header)
{
	const __u64 word = c->word;
	__u64 name = copy_peek(&c->host, header, word);
	copy_bytes(c, name, copy_min(copy_peek(&c->host, header + word, 4), COPY_NAME_MAX));

	__u64 control = copy_peek(&c->host, header + 4 * word, word);
	__u64 control_size = copy_min(copy_peek(&c->host, header + 5 * word, word), COPY_CONTROL_MAX);
	copy_bytes(c, control, control_size);
	c->controls = (struct copy_array){ control, c->options.fd_detail ? control_size : 0, 0 };

	__u64 vector = copy_peek(&c->host, header + 2 * word, word);
	c->vector = copy_elements(c, vector, copy_peek(&c->host, header + 3 * word, word), 2 * word);
}

COPY_INLINE void copy_next_message(struct copier *c)
{
	__u64 header = copy_next(&c->messages), word = c->word;
	if (c->messages.stride > COPY_MSGHDR_WORDS * word && c->moment == AT_SUCCESS)
		c->unspent = copy_peek(&c->host, header + COPY_MSGHDR_WORDS * word, 4);
	copy_message(c, header);
}

/* Looks for descriptors in the control messages, whose `left` counts bytes. */
COPY_INLINE void copy_next_control(struct copier *c)
{
	const __u64 word = c->word, header = word + 8, socket_rights = 1ULL << 32 | 1;
	__u64 at = c->controls.at, size = copy_min(copy_peek(&c->host, at, word), c->controls.left);
	if (size < header) {
		c->controls.left = 0;
		return;
	}
	if (copy_peek(&c->host, at + word, 8) == socket_rights)
		c->fds = (struct copy_array){ at + header, (size - header) / 4, 4 };
	size = copy_min((size + word - 1) & -word, c->controls.left);
	c->controls.at += size;
	c->controls.left -= size;
}

COPY_INLINE void copy_next_buffer(struct copier *c)
{
	__u64 element = copy_next(&c->vector);
	__u64 size = copy_min(copy_peek(&c->host, element + c->word, c->word), c->unspent);
	c->unspent -= size;
	copy_data(c, copy_peek(&c->host, element, c->word), size);
}

/* The pointers are copied last, when their number is known. */
COPY_INLINE void copy_next_string(struct copier *c)
{
	__u64 element = copy_next(&c->strings), string = copy_peek(&c->host, element, c->word);
	if (!string || !c->strings.left) {
		c->strings.left = 0;
		copy_bytes(c, c->first, c->strings.at - c->first);
	} else if (c->options.verbose || element - c->first < (__u64)c->options.string_limit * c->word) {
		copy_text(c, string, c->options.string_limit + 1ULL);
	}
}

COPY_INLINE void copy_next_in_set(struct copier *c)
{
	__u32 fd = c->fd_index, rest = copy_peek(&c->host, c->fd_set.at + fd / 8, 1) >> fd % 8;
	__u32 passed = copy_min(rest ? 1 : 8 - fd % 8, c->fd_set.left);
	c->fd_index += passed;
	c->fd_set.left -= passed;
	if (rest & 1)
		copy_descriptor(c, (__s32)fd);
}

/* Most counts are of type int, and the upper half of their register may hold anything. */
COPY_INLINE __u64 copy_count(__u64 value)
{
	return (__s32)value < 0 ? 0 : (__u32)value;
}

COPY_INLINE __u64 copy_length(struct copier *c, struct copy_step step)
{
	__u64 given = copy_argument(c, step.length_at), bits = 8ULL * c->word;
	switch (step.length) {
	case LENGTH_ARG:
		return step.kind == COPY_DATA ? given : copy_count(given);
	case LENGTH_BITS:
		return step.kind == COPY_FD_SET ? copy_count(given)
						: ((copy_count(given) + bits - 1) & -bits) / 8;
	case LENGTH_TWO:
		return 2;
	case LENGTH_RESULT:
		return c->result > 0 ? c->result : 0;
	case LENGTH_POINTED:
		copy_bytes(c, given, 4);
		return given ? copy_count(copy_peek(&c->host, given, 4)) : 0;
	default:
		return 1;
	}
}

COPY_INLINE void copy_start_step(struct copier *c, struct copy_step step)
{
	const __u64 address = copy_argument(c, step.arg), length = copy_length(c, step);
	const __u32 word = c->word, described = address && c->options.fd_detail ? length : 0;
	c->unspent = c->moment == AT_SUCCESS ? c->result : -1;
	switch (step.kind) {
	case COPY_PATH:
	case COPY_TEXT:
		copy_text(c, address,
			  step.kind == COPY_PATH ? COPY_PATH_MAX : c->options.string_limit + 1ULL);
		break;
	case COPY_DATA:
		copy_data(c, address, length);
		break;
	case COPY_BLOCK:
		copy_bytes(c, address,
			   step.length == LENGTH_BITS || !step.unit ? length : length * step.unit);
		break;
	case COPY_STRINGS:
		c->first = address;
		c->strings = (struct copy_array){ address, address ? COPY_BYTES_MAX / 4 : 0, word };
		break;
	case COPY_IOVEC:
		c->vector = copy_elements(c, address, length, 2 * word);
		break;
	case COPY_MSGHDR:
		c->messages = copy_elements(c, address, 1, COPY_MSGHDR_WORDS * word);
		c->messages.left = address != 0;
		break;
	case COPY_MMSGHDR:
		c->messages = copy_elements(c, address, length, (COPY_MSGHDR_WORDS + 1) * word);
		break;
	case COPY_INDIRECT:
		copy_bytes(c, address ? copy_peek(&c->host, address + step.length_at, word) : 0, step.unit);
		break;
	case COPY_FD:
	case COPY_NEW_FD:
		copy_descriptor(c, (__s32)(step.kind == COPY_FD ? address : (__u64)c->result));
		break;
	case COPY_FDS:
		c->fds = (struct copy_array){ address, copy_min(described, COPY_FDS_MAX), step.unit };
		break;
	case COPY_FD_SET:
		c->fd_index = 0;
		c->fd_set = (struct copy_array){ address, copy_min(described, COPY_FDS_MAX), 0 };
		break;
	default:
		break;
	}
}

COPY_INLINE bool copy_next_step(struct copier *c)
{
	__u64 index = c->step++;
	__asm__ volatile("" : "+r"(index));
	if (index < PLAN_STEPS && c->plan.steps[index].kind != COPY_NONE) {
		if (c->plan.steps[index].moments & c->moment)
			copy_start_step(c, c->plan.steps[index]);
		return true;
	}
	__u32 mask = c->plan.selector_mask;
	if (!mask || !copy_variant(&c->host, copy_argument(c, c->plan.selector_arg) & mask, &c->plan))
		return false;
	c->plan.selector_mask = c->step = 0;
	return true;
}

/* False when there is no more to do. */
COPY_INLINE bool copy_turn(struct copier *c)
{
	if (c->fds.left)
		copy_descriptor(c, (__s32)copy_peek(&c->host, copy_next(&c->fds), 4));
	else if (c->fd_set.left)
		copy_next_in_set(c);
	else if (c->controls.left)
		copy_next_control(c);
	else if (c->vector.left)
		copy_next_buffer(c);
	else if (c->messages.left)
		copy_next_message(c);
	else if (c->strings.left)
		copy_next_string(c);
	else if (!copy_next_step(c))
		return false;
	return c->room != 0;
}
