/* The timeline: an overview of the whole run, and a lane for each thread over the selected time. */
/* global byId, pen, colours, fitText, accountBar, wordDuration, wordCount, WAITING, PREEMPTED, STARTING, STATES, laneStates, longestStretch */
/* exported Timeline */

const LANE = 22, AXIS = 22, OVERVIEW = 36, LANES_HEIGHT = 364, WAKE_UPS_DRAWN = 150;

class Timeline {
	/* `select` is given what should change in the selection. */
	constructor(rec, lanes, select) {
		Object.assign(this, { rec, lanes, select, cursor: -1, whole: { from: 0, to: rec.slots } });
		const scroller = this.scroller = byId('lanes-scroll');
		byId('lanes-room').style.height = `${AXIS + lanes.length * LANE}px`;
		byId('path-switch').hidden = !rec.path;
		byId('wake-switch').hidden = !rec.wakeUps.rows;
		scroller.onscroll = byId('show-path').onchange = byId('show-wakes').onchange = () => this.drawLanes();
		scroller.onkeydown = (event) => this.press(event);
		this.allowDragging(byId('overview'), () => this.whole, (range) => this.drawOverview(range));
		this.allowDragging(byId('lanes'), () => this.selection, (range) => this.drawLanes(range));
		byId('lanes').addEventListener('pointermove', (event) => this.describe(this.laneAt(event), event.offsetX));
	}

	get left() { return Math.min(190, Math.floor(this.scroller.clientWidth / 3)); }
	get width() { return this.scroller.clientWidth - this.left; }
	xOf(slot, range) { return this.left + (slot - range.from) * this.width / (range.to - range.from); }
	yOf(lane) { return AXIS + lane * LANE - this.scroller.scrollTop; }
	laneAt(event) { return event.offsetY < AXIS ? -1 : Math.floor((event.offsetY - this.yOf(0)) / LANE); }

	slotAt(x, range) {
		return range.from + Math.min(Math.max((x - this.left) / this.width, 0), 1) * (range.to - range.from);
	}

	allowDragging(canvas, shownRange, preview) {
		let start = null;
		const dragged = ({ offsetX }) => {
			const [from, to] = [Math.min(start, offsetX), Math.max(start, offsetX)].map((x) => this.slotAt(x, shownRange()));
			return Math.abs(offsetX - start) > 3 && to > from ? { from, to } : null;
		};
		canvas.onpointerdown = (event) => {
			start = event.offsetX;
			canvas.setPointerCapture(event.pointerId);
		};
		canvas.onpointermove = (event) => { if (start !== null && dragged(event)) preview(dragged(event)); };
		canvas.onpointerup = (event) => {
			const range = start !== null && dragged(event);
			start = null;
			if (range)
				this.select(range);
			else if (canvas.id === 'lanes' && event.offsetX < this.left)
				this.toggle(this.laneAt(event));
		};
	}

	toggle(lane) {
		if (this.lanes[lane])
			this.select({ lane: this.selection.lane === lane ? -1 : lane });
	}

	press(event) {
		const { from, to } = this.selection, span = to - from;
		const shift = (by) => Math.min(Math.max(by, -from), this.rec.slots - to);
		const move = (by) => this.select({ from: from + shift(by), to: to + shift(by) });
		const zoom = (by) => this.select({ from: from + by, to: to - by });
		const action = {
			ArrowUp: () => this.moveCursor(-1), ArrowDown: () => this.moveCursor(1),
			ArrowLeft: () => move(-Math.ceil(span / 4)), ArrowRight: () => move(Math.ceil(span / 4)),
			'+': () => zoom(span / 4), '=': () => zoom(span / 4), '-': () => zoom(-span / 2),
			Enter: () => this.toggle(this.cursor), Escape: () => this.select({ ...this.whole, lane: -1 }),
		}[event.key];
		if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
			event.preventDefault();
			action();
		}
	}

	reveal(lane) {
		const y = this.yOf(lane);
		this.scroller.scrollTop += Math.min(y - AXIS, 0) + Math.max(y + LANE - this.scroller.clientHeight, 0);
	}

	moveCursor(by) {
		this.cursor = Math.min(Math.max(this.cursor + by, 0), this.lanes.length - 1);
		this.reveal(this.cursor);
		this.describe(this.cursor, 0);
		this.drawLanes();
	}

	wordStretch(i) {
		const { stretches: s, uses, functions, frames, stacks } = this.rec, { call, object } = uses[s.use[i]];
		const place = s.stack[i] ? ` at ${functions[frames.fn[stacks.frame[s.stack[i]]]].name}` : '';
		if (s.kind[i] === STARTING)
			return `new, and queued for its first CPU for ${wordDuration(s.weight[i])}`;
		if (s.kind[i] > PREEMPTED)
			return `sampled${place}`;
		const length = wordDuration(s.weight[i]) + (s.count[i] > 1 ? ` in ${wordCount(s.count[i])} waits` : '');
		return `${s.kind[i] === WAITING ? 'waiting' : 'preempted'} for ${length}${call ? ` in ${call}` : ''}${object ? ` on ${object}` : ''}${place}`;
	}

	/* Over a lane's name, its account of the selected time; elsewhere, what it was doing at that moment. */
	describe(index, x) {
		const lane = this.lanes[index];
		if (!lane)
			return;
		const moment = x >= this.left && lane.threads.length === 1;
		const range = moment ? { from: this.slotAt(x - 1, this.selection), to: this.slotAt(x + 1, this.selection) } : this.selection;
		const stretch = moment ? longestStretch(this.rec, lane.threads[0], range) : -1;
		const account = () => laneStates(this.rec, lane.threads, range, 1)
			.map(([time], state) => time >= 1 && `${STATES[state][1]} ${wordDuration(time)}`).filter(Boolean).join(', ');
		const what = !moment ? account() : stretch >= 0 ? this.wordStretch(stretch) : 'no sample or wait here';
		const when = moment ? ` at ${wordDuration(range.from * this.rec.grain)}` : '';
		byId('timeline-detail').textContent = `${lane.name} ${lane.id}${when}: ${what || 'nothing in this time'}`;
	}

	/* `full` is the amount that fills a column. */
	drawStates(context, states, top, height, full) {
		const colour = colours(), filled = new Float64Array(this.width), left = this.left;
		states.forEach((amounts, state) => {
			context.fillStyle = colour(STATES[state][0]);
			amounts.forEach((amount, x) => {
				const part = Math.min(height * amount / full, height - filled[x]);
				filled[x] += part;
				if (part > 0.01)
					context.fillRect(left + x, top + height - filled[x], 1, part);
			});
		});
	}

	drawOverview(range = this.selection) {
		const context = pen(byId('overview'), OVERVIEW), colour = colours();
		const states = this.activity, left = this.xOf(range.from, this.whole), right = this.xOf(range.to, this.whole);
		context.fillStyle = colour('stripe');
		context.fillRect(this.left, 0, this.width, OVERVIEW);
		this.drawStates(context, states, 2, OVERVIEW - 2, tallest(states));
		context.fillStyle = colour('faint');
		context.fillText('Whole run', 0, OVERVIEW / 2);
		if (range.from <= 0 && range.to >= this.rec.slots)
			return;
		context.fillStyle = colour('card');
		context.globalAlpha = 0.65;
		context.fillRect(this.left, 0, left - this.left, OVERVIEW);
		context.fillRect(right, 0, this.left + this.width - right, OVERVIEW);
		context.globalAlpha = 1;
		context.strokeStyle = colour('accent');
		context.lineWidth = 2;
		context.strokeRect(left, 1, right - left, OVERVIEW - 2);
	}

	drawAxis(context, colour) {
		const { from, to } = this.selection, grain = this.rec.grain / 1e9;
		const least = (to - from) * grain * 90 / this.width, decade = 10 ** Math.floor(Math.log10(least));
		const step = decade * [1, 2, 5, 10].find((factor) => decade * factor >= least);
		const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
		context.fillStyle = colour('card');
		context.fillRect(0, 0, this.scroller.clientWidth, AXIS);
		context.fillStyle = colour('faint');
		for (let tick = Math.ceil(from * grain / step); tick * step < to * grain; tick++) {
			const x = Math.floor(this.xOf(tick * step / grain, this.selection));
			context.fillRect(x, AXIS - 16, 1, 14);
			if (x < this.left + this.width - 50)
				context.fillText(`${(tick * step).toFixed(digits)} s`, x + 4, AXIS - 9);
		}
	}

	drawLane(context, colour, index) {
		const lane = this.lanes[index], y = this.yOf(index), { from, to, threads } = this.selection;
		if (index === this.selection.lane || index === this.cursor) {
			context.fillStyle = colour(index === this.selection.lane ? 'chosen' : 'stripe');
			context.fillRect(0, y, this.scroller.clientWidth, LANE);
		}
		context.globalAlpha = !threads || threads.has(lane.threads[0].index) ? 1 : 0.35;
		const indent = lane.isProcess ? 4 : 18, id = String(lane.id), idWidth = context.measureText(id).width;
		context.fillStyle = colour('faint');
		context.fillText(id, this.left - idWidth - 8, y + LANE / 2);
		context.fillStyle = colour('ink');
		context.fillText(fitText(context, lane.name, this.left - idWidth - indent - 14), indent, y + LANE / 2);
		if (lane.threads.length === 1) {
			const states = laneStates(this.rec, lane.threads, this.selection, this.width);
			const timed = this.rec.switches || this.rec.clockKind >= 0;
			this.drawStates(context, states, y + 3, LANE - 6, timed ? (to - from) * this.rec.grain / this.width : tallest(states));
		} else {
			context.fillStyle = colour('faint');
			context.fillText(`${wordCount(lane.threads.length)} threads`, this.left, y + LANE / 2);
		}
		context.globalAlpha = 1;
	}

	middleOf(thread) { return this.yOf(this.rec.threads[thread].lane) + LANE / 2; }

	drawPath(context, colour) {
		const { from, to } = this.selection, { grain } = this.rec;
		const legs = this.rec.path.filter((leg) => leg.thread >= 0 && leg.to >= from * grain && leg.from <= to * grain);
		const xOf = (time) => this.xOf(Math.min(Math.max(time / grain, from), to), this.selection);
		/* Where the path changes threads at nearly every column, its steps would hide the lanes. */
		const crowded = legs.length > this.width / 6;
		context.strokeStyle = colour('path');
		context.lineWidth = 2;
		context.beginPath();
		for (const leg of legs) {
			context[crowded ? 'moveTo' : 'lineTo'](xOf(leg.from), this.middleOf(leg.thread));
			context.lineTo(xOf(leg.to), this.middleOf(leg.thread));
		}
		context.stroke();
	}

	/* Returns how many there are. */
	drawWakeUps(context, colour) {
		const { slot, waker, woken } = this.rec.wakeUps, { from, to, threads } = this.selection, shown = [];
		slot.forEach((at, i) => {
			if (at >= from && at < to && (!threads || threads.has(waker[i]) || threads.has(woken[i])))
				shown.push(i);
		});
		context.fillStyle = colour('wake');
		for (const i of shown.length <= WAKE_UPS_DRAWN ? shown : []) {
			const x = this.xOf(slot[i] + 0.5, this.selection), start = this.middleOf(waker[i]);
			const down = Math.sign(this.middleOf(woken[i]) - start), end = this.middleOf(woken[i]) - 3 * down;
			context.fillRect(x - 0.5, start, 1, end - start);
			context.fill(new Path2D(`M${x} ${end} l-3.5 ${-7 * down} h7z`));
		}
		return shown.length;
	}

	drawLanes(dragged) {
		const height = Math.min(AXIS + this.lanes.length * LANE, LANES_HEIGHT);
		const context = pen(byId('lanes'), height), colour = colours();
		for (let lane = Math.floor(this.scroller.scrollTop / LANE); this.lanes[lane] && this.yOf(lane) < height; lane++)
			this.drawLane(context, colour, lane);
		if (this.rec.path && byId('show-path').checked)
			this.drawPath(context, colour);
		const wakeUps = byId('show-wakes').checked ? this.drawWakeUps(context, colour) : 0;
		byId('resolution').textContent = `Times are kept to ${wordDuration(this.rec.grain)}.` +
			(wakeUps > WAKE_UPS_DRAWN ? ' There are too many wake-ups to draw: choose a shorter time.' : '');
		this.drawAxis(context, colour);
		if (dragged) {
			const left = this.xOf(dragged.from, this.selection);
			context.fillStyle = colour('accent');
			context.globalAlpha = 0.25;
			context.fillRect(left, 0, this.xOf(dragged.to, this.selection) - left, height);
		}
	}

	show(selection) {
		const { rec } = this, threads = selection.threads ? this.lanes[selection.lane].threads : rec.threads;
		const moved = !this.selection || this.selection.lane !== selection.lane;
		this.selection = selection;
		if (moved || this.activity[0].length !== this.width)
			this.activity = laneStates(rec, threads, this.whole, this.width).slice(0, 3);
		if (rec.switches || rec.clockKind >= 0) {
			const times = laneStates(rec, threads, selection, 1);
			byId('account').replaceChildren(...accountBar(threads.length > 1 ? `Summed over ${wordCount(threads.length)} threads` : 'In this thread',
				STATES.map((state, index) => [...state, Math.round(times[index][0])])));
		}
		if (moved && selection.lane >= 0)
			this.reveal(selection.lane);
		this.drawOverview();
		this.drawLanes();
	}
}

function tallest(states) {
	return states[0].reduce((most, _, x) => Math.max(most, states.reduce((sum, amounts) => sum + amounts[x], 0)), 1);
}
