#include "cmd/html.h"

#include "out/output.h"

struct error *html_check(const char *path, const char *recording, const char *output)
{
	if (same_file(path, recording))
		return error_usage("the page would overwrite the recording %s", path);
	if (same_file(path, output))
		return error_usage("--html and -o name the same file");
	return NULL;
}

struct error *html_write(const char *path, const struct html_page *page)
{
	TRY(page_write(path, page));
	if (strcmp(path, "-") != 0)
		notice("wrote %s", path);
	return NULL;
}
