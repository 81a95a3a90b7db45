// Says what the windows and cuts wait for, and what can be done about it.

import {byId, el, fill, prose} from './dom.js';
import {names, partitionName, plural} from './format.js';

// The paces at which a watermark that moves is no cause for concern. A partition with no lag has none.
const healthy = [undefined, 'keeping_up', 'unknown'];

const isSame = (a, b) => partitionName(a) === partitionName(b);

const inputsOf = status => [...status.sources ?? [], ...status.tables ?? []];

const partitionOf = (status, holder) =>
  inputsOf(status).find(source => source.name === holder.source)?.partitions.find(p => isSame(p, holder));

const advise = advice => advice && el('span.advice', prose(advice), '.');

export function showHolds(status, history) {
  const cuts = (status.cuts ?? []).map(cut => ({name: `the cuts of ${cut.stream}`, held_by: cut.held_by}));
  const held = [...cuts, ...status.steps.filter(step => !step.only_cuts)].filter(step => step.held_by);
  const byHolder = Map.groupBy(held, step => `${step.held_by.source} partition ${partitionName(step.held_by)}`);
  fill(byId('holds'),
    [...byHolder].map(([name, steps]) => describeHolder(name, steps, status, history)),
    status.steps.filter(step => step.held_by_run).map(describeRun),
    status.flushed ? [] : (status.joins ?? []).map(join => describeJoin(join, status)),
    inputsOf(status).map(input => describeIdle(input, status)));
}

function describeHolder(name, steps, status, history) {
  const holder = steps[0].held_by;
  const held = names(steps.map(step => step.name));
  const pace = partitionOf(status, holder).pace;
  const moving = history.moving(report => partitionOf(report, holder)?.watermark);
  if (moving && healthy.includes(pace)) {
    return el('p.hold', el('strong', `${name} is the slowest`), `. It is moving, and sets the pace of ${held}.`);
  }
  const stuck = moving === false;
  const line = stuck ? 'p.hold.stuck' : 'p.hold';
  if (stuck && healthy.includes(pace) && history.moving(report => partitionOf(report, holder)?.offset)) {
    return el(line, el('strong', `${name} holds back ${held}`), ': its records are being read, but none has a later time.',
      advise("Check the dead records, its producer's clock, and the source's `time.from`"));
  }
  const title = holder.quiet ? `Only a later record can move ${held}` : `${name} holds back ${held}`;
  return el(line, el('strong', title), ': ', prose(holder.why), '.', advise(holder.advice));
}

function describeRun(step) {
  return el('p.hold', el('strong', step.name),
    ` waits for an unfinished run of ${step.held_by_run}, which only more records of that group or a flush can end.`);
}

function describeJoin(join, status) {
  if (join.table) {
    const wait = status.steps.find(step => step.name === join.step)?.awaits;
    if (wait?.step !== join.step) return null;
    const rows = join.waiting ? `${plural(join.waiting, 'row')} of ${join.stream}` : `Rows of ${join.stream}`;
    const title = `${rows} ${join.waiting === 1 ? 'waits' : 'wait'} for the table ${join.table}`;
    const behind = status.steps.filter(step => step.awaits?.step === join.step && step.name !== join.step);
    const holds = behind.length > 0 && ` That holds back ${names(behind.map(step => step.name))}.`;
    return el('p.hold', el('strong', title), ': ', prose(wait.why), '.', holds, advise(wait.advice));
  }
  const waiting = join.waiting > 0 && ` ${plural(join.waiting, 'row waits', 'rows wait')} in it for a match.`;
  if (!join.hold) return waiting && el('p.hold', el('strong', `The join of ${join.stream}`), '.', waiting);
  const title = join.holds ?
    `The join of ${join.stream} holds back the windows of ${names(join.holds)} by ${join.hold}` :
    `The join of ${join.stream} stays ${join.hold} behind its inputs`;
  return el('p.hold', el('strong', title), ', as its rows may still match.', waiting);
}

function describeIdle(source, status) {
  const idle = source.partitions.filter(p => p.idle).map(partitionName);
  if (!idle.length) return null;
  const [subject, they] = idle.length === 1 ? [`partition ${idle[0]} is`, 'it'] : [`partitions ${names(idle)} are`, 'them'];
  return el('p.hold', el('strong', `${source.name} ${subject} idle`),
    '.', status.cuts && ` Cuts pass without ${they}, and a record that then comes for a published cut goes into a later one.`,
    (!status.cuts || status.windows.length > 0) && ` Windows close without ${they}, and a record that then comes for a closed window is late.`);
}
