/* Holds the selection, and shows each change of it in every part of the page. */
/* global byId, element, wordAmount, wordCount, wordDuration, wordPercent, loadRecording, weigh, weighMatches,
   showVerdict, listLanes, Timeline, Flame, Functions, Calls */

class Report {
	constructor(rec) {
		const lanes = listLanes(rec), wanted = (id) => rec.measures.find((measure) => measure.id === id);
		Object.assign(this, { rec, lanes, functions: new Functions(rec), calls: rec.hasCalls && new Calls(rec) });
		this.selection = { from: 0, to: rec.slots, lane: -1, measure: wanted(rec.measure) || wanted(rec.counter) || rec.measures[0] };
		this.timeline = new Timeline(rec, lanes, (change) => this.select(change));
		this.flame = new Flame(rec, (fn) => this.functions.choose(fn));
		this.showRun();
		this.connectControls();
		this.select({});
	}

	showRun() {
		const { rec } = this, date = new Date(rec.date * 1000).toISOString().slice(0, 16).replace('T', ' ');
		const when = [rec.length && wordDuration(rec.length), rec.date && `from ${date} UTC`];
		document.title = `sonde: ${rec.target}`;
		byId('target').textContent = rec.target;
		byId('run').textContent = [when.filter(Boolean).join(' '), rec.kernel && `Linux ${rec.kernel}`,
			rec.cpus && `${rec.cpus} CPU${rec.cpus > 1 ? 's' : ''}`, `sonde ${rec.version}`].filter(Boolean).join(' · ');
		const notes = rec.verdict ? rec.verdict.blind_spots : rec.notes;
		byId('notes').append(...notes.map((note) => element('li', {}, note[0].toUpperCase() + note.slice(1))));
		byId('thread').parentNode.hidden = !rec.hasThreads;
		byId('system').hidden = !rec.hasCalls;
		if (rec.verdict)
			showVerdict(rec, (fn) => {
				this.functions.choose(fn);
				byId('function').scrollIntoView({ block: 'nearest' });
			});
		const { first, more } = rec.states;
		this.timed = rec.hasTimes && first.some((slot, i) => slot !== first[0] || more[i]);
		document.body.classList.toggle('untimed', !this.timed);
		document.querySelector('main').hidden = false;
	}

	connectControls() {
		const { rec } = this, slotOf = (id) => byId(id).value * 1e9 / rec.grain;
		byId('measures').append(...rec.measures.map((measure) => element('label', {},
			element('input', { type: 'radio', name: 'measure', checked: measure === this.selection.measure, onchange: () => this.select({ measure }) }),
			element('span', {}, measure.name))));
		byId('thread').add(new Option('All', -1));
		this.lanes.forEach((lane, index) =>
			byId('thread').add(new Option(`${lane.isProcess ? '' : '\u2003'}${lane.name} ${lane.id}`, index)));
		byId('thread').onchange = (event) => this.select({ lane: Number(event.target.value) });
		byId('from').onchange = () => this.select({ from: slotOf('from') });
		byId('to').onchange = () => this.select({ to: byId('to').value ? slotOf('to') : rec.slots });
		byId('everything').onclick = () => this.select({ from: 0, to: rec.slots, lane: -1 });
		byId('selection').onsubmit = (event) => event.preventDefault();
		byId('search').oninput = () => this.search();
		byId('theme').onclick = () => {
			document.documentElement.classList.toggle('dark');
			this.redraw();
		};
		window.onresize = () => this.redraw();
		document.onkeydown = (event) => {
			if (event.key === '/' && event.target !== byId('search')) {
				event.preventDefault();
				byId('search').focus();
			}
		};
	}

	redraw() {
		if (this.timed)
			this.timeline.show(this.selection);
		this.flame.show(this.costs, this.selection.measure);
	}

	showSelection() {
		const { rec, costs, selection: { from, to, lane, measure } } = this;
		const seconds = (slot) => Number((slot * rec.grain / 1e9).toFixed(to - from > 1e8 / rec.grain ? 3 : 6));
		const counted = (count, what) => count && `${wordCount(count)} ${what}${count === 1 ? '' : 's'}`;
		byId('from').value = seconds(from);
		byId('to').value = seconds(to);
		byId('thread').value = lane;
		byId('everything').disabled = from === 0 && to === rec.slots && lane < 0;
		byId('amount').textContent = costs.whole
			? [wordAmount(costs.whole, measure.unit), measure.sampled && counted(costs.samples, 'sample'), counted(costs.waits, 'wait')].filter(Boolean).join(', ')
			: 'Nothing in this selection';
	}

	select(change) {
		const { rec } = this, selection = this.selection = { ...this.selection, ...change };
		selection.from = Math.min(Math.max(Math.round(selection.from), 0), rec.slots - 1);
		selection.to = Math.min(Math.max(Math.round(selection.to), selection.from + 1), rec.slots);
		selection.threads = selection.lane < 0 ? null : new Set(this.lanes[selection.lane].threads.map((thread) => thread.index));
		this.costs = weigh(rec, selection);
		this.functions.weigh(this.costs, selection.measure.unit);
		this.showSelection();
		this.redraw();
		this.search();
		if (this.calls)
			this.calls.show(selection);
	}

	search() {
		const wanted = byId('search').value.trim().toLowerCase(), { rec, costs } = this;
		const matches = wanted ? rec.functions.map(({ name }) => name.toLowerCase().includes(wanted)) : null;
		byId('matched').textContent = matches ? `Matched ${wordPercent(weighMatches(rec, costs, matches), costs.whole)}` : '';
		this.flame.highlight(matches);
		this.functions.narrow(matches);
	}
}

document.documentElement.classList.toggle('dark', matchMedia('(prefers-color-scheme: dark)').matches);
window.report = loadRecording(byId('data').textContent).then((rec) => new Report(rec), (error) => {
	byId('run').textContent = `The data in this page cannot be read. It may be cut, or this browser too old: ${error}`;
});
