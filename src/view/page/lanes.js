/* What threads were doing, column by column. */
/* global WAITING, PREEMPTED, QUEUED, STARTING, SAMPLES */
/* exported STATES, listLanes, laneStates, longestStretch */

const STATES = [['user', 'user'], ['kernel', 'kernel'], ['queued', 'queued for a CPU'], ['waiting', 'waiting']];

/* A lane for each process, and under it one for each thread if it has several. */
function listLanes(rec) {
	const processes = new Map();
	for (const thread of rec.threads)
		(processes.get(thread.pid) || processes.set(thread.pid, []).get(thread.pid)).push(thread);
	const lanes = [];
	for (const [pid, threads] of processes) {
		const leader = threads.find((thread) => thread.tid === pid) || threads[0];
		lanes.push({ name: leader.name, id: pid, threads, isProcess: true });
		threads[0].lane = lanes.length - 1;
		for (const thread of threads.length > 1 ? threads : [])
			thread.lane = lanes.push({ name: thread.name, id: thread.tid, threads: [thread] }) - 1;
	}
	return lanes;
}

/* Adds an amount that lasts from one slot to another to the columns that it touches. */
function spreader(range, columns) {
	const scale = columns / (range.to - range.from);
	return (into, from, to, amount) => {
		const left = (from - range.from) * scale, right = (to - range.from) * scale;
		const end = Math.min(right, columns), density = amount / (right - left);
		for (let column = Math.max(0, Math.floor(left)); column < end; column++)
			into[column] += density * (Math.min(column + 1, right) - Math.max(column, left));
	};
}

function sumStates(rec, threads, range, columns) {
	const s = rec.states, spread = spreader(range, columns);
	const [user, kernel, woken, preempted, waiting, alive] = Array.from({ length: 6 }, () => new Float64Array(columns));
	const sampled = rec.clockKind < 0 ? SAMPLES : rec.clockKind;
	const offCpu = { [WAITING]: waiting, [PREEMPTED]: preempted, [QUEUED]: woken, [STARTING]: preempted };
	for (const thread of threads) {
		for (const chosen of rec.times.length ? rec.times : [[0, rec.slots]]) {
			const from = Math.max(thread.first, chosen[0]), to = Math.min(thread.last + 1, chosen[1]);
			if (from < to)
				spread(alive, from, to, (to - from) * rec.grain);
		}
		for (const i of thread.states) {
			const end = s.first[i] + s.more[i] + 1;
			if (s.kind[i] < SAMPLES) {
				spread(offCpu[s.kind[i]], s.first[i], end, s.weight[i]);
			} else if (s.kind[i] === sampled) {
				/* A clock's sample stands for the interval before it. */
				const slots = rec.clockKind < 0 ? 1 : Math.max(1, s.weight[i] / s.count[i] / rec.grain);
				spread(s.inKernel[i] ? kernel : user, end - slots, end, s.weight[i]);
			}
		}
	}
	return { user, kernel, woken, preempted, waiting, alive };
}

/* The nanoseconds in each of STATES, for each column. Switches tell how long a thread ran, and samples only
 * whether that was in the kernel. */
function laneStates(rec, threads, range, columns) {
	const { user, kernel, woken, preempted, waiting, alive } = sumStates(rec, threads, range, columns);
	let inKernel = 0;
	for (let x = 0; rec.switches && x < columns; x++) {
		const running = Math.max(0, alive[x] - waiting[x] - preempted[x]);
		const queued = Math.min(woken[x], waiting[x]);
		inKernel = user[x] + kernel[x] ? kernel[x] / (user[x] + kernel[x]) : inKernel;
		kernel[x] = running * inKernel;
		user[x] = running - kernel[x];
		preempted[x] += queued;
		waiting[x] -= queued;
	}
	return [user, kernel, preempted, waiting];
}

/* The thread's stretch that has most of its weight in the range, or -1. */
function longestStretch({ stretches: s }, thread, range) {
	let best = -1, most = 0;
	for (let i = 0; i < s.rows; i++) {
		if (s.thread[i] !== thread.index)
			continue;
		const overlap = Math.min(s.first[i] + s.more[i] + 1, range.to) - Math.max(s.first[i], range.from);
		const weight = s.kind[i] === QUEUED ? 0 : s.weight[i] * overlap / (s.more[i] + 1);
		if (weight > most)
			[best, most] = [i, weight];
	}
	return best;
}
