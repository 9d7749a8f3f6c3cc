/* System calls, and the files, sockets and pipes that they worked on. */
/* global byId, wordAmount, selectedShare, WAITING, Table */
/* exported Calls */

function callsColumn(title, key, unit, minor) {
	return { title, minor, width: '6.2em', value: (row) => row[key], text: (row) => row[key] >= 0.5 ? wordAmount(row[key], unit) : '' };
}

class Calls {
	constructor(rec) {
		this.rec = rec;
		const count = callsColumn('Calls', 'calls', 'count'), waiting = callsColumn('Waiting', 'waiting', 'time');
		const name = (title, keepsEnd) => ({ title, keepsEnd, className: 'code', text: (row) => row.name });
		this.calls = new Table('calls', {
			columns: [name('Call'), count, callsColumn('Failed', 'failures', 'count', true), callsColumn('CPU', 'cpu', 'time', true), waiting],
			order: 4, limit: 12,
		});
		this.files = new Table('files', {
			columns: [name('File, socket or pipe', true), count, callsColumn('Read', 'read', 'bytes', true),
				callsColumn('Written', 'written', 'bytes', true), waiting],
			order: 4, limit: 12,
		});
	}

	/* A row for each use. */
	weigh(selection) {
		const { calls, stretches, uses, clockKind } = this.rec;
		const rows = uses.map(() => ({ calls: 0, failures: 0, cpu: 0, waiting: 0, read: 0, written: 0 }));
		for (let i = 0; i < calls.rows; i++) {
			const share = selectedShare(selection, calls, i), row = rows[calls.use[i]], { moves } = uses[calls.use[i]];
			row.calls += calls.calls[i] * share;
			row.failures += calls.failures[i] * share;
			if (moves)
				row[moves] += calls.total[i] * share;
		}
		for (let i = 0; i < stretches.rows; i++) {
			const key = stretches.use[i] && (stretches.kind[i] === WAITING ? 'waiting' : stretches.kind[i] === clockKind && 'cpu');
			if (key)
				rows[stretches.use[i]][key] += stretches.weight[i] * selectedShare(selection, stretches, i);
		}
		return rows;
	}

	gather(rows, nameOf) {
		const gathered = new Map();
		rows.forEach((row, use) => {
			const name = nameOf(this.rec.uses[use]);
			if (!name || (row.calls < 0.5 && !row.cpu && !row.waiting))
				return;
			const sum = gathered.get(name) || gathered.set(name, { name }).get(name);
			for (const key of Object.keys(row))
				sum[key] = (sum[key] || 0) + row[key];
		});
		return [...gathered.values()].sort((a, b) => b.calls - a.calls);
	}

	show(selection) {
		const rows = this.weigh(selection);
		this.calls.show(this.gather(rows, (use) => use.call));
		this.files.show(this.gather(rows, (use) => !use.isLock && use.object));
		byId('system-note').textContent = selection.from > 0 || selection.to < this.rec.slots
			? 'Calls are counted four times a second, so the counts for a chosen time are estimates. CPU time is sampled.'
			: 'Calls are counted when they return. CPU time is sampled.';
	}
}
