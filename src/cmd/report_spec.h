/* The values of report's --sort, --call-graph and --percent-limit. */
#pragma once

#include "view/report.h"

/* Sets the report's keys. In perf's words, `pid` is the thread. */
struct error *report_parse_sort(struct report *report, const char *text, bool perf_words);
/* Changes what `text` mentions: "graph,0.5,caller". */
struct error *report_parse_graph(struct graph_request *request, const char *text);
struct error *report_parse_limit(const char *text, double *percent);
