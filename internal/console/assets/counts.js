// Shows the record counts, and their totals in the header.

import {byId, el, fill, table} from './dom.js';
import {bytes, count, rate} from './format.js';

const always = ['read', 'used', 'filtered', 'late', 'dead', 'emitted'];
const fates = ['read', 'skipped', 'used', 'filtered', 'duplicate', 'late', 'dead', 'emitted', 'dead_panes', 'withheld'];
const ofSources = ['read', 'skipped', 'dead'];

const sum = numbers => numbers.reduce((a, b) => a + (b ?? 0), 0);
const total = (status, fate) => sum(Object.values(status.counts).map(counts => counts[fate]));

export function showCounts(plan, status) {
  const shown = fates.filter(fate => always.includes(fate) || total(status, fate) > 0);
  const rows = plan.nodes.flatMap(node => [`${node.name}.join`, node.name].filter(name => name === node.name || status.counts[name]).map(name => [
    el('th', name),
    ...shown.map(fate => {
      const n = status.counts[name]?.[fate] ?? 0;
      const applies = node.kind === 'stream' ? fate !== 'read' && fate !== 'skipped' : ofSources.includes(fate);
      return el(`td.${n ? fate : 'muted'}`, applies ? count(n) : '');
    }),
  ]));
  fill(byId('counts'), table([el('span.unseen', 'name'), ...shown.map(fate => fate.replace('_', ' '))], rows));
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
