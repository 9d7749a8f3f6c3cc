/* A flipped bit or a cut, anywhere in a recording, costs the chunk that it is in, and every command says so.
 * FUZZ_ROUNDS makes the run longer. */
#include <libdeflate.h>
#include <resolv.h>

#include "base/vec.h"
#include "os/proc.h"
#include "reader.h"
#include "rec/format.h"
#include "scratch.h"

struct sample {
	struct buffer file;
	VEC(size_t) starts; /* Of each chunk, and then the file's size. */
};

static void sample_free(struct sample *sample)
{
	buffer_free(&sample->file);
	VEC_FREE(&sample->starts);
}

static struct sample sample_of(const char *name)
{
	struct sample sample = { 0 };
	assert_ok(file_read(&sample.file, "tests/fuzz/inputs/%s", name));
	struct cursor c = { buffer_bytes(&sample.file), .at = FILE_HEADER_BYTES };
	for (; cursor_left(&c); cursor_bytes(&c, cursor_u32(&c))) {
		VEC_PUSH(&sample.starts, c.at);
		cursor_bytes(&c, MAGIC_BYTES);
	}
	assert_true(sample.starts.count >= 2);
	VEC_PUSH(&sample.starts, sample.file.size);
	return sample;
}

/* A page's data is compressed, and is its one long word. */
static void unpack_page(struct buffer *page)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";
	static uint8_t packed[1 << 16], plain[1 << 20];
	char *word = (char *)page->data;
	for (size_t length; (length = strspn(word, digits)) < 200; word += length + 1)
		assert_true(word[length]);
	word[strspn(word, digits)] = 0;
	size_t size = b64_pton(word, packed, sizeof packed);
	struct libdeflate_decompressor *zlib = libdeflate_alloc_decompressor();
	assert_int_equal(libdeflate_zlib_decompress(zlib, packed, size, plain, sizeof plain, &size), 0);
	libdeflate_free_decompressor(zlib);
	page->size = 0;
	buffer_put(page, plain, size);
}

static struct printed read_file(const char *line, const struct buffer *file)
{
	struct printed printed = reader_run(line, file_with(buffer_bytes(file)));
	if (strstr(line, "--html") && !printed.failed)
		unpack_page(&printed.out);
	return printed;
}

/* With the bytes from `start` to `end` left out, or else set to zero. */
static struct printed read_without(const char *line, const struct sample *sample, size_t start, size_t end,
				   bool zeroed)
{
	SCOPED(buffer_free) struct buffer file = { 0 };
	buffer_put(&file, sample->file.data, start);
	if (zeroed)
		memset(buffer_extend(&file, end - start), 0, end - start);
	buffer_put(&file, sample->file.data + end, sample->file.size - end);
	return read_file(line, &file);
}

static bool has(const struct buffer *stream, const char *text)
{
	return memmem(stream->data, stream->size, text, strlen(text));
}

static bool same(const struct buffer *a, const struct buffer *b)
{
	return a->size == b->size && memcmp(a->data, b->data, a->size) == 0;
}

static bool shows(const struct printed *printed, const char *text)
{
	return has(&printed->err, text) || has(&printed->out, text);
}

static bool same_result(const struct printed *a, const struct printed *b)
{
	return a->failed == b->failed && same(&a->out, &b->out);
}

static void require(bool holds, const char *what, const char *line, size_t at, const struct printed *printed)
{
	if (!holds)
		fail_msg("sonde %s, with damage at byte %zu: %s\n%s", line, at, what,
			 (const char *)printed->err.data);
}

/* The damage is told, and the result is that of `rest`, a sound file without the chunk. A result that holds
 * the warning itself cannot be compared so. */
static void check_rest(const char *line, size_t at, const struct printed *damaged, const struct printed *rest)
{
	require(shows(damaged, "is cut or damaged"), "it is not told", line, at, damaged);
	require(damaged->failed == rest->failed, "the rest is refused", line, at, damaged);
	require(same_result(damaged, rest) || has(&damaged->out, "is cut or damaged"), "the rest differs",
		line, at, damaged);
}

static void check_flip(const char *line, struct sample *sample, size_t at, const struct printed *whole,
		       const struct printed *lost)
{
	uint8_t bit = 1 << random_below(8);
	sample->file.data[at] ^= bit;
	SCOPED(printed_free) struct printed flipped = read_file(line, &sample->file);
	sample->file.data[at] ^= bit;
	if (!lost) {
		check_rest(line, at, &flipped, whole);
		return;
	}
	/* zstd has a few bits that mean nothing. */
	const struct printed *wanted = shows(&flipped, "is cut or damaged") ? lost : whole;
	require(same_result(&flipped, wanted) && same(&flipped.err, &wanted->err), "it is misread", line, at,
		&flipped);
}

static void check_chunk(const char *line, struct sample *sample, size_t chunk, const struct printed *whole)
{
	size_t start = sample->starts.items[chunk], end = sample->starts.items[chunk + 1],
	       size = sample->file.size;
	SCOPED(printed_free) struct printed rest = read_without(line, sample, start, end, false);
	SCOPED(printed_free) struct printed lost = read_without(line, sample, start, end, true);
	SCOPED(printed_free) struct printed before = read_without(line, sample, start, size, false);
	check_rest(line, start, &lost, &rest);
	require(shows(&before, chunk ? "ends early" : "is cut"), "the cut is not told", line, start, &before);

	for (long left = strtol(getenv("FUZZ_ROUNDS") ?: "1", NULL, 10); left > 0; left--) {
		check_flip(line, sample, start + random_below(2UL * CHUNK_HEADER_BYTES), whole, &lost);
		check_flip(line, sample, start + random_below(end - start), whole, &lost);
		check_flip(line, sample, random_below(FILE_HEADER_BYTES), whole, NULL);
		size_t at = start + 1 + random_below(end - start - 1);
		SCOPED(printed_free) struct printed cut = read_without(line, sample, at, size, false);
		check_rest(line, at, &cut, &before);
	}
}

/* Each command is tried on the first of the samples that it takes. */
static void check_readers(const char *const *lines, const char *const *names)
{
	for (; *lines; lines++) {
		bool taken = false;
		for (const char *const *name = names; *name && !taken; name++) {
			SCOPED(sample_free) struct sample sample = sample_of(*name);
			SCOPED(printed_free)
			struct printed whole = read_without(*lines, &sample, 0, 0, false);
			taken = !whole.failed;
			assert_false(shows(&whole, "damaged") || shows(&whole, "ends early"));
			for (size_t chunk = 0; taken && chunk + 1 < sample.starts.count; chunk++)
				check_chunk(*lines, &sample, chunk, &whole);
		}
		if (!taken)
			fail_msg("sonde %s takes no sample", *lines);
	}
}

TEST(every_reader_of_profiles_tells_damage_and_shows_the_rest)
{
	check_readers(profile_readers, (const char *[]){ "profile/why-chunks", "profile/heap-chunks", NULL });
}

TEST(so_does_every_reader_of_traces)
{
	check_readers(trace_readers, (const char *[]){ "trace/chunks", NULL });
	check_readers(calls_readers, (const char *[]){ "calls/chunks", NULL });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_reader_of_profiles_tells_damage_and_shows_the_rest),
		cmocka_unit_test(so_does_every_reader_of_traces),
	};
	return cmocka_run_group_tests(tests, scratch_setup, scratch_teardown);
}
