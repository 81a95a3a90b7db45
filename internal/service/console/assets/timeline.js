// Draws each partition's watermark, and each stream's windows and cuts, on one axis of event time.

import {byId, el, fill} from './dom.js';
import {clock, count, day, duration, instant, moment, partitionName} from './format.js';

const partitionsListed = 12;
const tickWidth = 110;
const tickSteps = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400].map(seconds => seconds * 1000);

// Tables have watermarks only in a consistent app.
const hasWatermarks = input => input.partitions.some(p => p.watermark);
const timedInputs = status => [...status.sources ?? [], ...status.tables ?? []].filter(hasWatermarks);

export function showTimeline(status) {
  const axis = axisOf(status);
  const rows = [
    ...timedInputs(status).flatMap(source => sourceRows(source, status, axis)),
    ...status.windows.map(windows => windowRow(windows, status, axis)),
    ...(status.cuts ?? []).map(cut => cutRow(cut, axis)),
  ];
  const untimed = (status.tables ?? []).filter(table => !hasWatermarks(table));
  fill(byId('timeline'), axis && row('axis', day(axis.front), ticks(axis), ''), rows, untimed.map(tableRow));
}

// axisOf covers every watermark, with room for a few of the shortest windows. It is null if there is no watermark.
function axisOf(status) {
  const partitions = timedInputs(status).flatMap(source => source.partitions).filter(p => instant(p.watermark) != null);
  const marks = partitions.map(p => instant(p.watermark));
  if (!marks.length) return null;
  const times = [...marks, ...partitions.map(p => instant(p.highest)), ...status.steps.map(step => instant(step.watermark))].filter(ms => ms != null);
  const steps = status.windows.filter(w => w.near.length > 1).map(w => instant(w.near[1].end) - instant(w.near[0].end));
  const [low, high] = [Math.min(...times), Math.max(...times)];
  const margin = Math.max(steps.length ? Math.min(...steps) : 10000, (high - low) / 10);
  // The ends move in whole steps, so that it is the marks that are seen to move.
  const start = (Math.floor(low / margin) - 2) * margin, end = (Math.floor(high / margin) + 1.5) * margin;
  return {start, end, front: Math.max(...marks), percent: ms => Math.min(Math.max((ms - start) / (end - start), 0), 1) * 100};
}

function place(element, axis, from, to) {
  element.style.left = `${axis.percent(from)}%`;
  if (to != null) element.style.width = `${axis.percent(to) - axis.percent(from)}%`;
  return element;
}

const row = (kind, name, track, facts) => el(`div.row.${kind}`, el('div.name', name), el('div.track', track), el('div.facts', facts));

function sourceRows(source, status, axis) {
  const holds = p => [...status.steps, ...status.cuts ?? []].some(step => !step.held_by?.quiet && step.held_by?.source === source.name && partitionName(step.held_by) === partitionName(p));
  const order = p => holds(p) ? -Number.MAX_VALUE : instant(p.watermark) ?? Number.MIN_SAFE_INTEGER;
  const all = byId('timeline').classList.contains('all');
  const listed = new Set(source.partitions.toSorted((a, b) => order(a) - order(b)).slice(0, all ? Infinity : partitionsListed));
  const rows = source.partitions.filter(p => listed.has(p)).map(p => partitionRow(source, p, holds(p), axis));
  if (source.partitions.length > partitionsListed) byId('all-partitions').hidden = false;
  if (listed.size < source.partitions.length) rows.push(row('note', source.name, `and ${source.partitions.length - listed.size} partitions that are further on`, ''));
  return rows;
}

function partitionRow(source, p, slowest, axis) {
  const mark = instant(p.watermark), highest = instant(p.highest);
  const name = [`${source.name} ${partitionName(p)}`, slowest && el('span.tag.warn', 'slowest'), p.idle && el('span.tag', 'idle')];
  const kind = slowest ? 'partition.slowest' : 'partition', lag = `lag ${count(p.lag)}`;
  if (mark == null) return row(`${kind}.note`, name, p.watermark === 'end' ? 'finished' : 'no watermark yet', lag);
  const track = [place(el('i.passed'), axis, axis.start, mark), highest > mark && place(el('i.ahead'), axis, mark, highest), place(el('i.mark'), axis, mark)];
  return row(kind, name, track, [el('b', moment(mark, axis.front)), mark < axis.front && ` · ${duration(axis.front - mark)} behind`, ` · ${lag}`]);
}

function windowRow(windows, status, axis) {
  const watermark = status.steps.find(step => step.name === windows.stream).watermark, mark = instant(watermark);
  const joined = status.joins?.some(join => join.holds?.includes(windows.stream));
  const name = [windows.stream, el('span.muted', windows.window), joined && el('span.tag', 'behind a join')];
  if (mark == null || !axis) return row('windows.note', name, watermark === 'end' ? 'every window is closed' : 'no window can close yet', '');
  const line = place(el('i.line'), axis, mark);
  const open = windows.near.filter(w => w.state === 'open');
  if (!open.length) {
    return row('windows', name, [place(el('i.window.closed'), axis, axis.start, mark), place(el('i.window.open'), axis, mark, axis.end), line],
      ['closed up to ', el('b', moment(mark, axis.front))]);
  }
  // Windows that overlap are each drawn from the end of the one before.
  const cells = windows.near.map((w, i) => {
    const from = Math.max(instant(w.start), i ? instant(windows.near[i - 1].end) : -Infinity), to = instant(w.end);
    if (to <= axis.start || from >= axis.end) return null;
    const cell = place(el(`i.window.${w.state}`, el('span', w.state)), axis, from, to);
    cell.title = `${w.start} to ${w.end}: ${w.state}`;
    return cell;
  });
  return row('windows', name, [...cells, line], [el('b', `${open.length}${windows.more_open ? '+' : ''} open`), ` · next closes at ${moment(instant(open[0].end), axis.front)}`]);
}

function cutRow(cut, axis) {
  const name = [cut.stream, el('span.muted', 'cuts')], at = instant(cut.complete);
  if (at == null || !axis) return row('cuts.note', name, cut.complete === 'end' ? 'every cut is published' : 'no cut is complete yet', '');
  return row('cuts', name, [place(el('i.window.closed'), axis, axis.start, at), place(el('i.line'), axis, at)],
    ['complete as of ', el('b', moment(at, axis.front))]);
}

function tableRow(table) {
  const lag = table.partitions.reduce((sum, p) => sum + p.lag, 0);
  return row('note', [table.name, el('span.muted', 'table')], lag ? 'has unread versions' : 'read to its end', `lag ${count(lag)}`);
}

function ticks(axis) {
  const width = byId('timeline').querySelector('.track')?.clientWidth ?? byId('timeline').clientWidth / 2;
  const least = (axis.end - axis.start) / Math.max(width / tickWidth, 2);
  const step = tickSteps.find(size => size >= least) ?? Math.ceil(least / 864e5) * 864e5;
  const marks = [];
  for (let at = Math.ceil(axis.start / step) * step; at < axis.end; at += step) {
    if (axis.percent(at) > 4 && axis.percent(at) < 96) marks.push(place(el('span.tick', at % 864e5 ? clock(at) : day(at)), axis, at));
  }
  return marks;
}
