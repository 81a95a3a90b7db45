// Looks up one key's committed state.

import {ask} from './api.js';
import {byId, el, fill, table} from './dom.js';

const form = byId('lookup'), choice = byId('lookup-node'), found = byId('found');
let nodes = null, asked = 0;

choice.addEventListener('change', showKeyFields);
form.addEventListener('submit', event => {
  event.preventDefault();
  lookUp();
});

export function offerLookups(plan) {
  const keyed = plan.nodes.filter(node => node.key);
  if (JSON.stringify(keyed) === JSON.stringify(nodes)) return;
  nodes = keyed;
  form.hidden = !nodes.length;
  choice.replaceChildren(...nodes.map(node => el('option', node.name)));
  if (nodes.length) showKeyFields();
  else fill(found, el('p.muted', 'This app has no state that can be looked up by key.'));
}

function showKeyFields() {
  asked++;
  byId('lookup-key').replaceChildren(...nodes[choice.selectedIndex].key.map(name =>
    el('label', name, Object.assign(el('input'), {required: true, autocomplete: 'off', spellcheck: false}))));
  fill(found, el('p.muted', 'Type text as it is. 7, true and null are JSON values; "7" is text.'));
}

// asJSON passes on what was typed, so that a long number keeps its digits.
function asJSON(typed) {
  try {
    JSON.parse(typed);
    return typed;
  } catch {
    return JSON.stringify(typed);
  }
}

const keepDigits = text => JSON.parse(text, (_, value, context) => typeof value === 'number' && JSON.rawJSON ? JSON.rawJSON(context.source) : value);

async function lookUp() {
  const node = nodes[choice.selectedIndex], turn = ++asked;
  const key = `[${[...form.querySelectorAll('input')].map(input => asJSON(input.value)).join(',')}]`;
  let shown;
  try {
    const path = `api/v1/${node.kind}s/${encodeURIComponent(node.name)}/state?key=${encodeURIComponent(key)}`;
    shown = describe(await ask(path, {guarded: true, parse: keepDigits}));
  } catch (refusal) {
    shown = el('p.dead', refusal.status === 401 ? 'Enter the token above, and look again.' : refusal.message);
  }
  if (turn === asked) fill(found, shown);
}

function describe({rows, partition, truncated}) {
  if (!rows.length) return el('p.muted', 'No state is held for this key. Its windows may all be closed.');
  const columns = [...new Set(rows.flatMap(row => Object.keys(row)))];
  const cell = value => el('td', typeof value === 'string' ? value : JSON.stringify(value));
  return [table(columns, rows.map(row => columns.map(name => cell(row[name])))), el('p.muted', `From partition ${JSON.stringify(partition)}.${truncated ? ' There are more rows than are shown.' : ''}`)];
}
