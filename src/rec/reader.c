#include "rec/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <zstd.h>

#include "os/rights.h"
#include "out/text.h"
#include "rec/decode.h"
#include "rec/format.h"

enum {
	WINDOW_BYTES = 64 << 10 /* Of a search for a chunk. */
};

struct recording {
	int fd;
	uint64_t size;     /* When it was opened; a recorder may still be adding to it. */
	uint64_t followed; /* How far a live one has been read; otherwise 0. */
	const char *name;
	uid_t owner; /* Of the file. */
	bool header_damaged, replayed, warned;
	struct run_info run;
	struct recording_health health;
	struct names names;
	struct decoder decoder;
	struct buffer packed, plain;
	ZSTD_DCtx *zstd;
	struct importer *importer; /* If set, it replaces the file. */
};

/* Reads up to `size` bytes into `rec->packed`. What cannot be read counts as damage. */
static struct bytes read_at(struct recording *rec, uint64_t offset, size_t size)
{
	size = MIN(size, rec->size - MIN(offset, rec->size));
	rec->packed.size = 0;
	uint8_t *room = buffer_extend(&rec->packed, size);
	ssize_t got = pread(rec->fd, room, size, (off_t)offset);
	return (struct bytes){ room, MAX(got, 0) };
}

static bool has_magic(struct cursor *c, const char *magic)
{
	struct bytes found = cursor_bytes(c, MAGIC_BYTES);
	return found.data && memcmp(found.data, magic, MAGIC_BYTES) == 0;
}

bool recording_begins(struct bytes head)
{
	struct cursor file = cursor_over(head), chunk = cursor_over(bytes_from(head, FILE_HEADER_BYTES));
	return has_magic(&file, FILE_MAGIC) || has_magic(&chunk, CHUNK_MAGIC);
}

/* Of the compressed part of the chunk at `offset`, or 0 if it is not whole. */
static uint32_t packed_size(struct recording *rec, uint64_t offset)
{
	struct cursor header = cursor_over(read_at(rec, offset, CHUNK_HEADER_BYTES));
	uint32_t size = has_magic(&header, CHUNK_MAGIC) ? cursor_u32(&header) : 0;
	return size > CHUNK_BYTES_MAX || offset + CHUNK_HEADER_BYTES + size > rec->size ? 0 : size;
}

/* Starts the decoder on the chunk at `offset` and returns its size in the file, or 0 if it is not whole. */
static uint64_t load_chunk(struct recording *rec, uint64_t offset)
{
	uint32_t size = packed_size(rec, offset);
	if (!size)
		return 0;
	struct bytes frame = read_at(rec, offset + CHUNK_HEADER_BYTES, size);
	unsigned long long plain_size = ZSTD_getFrameContentSize(frame.data, frame.size);
	if (plain_size > CHUNK_BYTES_MAX) {
		if (ZSTD_findFrameCompressedSize(frame.data, frame.size) == size &&
		    plain_size < ZSTD_CONTENTSIZE_ERROR)
			rec->decoder.excess = EXCESS_BYTES;
		return 0;
	}
	rec->plain.size = 0;
	uint8_t *plain = buffer_extend(&rec->plain, plain_size);
	if (ZSTD_decompressDCtx(rec->zstd, plain, plain_size, frame.data, frame.size) != plain_size)
		return 0;
	return decoder_begin(&rec->decoder, buffer_bytes(&rec->plain)) ? CHUNK_HEADER_BYTES + size : 0;
}

static uint64_t next_magic(struct recording *rec, uint64_t offset)
{
	for (; offset < rec->size; offset += WINDOW_BYTES) {
		struct bytes window = read_at(rec, offset, WINDOW_BYTES + MAGIC_BYTES - 1);
		const uint8_t *found = memmem(window.data, window.size, CHUNK_MAGIC, MAGIC_BYTES);
		if (found)
			return offset + (found - window.data);
	}
	return rec->size;
}

/* Loads the first whole chunk from `*offset` on, and moves `*offset` past it. */
static bool next_chunk(struct recording *rec, uint64_t *offset)
{
	while (*offset < rec->size) {
		uint64_t size = load_chunk(rec, *offset);
		if (size) {
			*offset += size;
			return true;
		}
		uint64_t next = next_magic(rec, *offset + 1);
		rec->health.damaged_bytes += next - *offset;
		*offset = next;
	}
	return false;
}

/* Sought from the end, so that damage before it does not hide it. */
static uint64_t last_magic(struct recording *rec)
{
	for (uint64_t end = rec->size; end; end -= MIN(end, WINDOW_BYTES)) {
		uint64_t start = end - MIN(end, WINDOW_BYTES);
		struct bytes window = read_at(rec, start, end - start + MAGIC_BYTES - 1);
		for (size_t size = window.size; size >= MAGIC_BYTES; size--)
			if (memcmp(window.data + size - MAGIC_BYTES, CHUNK_MAGIC, MAGIC_BYTES) == 0)
				return start + size - MAGIC_BYTES;
	}
	return rec->size;
}

/* The end of a sentence on damage: the limit that caused some, or nothing. */
static const char *excess_text(struct recording *rec)
{
	struct arena *arena = &rec->names.arena;
	switch (rec->decoder.excess) {
	case EXCESS_BYTES:
		return arena_printf(arena, "; a chunk may hold %s at most",
				    figure_bytes(CHUNK_BYTES_MAX).text);
	case EXCESS_ENTRIES:
		return arena_printf(arena, "; a chunk's table may have %s entries at most",
				    figure_count(TABLE_ENTRIES_MAX).text);
	case EXCESS_DEPTH:
		return arena_printf(arena, "; a stack may have %s frames at most",
				    figure_count(STACK_DEPTH_MAX).text);
	default:
		return "";
	}
}

struct kind {
	const char *noun;
	const char *remedy, *reader;
};

static const struct kind profile = { "a profile", "make one with: sonde record -- COMMAND", "sonde report" };
static const struct kind system_trace = { "a trace of system calls",
					  "make one with: sonde trace --save FILE -- COMMAND",
					  "sonde trace" };
static const struct kind library_trace = { "a trace of library calls",
					   "make one with: sonde calls --save FILE -- COMMAND",
					   "sonde calls" };

static struct error *check_kind(const struct recording *rec, const struct kind *wanted)
{
	uint32_t flags = rec->run.flags;
	const struct kind *kind = flags & RUN_LIBRARY ? &library_trace
				  : flags & RUN_TRACE ? &system_trace
						      : &profile;
	if (kind == wanted)
		return NULL;
	if (kind == &profile)
		return error_hint(error_new("%s is a profile, not %s", rec->name, wanted->noun),
				  "read it with sonde report, or %s", wanted->remedy);
	return error_hint(error_new("%s is %s, %s%s", rec->name, kind->noun,
				    wanted == &profile ? "and has no samples" : "not ",
				    wanted == &profile ? "" : wanted->noun),
			  "show it with: %s -i %s", kind->reader, rec->name);
}

static struct error *read_header(struct recording *rec, const struct kind *wanted)
{
	struct stat status;
	if (fstat(rec->fd, &status) != 0)
		return error_errno(errno, "cannot read %s", rec->name);
	if (!S_ISREG(status.st_mode))
		return error_hint(error_new("%s is not a regular file", rec->name),
				  "name a recording with -i FILE");
	rec->size = status.st_size;

	struct cursor header = cursor_over(read_at(rec, 0, FILE_HEADER_BYTES + MAGIC_BYTES));
	if (!recording_begins(header.bytes))
		return error_hint(error_new("%s is %s sonde recording", rec->name,
					    rec->size ? "not a" : "empty, not a"),
				  "%s", wanted->remedy);
	bool marked = has_magic(&header, FILE_MAGIC);
	uint32_t version = cursor_u32(&header);
	/* No version will ever have a number that is one bit away from another's. */
	rec->header_damaged = !marked || __builtin_popcount(version ^ FORMAT_VERSION) == 1;
	if (version > FORMAT_VERSION && !rec->header_damaged)
		return error_hint(error_new("%s has format version %u, and this sonde reads up to %d",
					    rec->name, version, FORMAT_VERSION),
				  "open it with a newer sonde");
	for (uint64_t offset = FILE_HEADER_BYTES; next_chunk(rec, &offset);)
		if (decoder_run(&rec->decoder, &rec->run))
			return check_kind(rec, wanted);
	return error_hint(error_new("%s is cut or damaged, and no part of it can be read%s", rec->name,
				    excess_text(rec)),
			  "%s", wanted->remedy);
}

/* Gives a zeroed recording its file. */
static struct error *attach(struct recording *rec, int fd, const char *name)
{
	names_init(&rec->names);
	rec->name = strpool_intern(&rec->names.strings, name);
	rec->decoder.names = &rec->names;
	rec->zstd = ZSTD_createDCtx();
	rec->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	struct stat status;
	if (!rec->zstd || fstat(rec->fd, &status) != 0)
		return error_errno(errno, "cannot read %s", name);
	rec->owner = status.st_uid;
	return NULL;
}

static struct error *open_fd(int fd, const char *name, const struct kind *wanted, struct recording **out)
{
	SCOPED(recording_drop) struct recording *rec = NEW(struct recording);
	TRY(attach(rec, fd, name));
	TRY(read_header(rec, wanted));
	if (load_chunk(rec, last_magic(rec)))
		decoder_take_late_names(&rec->decoder);
	*out = TAKE(rec);
	return NULL;
}

static struct error *open_path(const char *path, const struct kind *wanted, struct recording **out)
{
	SCOPED(fd_drop) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd >= 0)
		return open_fd(fd, path, wanted, out);
	int code = errno;
	struct error *err = error_errno(code, "cannot open %s", path);
	if (code == EACCES)
		return error_hint(err,
				  "a recording is private to the user who made it: use sudo, or chown it");
	return error_hint(err, "name a recording with -i FILE, or %s", wanted->remedy);
}

struct error *recording_open(const char *path, struct recording **out)
{
	return open_path(path, &profile, out);
}

struct error *recording_open_fd(int fd, const char *name, struct recording **out)
{
	return open_fd(fd, name, &profile, out);
}

struct error *recording_open_trace(const char *path, struct recording **out)
{
	return open_path(path, &system_trace, out);
}

struct error *recording_open_library(const char *path, struct recording **out)
{
	return open_path(path, &library_trace, out);
}

struct recording *recording_import(const char *name, uid_t owner, struct importer *importer)
{
	struct recording *rec = NEW(struct recording);
	*rec = (struct recording){ .fd = -1, .owner = owner, .run = importer->run, .importer = importer };
	rec->name = strpool_intern(&rec->names.strings, name);
	return rec;
}

void recording_drop(struct recording **owner)
{
	struct recording *rec = TAKE(*owner);
	if (!rec)
		return;
	fd_drop(&rec->fd);
	if (rec->importer)
		rec->importer->close(rec->importer);
	health_free(&rec->health);
	decoder_free(&rec->decoder);
	names_free(&rec->names);
	buffer_free(&rec->packed);
	buffer_free(&rec->plain);
	ZSTD_freeDCtx(rec->zstd);
	free(rec);
}

uid_t recording_stranger(const struct recording *rec)
{
	return user_if_stranger(rec->owner);
}

uid_t recording_user(const struct recording *rec)
{
	return user_joint(recording_stranger(rec), rec->health.user);
}

const struct run_info *recording_run(const struct recording *rec)
{
	return &rec->run;
}

const struct recording_health *recording_health(const struct recording *rec)
{
	return &rec->health;
}

/* A stack taken at a switch ends in the program that took it, and in the tracepoint that ran that. */
static const struct stack *without_probe(const struct stack *stack)
{
	STACK_EACH(level, stack) {
		if (!frame_in_kernel(level->frame))
			break;
		if (strcmp(level->frame->function->name, "__schedule") == 0)
			return level;
	}
	return stack;
}

/* The health of a live recording outlasts the names that its events have. */
static void keep_texts(struct recording *rec, struct event *event)
{
	if (event->kind == EVENT_NOTE)
		event->note.text = strpool_intern(&rec->names.strings, event->note.text);
	if (event->kind == EVENT_LOSS)
		event->loss.what = strpool_intern(&rec->names.strings, event->loss.what);
}

static struct error *replay_chunk(struct recording *rec, struct event_sink *sink)
{
	for (struct event event; decoder_next(&rec->decoder, &event);) {
		if (event.kind == EVENT_LEAVE)
			event.stack = without_probe(event.stack);
		/* Users subtract times, so none may run backwards. A trace keeps the times that were
		 * shown live. */
		if (!(rec->run.flags & RUN_TRACE))
			event.time = MAX(event.time, rec->health.end);
		if (rec->followed)
			keep_texts(rec, &event);
		health_observe(&rec->health, &event);
		TRY(sink->accept(sink, &event));
	}
	if (rec->decoder.events.failed)
		rec->health.damaged_bytes += rec->decoder.events.bytes.size - rec->decoder.events.at + 1;
	return NULL;
}

struct observer {
	struct event_sink sink;
	struct recording_health *health;
	struct event_sink *next;
};

static struct error *observe(struct event_sink *sink, const struct event *event)
{
	const struct observer *observer = CONTAINER_OF(sink, struct observer, sink);
	__builtin_prefetch(event->stack); /* It is seldom in the cache, and arrives while the sink works. */
	struct error *err = observer->next->accept(observer->next, event);
	health_observe(observer->health, event);
	return err;
}

struct error *recording_replay(struct recording *rec, struct event_sink *sink)
{
	health_free(&rec->health);
	rec->health.end = rec->run.start;
	rec->health.damaged_bytes = rec->header_damaged ? FILE_HEADER_BYTES : 0;
	if (rec->importer)
		TRY(rec->importer->replay(rec->importer,
					  &(struct observer){ { observe }, &rec->health, sink }.sink));
	for (uint64_t offset = FILE_HEADER_BYTES; next_chunk(rec, &offset);)
		TRY(replay_chunk(rec, sink));
	rec->replayed = true;
	return NULL;
}

struct error *recording_live(int fd, const char *name, const struct run_info *run, struct recording **out)
{
	SCOPED(recording_drop) struct recording *rec = NEW(struct recording);
	TRY(attach(rec, fd, name));
	rec->run = *run;
	rec->health.end = run->start;
	rec->followed = FILE_HEADER_BYTES;
	*out = TAKE(rec);
	return NULL;
}

struct error *recording_follow(struct recording *rec, struct names *names, struct event_sink *sink)
{
	struct stat status;
	if (fstat(rec->fd, &status) != 0)
		return error_errno(errno, "cannot read %s", rec->name);
	rec->size = status.st_size;
	rec->decoder.names = names;
	for (uint64_t size; rec->followed < rec->size && (size = load_chunk(rec, rec->followed));) {
		rec->followed += size;
		fallocate(rec->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t)rec->followed);
		TRY(replay_chunk(rec, sink));
	}
	return NULL;
}

void recording_warnings(struct recording *rec, text_list *warnings)
{
	const struct recording_health *health = &rec->health;
	struct arena *arena = &rec->names.arena;
	rec->warned = true;
	if (health->damaged_bytes)
		VEC_PUSH(warnings, arena_printf(arena, "%s is cut or damaged: %s skipped%s", rec->name,
						figure_bytes(health->damaged_bytes).text, excess_text(rec)));
	if (!health->finished && !rec->followed)
		VEC_PUSH(warnings,
			 arena_printf(arena,
				      "%s ends early, after %s: its recorder was killed or is still running",
				      rec->name, figure_duration(health->end - rec->run.start).text));
	health_warnings(health, arena, warnings);
}

bool recording_owes_warnings(const struct recording *rec)
{
	return rec->replayed && !rec->warned;
}
