/* Clocks, sleeps and timers. */
#include "syscall/row.h"

#include <errno.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <sys/timex.h>
#include <time.h>

static const struct names clocks =
	NAMES("CLOCK_???", N(CLOCK_REALTIME), N(CLOCK_MONOTONIC), N(CLOCK_PROCESS_CPUTIME_ID),
	      N(CLOCK_THREAD_CPUTIME_ID), N(CLOCK_MONOTONIC_RAW), N(CLOCK_REALTIME_COARSE),
	      N(CLOCK_MONOTONIC_COARSE), N(CLOCK_BOOTTIME), N(CLOCK_REALTIME_ALARM), N(CLOCK_BOOTTIME_ALARM),
	      N(CLOCK_TAI));
static const struct names interval_timers =
	NAMES("ITIMER_???", N(ITIMER_REAL), N(ITIMER_VIRTUAL), N(ITIMER_PROF));
static const struct names timer_flags = NAMES("TIMER_???", N(TIMER_ABSTIME));
static const struct names timerfd_flags =
	NAMES("TFD_???", N(TFD_TIMER_ABSTIME), N(TFD_TIMER_CANCEL_ON_SET), N(TFD_CLOEXEC), N(TFD_NONBLOCK));
static const struct names adjustments =
	NAMES("ADJ_???", N(ADJ_OFFSET_SS_READ), N(ADJ_OFFSET_SINGLESHOT), N(ADJ_OFFSET), N(ADJ_FREQUENCY),
	      N(ADJ_MAXERROR), N(ADJ_ESTERROR), N(ADJ_STATUS), N(ADJ_TIMECONST), N(ADJ_TAI), N(ADJ_SETOFFSET),
	      N(ADJ_MICRO), N(ADJ_NANO), N(ADJ_TICK));
static const struct names clock_statuses =
	NAMES("STA_???", N(STA_PLL), N(STA_PPSFREQ), N(STA_PPSTIME), N(STA_FLL), N(STA_INS), N(STA_DEL),
	      N(STA_UNSYNC), N(STA_FREQHOLD), N(STA_PPSSIGNAL), N(STA_PPSJITTER), N(STA_PPSWANDER),
	      N(STA_PPSERROR), N(STA_CLOCKERR), N(STA_NANO), N(STA_MODE), N(STA_CLK));
static const struct names clock_states =
	NAMES(NULL, N(TIME_OK), N(TIME_INS), N(TIME_DEL), N(TIME_OOP), N(TIME_WAIT), N(TIME_ERROR));

void put_clock(struct printer *p, uint64_t value)
{
	put_symbol(p, &clocks, (uint32_t)value);
}

void put_ticks(struct printer *p, uint64_t value)
{
	enum {
		TICKS_PER_SECOND = 100
	};
	put_uint(p, value);
	if (value)
		put_comment(p, "%lu.%02lu s", value / TICKS_PER_SECOND, value % TICKS_PER_SECOND);
}

static bool format_date(char *text, size_t size, time_t seconds, const char *fraction)
{
	struct tm local;
	if (!localtime_r(&seconds, &local))
		return false;
	char format[32];
	snprintf(format, sizeof format, "%%FT%%T%s%%z", fraction);
	return strftime(text, size, format, &local);
}

void put_date(struct printer *p, int64_t seconds, uint64_t fraction, int digits)
{
	char decimals[12] = "", date[64];
	if (in_json(p) || (!seconds && !fraction) || fraction >= (digits == 6 ? 1000000 : 1000000000))
		return;
	if (fraction)
		snprintf(decimals, sizeof decimals, digits == 6 ? ".%06u" : ".%09u", (unsigned)fraction);
	if (format_date(date, sizeof date, seconds, decimals))
		put_comment(p, "%s", date);
}

void item_timespec(struct printer *p, const void *item)
{
	const struct timespec *time = item;
	struct_begin(p);
	FIELD(p, put_int, time, tv_sec);
	FIELD(p, put_uint, time, tv_nsec);
	struct_end(p);
}

void item_timeval(struct printer *p, const void *item)
{
	const struct timeval *time = item;
	struct_begin(p);
	FIELD(p, put_int, time, tv_sec);
	FIELD(p, put_uint, time, tv_usec);
	struct_end(p);
}

static void item_itimerspec(struct printer *p, const void *item)
{
	const struct itimerspec *timer = item;
	struct_begin(p);
	FIELD_AT(p, item_timespec, timer, it_interval);
	FIELD_AT(p, item_timespec, timer, it_value);
	struct_end(p);
}

static void item_itimerval(struct printer *p, const void *item)
{
	const struct itimerval *timer = item;
	struct_begin(p);
	FIELD_AT(p, item_timeval, timer, it_interval);
	FIELD_AT(p, item_timeval, timer, it_value);
	struct_end(p);
}

static void item_timezone(struct printer *p, const void *item)
{
	const struct timezone *zone = item;
	struct_begin(p);
	FIELD(p, put_int, zone, tz_minuteswest);
	FIELD(p, put_int, zone, tz_dsttime);
	struct_end(p);
}

static void item_tms(struct printer *p, const void *item)
{
	const struct tms *times = item;
	struct_begin(p);
	FIELD(p, put_ticks, times, tms_utime);
	FIELD(p, put_ticks, times, tms_stime);
	FIELD(p, put_ticks, times, tms_cutime);
	FIELD(p, put_ticks, times, tms_cstime);
	struct_end(p);
}

static void item_time(struct printer *p, const void *item)
{
	item_long(p, item);
	put_date(p, *(const int64_t *)item, 0, 0);
}

static void item_timex(struct printer *p, const void *item)
{
	const struct timex *clock = item;
	struct_begin(p);
	FIELD_FLAGS(p, adjustments, clock, modes);
	FIELD(p, put_int, clock, offset);
	FIELD(p, put_int, clock, freq);
	FIELD(p, put_int, clock, maxerror);
	FIELD(p, put_int, clock, esterror);
	FIELD_FLAGS(p, clock_statuses, clock, status);
	FIELD(p, put_int, clock, constant);
	FIELD(p, put_int, clock, precision);
	FIELD(p, put_int, clock, tolerance);
	FIELD_AT(p, item_timeval, clock, time);
	FIELD(p, put_int, clock, tick);
	FIELD(p, put_int, clock, ppsfreq);
	FIELD(p, put_int, clock, jitter);
	FIELD(p, put_int, clock, shift);
	FIELD(p, put_int, clock, stabil);
	FIELD(p, put_int, clock, jitcnt);
	FIELD(p, put_int, clock, calcnt);
	FIELD(p, put_int, clock, errcnt);
	FIELD(p, put_int, clock, stbcnt);
	FIELD(p, put_int, clock, tai);
	struct_end(p);
}

/* Only a relative sleep that is interrupted leaves a remainder. */
static void put_remainder(struct printer *p, uint64_t address)
{
	int code = result_errno(p->call->result);
	(code == ERESTART_RESTARTBLOCK || code == EINTR ? print_struct : put_address)(p, address);
}

static void explain_time(struct printer *p)
{
	char date[64];
	if (!format_date(date, sizeof date, p->call->result, ""))
		return;
	aside_begin(p, NULL);
	put_word(p, date);
	aside_end(p);
}

static void explain_clock_state(struct printer *p)
{
	explain_with(p, &clock_states);
}

#define CLOCK(name) ARG(name, put_clock)
#define TIME_IN(name) STRUCT_IN(name, struct timespec, item_timespec)
#define TIME_OUT(name) STRUCT_OUT(name, struct timespec, item_timespec)
#define TIMER_IN(name) STRUCT_IN(name, struct itimerspec, item_itimerspec)
#define TIMER_OUT(name) STRUCT_OUT(name, struct itimerspec, item_itimerspec)
#define REMAINDER(name)                                 \
	ARG(name, put_remainder, .item = item_timespec, \
	    .copy = COPY(COPY_BLOCK, AT_FAILURE, .unit = sizeof(struct timespec)))

static const struct call_row rows[] = {
	ROW(35, nanosleep, CALL_SLEEPS, 0, RET_INT, { TIME_IN("rqtp"), REMAINDER("rmtp") }),
	ROW(36, getitimer, 0, 0, RET_INT,
	    { SYMBOL("which", interval_timers), STRUCT_OUT("value", struct itimerval, item_itimerval) }),
	ROW(37, alarm, 0, 0, RET_INT, { UINT("seconds") }),
	ROW(38, setitimer, 0, 0, RET_INT,
	    { SYMBOL("which", interval_timers), STRUCT_IN("value", struct itimerval, item_itimerval),
	      STRUCT_OUT("ovalue", struct itimerval, item_itimerval) }),
	ROW(96, gettimeofday, 0, IS_CLOCK, RET_INT,
	    { STRUCT_OUT("tv", struct timeval, item_timeval),
	      STRUCT_OUT("tz", struct timezone, item_timezone) }),
	ROW(100, times, 0, 0, RET_INT, { STRUCT_OUT("tbuf", struct tms, item_tms) }),
	ROW(159, adjtimex, 0, IS_CLOCK, RET_INT, { STRUCT_OUT("txc_p", struct timex, item_timex) },
	    .explain = explain_clock_state),
	ROW(164, settimeofday, 0, IS_CLOCK, RET_INT,
	    { STRUCT_IN("tv", struct timeval, item_timeval),
	      STRUCT_IN("tz", struct timezone, item_timezone) }),
	ROW(201, time, 0, IS_CLOCK, RET_INT, { BOXED_OUT("tloc", int64_t, item_time) },
	    .explain = explain_time),
	ROW(222, timer_create, 0, 0, RET_INT,
	    { CLOCK("which_clock"), STRUCT_IN("timer_event_spec", struct sigevent, item_sigevent),
	      BOXED_OUT("created_timer_id", int, item_int) }),
	ROW(223, timer_settime, 0, 0, RET_INT,
	    { INT("timer_id"), FLAGS("flags", timer_flags), TIMER_IN("new_setting"),
	      TIMER_OUT("old_setting") }),
	ROW(224, timer_gettime, 0, 0, RET_INT, { INT("timer_id"), TIMER_OUT("setting") }),
	ROW(225, timer_getoverrun, 0, 0, RET_INT, { INT("timer_id") }),
	ROW(226, timer_delete, 0, 0, RET_INT, { INT("timer_id") }),
	ROW(227, clock_settime, 0, IS_CLOCK, RET_INT, { CLOCK("which_clock"), TIME_IN("tp") }),
	ROW(228, clock_gettime, 0, IS_CLOCK, RET_INT, { CLOCK("which_clock"), TIME_OUT("tp") }),
	ROW(229, clock_getres, 0, IS_CLOCK, RET_INT, { CLOCK("which_clock"), TIME_OUT("tp") }),
	ROW(230, clock_nanosleep, CALL_SLEEPS, 0, RET_INT,
	    { CLOCK("which_clock"), FLAGS("flags", timer_flags), TIME_IN("rqtp"), REMAINDER("rmtp") }),
	ROW(283, timerfd_create, 0, IS_DESC, RET_FD, { CLOCK("clockid"), FLAGS("flags", timerfd_flags) }),
	ROW(286, timerfd_settime, CALL_FD, IS_DESC, RET_INT,
	    { FD("ufd"), FLAGS("flags", timerfd_flags), TIMER_IN("utmr"), TIMER_OUT("otmr") }),
	ROW(287, timerfd_gettime, CALL_FD, IS_DESC, RET_INT, { FD("ufd"), TIMER_OUT("otmr") }),
	ROW(305, clock_adjtime, 0, IS_CLOCK, RET_INT,
	    { CLOCK("which_clock"), STRUCT_OUT("utx", struct timex, item_timex) },
	    .explain = explain_clock_state),
};

FAMILY(time, rows);
