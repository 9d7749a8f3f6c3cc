#include "view/run_header.h"

#include <time.h>

#include "view/wording.h"

void run_header_put(FILE *out, const struct run_info *run)
{
	char date[64] = "";
	struct tm local;
	if (localtime_r(&(time_t){ (time_t)run->start_date }, &local))
		strftime(date, sizeof date, "%a %b %e %H:%M:%S %Y", &local);
	SCOPED(buffer_free) struct buffer target = { 0 };
	word_target(&target, run);

	fprintf(out, "# ========\n# captured on    : %s\n# os release : ", date);
	text_put(out, run->kernel_release);
	fprintf(out, "\n# nrcpus online : %u\n# cmdline : ", run->cpus);
	text_put(out, buffer_text(&target));
	fputs("\n# ========\n#\n", out);
}
