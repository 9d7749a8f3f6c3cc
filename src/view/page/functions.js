/* The table of functions, and the callers, callees and lines of the chosen one. */
/* global byId, baseName, wordAmount, wordPercent, weighFunctions, weighAround, Table */
/* exported Functions */

class Functions {
	constructor(rec) {
		this.rec = rec;
		this.chosen = rec.places && rec.frames.fn[rec.stacks.frame[rec.places[0]]];
		const choose = (row) => this.choose(row.fn);
		const share = (title, key) => ({
			title, width: '5.2em', value: (row) => row[key], share: (row) => row[key] / this.costs.whole,
			text: (row) => row[key] ? wordPercent(row[key], this.costs.whole) : '',
		});
		const amount = (title, key) => ({
			title, minor: true, width: '7.6em', value: (row) => row[key], text: (row) => row[key] ? wordAmount(row[key], this.unit) : '',
		});
		const name = (title) => ({ title, className: 'code', text: (row) => rec.functions[row.fn].name });
		const module = { title: 'Module', minor: true, width: '18%', className: 'faint', text: (row) => rec.functions[row.fn].module };
		const neighbours = (id, title) =>
			new Table(id, { columns: [share('Total', 'total'), amount('Amount', 'total'), name(title), module], order: 0, limit: 6, choose });

		this.table = new Table('functions', {
			columns: [share('Self', 'self'), share('Total', 'total'), amount('Self amount', 'self'), name('Function'), module],
			order: 0, limit: 16, choose,
		});
		this.callers = neighbours('callers', 'Called by');
		this.callees = neighbours('callees', 'Calls');
		this.lines = new Table('lines', {
			columns: [
				share('Self', 'self'), share('Total', 'total'),
				{ title: 'Line', keepsEnd: true, width: '24%', className: 'faint', text: (row) => `${baseName(rec.texts[row.file])}:${row.line}` },
				{ title: 'Source', className: 'code', text: (row) => (rec.source || {})[`${rec.texts[row.file]}:${row.line}`] || '' },
			],
			order: 1, limit: 8,
		});
	}

	choose(fn) {
		this.chosen = fn;
		this.showChosen(fn);
	}

	showChosen(fn) {
		const { callers, callees, lines } = weighAround(this.rec, this.costs, fn);
		const placed = [...lines.values()].filter((row) => row.line);
		byId('function-name').textContent = this.rec.functions[fn].name;
		byId('lines').hidden = !placed.length;
		this.lines.show(placed);
		this.callers.show([...callers.values()]);
		this.callees.show([...callees.values()]);
		this.table.mark((row) => row.fn === fn);
	}

	/* `matches` is by function, or null. Until one is chosen, the first is shown. */
	narrow(matches) {
		this.table.show(this.rows.filter((row) => !matches || matches[row.fn]));
		const shown = this.rows.find((row) => row.fn === this.chosen) || this.table.rows[0];
		byId('function').hidden = !shown;
		if (shown)
			this.showChosen(shown.fn);
	}

	/* Call `narrow` next. */
	weigh(costs, unit) {
		Object.assign(this, { costs, unit, rows: weighFunctions(this.rec, costs) });
	}
}
