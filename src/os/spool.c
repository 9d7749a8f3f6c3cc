#include "os/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/statvfs.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "os/scratch.h"

struct span {
	uint64_t read, written;
};

/* Memory is written only while the file has nothing unread, so what is in memory is always the older.
 * The lock guards the spans and `closed`; nobody holds it while copying. */
struct spool {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct span in_memory, in_file;
	bool closed;

	uint8_t *memory; /* A ring. */
	size_t memory_limit;
	int fd; /* -1 until it is needed. */
	uint64_t file_limit;
};

static uint64_t unread(struct span span)
{
	return span.written - span.read;
}

struct spool *spool_new(size_t memory_limit, uint64_t file_limit)
{
	struct spool *spool = NEW(struct spool);
	*spool = (struct spool){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.memory = xreallocarray(NULL, memory_limit, 1),
		.memory_limit = memory_limit,
		.fd = -1,
		.file_limit = file_limit,
	};
	return spool;
}

void spool_drop(struct spool **spool)
{
	if (!*spool)
		return;
	fd_drop(&(*spool)->fd);
	free((*spool)->memory);
	free(TAKE(*spool));
}

static void advance(struct spool *spool, uint64_t *position, uint64_t size)
{
	pthread_mutex_lock(&spool->lock);
	*position += size;
	pthread_mutex_unlock(&spool->lock);
	pthread_cond_signal(&spool->changed);
}

static void write_memory(struct spool *spool, struct span span, struct bytes bytes)
{
	size_t at = span.written % spool->memory_limit, first = MIN(bytes.size, spool->memory_limit - at);
	memcpy(spool->memory + at, bytes.data, first);
	memcpy(spool->memory, bytes.data + first, bytes.size - first);
	advance(spool, &spool->in_memory.written, bytes.size);
}

static bool write_file(struct spool *spool, struct span span, struct bytes bytes)
{
	struct statvfs disk;
	if (spool->fd < 0 && error_ignore(scratch_open(&spool->fd)))
		return false;
	uint64_t wanted = unread(span) + bytes.size;
	if (wanted > spool->file_limit || fstatvfs(spool->fd, &disk) != 0 ||
	    wanted > disk.f_bavail * disk.f_frsize ||
	    pwrite(spool->fd, bytes.data, bytes.size, (off_t)span.written) != (ssize_t)bytes.size)
		return false;
	advance(spool, &spool->in_file.written, bytes.size);
	return true;
}

bool spool_write(struct spool *spool, struct bytes bytes)
{
	pthread_mutex_lock(&spool->lock);
	if (!unread(spool->in_file))
		spool->in_file = (struct span){ 0 };
	struct span in_memory = spool->in_memory, in_file = spool->in_file;
	pthread_mutex_unlock(&spool->lock);

	if (unread(in_file) || unread(in_memory) + bytes.size > spool->memory_limit)
		return write_file(spool, in_file, bytes);
	write_memory(spool, in_memory, bytes);
	return true;
}

void spool_close(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);
	spool->closed = true;
	pthread_mutex_unlock(&spool->lock);
	pthread_cond_signal(&spool->changed);
}

static struct error *read_file(struct spool *spool, struct span span, struct buffer *into, size_t size)
{
	const uint64_t block = 1 << 16;
	if (pread(spool->fd, buffer_extend(into, size), size, (off_t)span.read) != (ssize_t)size)
		return error_errno(errno, "cannot read a temporary file back");
	uint64_t start = span.read - span.read % block;
	fallocate(spool->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)start,
		  (off_t)(span.read + size - start));
	advance(spool, &spool->in_file.read, size);
	return NULL;
}

struct error *spool_read(struct spool *spool, struct buffer *into, size_t size)
{
	pthread_mutex_lock(&spool->lock);
	struct span in_memory = spool->in_memory, in_file = spool->in_file;
	pthread_mutex_unlock(&spool->lock);

	if (!unread(in_memory))
		return unread(in_file) ? read_file(spool, in_file, into, MIN(size, unread(in_file))) : NULL;
	size_t at = in_memory.read % spool->memory_limit;
	size = MIN(size, MIN(unread(in_memory), spool->memory_limit - at));
	buffer_put(into, spool->memory + at, size);
	advance(spool, &spool->in_memory.read, size);
	return NULL;
}

bool spool_await(struct spool *spool, uint64_t timeout)
{
	uint64_t end = clock_now() + timeout;
	struct timespec deadline = { (time_t)(end / SECOND), (long)(end % SECOND) };
	pthread_mutex_lock(&spool->lock);
	while (!unread(spool->in_memory) && !unread(spool->in_file) && !spool->closed &&
	       pthread_cond_clockwait(&spool->changed, &spool->lock, CLOCK_MONOTONIC, &deadline) == 0)
		continue;
	bool over = spool->closed && !unread(spool->in_memory) && !unread(spool->in_file);
	pthread_mutex_unlock(&spool->lock);
	return !over;
}
