#include <fcntl.h>
#include <sys/mman.h>
#include <zstd.h>

#include "rec/encode.h"
#include "rec/format.h"
#include "rec/reader.h"
#include "unit.h"

enum {
	INLINED_SITE = 0x20,
	UNNAMED_SITE = 0x34,
};

static const struct module module = { .kind = MODULE_FILE, .path = "/bin/app", .build_id = "abcd" };
static const struct run_info run = {
	.flags = RUN_CALLS,
	.hz = 999,
	.cpus = 2,
	.start = 100,
	.start_date = 1700000000,
	.kernel_release = "6.1",
	.command = (const char *const[]){ "app", "", "a b" },
	.command_count = 3,
	.pids = (const uint32_t[]){ 7 },
	.pid_count = 1,
};

#define OBJECT .object = { OBJECT_FILE, "/tmp/\xff\n", UINT64_MAX, 2, -1 }
#define BYTES(text)                                   \
	{                                             \
		(const uint8_t *)(text), sizeof(text) \
	}
#define PARTY                       \
	{                           \
		8, 9, "other", true \
	}

static const struct event every_kind[] = {
	{ EVENT_NOTE, .note.text = "a note" },
	{ EVENT_LOSS, .loss = { "samples", 1200 } },
	{ EVENT_SAMPLE, .call = NO_CALL, .sample = { "cpu-clock", 1001001, 3, 4 } },
	{ EVENT_TASK, .task = { 1, 2, true } },
	{ EVENT_EXEC, .exec.old_tid = 12 },
	{ EVENT_EXIT, .exit.wait_status = 9 },
	{ EVENT_LEAVE, .call = 202, OBJECT, .leave = { LEAVE_SLEEP, WAIT_MUTEX, 9, PARTY } },
	{ EVENT_ENTER, OBJECT, .enter = { 55, PARTY, PARTY } },
	{ EVENT_CALL, .call = CALL_COMPAT | 3, OBJECT, .returned.result = INT64_MIN },
	{ EVENT_CALL_SUM, .call = 1, OBJECT, .sum = { 2000000, 1ULL << 40, 11 } },
	{ EVENT_HOLDER, OBJECT, .holder = { TIE_FILE_LOCK, PARTY } },
	{ EVENT_END, .end = { END_DEADLOCK, 256, 1, 2, 3, 500 } },
	{ EVENT_SYSCALL_ENTER, .call = 1,
	  .syscall = { { 1, 2, 3, 4, 5, UINT64_MAX }, 0, BYTES("a\0b"), true, true } },
	{ EVENT_SYSCALL_EXIT, .call = 1, .syscall = { .result = -2, .injected = true, .delayed = true } },
	{ EVENT_SYSCALL_TOTAL, .call = 1, .total = { 1, 2, 3, 4, 5, 6 } },
	{ EVENT_SIGNAL, .signal = { 11, BYTES("info") } },
	{ EVENT_STOP, .signal.number = 19 },
	{ EVENT_FAULT, .fault = { 1, 2, true, "/bin/app", 3 } },
	{ .kind = EVENT_TICK },
	{ EVENT_FORMAT, .format = { "a:b", BYTES("name: b"), BYTES("0x1 : x"), true } },
	{ EVENT_KERNEL_NAME, .kernel_name = { UINT64_MAX, 4, "schedule" } },
	{ EVENT_LIBRARY_ENTER,
	  .library = { "puts", "libc", "app", "is", 1, 2, BYTES("words"), BYTES("data") } },
	{ EVENT_LIBRARY_EXIT,
	  .library = { "puts", "libc", "app", "is", 1, 2, BYTES("words"), BYTES("data") } },
	{ EVENT_LIBRARY_TOTAL, .library = { "puts", "libc", "app", .flags = 1, .count = 2, .time = 3 } },
	{ EVENT_LATE_NAME, .late_name = { "/tmp/perf-7.map", 0x7f0010, 16, "fib" } },
	{ EVENT_COMMAND, .command.words = BYTES("words") },
	{ EVENT_READING, .reading = { .subject = "/group", .kind = 1, .value = 2 } },
	{ EVENT_OOM_KILL, .oom_kill.peak = 4096 },
	{ EVENT_USER, .user = { 1000 } },
};

static void name_site(struct namer *namer __attribute__((unused)), struct site site, struct site_names *out)
{
	*out = (struct site_names){ .names = { { "main", "app.c", 3 } }, .count = 1, .symbol_offset = 4 };
	if (site.address == UNNAMED_SITE)
		out->names[0] = (struct site_name){ 0 };
	if (site.address == INLINED_SITE)
		*out = (struct site_names){ .names = { { "inner", "app.h", 1 }, { "host", "app.c", 2 } },
					    .count = 2 };
}

static const char *no_warning(struct namer *namer __attribute__((unused)))
{
	return NULL;
}

static struct namer namer = { name_site, no_warning };

struct draft {
	int fd;
	struct writer *writer;
};

static struct draft draft_new(void)
{
	struct draft draft = { .fd = memfd_create("recording", 0) };
	assert_ok(writer_open(draft.fd, "test.data", &run, &namer, &draft.writer));
	return draft;
}

static struct buffer draft_finish(struct draft *draft)
{
	assert_ok(writer_sync(draft->writer));
	writer_drop(&draft->writer);
	struct buffer file = { 0 };
	size_t size = lseek(draft->fd, 0, SEEK_END);
	assert_int_equal(pread(draft->fd, buffer_extend(&file, size), size, 0), size);
	close(draft->fd);
	return file;
}

struct replay {
	struct event_sink sink;
	struct recording *rec;
	VEC(struct event) events;
	text_list warnings;
};

static struct error *keep_event(struct event_sink *sink, const struct event *event)
{
	VEC_PUSH(&CONTAINER_OF(sink, struct replay, sink)->events, *event);
	return NULL;
}

static struct error *replay_bytes(struct replay *replay, const struct buffer *file)
{
	SCOPED(fd_drop) int fd = memfd_create("recording", 0);
	assert_int_equal(write(fd, file->data, file->size), file->size);
	replay->sink.accept = keep_event;
	TRY(recording_open_fd(fd, "test.data", &replay->rec));
	TRY(recording_replay(replay->rec, &replay->sink));
	recording_warnings(replay->rec, &replay->warnings);
	return NULL;
}

static void replay_drop(struct replay *replay)
{
	recording_drop(&replay->rec);
	VEC_FREE(&replay->events);
	VEC_FREE(&replay->warnings);
}

/* Compares whole structs, so that a member which the format forgets is noticed. */
static void assert_same_event(struct event read, const struct event *written)
{
	assert_string_equal(read.comm, written->comm);
	read.comm = written->comm;
	for (const struct field *field = event_fields(read.kind); field->type != FIELD_END; field++) {
		if (field->type == FIELD_BYTES) {
			struct bytes *bytes = (void *)((char *)&read + field->offset);
			const struct bytes *original = (const void *)((const char *)written + field->offset);
			assert_int_equal(bytes->size, original->size);
			assert_memory_equal(bytes->data, original->data, original->size);
			bytes->data = original->data;
		}
		if (field->type != FIELD_TEXT)
			continue;
		const char **text = (const char **)((char *)&read + field->offset);
		const char *original = *(const char *const *)((const char *)written + field->offset);
		assert_string_equal(*text, original);
		*text = original;
	}
	assert_memory_equal(&read, written, sizeof read);
}

TEST(every_kind_of_event_round_trips)
{
	struct event events[COUNT_OF(every_kind)];
	memcpy(events, every_kind, sizeof events);
	assert_null(event_fields(COUNT_OF(events) + 1));
	struct draft draft = draft_new();
	for (uint32_t i = 0; i < COUNT_OF(events); i++) {
		events[i].time = run.start + ((uint64_t)i << 33);
		events[i].cpu = i;
		events[i].pid = 7;
		events[i].tid = UINT32_MAX;
		events[i].comm = "app";
		assert_ok(writer_add(draft.writer, &events[i], NULL));
	}
	assert_ok(writer_add(draft.writer, &(struct event){ .kind = EVENT_MAP }, NULL));
	SCOPED(buffer_free) struct buffer file = draft_finish(&draft);
	SCOPED(replay_drop) struct replay replay = { 0 };
	assert_ok(replay_bytes(&replay, &file));
	assert_int_equal(replay.events.count, COUNT_OF(events));
	for (size_t i = 0; i < replay.events.count; i++)
		assert_same_event(replay.events.items[i], &events[i]);

	assert_int_equal(replay.warnings.count, 2);
	assert_string_equal(replay.warnings.items[0], "1,200 samples were lost");
	assert_string_equal(replay.warnings.items[1], "a note");
	const struct run_info *read = recording_run(replay.rec);
	assert_true(read->flags == run.flags && read->hz == run.hz && read->cpus == run.cpus &&
		    read->start == run.start && read->start_date == run.start_date && read->pid_count == 1 &&
		    read->pids[0] == 7 && read->command_count == 3);
	assert_string_equal(read->command[2], "a b");
	assert_string_equal(read->kernel_release, "6.1");
}

static void add_sample(struct draft *draft, uint64_t period, const struct trail *trail)
{
	struct event event = { EVENT_SAMPLE, .time = run.start + period, .sample = { "cpu-clock", period } };
	assert_ok(writer_add(draft->writer, &event, trail));
}

static void assert_stack(const struct stack *stack, const char *expected)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	STACK_EACH(level, stack)
		buffer_printf(&text, "%s:%u%s;", level->frame->function->name, level->frame->line,
			      level->frame->inlined ? " inlined" : "");
	assert_string_equal(buffer_text(&text), expected);
}

TEST(stacks_keep_inlines_cut_marks_and_their_identity)
{
	const struct site sites[] = { { &module, UNNAMED_SITE },
				      { &module, INLINED_SITE },
				      { &module, 0x10 } };
	struct draft draft = draft_new();
	add_sample(&draft, 1, &(struct trail){ sites, 3, false });
	add_sample(&draft, 2, &(struct trail){ sites, 3, true });
	add_sample(&draft, 3, &(struct trail){ NULL, 0, true });
	assert_ok(writer_flush(draft.writer));
	add_sample(&draft, 4, &(struct trail){ sites + 1, 2, false });
	SCOPED(buffer_free) struct buffer file = draft_finish(&draft);
	SCOPED(replay_drop) struct replay replay = { 0 };
	assert_ok(replay_bytes(&replay, &file));

	const struct event *events = replay.events.items;
	assert_stack(events[0].stack, "app+0x30:0;inner:1 inlined;host:2;main:3;");
	assert_stack(events[1].stack, "app+0x30:0;inner:1 inlined;host:2;main:3;[cut stack]:0;");
	assert_stack(events[2].stack, "[cut stack]:0;");
	assert_true(!events[0].stack->cut && events[1].stack->cut);
	assert_ptr_equal(events[3].stack, events[0].stack->caller);
	assert_string_equal(events[0].stack->frame->function->module->build_id, "abcd");
	assert_int_equal(recording_health(replay.rec)->cut_stacks, 2);
}

/* Sample i has a period of i + 1, and a stack that spells that number in binary. */
static struct buffer record_numbers(size_t count, size_t in_a_chunk)
{
	struct draft draft = draft_new();
	for (uint64_t number = 1; number <= count; number++) {
		struct site sites[64];
		struct trail trail = { .sites = sites };
		for (uint64_t bits = number; bits; bits >>= 1)
			sites[trail.count++] = (struct site){ &module, bits & 1 };
		add_sample(&draft, number, &trail);
		if (number % in_a_chunk == 0 && number < count)
			assert_ok(writer_flush(draft.writer));
	}
	assert_ok(writer_add(draft.writer, &(struct event){ EVENT_END, .time = run.start + count }, NULL));
	return draft_finish(&draft);
}

/* What is read must be right, and what is missing must be told. Returns the number of samples. */
static size_t check_numbers(const struct buffer *file, size_t written)
{
	SCOPED(replay_drop) struct replay replay = { 0 };
	SCOPED(error_drop) struct error *err = replay_bytes(&replay, file);
	size_t count = 0;
	VEC_EACH(event, &replay.events) {
		if (event->kind == EVENT_END)
			continue;
		uint64_t spelled = 0;
		STACK_EACH(level, event->stack)
			spelled |= level->frame->address << (event->stack->depth - level->depth);
		assert_int_equal(spelled, event->sample.period);
		assert_int_equal(event->time, run.start + spelled);
		count++;
	}
	assert_true(count == written || (err ? err->hint != NULL : replay.warnings.count > 0));
	return count;
}

TEST(a_long_run_spans_chunks)
{
	SCOPED(buffer_free) struct buffer file = record_numbers(100000, SIZE_MAX);
	assert_int_equal(check_numbers(&file, 100000), 100000);
}

TEST(every_truncation_keeps_whole_chunks_and_is_told)
{
	SCOPED(buffer_free) struct buffer file = record_numbers(30, 10);
	size_t most = 0;
	for (size_t size = 0; size < file.size; size++) {
		size_t count = check_numbers(&(struct buffer){ file.data, size, size }, 30);
		assert_true(count >= most && count % 10 == 0);
		most = count;
	}
	assert_int_equal(most, 20);
}

TEST(a_flipped_bit_costs_one_chunk_at_most)
{
	SCOPED(buffer_free) struct buffer file = record_numbers(30, 10);
	for (size_t bit = 0; bit < file.size * 8; bit++) {
		file.data[bit / 8] ^= 1 << bit % 8;
		assert_true(check_numbers(&file, 30) >= 20 || bit / 8 < FILE_HEADER_BYTES);
		file.data[bit / 8] ^= 1 << bit % 8;
	}
}

/* A recording of one chunk, whatever its bytes are. */
static struct buffer wrap_chunk(const struct buffer *plain)
{
	struct buffer file = { 0 };
	uint8_t packed[4096];
	uint32_t size = ZSTD_compress(packed, sizeof packed, plain->data, plain->size, 1);
	buffer_put(&file, FILE_MAGIC, MAGIC_BYTES);
	buffer_put(&file, &(uint32_t){ FORMAT_VERSION }, sizeof(uint32_t));
	buffer_put(&file, CHUNK_MAGIC, MAGIC_BYTES);
	buffer_put(&file, &size, sizeof size);
	buffer_put(&file, packed, size);
	return file;
}

TEST(a_forged_chunk_gives_only_usable_events)
{
	SCOPED(chunk_drop) struct chunk *chunk = chunk_new();
	const struct site sites[] = { { &module, UNNAMED_SITE }, { &module, INLINED_SITE } };
	for (size_t i = 0; i < COUNT_OF(every_kind); i++)
		chunk_add(chunk, &every_kind[i], &(struct trail){ sites, i % 3, i % 2 });
	SCOPED(buffer_free) struct buffer sound = { 0 };
	chunk_finish(chunk, &run, &namer, &sound);

	for (int round = 0; round < 3000; round++) {
		SCOPED(buffer_free) struct buffer plain = { 0 };
		buffer_put(&plain, sound.data, sound.size);
		plain.data[random_below(plain.size)] ^= 1 << random_below(8);
		plain.data[random_below(plain.size)] ^= 1 << random_below(8);
		SCOPED(buffer_free) struct buffer file = wrap_chunk(&plain);
		SCOPED(replay_drop) struct replay replay = { 0 };
		error_free(replay_bytes(&replay, &file));
		VEC_EACH(event, &replay.events) {
			assert_true(event->comm && (event->object.kind == OBJECT_NONE || event->object.name));
			/* Readers index tables with these. */
			assert_true(event->object.kind <= OBJECT_FUTEX);
			assert_true(event->kind != EVENT_LEAVE || event->leave.reason <= LEAVE_STOPPED);
			assert_true(event->kind != EVENT_HOLDER || event->holder.tie <= TIE_DOOR);
			assert_true(event->kind != EVENT_END || event->end.reason <= END_DEADLOCK);
			STACK_EACH(level, event->stack)
				assert_true(level->frame->function->name &&
					    level->frame->function->module->path);
		}
	}
}

TEST(unknown_kinds_and_fields_are_skipped_and_missing_fields_are_zero)
{
	/* The kind, time, CPU, pid, tid, name and stack, then the number of fields and the fields. */
	static const uint8_t events[] = {
		50,         10, 0, 7, 7, 0, 0, 2, 0x80, 1,    5,    /* From a later version. */
		EVENT_EXEC, 1,  0, 7, 7, 0, 0, 3, 12,   0x80, 1, 5, /* With two fields more. */
		EVENT_TASK, 1,  0, 7, 8, 0, 0, 1, 6,                /* With two fewer. */
	};
	SCOPED(chunk_drop) struct chunk *chunk = chunk_new();
	buffer_put(&chunk->events, events, sizeof events);
	SCOPED(buffer_free) struct buffer plain = { 0 };
	chunk_finish(chunk, &(struct run_info){ 0 }, &namer, &plain);
	SCOPED(buffer_free) struct buffer file = wrap_chunk(&plain);
	SCOPED(replay_drop) struct replay replay = { 0 };
	assert_ok(replay_bytes(&replay, &file));
	assert_int_equal(replay.events.count, 2);
	const struct event *exec = &replay.events.items[0], *task = exec + 1;
	assert_true(exec->time == 11 && exec->exec.old_tid == 12);
	assert_true(task->task.parent_pid == 6 && task->task.parent_tid == 0);
	assert_int_equal(recording_health(replay.rec)->damaged_bytes, 0);
}

TEST(what_is_no_readable_recording_gets_one_error)
{
	SCOPED(buffer_free) struct buffer file = record_numbers(1, 1);
	SCOPED(replay_drop) struct replay replay = { 0 };
	file.data[MAGIC_BYTES]++;
	assert_error(replay_bytes(&replay, &file), "and this sonde reads up to");
	assert_error(recording_open("/bin/true", &replay.rec), "/bin/true is not a sonde recording");
	assert_error(recording_open("/", &replay.rec), "not a regular file");
	assert_error(recording_open("/no/such/file", &replay.rec), "No such file");
}

TEST(a_failed_write_is_reported)
{
	struct draft draft = draft_new();
	SCOPED(fd_drop) int full = open("/dev/full", O_WRONLY);
	dup2(full, draft.fd);
	add_sample(&draft, 1, NULL);
	assert_error(writer_sync(draft.writer), "cannot write test.data: No space left");
	writer_drop(&draft.writer);
	close(draft.fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_event_round_trips),
		cmocka_unit_test(stacks_keep_inlines_cut_marks_and_their_identity),
		cmocka_unit_test(a_long_run_spans_chunks),
		cmocka_unit_test(every_truncation_keeps_whole_chunks_and_is_told),
		cmocka_unit_test(a_flipped_bit_costs_one_chunk_at_most),
		cmocka_unit_test(a_forged_chunk_gives_only_usable_events),
		cmocka_unit_test(unknown_kinds_and_fields_are_skipped_and_missing_fields_are_zero),
		cmocka_unit_test(what_is_no_readable_recording_gets_one_error),
		cmocka_unit_test(a_failed_write_is_reported),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
