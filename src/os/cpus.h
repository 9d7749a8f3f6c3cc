/* The processors of this machine, by their real numbers, which may have gaps. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

typedef VEC(int) cpu_list;

/* Appends the CPUs of a list in the kernel's form: "0-3,8,10-11". */
struct error *cpus_parse(const char *text, cpu_list *into);
struct error *cpus_online(cpu_list *into);
bool cpus_have(const cpu_list *cpus, int cpu);
