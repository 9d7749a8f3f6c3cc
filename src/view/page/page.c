/* Joins the page's sources and its data. The data is compressed and in base 64, so nothing in it can be taken
 * for markup. */
#include <libdeflate.h>
#include <resolv.h>

#include "out/output.h"

#include "view/page/data.h"
#include "view/page/page_assets.h"

enum {
	COMPRESSION_LEVEL = 6
};

static char *encode(struct bytes data)
{
	struct libdeflate_compressor *zlib = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
	size_t room = libdeflate_zlib_compress_bound(zlib, data.size);
	SCOPED(memory_drop) uint8_t *packed = xcalloc(room, 1);
	size_t size = libdeflate_zlib_compress(zlib, data.data, data.size, packed, room);
	libdeflate_free_compressor(zlib);

	room = (size / 3 + 1) * 4 + 1;
	char *text = xcalloc(room, 1);
	b64_ntop(packed, size, text, room);
	return text;
}

struct error *page_write(const char *path, const struct html_page *page)
{
	SCOPED(buffer_free) struct buffer data = { 0 };
	TRY(page_data(&data, page));
	SCOPED(memory_drop) char *text = encode(buffer_bytes(&data));
	SCOPED(output_drop) struct output out = { 0 };
	TRY(output_open(&out, path, stdout));
	fputs(PAGE_HEAD, out.file);
	fputs(text, out.file);
	fputs(PAGE_TAIL, out.file);
	return output_close(&out);
}
