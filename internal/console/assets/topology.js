// Draws the app's graph: boxes laid out by the browser, and edges between where they fell.

import {byId, el, fill, svg} from './dom.js';
import {rate} from './format.js';

const leastLayerWidth = 190;
const graph = byId('topology');
const edges = svg('svg', {'aria-hidden': 'true'});
let drawn = '', boxes = [];

new ResizeObserver(() => requestAnimationFrame(drawEdges)).observe(graph);

export function showTopology(plan, history) {
  if (drawn !== JSON.stringify(plan)) {
    drawn = JSON.stringify(plan);
    layOut(plan);
  }
  for (const box of boxes) {
    const rates = box.counted.map(([name, field]) => history.rate(name, field));
    box.rate = rates.includes(null) ? null : rates.reduce((a, b) => a + b);
    const lost = ['late', 'dead'].filter(fate => box.kind !== 'topic' && history.rate(box.name, fate) > 0);
    fill(box.rates, el('b', rate(box.rate)), lost.map(fate => el(`span.${fate}`, `${rate(history.rate(box.name, fate))} ${fate}`)));
  }
  drawEdges();
}

function layOut(plan) {
  const named = new Map(), topics = new Map();
  for (const node of plan.nodes) {
    const box = {...node, from: node.inputs.map(name => named.get(name)), counted: [[node.name, node.kind === 'stream' ? 'emitted' : 'read']]};
    named.set(node.name, box);
    if (node.kind !== 'stream' || !node.topic) continue;
    if (!topics.has(node.topic)) topics.set(node.topic, {name: node.topic, kind: 'topic', does: [], from: [], counted: []});
    topics.get(node.topic).from.push(box);
    topics.get(node.topic).counted.push(...box.counted);
  }
  boxes = [...named.values(), ...topics.values()];
  for (const box of boxes) box.depth = Math.max(-1, ...box.from.map(from => from.depth)) + 1;
  // A box stands just before its first reader, which keeps edges short.
  for (const box of boxes.toReversed()) {
    const readers = boxes.filter(other => other.from.includes(box));
    if (readers.length) box.depth = Math.min(...readers.map(reader => reader.depth)) - 1;
  }
  const layers = [];
  for (const box of boxes) {
    const partitions = box.kind !== 'stream' && plan.topics.find(topic => topic.name === (box.topic ?? box.name))?.partitions;
    const facts = [partitions && `${partitions} partition${partitions > 1 ? 's' : ''}`, box.shuffled && 'shuffle', ...box.does].filter(Boolean);
    box.rates = el('div.rates');
    box.element = el(`div.node.${box.kind}`, el('div.title', el('strong', box.name), el('span.kind', box.kind)), el('div.muted', facts.join(' · ')), box.rates,
      box.from.length > 0 && el('span.unseen', `from ${box.from.map(from => from.name).join(' and ')}`));
    (layers[box.depth] ??= el('div.layer')).append(box.element);
  }
  graph.replaceChildren(edges, ...layers.filter(Boolean));
}

function drawEdges() {
  const upright = graph.clientWidth < leastLayerWidth * (graph.children.length - 1);
  graph.classList.toggle('upright', upright);
  const paths = boxes.flatMap(box => box.from.map(from => ({d: curve(from.element, box.element, upright), flows: from.rate > 0})));
  // Paths are kept, or their dashes would jump at each report.
  while (edges.children.length > paths.length) edges.lastChild.remove();
  paths.forEach(({d, flows}, i) => {
    const path = edges.children[i] ?? edges.appendChild(svg('path'));
    path.setAttribute('d', d);
    path.classList.toggle('flows', flows);
  });
}

function curve(from, to, upright) {
  if (upright) {
    const [x1, y1, x2, y2] = [from.offsetLeft + from.offsetWidth / 2, from.offsetTop + from.offsetHeight, to.offsetLeft + to.offsetWidth / 2, to.offsetTop];
    return `M${x1} ${y1}C${x1} ${(y1 + y2) / 2} ${x2} ${(y1 + y2) / 2} ${x2} ${y2}`;
  }
  const [x1, y1, x2, y2] = [from.offsetLeft + from.offsetWidth, from.offsetTop + from.offsetHeight / 2, to.offsetLeft, to.offsetTop + to.offsetHeight / 2];
  return `M${x1} ${y1}C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2} ${y2} ${x2} ${y2}`;
}
