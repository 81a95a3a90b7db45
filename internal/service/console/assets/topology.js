// Draws the app's graph: boxes laid out by the browser, and edges between where they fell.

import {byId, el, fill, svg} from './dom.js';
import {plural, rate} from './format.js';
import {inColumn, inLayers} from './layout.js';

const leastLayerWidth = 190;
const laneWidth = 10;
const graph = byId('topology');
const edges = svg('svg', {'aria-hidden': 'true'});
let drawn = '', boxes = [], layers = [], upright = null, routes = () => [];

new ResizeObserver(() => requestAnimationFrame(draw)).observe(graph);

export function showTopology(plan, history) {
  if (drawn !== JSON.stringify(plan)) {
    drawn = JSON.stringify(plan);
    boxes = boxesOf(plan);
    layers = inLayers(boxes);
    upright = null;
  }
  for (const box of boxes) {
    const rates = box.counted.map(([name, field]) => history.rate(name, field));
    box.rate = rates.includes(null) ? null : rates.reduce((a, b) => a + b);
    const lost = ['late', 'dead'].filter(fate => box.kind !== 'topic' && history.rate(box.name, fate) > 0);
    fill(box.rates, el('b', (box.routed && box.rate > 0 ? 'up to ' : '') + rate(box.rate)), lost.map(fate => el(`span.${fate}`, `${rate(history.rate(box.name, fate))} ${fate}`)));
  }
  draw();
}

function boxesOf(plan) {
  const named = new Map(), topics = new Map();
  for (const node of plan.nodes) {
    const from = [...new Set(node.inputs)].map(name => named.get(name));
    const box = {...node, from, counted: [[node.name, node.kind === 'stream' ? 'emitted' : 'read']]};
    named.set(node.name, box);
    for (const output of node.outputs ?? []) {
      if (!topics.has(output.topic)) topics.set(output.topic, {name: output.topic, kind: 'topic', does: [], from: [], counted: []});
      const topic = topics.get(output.topic);
      topic.from = [...new Set([...topic.from, box])];
      topic.does = [...new Set([...topic.does, ...output.does])];
      topic.counted.push(...box.counted);
      topic.routed ||= output.routed; // rows are counted by stream, so its own rate is not known
    }
  }
  const all = [...named.values(), ...topics.values()];
  for (const box of all) {
    const partitions = box.kind !== 'stream' && plan.topics.find(topic => topic.name === (box.topic ?? box.name))?.partitions;
    const facts = [partitions && plural(partitions, 'partition'), box.shuffled && 'shuffle', ...box.does,
      box.rows?.gives === 'changing rows' && 'changing rows'].filter(Boolean);
    box.rates = el('div.rates');
    box.element = el(`div.node.${box.kind}`,
      el('div.title', el('strong', box.name), el('span.kind', box.kind)),
      el('div.muted', facts.join(' · ')),
      box.rates,
      box.from.length > 0 && el('span.inputs', `from ${box.from.map(from => from.name).join(', ')}`));
  }
  return all;
}

function draw() {
  const narrow = graph.clientWidth < leastLayerWidth * layers.length;
  if (narrow !== upright) {
    upright = narrow;
    graph.classList.toggle('upright', upright);
    routes = upright ? layOutColumn() : layOutLayers();
  }
  const paths = routes();
  // Paths are kept, or their dashes would jump at each report.
  while (edges.children.length > paths.length) edges.lastChild.remove();
  paths.forEach(({d, of}, i) => {
    const path = edges.children[i] ?? edges.appendChild(svg('path'));
    path.setAttribute('d', d);
    path.classList.toggle('flows', of.rate > 0);
  });
}

const middle = element => element.offsetTop + element.offsetHeight / 2;
const right = element => element.offsetLeft + element.offsetWidth;

// Each way of laying out returns a function that gives the edges, for where the boxes are then.
function layOutLayers() {
  const slots = layers.flat();
  for (const slot of slots) slot.element = slot.box?.element ?? el('div.crossing');
  graph.replaceChildren(edges, ...layers.map(layer => el('div.layer', layer.map(slot => slot.element))));
  return () => slots.flatMap(slot => slot.from.map(from => {
    const [x1, y1] = [right(from.element), middle(from.element)];
    const [x2, y2] = [slot.element.offsetLeft, middle(slot.element)];
    const across = slot.carries ? `H${right(slot.element)}` : '';
    return {d: `M${x1} ${y1}C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2} ${y2} ${x2} ${y2}${across}`, of: from.box ?? from.carries};
  }));
}

function layOutColumn() {
  const {order, lanes, width} = inColumn(boxes);
  const column = el('div.column', order.map(box => box.element));
  column.style.marginLeft = `min(${(width + 1) * laneWidth}px, 35%)`;
  graph.replaceChildren(edges, column);
  // An edge leaves the lower part of a box, and enters the upper part of another.
  return () => order.flatMap(box => box.from.map(from => {
    const side = column.offsetLeft;
    const x = side - side * (lanes.get(from) + 1) / (width + 1);
    const y1 = from.element.offsetTop + from.element.offsetHeight - 12;
    const y2 = box.element.offsetTop + 16;
    return {d: `M${side} ${y1}Q${x} ${y1} ${x} ${y1 + 10}V${y2 - 10}Q${x} ${y2} ${side} ${y2}`, of: from};
  }));
}
