/* What all of sonde's perf events have in common, and why the kernel refuses one. */
#pragma once

#include "base/error.h"
#include "os/perf_event.h"

/* A disabled event that counts nothing, in user space only, whose records end as decode.c expects. */
struct perf_event_attr perf_base_attr(void);
long perf_paranoid_level(void);
/* What would lift that limit: "sudo", or for root "CAP_PERFMON". */
const char *perf_privilege(void);
/* Explains the errno of a failed perf_open for `tid`. */
struct error *perf_refusal(int code, pid_t tid) MUST_USE;
