#include "os/cpus.h"

#include <ctype.h>

#include "os/proc.h"

enum {
	CPU_NUMBER_MAX = 65535
};

/* -1 if there is no number. */
static long take_number(const char **at)
{
	if (!isdigit((unsigned char)**at))
		return -1;
	char *end;
	long number = strtol(*at, &end, 10);
	*at = end;
	return number;
}

struct error *cpus_parse(const char *text, cpu_list *into)
{
	for (const char *at = text;; at++) {
		long first = take_number(&at);
		long last = first;
		if (*at == '-') {
			at++;
			last = take_number(&at);
		}
		if (first < 0 || last < first || last > CPU_NUMBER_MAX || !strchr(",\n", *at))
			return error_new("'%s' is not a list of CPUs", text);
		for (long cpu = first; cpu <= last; cpu++)
			VEC_PUSH(into, (int)cpu);
		if (*at != ',')
			return NULL;
	}
}

struct error *cpus_online(cpu_list *into)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	struct error *err = file_read(&text, "/sys/devices/system/cpu/online");
	return err ? error_hint(err, "mount sysfs on /sys") : cpus_parse(buffer_text(&text), into);
}

bool cpus_have(const cpu_list *cpus, int cpu)
{
	VEC_EACH(each, cpus)
		if (*each == cpu)
			return true;
	return false;
}
