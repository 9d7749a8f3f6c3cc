/* Makes a recording from a few lines of text, so that tests of its readers know every figure.
 *
 *   switches                Only as the first line: the run has RUN_SWITCHES.
 *   thread PID TID COMM     Whose events follow. At first: 100 100 prog.
 *   counter NAME PERIOD     Of the samples that follow. At first: cpu-clock 1000000.
 *   cpu N
 *   sample N [STACK]        N samples. Each moves the clock on by 1 ms from its start at 1000 s.
 *   pass MS
 *   leave [STACK], preempt [STACK], enter, exit, task, exec OLD_TID
 *   lose N, note TEXT
 *   flush                   Ends a chunk.
 *   kill                    The recording has no END.
 *
 * A stack is its sites, outermost first, after "..." if it is cut. A site is [MODULE!]NAMES[*REPEATS], and
 * NAMES is NAME[:LINE][>INLINED[:LINE]]... The name "?" has no symbol. The module "k" is the kernel, and
 * "debug" was built with -O0. %XX is a byte. */
#pragma once

#include "base/error.h"

struct error *scenario_write(int fd, FILE *text);
