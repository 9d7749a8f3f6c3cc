/* Sums a recording over a selection: { measure, threads (a Set of their numbers, or null), from, to (slots) }. */
/* global SAMPLES, QUEUED */
/* exported selectedShare, weigh, weighFunctions, weighMatches, weighAround */

/* The part of a table's row that lies in the selection. */
function selectedShare(selection, table, row) {
	if (selection.threads && !selection.threads.has(table.thread[row]))
		return 0;
	const first = table.first[row], slots = table.more[row] + 1;
	return Math.max(0, Math.min(first + slots, selection.to) - Math.max(first, selection.from)) / slots;
}

/* Gives the weights on and off the CPU, and the numbers of samples and of waits. */
function sumByStack({ stretches, stacks, counters, slots }, selection) {
	const { kind, weight, count, stack } = stretches, wanted = new Uint8Array(SAMPLES + counters.length);
	const running = new Float64Array(stacks.rows), waiting = new Float64Array(stacks.rows);
	const everything = !selection.threads && selection.to - selection.from === slots;
	let samples = 0, waits = 0;
	selection.measure.kinds.forEach((one) => { wanted[one] = 1; });
	for (let i = 0; i < kind.length; i++) {
		const share = wanted[kind[i]] && (everything ? 1 : selectedShare(selection, stretches, i));
		if (share && kind[i] < QUEUED) {
			waiting[stack[i]] += weight[i] * share;
			waits += count[i];
		} else if (share) {
			running[stack[i]] += weight[i] * share;
			samples += count[i];
		}
	}
	return [running, waiting, samples, waits];
}

/* `byStack` has the stacks' own weights; `self`, `total` and `offCpu` are by node. */
function weigh(rec, selection) {
	const { tree } = rec;
	const [running, waiting, samples, waits] = sumByStack(rec, selection);
	const column = () => new Float64Array(tree.size);
	const costs = { byStack: running, self: column(), offCpu: column(), samples, waits };
	for (let stack = 0; stack < running.length; stack++) {
		costs.self[tree.of[stack]] += costs.byStack[stack] += waiting[stack];
		costs.offCpu[tree.of[stack]] += waiting[stack];
	}
	costs.ownOffCpu = costs.offCpu.slice();
	costs.total = costs.self.slice();
	for (let node = tree.size; --node;) {
		costs.total[tree.parent[node]] += costs.total[node];
		costs.offCpu[tree.parent[node]] += costs.offCpu[node];
	}
	costs.whole = costs.total[0];
	return costs;
}

/* A row for each function with a cost. In recursion, only the outermost call counts for its total. */
function weighFunctions({ tree, functions }, costs) {
	const self = new Float64Array(functions.length), total = new Float64Array(functions.length);
	const active = new Uint32Array(functions.length), pending = [tree.child[0]];
	while (pending.length) {
		const node = pending.pop();
		if (node < 0)
			active[tree.fn[-node]]--;
		if (node <= 0)
			continue;
		pending.push(tree.sibling[node]);
		if (!costs.total[node])
			continue;
		self[tree.fn[node]] += costs.self[node];
		if (!active[tree.fn[node]]++)
			total[tree.fn[node]] += costs.total[node];
		pending.push(-node, tree.child[node]);
	}
	return functions.map((described, fn) => ({ ...described, fn, self: self[fn], total: total[fn] }))
		.filter((row) => row.total);
}

/* The weight of the stacks that hold a function for which `matches` is set. */
function weighMatches({ tree }, costs, matches) {
	const inside = new Uint8Array(tree.size);
	let sum = 0;
	for (let node = 1; node < tree.size; node++) {
		inside[node] = inside[tree.parent[node]] || matches[tree.fn[node]];
		if (inside[node])
			sum += costs.self[node];
	}
	return sum;
}

/* A function's callers, callees and lines. A stack counts once for each, however often it holds them. */
function weighAround({ stacks, frames }, costs, fn) {
	const around = { callers: new Map(), callees: new Map(), lines: new Map() };
	const fnAt = (stack) => frames.fn[stacks.frame[stack]];
	/* For each stack, the nearest level at or above it that is in the function, and the level that it calls. */
	const nearest = new Uint32Array(stacks.rows), called = new Uint32Array(stacks.rows);
	const add = (rows, key, stack, facts) => {
		const row = rows.get(key) || rows.set(key, { ...facts, total: 0, self: 0 }).get(key);
		row.total += row.stack === stack ? 0 : costs.byStack[stack];
		row.stack = stack;
		return row;
	};
	for (let stack = 1; stack < stacks.rows; stack++) {
		const caller = stacks.caller[stack];
		nearest[stack] = fnAt(stack) === fn ? stack : nearest[caller];
		called[stack] = fnAt(stack) === fn ? 0 : called[caller] || stack * (nearest[caller] > 0);
		let callee = called[stack];
		for (let level = costs.byStack[stack] && nearest[stack]; level;) {
			const frame = stacks.frame[level], above = stacks.caller[level];
			const place = { file: frames.file[frame], line: frames.line[frame] };
			const row = add(around.lines, place.file * 2 ** 32 + place.line, stack, place);
			row.self += level === stack ? costs.byStack[stack] : 0;
			if (callee)
				add(around.callees, fnAt(callee), stack, { fn: fnAt(callee) });
			if (above)
				add(around.callers, fnAt(above), stack, { fn: fnAt(above) });
			callee = called[above] || level;
			level = nearest[above];
		}
	}
	return around;
}
