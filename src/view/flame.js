// Zoom, search and keyboard for the flame graph that flame.c draws.
'use strict';

(() => {
  const SVG = 'http://www.w3.org/2000/svg';
  const HTML = 'http://www.w3.org/1999/xhtml';
  const LABELLED_PERCENT = 1.5;
  const HINT = 'Click or Enter zooms, arrow keys move, / searches, Esc resets';

  const graph = document.getElementById('frames');
  const header = document.getElementById('header');
  const details = document.getElementById('details');
  const inverted = graph.hasAttribute('data-inverted');
  const headerHeight = header.firstElementChild.height.baseVal.value;

  // Frames come each before those that rest on it, and the first is the whole.
  function readFrames() {
    const all = [];
    const open = [];
    for (const element of graph.children) {
      const [name, figures] = element.firstChild.textContent.split('\n');
      const number = (attribute) => parseFloat(element.getAttribute(attribute));
      const frame = { element, name, figures, left: number('x'), width: number('width'), y: number('y') };
      frame.distance = all.length ? Math.abs(frame.y - all[0].y) : 0;
      while (open.length && open[open.length - 1].distance >= frame.distance) open.pop();
      frame.parent = open[open.length - 1];
      frame.children = [];
      if (frame.parent) frame.parent.children.push(frame);
      open.push(frame);
      all.push(frame);
    }
    return all;
  }

  function add(parent, namespace, tag, attributes, text = '') {
    const element = parent.appendChild(document.createElementNS(namespace, tag));
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    element.textContent = text;
    return element;
  }

  function addControls() {
    const y = document.getElementById('legend').y.baseVal.value - 6;
    const box = add(header, SVG, 'foreignObject', { id: 'controls', width: '99%', height: 26, y });
    const row = add(box, HTML, 'div', {});
    return {
      matched: add(row, HTML, 'span', { id: 'matched' }),
      search: add(row, HTML, 'input', { id: 'search', placeholder: 'Search', 'aria-label': 'Search' }),
      reset: add(row, HTML, 'button', { id: 'reset' }, 'Reset'),
    };
  }

  const frames = readFrames();
  const frameOf = new Map(frames.map((frame) => [frame.element, frame]));
  const controls = addControls();
  let zoomed = frames[0];
  let chosen = null;

  function place(frame, left, width) {
    const { element } = frame;
    element.setAttribute('x', `${left}%`);
    element.setAttribute('width', `${width}%`);
    const label = element.querySelector('text');
    if (width < LABELLED_PERCENT && label) label.remove();
    if (width >= LABELLED_PERCENT && !label) add(element, SVG, 'text', { x: 3, y: 12 }, frame.name);
  }

  function zoom(target) {
    zoomed = target;
    const above = new Set();
    for (let frame = target.parent; frame; frame = frame.parent) above.add(frame);
    const scale = 100 / target.width;
    for (const frame of frames) {
      frame.inside = frame === target || Boolean(frame.parent && frame.parent.inside);
      frame.element.classList.toggle('above', above.has(frame));
      frame.element.classList.toggle('hidden', !frame.inside && !above.has(frame));
      if (frame.inside) place(frame, (frame.left - target.left) * scale, frame.width * scale);
      else if (above.has(frame)) place(frame, 0, 100);
    }
    search();
  }

  // The text is looked for as it stands, and as a regular expression if it is one.
  function matcher(text) {
    const plain = (name) => name.toLowerCase().includes(text.toLowerCase());
    try {
      const pattern = new RegExp(text, 'i');
      return (name) => plain(name) || pattern.test(name);
    } catch (error) {
      return plain;
    }
  }

  // A match that rests on another adds nothing to the share.
  function search() {
    const text = controls.search.value;
    const matches = matcher(text);
    let share = 0;
    let zoomedShare = 0;
    for (const frame of frames) {
      const hit = text !== '' && Boolean(frame.parent) && matches(frame.name);
      const covered = Boolean(frame.parent) && frame.parent.covered;
      frame.covered = hit || covered;
      frame.element.classList.toggle('match', hit);
      if (hit && !covered) share += frame.width;
      if (frame.inside && frame.covered && (frame === zoomed || !covered)) zoomedShare += frame.width;
    }
    const least = graph.hasAttribute('data-pruned') ? 'at least ' : '';
    const ofView = zoomed.parent ? `, ${((100 * zoomedShare) / zoomed.width).toFixed(1)}% of this view` : '';
    controls.matched.textContent = text ? `Matched ${least}${share.toFixed(1)}% of all${ofView}` : '';
  }

  function describe(frame) {
    details.textContent = frame ? `${frame.name}: ${frame.figures}` : HINT;
    details.classList.toggle('hint', !frame);
  }

  function choose(frame) {
    if (chosen) chosen.element.classList.remove('chosen');
    chosen = frame;
    describe(frame);
    if (!frame) return;
    frame.element.classList.add('chosen');
    const lowest = frame.y - headerHeight;
    const highest = frame.y + 2 * frame.element.height.baseVal.value - window.innerHeight;
    window.scrollTo(0, Math.max(highest, Math.min(window.scrollY, lowest)));
  }

  function reset() {
    controls.search.value = '';
    controls.search.blur();
    choose(null);
    zoom(frames[0]);
  }

  const shown = (frame) => !frame.element.classList.contains('hidden');

  function widestChild(frame) {
    return frame.children.filter(shown).sort((a, b) => b.width - a.width)[0];
  }

  function neighbour(frame, step) {
    const level = frames.filter((other) => other.y === frame.y && shown(other));
    return level[level.indexOf(frame) + step];
  }

  const moves = {
    [inverted ? 'ArrowDown' : 'ArrowUp']: widestChild,
    [inverted ? 'ArrowUp' : 'ArrowDown']: (frame) => frame.parent,
    ArrowLeft: (frame) => neighbour(frame, -1),
    ArrowRight: (frame) => neighbour(frame, 1),
  };

  // Returns whether the key was used.
  function press(event) {
    const command = event.ctrlKey || event.metaKey;
    if (event.key === 'Escape') reset();
    else if (event.target === controls.search && event.key === 'Enter') controls.search.blur();
    else if (event.target === controls.search || event.altKey) return false;
    else if (event.key === (command ? 'f' : '/')) controls.search.select();
    else if (event.key === 'Enter' && chosen && event.target !== controls.reset) zoom(chosen);
    else if (event.key in moves) choose(chosen ? moves[event.key](chosen) || chosen : zoomed);
    else return false;
    return true;
  }

  const frameAt = (event) => frameOf.get(event.target.closest('svg'));

  graph.addEventListener('click', (event) => {
    const frame = frameAt(event);
    if (!frame) return;
    controls.reset.blur();
    zoom(frame);
    choose(frame);
  });
  graph.addEventListener('mouseover', (event) => describe(frameAt(event)));
  graph.addEventListener('mouseout', () => describe(chosen));
  controls.search.addEventListener('input', search);
  controls.reset.addEventListener('click', reset);
  window.addEventListener('keydown', (event) => press(event) && event.preventDefault());
  window.addEventListener('scroll', () => header.setAttribute('transform', `translate(0 ${window.scrollY})`));

  document.documentElement.classList.add('live');
  describe(null);
  // A graph that is taller than the window opens at its base.
  if (!inverted) window.addEventListener('load', () => window.scrollTo(0, frames[0].y));
})();
