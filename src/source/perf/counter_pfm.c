/* The events that the processor's maker names, from libpfm4. It is loaded on demand: its tables take
 * milliseconds to relocate, which every start of sonde would pay. */
#include <dlfcn.h>
#include <perfmon/pfmlib.h>

#include "source/perf/counter_family.h"

/* pfm_perf_encode_arg_t, whose own header brings a second copy of linux/perf_event.h. */
struct encoding {
	struct perf_event_attr *attr;
	char **full_name;
	size_t size;
	int index, cpu, flags, padding;
};

static struct {
	bool tried, ready;
	typeof(pfm_initialize) *initialize;
	typeof(pfm_strerror) *strerror;
	typeof(pfm_get_os_event_encoding) *get_os_event_encoding;
	typeof(pfm_get_pmu_info) *get_pmu_info;
	typeof(pfm_get_event_info) *get_event_info;
	typeof(pfm_get_event_next) *get_event_next;
	typeof(pfm_get_event_attr_info) *get_event_attr_info;
} pfm;

#define LOAD(name) (pfm.name = dlsym(library, "pfm_" #name))

static bool load(void)
{
	if (!pfm.tried) {
		void *library = dlopen("libpfm.so.4", RTLD_LAZY);
		pfm.ready = library && LOAD(initialize) && LOAD(strerror) && LOAD(get_os_event_encoding) &&
			    LOAD(get_pmu_info) && LOAD(get_event_info) && LOAD(get_event_next) &&
			    LOAD(get_event_attr_info) && pfm.initialize() == PFM_SUCCESS;
	}
	pfm.tried = true;
	return pfm.ready;
}

static struct error *find(const char *name, struct counters *into)
{
	struct perf_event_attr attr = { .size = sizeof attr };
	struct encoding encoding = { .attr = &attr, .size = sizeof encoding };
	if (!load())
		return NULL;
	int result = pfm.get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &encoding);
	if (result == PFM_ERR_NOTFOUND || result == PFM_ERR_INVAL)
		return NULL;
	if (result != PFM_SUCCESS)
		return error_hint(error_usage("libpfm4 refuses '%s': %s", name, pfm.strerror(result)),
				  "see sonde list '%.*s*'", (int)strcspn(name, ":."), name);
	name = counter_generic_name(attr.type, attr.config) ?: name;
	struct counter *counter = counters_add(into, name, attr.type, attr.config);
	counter->config1 = attr.config1;
	counter->config2 = attr.config2;
	if (attr.exclude_user != attr.exclude_kernel)
		counter->modifiers = (struct counter_modifiers){ .user = attr.exclude_kernel,
								 .kernel = attr.exclude_user };
	return NULL;
}

/* An event with unit masks is listed once for each. */
static void list_event(int index, struct counter_visitor *visitor)
{
	pfm_event_info_t event = { .size = sizeof event };
	if (pfm.get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
		return;
	bool masked = false;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof mask };
		if (pfm.get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		SCOPED(memory_drop) char *name = xasprintf("%s.%s", event.name, mask.name);
		visitor->visit(visitor, &(struct counter_entry){ .name = name, .description = mask.desc });
		masked = true;
	}
	if (!masked)
		visitor->visit(visitor,
			       &(struct counter_entry){ .name = event.name, .description = event.desc });
}

static struct error *list(struct counter_visitor *visitor)
{
	if (!load())
		return error_hint(error_new("the processor's named events need libpfm4"), "install libpfm4");
	for (pfm_pmu_t number = PFM_PMU_NONE; number < PFM_PMU_MAX; number++) {
		pfm_pmu_info_t pmu = { .size = sizeof pmu };
		if (pfm.get_pmu_info(number, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    pmu.type == PFM_PMU_TYPE_OS_GENERIC)
			continue;
		for (int index = pmu.first_event; index >= 0; index = pfm.get_event_next(index))
			list_event(index, visitor);
	}
	return NULL;
}

const struct counter_family pfm_family = { "pfm", "Processor event", find, list };
