/* Reads what data.c wrote. Stacks, frames, functions and texts count from 1, and 0 is none. */
/* global baseName */
/* exported WAITING, PREEMPTED, QUEUED, STARTING, SAMPLES, loadRecording */

const [WAITING, PREEMPTED, QUEUED, STARTING, SAMPLES] = [0, 1, 2, 3, 4];

async function expand(base64) {
	const text = atob(base64);
	const packed = new Uint8Array(text.length);
	for (let i = 0; i < text.length; i++)
		packed[i] = text.charCodeAt(i);
	const stream = new Blob([packed]).stream().pipeThrough(new window.DecompressionStream('deflate'));
	return new Uint8Array(await new Response(stream).arrayBuffer());
}

/* Gives a function that reads the next table into one array for each column, from row `first` on. */
function tableReader(bytes, at) {
	function number() {
		let value = 0;
		for (let scale = 1; ; scale *= 128) {
			const byte = bytes[at++];
			value += (byte & 127) * scale;
			if (!(byte & 128))
				return value;
		}
	}
	function fill(column, row) {
		for (let latest = 0; row < column.length;) {
			const stored = number();
			if (stored)
				column[row++] = latest = stored - 1;
			else
				column.fill(latest, row, row += number());
		}
		return column;
	}
	return (types, first = 0) => {
		const table = { rows: number() + first };
		for (const [name, Type] of Object.entries(types))
			table[name] = fill(new Type(table.rows), first);
		return table;
	};
}

/* Stacks that differ only in their lines share a node of the call tree. Node 0 is the root, and a node's
 * number is greater than its caller's. */
function buildTree(rec) {
	const { stacks, frames } = rec;
	const column = () => new Uint32Array(stacks.rows + 1);
	const tree = { size: 1, of: column(), parent: column(), fn: column(), inlined: column(), child: column(), sibling: column() };
	/* A hash table of nodes by caller and function. A Map takes several times as long. */
	const bits = Math.ceil(Math.log2(2 * stacks.rows)), known = new Uint32Array(2 ** bits);
	for (let stack = 0; stack < stacks.rows; stack++) {
		const frame = stacks.frame[stack], fn = frames.fn[frame];
		const parent = stacks.caller[stack] ? tree.of[stacks.caller[stack]] : 0;
		let at = Math.imul(Math.imul(parent, 0x85ebca6b) + fn, 0x9e3779b1) >>> (32 - bits), node;
		while ((node = known[at]) && (tree.parent[node] !== parent || tree.fn[node] !== fn))
			at = (at + 1) % known.length;
		if (!node) {
			known[at] = node = tree.size++;
			tree.parent[node] = parent;
			tree.fn[node] = fn;
			tree.inlined[node] = frames.inlined[frame];
			tree.sibling[node] = tree.child[parent];
			tree.child[parent] = node;
		}
		tree.of[stack] = node;
	}
	return tree;
}

/* A measure sums the stretches of some kinds. */
function listMeasures(rec) {
	const clock = rec.counters.findIndex((counter) => counter.unit === 'time');
	const measures = rec.counters.map(({ name, unit, sampled }, index) =>
		({ id: name, name: index === clock ? 'CPU' : name, unit, sampled, kinds: [SAMPLES + index] }));
	const offCpu = [WAITING, PREEMPTED];
	if (rec.switches)
		measures.push({ id: 'off-cpu', name: 'Waiting', unit: 'time', kinds: offCpu });
	if (rec.switches && clock >= 0)
		measures.push({ id: 'wall', name: 'Wall', unit: 'time', sampled: true, kinds: [SAMPLES + clock, ...offCpu] });
	rec.clockKind = clock < 0 ? -1 : SAMPLES + clock;
	return measures.length ? measures : [{ id: 'on-cpu', name: 'CPU', unit: 'time', kinds: [] }];
}

/* Sets each thread's `states` to the numbers of its own. */
function indexByThread({ threads, states }) {
	threads.forEach((thread, index) => Object.assign(thread, { index, states: [] }));
	states.thread.forEach((thread, i) => threads[thread].states.push(i));
}

async function loadRecording(base64) {
	const bytes = await expand(base64);
	const end = bytes.indexOf(10);
	const rec = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
	const read = tableReader(bytes, end + 1), id = Uint32Array, sum = Float64Array;
	rec.stretches = read({ thread: id, kind: id, use: id, first: id, more: id, weight: sum, count: sum, stack: id });
	rec.states = read({ thread: id, kind: id, inKernel: id, first: id, more: id, weight: sum, count: sum });
	rec.calls = read({ thread: id, use: id, first: id, more: id, calls: sum, failures: sum, total: sum });
	rec.wakeUps = read({ slot: id, waker: id, woken: id });
	rec.stacks = read({ caller: id, frame: id }, 1);
	rec.frames = read({ fn: id, file: id, line: id, inlined: id }, 1);

	/* A caller is stored as its distance. */
	for (let stack = 0; stack < rec.stacks.rows; stack++)
		rec.stacks.caller[stack] = stack - rec.stacks.caller[stack];
	rec.texts.unshift('');
	rec.functions = [['[no stack]', 0, 'unknown'], ...rec.functions].map(([name, module, kind]) =>
		({ name, module: baseName(rec.texts[module]), kind }));
	rec.tree = buildTree(rec);
	rec.measures = listMeasures(rec);
	indexByThread(rec);
	return rec;
}
