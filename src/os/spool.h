/* A queue of bytes from one thread, which must never wait, to another, which may be slow. What does not fit
 * in memory goes to a temporary file. */
#pragma once

#include "base/buffer.h"

struct spool;

/* The file never holds more than `file_limit` unread bytes, nor more than half of the disk's free space. */
struct spool *spool_new(size_t memory_limit, uint64_t file_limit);
void spool_drop(struct spool **spool);

/* Takes all of the bytes or, if there is no room for now, none. */
bool spool_write(struct spool *spool, struct bytes bytes);
/* No more will be written. */
void spool_close(struct spool *spool);

/* Appends up to `size` bytes to `into`; none if there are none now. */
struct error *spool_read(struct spool *spool, struct buffer *into, size_t size);
/* Waits up to `timeout` nanoseconds for bytes. False once the spool is closed and empty. */
bool spool_await(struct spool *spool, uint64_t timeout);
