/* Collecting garbage. A thread that is stopped for a collection leads the path to the collector. */
#include "analysis/cause.h"

struct collector {
	const char *runtime;
	const char *const *functions;
	const char *advice;
};

static const struct collector collectors[] = {
	{ "JVM",
	  (const char *const[]){ "VM_G1*", "VM_GC_Operation::*", "VM_GenCollect*", "VM_ParallelGC*",
				 "VM_ParallelCollect*", "VM_SerialCollect*", "VM_SerialGC*", "VM_Shenandoah*",
				 "VM_Z*", "VM_CollectFor*", "GangWorker::*", "WorkerThread::run",
				 "ConcurrentGCThread::run", "G1CollectedHeap::do_collection_pause*", NULL },
	  "Allocate less, or give it a larger heap with -Xmx; -Xlog:gc shows each collection." },
	{ "V8",
	  (const char *const[]){ "v8::internal::Heap::CollectGarbage*", "v8::internal::Heap::CollectAll*",
				 "v8::internal::Heap::PerformGarbageCollection*", "v8::internal::Scavenge*",
				 "v8::internal::MarkCompactCollector::*", "v8::internal::Minor*",
				 "v8::internal::IncrementalMarking*", "v8::internal::ConcurrentMarking::*",
				 "v8::internal::Sweeper::*", "v8::internal::PageEvacuationJob::*",
				 "v8::internal::PointersUpdatingJob::*", NULL },
	  "Allocate less, or raise --max-semi-space-size and --max-old-space-size; --trace-gc shows each "
	  "collection." },
	{ "Go",
	  (const char *const[]){ "runtime.gcBgMarkWorker*", "runtime.gcAssistAlloc*", "runtime.gcDrain*",
				 "runtime.gcStart*", "runtime.gcMark*", "runtime.bgsweep", "runtime.sweepone",
				 "runtime.gcWriteBarrier*", "runtime.wbBufFlush*", "runtime.GC", NULL },
	  "Allocate less, or raise GOGC or GOMEMLIMIT; GODEBUG=gctrace=1 shows each collection." },
	{ "CPython",
	  (const char *const[]){ "gc_collect_main*", "gc_collect_with_callback*", "collect_with_callback*",
				 "_PyGC_Collect", "gc_collect", PYTHON_COLLECTOR, NULL },
	  "Make fewer container objects, call gc.freeze() after loading, or raise gc.set_threshold()." },
};

/* The JVM names its collector's threads, which helps where it has no symbols. */
static const struct collector *collector_of(const struct moment *is)
{
	for (size_t i = 0; i < COUNT_OF(collectors); i++)
		if (stack_user_find(is->stack, collectors[i].functions))
			return &collectors[i];
	return is->in_gc_thread ? &collectors[0] : NULL;
}

static bool claims(const struct scene *scene, const struct moment *is)
{
	(void)scene;
	bool at_work = is_running(is) || (is_waiting(is) && is->ending == WAIT_ANSWERED && !is->idle);
	return at_work && collector_of(is);
}

static const void *key_collector(const struct piece *piece)
{
	return collector_of(&piece->is);
}

static void explain(const struct scene *scene, struct finding *finding)
{
	const struct ranked *largest = &rank(scene, &finding->pieces, key_collector).items[0];
	const struct collector *collector = largest->key;
	finding->summary =
		SAY(scene, "Collecting garbage in %s (%s)",
		    list_keys(scene, rank(scene, &finding->pieces, key_program)), collector->runtime);
	fact_text(finding, "runtime", collector->runtime);
	finding_locate(scene, finding, &finding->pieces);
	const struct stack *entry = stack_user_find(finding->stack, collector->functions);
	fact_text(finding, "function", entry ? entry->frame->function->name : NULL);
	finding->advice = collector->advice;
	finding->next = next_reading(scene, "report --children");
}

const struct cause cause_gc = {
	.name = "gc",
	.claims = claims,
	.explain = explain,
	.ordinary = true,
};
