/* Waiting for several descriptors: poll, select and epoll. */
#include "syscall/calls/common.h"

#include <poll.h>
#include <sys/epoll.h>

/* The aside after a result has several parts: (in [3], left {...}). False after a time-out, which has none.
 */
static bool outcome_begin(struct printer *p)
{
	aside_begin(p, NULL);
	if (!p->call->result) {
		put_word(p, "Timeout");
		aside_end(p);
	} else if (in_json(p)) {
		struct_begin(p);
	}
	return p->call->result;
}

static void outcome_part(struct printer *p, const char *name, const char *prefix)
{
	if (in_json(p))
		field(p, name);
	put_prefix(p, prefix);
}

/* Argument `timeout_at` points to a timeval or a timespec, unless `item` is NULL. */
static void outcome_end(struct printer *p, int timeout_at, item_printer *item)
{
	struct timespec left;
	if (item && peek_exit(p, p->call->args[timeout_at], &left, sizeof left)) {
		outcome_part(p, "left", "left ");
		item(p, &left);
	}
	if (in_json(p))
		struct_end(p);
	aside_end(p);
}

/* The outcome does not repeat the descriptors' paths. */
static void put_pollfd(struct printer *p, int fd, uint16_t events, bool outcome)
{
	struct_begin(p);
	field(p, "fd");
	(outcome ? print_int : print_fd)(p, fd);
	if (fd >= 0) {
		field(p, outcome ? "revents" : "events");
		put_flags(p, &poll_events, events);
	}
	struct_end(p);
}

static void item_pollfd(struct printer *p, const void *item)
{
	const struct pollfd *asked = item;
	put_pollfd(p, asked->fd, asked->events, false);
}

static void print_pollfds(struct printer *p, uint64_t value)
{
	put_array_at(p, value, (uint32_t)p->call->args[1], sizeof(struct pollfd), item_pollfd);
}

static void explain_polled(struct printer *p, item_printer *item_left)
{
	if (!outcome_begin(p))
		return;
	struct cursor c = cursor_over(
		peek_bytes(p, p->call->args[0], (uint32_t)p->call->args[1] * sizeof(struct pollfd)));
	outcome_part(p, "ready", "");
	array_begin(p);
	for (uint32_t shown = 0; cursor_left(&c) >= sizeof(struct pollfd);) {
		struct pollfd answer;
		memcpy(&answer, cursor_bytes(&c, sizeof answer).data, sizeof answer);
		if (!answer.revents)
			continue;
		if (shown++ == p->options->string_limit && !p->options->verbose) {
			put_more(p);
			break;
		}
		put_pollfd(p, answer.fd, answer.revents, true);
	}
	array_end(p);
	outcome_end(p, 2, item_left);
}

static void explain_poll(struct printer *p)
{
	explain_polled(p, NULL);
}

static void explain_ppoll(struct printer *p)
{
	explain_polled(p, item_timespec);
}

static struct bytes peek_set(struct printer *p, uint64_t address)
{
	return peek_bytes(p, address, (MAX((int)p->call->args[0], 0) + 7UL) / 8);
}

/* The first member from `fd` on, or -1. */
static int next_member(const struct printer *p, struct bytes set, int fd)
{
	for (; fd < (int)p->call->args[0] && (size_t)fd / 8 < set.size; fd++)
		if (set.data[fd / 8] >> fd % 8 & 1)
			return fd;
	return -1;
}

static void put_set_at(struct printer *p, uint64_t address, value_printer *put_member)
{
	struct bytes set = peek_set(p, address);
	if (!set.size) {
		put_address(p, address);
		return;
	}
	set_begin(p);
	for (int fd = -1; (fd = next_member(p, set, fd + 1)) >= 0;)
		put_member(p, fd);
	array_end(p);
}

static void print_set(struct printer *p, uint64_t value)
{
	put_set_at(p, value, print_fd);
}

static void explain_selected(struct printer *p, item_printer *item_left)
{
	static const char *const parts[][2] = { { "in", "in " }, { "out", "out " }, { "except", "except " } };
	if (!outcome_begin(p))
		return;
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (next_member(p, peek_set(p, p->call->args[1 + i]), 0) >= 0) {
			outcome_part(p, parts[i][0], parts[i][1]);
			put_set_at(p, p->call->args[1 + i], print_int);
		}
	outcome_end(p, 4, item_left);
}

static void explain_select(struct printer *p)
{
	explain_selected(p, item_timeval);
}

static void explain_pselect(struct printer *p)
{
	explain_selected(p, item_timespec);
}

static void item_epoll_event(struct printer *p, const void *item)
{
	const struct epoll_event *event = item;
	struct_begin(p);
	FIELD_FLAGS(p, epoll_events, event, events);
	field(p, "data");
	struct_begin(p);
	field(p, "u32");
	put_uint(p, event->data.u32);
	field(p, "u64");
	put_uint(p, event->data.u64);
	struct_end(p);
	struct_end(p);
}

static void print_interest(struct printer *p, uint64_t value)
{
	((int)p->call->args[1] == EPOLL_CTL_DEL ? put_address : print_struct)(p, value);
}

/* Both are shown at the entry, and copied again for the result. */
#define POLLFDS(name)                                                                    \
	ARG(name, print_pollfds,                                                         \
	    .copy = COPY(COPY_FDS, AT_ENTRY, LEN_ARG(1), .unit = sizeof(struct pollfd)), \
	    .also = COPY(COPY_BLOCK, AT_ENTRY | AT_SUCCESS, LEN_ARG(1), .unit = sizeof(struct pollfd)))
#define SET(name)                                                              \
	ARG(name, print_set, .copy = COPY(COPY_FD_SET, AT_ENTRY, LEN_BITS(0)), \
	    .also = COPY(COPY_BLOCK, AT_ENTRY | AT_SUCCESS, LEN_BITS(0), .unit = 8))
#define READY_EVENTS \
	FD("epfd"), ARRAY_OUT("events", struct epoll_event, item_epoll_event, LEN_RESULT), INT("maxevents")

static const struct call_row rows[] = {
	ROW(7, poll, CALL_POLL, IS_DESC, RET_INT, { POLLFDS("ufds"), UINT("nfds"), INT("timeout_msecs") },
	    .explain = explain_poll),
	ROW(271, ppoll, CALL_POLL, IS_DESC, RET_INT,
	    { POLLFDS("ufds"), UINT("nfds"), TIMEOUT("tsp", struct timespec, item_timespec),
	      SIGMASK_IN("sigmask", 4), SIZE("sigsetsize") },
	    .explain = explain_ppoll),
	ROW(23, select, CALL_SELECT, IS_DESC, RET_INT,
	    { INT("n"), SET("inp"), SET("outp"), SET("exp"), TIMEOUT("tvp", struct timeval, item_timeval) },
	    .explain = explain_select),
	ROW(270, pselect6, CALL_SELECT, IS_DESC, RET_INT,
	    { INT("n"), SET("inp"), SET("outp"), SET("exp"), TIMEOUT("tsp", struct timespec, item_timespec),
	      SIGMASK_PAIR_IN("sig") },
	    .explain = explain_pselect),
	ROW(213, epoll_create, 0, IS_DESC, RET_FD, { INT("size") }),
	ROW(291, epoll_create1, 0, IS_DESC, RET_FD, { FLAGS("flags", epoll_flags) }),
	ROW(233, epoll_ctl, CALL_FD, IS_DESC, RET_INT,
	    { FD("epfd"), SYMBOL("op", epoll_operations), FD("fd"),
	      ARG("event", print_interest, .item = item_epoll_event,
		  .copy = COPY(COPY_BLOCK, AT_ENTRY, .unit = sizeof(struct epoll_event))) }),
	ROW(232, epoll_wait, CALL_FD | CALL_EPOLL, IS_DESC, RET_INT, { READY_EVENTS, INT("timeout") }),
	ROW(281, epoll_pwait, CALL_FD | CALL_EPOLL, IS_DESC, RET_INT,
	    { READY_EVENTS, INT("timeout"), SIGMASK_IN("sigmask", 5), SIZE("sigsetsize") }),
	ROW(441, epoll_pwait2, CALL_FD | CALL_EPOLL, IS_DESC, RET_INT,
	    { READY_EVENTS, STRUCT_IN("timeout", struct timespec, item_timespec), SIGMASK_IN("sigmask", 5),
	      SIZE("sigsetsize") }),
};

FAMILY(poll, rows);
