#include "source/import/sums.h"

#include <ctype.h>
#include <libdeflate.h>

#include "out/text.h"
#include "rec/format.h"
#include "source/import/input.h"

enum {
	BYTES_MAX = 512 << 20,
	HEAD_BYTES = 64 << 10,
};

struct error *sums_call(struct sums *sums, const struct stack **stack, const struct frame *frame)
{
	if (*stack && (*stack)->depth == STACK_DEPTH_MAX)
		return error_new("a stack may have %s frames at most", figure_count(STACK_DEPTH_MAX).text);
	if (sums->names.stacks.count == SUMS_LEVELS_MAX)
		return error_new("its stacks may have %s frames together at most",
				 figure_count(SUMS_LEVELS_MAX).text);
	*stack = names_stack(&sums->names, *stack, frame);
	return NULL;
}

struct error *sums_add(struct sums *sums, struct stack_sum sum)
{
	if (sums->sums.count == SUMS_ENTRIES_MAX)
		return error_new("it may have %s values at most", figure_count(SUMS_ENTRIES_MAX).text);
	if (__builtin_add_overflow(sums->weight, sum.weight, &sums->weight) ||
	    __builtin_add_overflow(sums->count, sum.count, &sums->count))
		return error_new("its values add up to more than 64 bits hold");
	VEC_PUSH(&sums->sums, sum);
	return NULL;
}

static struct error *replay(struct importer *importer, struct event_sink *sink)
{
	const struct sums *sums = CONTAINER_OF(importer, struct sums, importer);
	struct event event = { .kind = EVENT_SAMPLE, .call = NO_CALL, .object.fd = -1 };
	VEC_EACH(sum, &sums->sums) {
		event.comm = sum->comm ? sum->comm : sums->title;
		event.stack = sum->stack;
		event.sample.counter = sum->counter;
		event.sample.period = sum->weight;
		event.sample.repeats = sum->count - (sum->count > 0);
		TRY(sink->accept(sink, &event));
	}
	return sink->accept(sink, &(struct event){ .kind = EVENT_END, .time = sums->length, .comm = "" });
}

static void close_sums(struct importer *importer)
{
	struct sums *sums = CONTAINER_OF(importer, struct sums, importer);
	names_free(&sums->names);
	VEC_FREE(&sums->sums);
	free(sums);
}

/* The last four bytes of a gzip file give the size of its contents. */
static struct error *expand(struct bytes packed, struct buffer *plain)
{
	uint32_t size;
	memcpy(&size, packed.data + packed.size - sizeof size, sizeof size);
	struct libdeflate_decompressor *zlib = libdeflate_alloc_decompressor();
	size_t used = 0;
	bool whole = size <= BYTES_MAX &&
		     libdeflate_gzip_decompress_ex(zlib, packed.data, packed.size, buffer_extend(plain, size),
						   size, &used, NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(zlib);
	if (whole && used == packed.size)
		return NULL;
	return error_hint(error_new("its gzip data is cut, damaged, in several parts, or over %s",
				    figure_bytes(BYTES_MAX).text),
			  "unpack it on the way: zcat FILE | sonde report -i -");
}

static bool begins(struct bytes bytes, const char *mark)
{
	return bytes.size > strlen(mark) + 1 && memcmp(bytes.data, mark, strlen(mark)) == 0;
}

/* Lengths and field numbers make control bytes, which no line of text has. */
static bool is_text(struct bytes bytes)
{
	for (size_t i = 0; i < bytes.size; i++)
		if (bytes.data[i] < '\t')
			return false;
	return true;
}

/* What cannot is refused for its beginning alone, and the rest, which may be endless, is not read. */
static bool may_begin(struct bytes head)
{
	if (!is_text(head))
		return head.data[0] >= 1 << 3; /* A field's number. */
	for (size_t i = 0; i < head.size; i++)
		if (isdigit(head.data[i]))
			return true;
	return !memchr(head.data, '\n', head.size);
}

static struct error *read_either(struct input *input, struct sums *sums)
{
	SCOPED(buffer_free) struct buffer plain = { 0 };
	struct bytes bytes = input_read(input, 0, HEAD_BYTES);
	bool wanted = may_begin(bytes);
	for (uint64_t size = HEAD_BYTES; wanted && bytes.size == size && input->size <= BYTES_MAX;)
		bytes = input_read(input, 0, size = MIN(4 * size, BYTES_MAX + 1));
	TRY(TAKE(input->failure));
	if (wanted && input->size > BYTES_MAX)
		return error_new("folded text and pprof are read up to %s", figure_bytes(BYTES_MAX).text);
	if (begins(bytes, "\x1f\x8b")) {
		TRY(expand(bytes, &plain));
		bytes = buffer_bytes(&plain);
		if (begins(bytes, "PERFILE") || begins(bytes, FILE_MAGIC))
			return error_hint(error_new("it is compressed with gzip"),
					  "unpack it on the way: zcat FILE | sonde report -i -");
	}
	if (begins(bytes, "\xff\xfe") || begins(bytes, "\xfe\xff"))
		return error_hint(error_new("it is UTF-16 text"),
				  "save it as UTF-8, or convert it with iconv -f UTF-16");
	return is_text(bytes) ? folded_read(bytes, sums) : pprof_read(bytes, sums);
}

struct error *sums_open(struct input *input, struct recording **out)
{
	struct sums *sums = NEW(struct sums);
	names_init(&sums->names);
	sums->title = strpool_intern(&sums->names.strings, text_basename(input->name));
	sums->importer = (struct importer){
		{ RUN_IMPORTED | RUN_NO_CPU | RUN_SUMS, .kernel_release = "", .command = &sums->title,
		  .command_count = 1 },
		replay,
		close_sums,
	};
	struct error *err = read_either(input, sums);
	if (err)
		close_sums(&sums->importer);
	else
		*out = recording_import(input->name, input->status.st_uid, &sums->importer);
	return err;
}
