/* What sonde why found. It is about the whole run, whatever is selected. */
/* global byId, element, wordDuration, baseName, accountBar */
/* exported showVerdict */

const PATH_STATES = {
	user: ['user', 'user'], kernel: ['kernel', 'kernel'], runnable: ['queued', 'queued for a CPU'],
	blocked: ['waiting', 'waiting'], unknown: ['unknown', 'unknown'],
};

function findingPlace({ stacks, frames, functions, texts }, stack, choose) {
	const callersShown = 5, links = [];
	const starts = (level) => /^(start_thread|__libc_start_)/.test(functions[frames.fn[stacks.frame[level]]].name);
	for (; stack && links.length <= 2 * callersShown && !(links.length && starts(stack)); stack = stacks.caller[stack]) {
		const frame = stacks.frame[stack], fn = frames.fn[frame];
		const line = !links.length && frames.line[frame] ? ` (${baseName(texts[frames.file[frame]])}:${frames.line[frame]})` : '';
		links.push(element('button', { className: 'link', onclick: () => choose(fn) }, functions[fn].name + line), ' < ');
	}
	return element('p', { className: 'code' }, ...links.slice(0, -1), stack && !starts(stack) ? ' < …' : '');
}

function findingItem(rec, finding, index, choose) {
	return element('li', {},
		element('div', {},
			element('span', { className: 'share' }, `${Math.round(100 * finding.share)}%`),
			element('span', { className: 'faint' }, wordDuration(finding.seconds * 1e9))),
		element('div', {},
			element('p', { className: 'summary' }, finding.summary, element('span', { className: 'cause faint' }, finding.cause)),
			findingPlace(rec, rec.places[index], choose),
			...finding.details.map((detail) => element('p', {}, detail)),
			element('p', {}, finding.advice),
			element('p', { className: 'faint' }, 'Look closer: ', element('code', {}, finding.next))));
}

/* `choose` is given a function that was clicked. */
function showVerdict(rec, choose) {
	const { verdict } = rec, time = (seconds) => wordDuration(seconds * 1e9);
	byId('verdict').hidden = false;
	byId('headline').textContent = rec.headline;
	byId('path-account').append(...accountBar('The critical path of the whole run',
		verdict.account.map(({ state, seconds }) => [...PATH_STATES[state], seconds * 1e9])));
	byId('findings').append(...verdict.findings.map((finding, index) => findingItem(rec, finding, index, choose)));
	byId('remainder').textContent = [
		verdict.findings.length ? '' : 'No cause was found: the run was too short for samples to say more.',
		`Smaller causes: ${time(verdict.minor_seconds)}. Not explained: ${time(verdict.unexplained_seconds)}.`,
		verdict.cost ? `Watching cost its threads ${time(verdict.cost.probe_seconds + verdict.cost.displaced_seconds)}.` : '',
	].join(' ');
}
