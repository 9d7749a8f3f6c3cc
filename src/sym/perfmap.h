/* The names that a just-in-time compiler lists in /tmp/perf-PID.map: "START SIZE name", in hexadecimal. */
#pragma once

#include "sym/symbolizer.h"
#include "sym/warnings.h"

struct perf_map;

/* The file need not exist yet. The arguments must outlive the map. */
struct perf_map *perf_map_new(const struct binary *binary, struct warnings *warnings);
void perf_map_drop(struct perf_map **map);
/* The newest name for the address, valid until the next call; or NULL. Reads what the file has gained. */
const char *perf_map_find(struct perf_map *map, uint64_t address, uint64_t *offset);
size_t perf_map_memory(const struct perf_map *map);
/* Opens the /tmp of a process, following links as it would. Returns -1 on failure. */
int perf_map_folder(pid_t pid);
