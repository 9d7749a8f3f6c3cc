#include "syscall/names.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
	KERNEL_SIGRTMIN = 32
};

static const struct kernel_errno {
	int code;
	const char *name, *meaning;
} kernel_errnos[] = {
	{ ERESTARTSYS, "ERESTARTSYS", "To be restarted if SA_RESTART is set" },
	{ ERESTARTNOINTR, "ERESTARTNOINTR", "To be restarted" },
	{ ERESTARTNOHAND, "ERESTARTNOHAND", "To be restarted if no handler" },
	{ 515, "ENOIOCTLCMD", "Unknown error 515" },
	{ ERESTART_RESTARTBLOCK, "ERESTART_RESTARTBLOCK", "Interrupted by signal" },
	{ 524, "ENOTSUPP", "Unknown error 524" },
};

const char *name_of(const struct names *names, uint64_t value)
{
	for (size_t i = 0; i < names->count; i++)
		if (names->list[i].value == value)
			return names->list[i].text;
	return NULL;
}

static const struct kernel_errno *kernel_errno(int code)
{
	for (size_t i = 0; i < COUNT_OF(kernel_errnos); i++)
		if (kernel_errnos[i].code == code)
			return &kernel_errnos[i];
	return NULL;
}

const char *errno_name(int code)
{
	return kernel_errno(code) ? kernel_errno(code)->name : strerrorname_np(code);
}

const char *errno_meaning(int code)
{
	return kernel_errno(code) ? kernel_errno(code)->meaning : strerrordesc_np(code);
}

bool errno_restarts(int code)
{
	return (code >= ERESTARTSYS && code <= ERESTARTNOHAND) || code == ERESTART_RESTARTBLOCK;
}

static int number_up_to(const char *text, int most)
{
	char *end;
	long number = strtol(text, &end, 10);
	return !*end && number > 0 && number <= most ? (int)number : 0;
}

int errno_parse(const char *text)
{
	for (int code = 1; code <= ERRNO_MAX; code++)
		if (errno_name(code) && strcasecmp(errno_name(code), text) == 0)
			return code;
	return number_up_to(text, ERRNO_MAX);
}

struct figure signal_name(int signal)
{
	struct figure name;
	if (signal <= 0 || signal > SIGNAL_MAX)
		snprintf(name.text, sizeof name.text, "%d", signal);
	else if (signal > KERNEL_SIGRTMIN)
		snprintf(name.text, sizeof name.text, "SIGRT_%d", signal - KERNEL_SIGRTMIN);
	else if (signal == KERNEL_SIGRTMIN)
		strcpy(name.text, "SIGRTMIN");
	else
		snprintf(name.text, sizeof name.text, "SIG%s", signal == SIGIO ? "IO" : sigabbrev_np(signal));
	return name;
}

int signal_parse(const char *text)
{
	const char *bare = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
	for (int signal = 1; signal <= SIGNAL_MAX; signal++)
		if (strcasecmp(signal_name(signal).text + 3, bare) == 0)
			return signal;
	return number_up_to(text, SIGNAL_MAX);
}
