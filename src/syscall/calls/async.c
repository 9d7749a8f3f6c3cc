/* Asynchronous I/O, old and new. */
#include "syscall/calls/common.h"

#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <sys/uio.h>
#include <time.h>

static void put_request(struct printer *p, const struct iocb *request, bool whole)
{
	struct_begin(p);
	FIELD(p, put_hex, request, aio_data);
	FIELD_SYMBOL(p, aio_commands, request, aio_lio_opcode);
	FIELD(p, print_fd, request, aio_fildes);
	if (whole) {
		FIELD(p, put_hex, request, aio_buf);
		FIELD(p, put_uint, request, aio_nbytes);
		FIELD(p, put_int, request, aio_offset);
	}
	if (whole && request->aio_flags) {
		FIELD_FLAGS(p, aio_flags, request, aio_flags);
		FIELD(p, print_int, request, aio_resfd);
	}
	struct_end(p);
}

static void item_cancelled(struct printer *p, const void *item)
{
	put_request(p, item, false);
}

/* A plan can follow only the first of the pointers. */
static void item_submitted(struct printer *p, const void *item)
{
	struct iocb request;
	if (fetch(p, *(const uint64_t *)item, &request, sizeof request))
		put_request(p, &request, true);
}

static void item_completion(struct printer *p, const void *item)
{
	const struct io_event *event = item;
	struct_begin(p);
	FIELD(p, put_hex, event, data);
	FIELD(p, put_address, event, obj);
	FIELD(p, put_int, event, res);
	FIELD(p, put_int, event, res2);
	struct_end(p);
}

/* The two rings' offsets have their first members in common. */
#define RING_BEGIN(p, ring)                                                               \
	(struct_begin(p), FIELD(p, put_uint, ring, head), FIELD(p, put_uint, ring, tail), \
	 FIELD(p, put_uint, ring, ring_mask), FIELD(p, put_uint, ring, ring_entries))

static void put_submission_ring(struct printer *p, const struct io_sqring_offsets *ring)
{
	RING_BEGIN(p, ring);
	FIELD(p, put_uint, ring, flags);
	FIELD(p, put_uint, ring, dropped);
	FIELD(p, put_uint, ring, array);
	struct_end(p);
}

static void put_completion_ring(struct printer *p, const struct io_cqring_offsets *ring)
{
	RING_BEGIN(p, ring);
	FIELD(p, put_uint, ring, overflow);
	FIELD(p, put_uint, ring, cqes);
	FIELD(p, put_uint, ring, flags);
	struct_end(p);
}

static void item_ring_setup(struct printer *p, const void *item)
{
	const struct io_uring_params *setup = item;
	struct_begin(p);
	FIELD_FLAGS(p, uring_setup_flags, setup, flags);
	FIELD(p, put_hex, setup, sq_thread_cpu);
	FIELD(p, put_uint, setup, sq_thread_idle);
	if (setup->flags & IORING_SETUP_ATTACH_WQ)
		FIELD(p, print_int, setup, wq_fd);
	if (!call_failed(p->call)) {
		FIELD(p, put_uint, setup, sq_entries);
		FIELD(p, put_uint, setup, cq_entries);
		FIELD_FLAGS(p, uring_features, setup, features);
		FIELD_AT(p, put_submission_ring, setup, sq_off);
		FIELD_AT(p, put_completion_ring, setup, cq_off);
	}
	struct_end(p);
}

#define REGISTERED_FDS                                                                                      \
	ARRAY_IN("arg", int, item_fd, LEN_ARG(3), .also = COPY(COPY_FDS, AT_ENTRY, LEN_ARG(3), .unit = 4)), \
		UINT("nr_args")

static const struct variant registration_list[] = {
	VARIANT(IORING_REGISTER_BUFFERS,
		{ ARRAY_IN("arg", struct iovec, item_iovec_bare, LEN_ARG(3)), UINT("nr_args") }),
	VARIANT(IORING_REGISTER_FILES, { REGISTERED_FDS }),
	VARIANT(IORING_REGISTER_EVENTFD, { REGISTERED_FDS }),
	VARIANT(IORING_REGISTER_EVENTFD_ASYNC, { REGISTERED_FDS }),
};
static const struct variants registrations = VARIANTS(1, UINT32_MAX, registration_list, NULL);

#define COMPLETIONS                                                                \
	PTR("ctx_id"), LONG("min_nr"), LONG("nr"),                                 \
		ARRAY_OUT("events", struct io_event, item_completion, LEN_RESULT), \
		STRUCT_IN("timeout", struct timespec, item_timespec)

static const struct call_row rows[] = {
	ROW(206, io_setup, 0, IS_MEMORY, RET_INT,
	    { UINT("nr_events"), BOXED_OUT("ctxp", uint64_t, item_address) }),
	ROW(207, io_destroy, 0, IS_MEMORY, RET_INT, { PTR("ctx") }),
	ROW(208, io_getevents, 0, 0, RET_INT, { COMPLETIONS }),
	ROW(333, io_pgetevents, 0, 0, RET_INT, { COMPLETIONS, SIGMASK_PAIR_IN("usig") }),
	ROW(209, io_submit, 0, 0, RET_INT,
	    { PTR("ctx_id"), LONG("nr"),
	      ARRAY_IN("iocbpp", uint64_t, item_submitted, LEN_ARG(1),
		       .also = COPY(COPY_INDIRECT, AT_ENTRY, .unit = sizeof(struct iocb))) }),
	ROW(210, io_cancel, 0, 0, RET_INT,
	    { PTR("ctx_id"), STRUCT_IN("iocb", struct iocb, item_cancelled),
	      STRUCT_OUT("result", struct io_event, item_completion) }),
	ROW(425, io_uring_setup, 0, IS_DESC, RET_FD,
	    { UINT("entries"), STRUCT_AT("params", AT_EXIT, struct io_uring_params, item_ring_setup) }),
	ROW(426, io_uring_enter, CALL_FD | CALL_SIGNALS_PEER, IS_DESC | IS_SIGNAL, RET_INT,
	    { FD("fd"), UINT("to_submit"), UINT("min_complete"), FLAGS("flags", uring_enter_flags),
	      SIGMASK_IN("argp", 5), SIZE("argsz") }),
	ROW(427, io_uring_register, 0, IS_DESC | IS_MEMORY, RET_INT,
	    { FD("fd"), SYMBOL("opcode", uring_registrations), PTR("arg"), UINT("nr_args") },
	    .variants = &registrations),
};

FAMILY(async, rows);
