#include "rec/writer.h"

#include <errno.h>
#include <pthread.h>
#include <zstd.h>

#include "rec/encode.h"
#include "rec/format.h"
#include "rec/late_names.h"

/* When this many chunks wait, the capture waits too; the kernel's buffers then count what they drop. */
enum {
	QUEUE_LENGTH = 32,
	COMPRESSION_LEVEL = 1
};

struct writer {
	int fd;
	const char *name;
	const struct run_info *run;
	struct late_namer namer;
	struct chunk *current;
	ZSTD_CCtx *zstd;

	bool threaded;
	pthread_t thread;
	pthread_mutex_t lock; /* Over the rest. */
	pthread_cond_t changed;
	struct chunk *queue[QUEUE_LENGTH];
	size_t queued, written;
	int failure; /* An errno. */
	bool closing;
};

static int write_all(int fd, struct bytes bytes)
{
	for (size_t done = 0; done < bytes.size;) {
		ssize_t size = write(fd, bytes.data + done, bytes.size - done);
		if (size < 0 && errno != EINTR)
			return errno;
		done += MAX(size, 0);
	}
	return 0;
}

static int write_chunk(struct writer *writer, struct chunk *chunk)
{
	SCOPED(buffer_free) struct buffer plain = { 0 };
	SCOPED(buffer_free) struct buffer packed = { 0 };
	chunk_finish(chunk, writer->run, &writer->namer.namer, &plain);
	if (plain.size > CHUNK_BYTES_MAX)
		return EFBIG;

	size_t room = ZSTD_compressBound(plain.size);
	uint8_t *header = buffer_extend(&packed, CHUNK_HEADER_BYTES + room);
	size_t size = ZSTD_compress2(writer->zstd, header + CHUNK_HEADER_BYTES, room, plain.data, plain.size);
	if (ZSTD_isError(size))
		return ENOMEM;
	memcpy(header, CHUNK_MAGIC, MAGIC_BYTES);
	memcpy(header + MAGIC_BYTES, &(uint32_t){ size }, sizeof(uint32_t));
	return write_all(writer->fd, (struct bytes){ header, CHUNK_HEADER_BYTES + size });
}

/* Called with the lock held. */
static void write_oldest(struct writer *writer)
{
	struct chunk *chunk = writer->queue[writer->written % QUEUE_LENGTH];
	int failure = writer->failure;
	pthread_mutex_unlock(&writer->lock);
	if (!failure)
		failure = write_chunk(writer, chunk);
	chunk_drop(&chunk);
	pthread_mutex_lock(&writer->lock);
	writer->failure = failure;
	writer->written++;
	pthread_cond_broadcast(&writer->changed);
}

static void *write_queue(void *argument)
{
	struct writer *writer = argument;
	pthread_mutex_lock(&writer->lock);
	while (writer->written < writer->queued || !writer->closing) {
		if (writer->written == writer->queued)
			pthread_cond_wait(&writer->changed, &writer->lock);
		else
			write_oldest(writer);
	}
	pthread_mutex_unlock(&writer->lock);
	return NULL;
}

static struct error *write_error(const char *name, int code)
{
	struct error *err = error_errno(code, "cannot write %s", name);
	if (code == ENOSPC || code == EDQUOT || code == EFBIG)
		return error_hint(err, "make room, or record to another disk; what was written still opens");
	return err;
}

struct error *writer_open(int fd, const char *name, const struct run_info *run, struct namer *namer,
			  struct writer **out)
{
	uint8_t header[FILE_HEADER_BYTES] = FILE_MAGIC;
	header[MAGIC_BYTES] = FORMAT_VERSION;
	int code = write_all(fd, (struct bytes){ header, sizeof header });
	if (code)
		return error_hint(error_errno(code, "cannot write %s", name),
				  "make room, or record to another disk");

	SCOPED(memory_drop) struct writer *writer = NEW(struct writer);
	*writer = (struct writer){
		.fd = fd,
		.name = name,
		.run = run,
		.namer = late_namer_of(namer),
		.zstd = ZSTD_createCCtx(),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	if (!writer->zstd)
		return error_errno(ENOMEM, "cannot write %s", name);
	/* A translated program that has made a pid namespace for its children can have no more threads. */
	writer->threaded = pthread_create(&writer->thread, NULL, write_queue, writer) == 0;
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
	*out = TAKE(writer);
	return NULL;
}

/* Queues the current chunk, then waits until at most `backlog` are unwritten. */
static struct error *hand_over(struct writer *writer, size_t backlog)
{
	pthread_mutex_lock(&writer->lock);
	if (writer->current)
		writer->queue[writer->queued++ % QUEUE_LENGTH] = TAKE(writer->current);
	pthread_cond_broadcast(&writer->changed);
	if (!writer->threaded && writer->written < writer->queued)
		write_oldest(writer);
	while (writer->queued - writer->written > backlog)
		pthread_cond_wait(&writer->changed, &writer->lock);
	int failure = writer->failure;
	pthread_mutex_unlock(&writer->lock);
	return failure ? write_error(writer->name, failure) : NULL;
}

struct error *writer_flush(struct writer *writer)
{
	return hand_over(writer, QUEUE_LENGTH - 1);
}

struct error *writer_sync(struct writer *writer)
{
	return hand_over(writer, 0);
}

/* The names share a chunk with END, so that a file which has lost them is not taken for whole. */
struct error *writer_finish(struct writer *writer)
{
	SCOPED(chunk_drop) struct chunk *last = writer->current ? TAKE(writer->current) : chunk_new();
	TRY(writer_sync(writer)); /* The thread is idle from here, which frees the namer. */
	late_namer_add(&writer->namer, last);
	writer->current = TAKE(last);
	return writer_sync(writer);
}

struct error *writer_add(struct writer *writer, const struct event *event, const struct trail *trail)
{
	if (!writer->current)
		writer->current = chunk_new();
	chunk_add(writer->current, event, trail);
	return chunk_full(writer->current) && event->kind != EVENT_END ? writer_flush(writer) : NULL;
}

void writer_drop(struct writer **owner)
{
	struct writer *writer = TAKE(*owner);
	if (!writer)
		return;
	pthread_mutex_lock(&writer->lock);
	writer->closing = true;
	pthread_cond_broadcast(&writer->changed);
	pthread_mutex_unlock(&writer->lock);
	if (writer->threaded)
		pthread_join(writer->thread, NULL);
	chunk_drop(&writer->current);
	late_namer_free(&writer->namer);
	ZSTD_freeCCtx(writer->zstd);
	free(writer);
}
