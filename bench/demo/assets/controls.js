// The demo's panel: its buttons, the last recovery and the running audit.

import {ask, poll} from '../../assets/api.js';
import {el, fill} from '../../assets/dom.js';
import {count} from '../../assets/format.js';

const named = (id, element) => Object.assign(element, {id});
const kill = named('kill', el('button', 'SIGKILL the worker'));
const wipe = named('wipe', el('button', 'SIGKILL and wipe its disk'));
const stall = named('stall', el('button', 'Stall a partition'));
const [doing, recovery, audit] = ['doing', 'recovery', 'audit'].map(id => named(id, el('div')));
let state = null, asked = 0;

doing.role = 'status';
document.head.append(Object.assign(el('link'), {rel: 'stylesheet', href: 'demo/assets/controls.css'}));
document.querySelector('main').prepend(named('demo', el('section.wide',
  el('div', el('h2', 'Break it', el('small', 'these buttons exist only in the demo')), el('div.buttons', kill, wipe, stall), doing),
  el('div', el('h2', 'Last recovery'), recovery),
  el('div', el('h2', 'Running audit', el('small', 'recomputed from the input')), audit))));

kill.addEventListener('click', () => update('kill', 'POST'));
wipe.addEventListener('click', () => update('wipe', 'POST'));
stall.addEventListener('click', () => update(state?.stalled ? 'resume' : 'stall', 'POST'));
poll(400, () => update('state', 'GET'));

async function update(route, method) {
  const turn = ++asked;
  try {
    const answer = await ask(`demo/${route}`, {method});
    if (turn === asked) show(state = answer);
  } catch (refusal) {
    fill(doing, el('span.bad', refusal.status ? refusal.message : 'The demo has ended.'));
  }
}

function show({worker, partition, stalled, feed_ended: ended, audit: last}) {
  // A disabled button would lose the keyboard's focus.
  kill.ariaDisabled = wipe.ariaDisabled = worker.phase === 'down';
  fill(stall, `${stalled ? 'Resume' : 'Stall'} partition ${partition}`);
  fill(doing,
    worker.phase === 'down' ? el('span.bad', 'The worker is dead. It is started again after 2 seconds.') :
    ended ? el('span.warn', 'The orders stop after an hour. Start the demo again for more.') :
    worker.phase === 'starting' ? el('span.warn', 'The worker is starting.') :
    stalled ? el('span.warn', `The producer of partition ${partition} is stuck until you resume it.`) :
    el('span.muted', 'The worker is committing.'));
  fill(recovery, worker.recovery ?
    [el('div.figure', `${count(worker.recovery.ms)} ms`), el('div.muted', `from start to first commit, ${worker.recovery.wiped ? 'with no disk' : 'with its disk'}`)] :
    [el('div.figure.muted', '–'), el('div.muted', 'kill the worker to measure it')]);
  fill(audit, describeAudit(last));
}

function describeAudit(last) {
  if (!last || last.verdict === 'inconclusive') return [el('div.figure.muted', 'No verdict yet'), el('div.muted', last?.reason)];
  const exact = last.verdict === 'exact', kills = `${last.kills} kill${last.kills === 1 ? '' : 's'}`;
  return [
    el(`div.figure.${exact ? 'good' : 'bad'}`, exact ? `Exactly once, after ${kills}` : 'Not exact'),
    el('div.muted', exact ? `${count(last.exact)} of ${count(last.expected)} results exact; ${last.duplicated} duplicated, ${last.wrong} wrong, ${last.missing} missing` : last.reason),
  ];
}
