// Shows the record counts, and their totals in the header.

import {byId, el, fill, table} from './dom.js';
import {bytes, count, rate} from './format.js';

const always = ['read', 'used', 'filtered', 'late', 'dead', 'emitted'];
const ofChanges = ['added', 'replaced', 'withdrawn', 'conflicts'];
const fates = ['read', 'skipped', 'used', 'filtered', 'duplicate', 'late', 'dead', 'added', 'replaced', 'withdrawn', 'emitted', 'conflicts', 'dead_panes', 'withheld'];
const ofSources = ['read', 'skipped', 'dead'];

const sum = numbers => numbers.reduce((a, b) => a + (b ?? 0), 0);
const total = (status, fate) => sum(Object.values(status.counts).map(counts => counts[fate]));

// A join of two streams counts its inputs' rows under its step. With a table, they are the stream's own.
const countedAs = join => join.table ? join.stream : join.step;

export function showCounts(plan, status) {
  const shown = fates.filter(fate => always.includes(fate) || total(status, fate) > 0);
  const joins = status.joins ?? [];
  const heads = [el('span.unseen', 'name'), ...shown.map(fate => fate.replace('_', ' '))];
  const row = (node, name) => [el('th', name), ...shown.map(fate => {
    const n = status.counts[name]?.[fate] ?? 0;
    return el(`td.${n ? fate : 'muted'}`, applies(fate, node, name) ? count(n) : '');
  }), joins.length > 0 && waitingCell(joins.find(join => countedAs(join) === name))];
  const rows = plan.nodes.flatMap(node => [...node.counted ?? [], node.name].map(name => row(node, name)));
  fill(byId('counts'), table(joins.length ? [...heads, 'waiting'] : heads, rows));
}

function applies(fate, node, name) {
  if (node.kind !== 'stream') return ofSources.includes(fate);
  if (ofChanges.includes(fate)) return name === node.name && node.rows.gives !== 'events';
  return fate !== 'read' && fate !== 'skipped';
}

function waitingCell(join) {
  if (!join) return el('td');
  return el(join.waiting ? 'td' : 'td.muted', join.waiting == null ? 'unknown' : count(join.waiting));
}

export function showTotals(status, history) {
  const inputs = [...status.sources ?? [], ...status.tables ?? []];
  const rates = inputs.map(input => history.rate(input.name, 'read'));
  const totals = {
    input: rate(rates.includes(null) ? null : sum(rates)),
    lag: count(sum(inputs.flatMap(input => input.partitions.map(p => p.lag)))),
    late: count(total(status, 'late')),
    dead: count(total(status, 'dead') + total(status, 'dead_panes')),
    state: bytes(status.state_bytes),
  };
  fill(byId('totals'), Object.entries(totals).map(([name, value]) => el('div', el('dt', name), el('dd', value))));
}
