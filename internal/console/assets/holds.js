// Says what the windows wait for.

import {byId, el, fill, prose} from './dom.js';

// A partition with less unread than this many seconds of its reading is keeping up.
const keepingUp = 2;

const partitionOf = (status, holder) => status.sources.find(source => source.name === holder.source)?.partitions[holder.partition];

export function showHolds(status, history) {
  const holders = Map.groupBy(status.steps.filter(step => step.held_by), step => `${step.held_by.source} partition ${step.held_by.partition}`);
  const lines = [...holders].map(([name, steps]) => describeHolder(name, steps, status, history));
  for (const step of status.steps) {
    if (step.held_by_run) {
      lines.push(el('p.hold', el('strong', step.name), ` waits for an unfinished run of ${step.held_by_run}, which only more records of that group or a flush can end.`));
    }
    if (step.awaits?.step === step.name) {
      lines.push(el('p.hold', el('strong', `Rows of ${step.name} wait for the table ${step.awaits.table}`), ': ', prose(step.awaits.why), '.'));
    }
  }
  fill(byId('holds'), lines);
}

function describeHolder(name, steps, status, history) {
  const holder = steps[0].held_by, held = steps.map(step => step.name).join(', ');
  const moving = history.moving(report => partitionOf(report, holder)?.watermark);
  if (moving && partitionOf(status, holder).lag <= keepingUp * history.rate(holder.source, 'read')) {
    return el('p.hold', el('strong', `${name} is the slowest`), `. It is moving, and sets the pace of ${held}.`);
  }
  return el(moving === false ? 'p.hold.stuck' : 'p.hold', el('strong', `${name} holds back ${held}`), ': ', prose(holder.why), '.');
}
