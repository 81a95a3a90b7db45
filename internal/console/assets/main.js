// Polls the instance, and says how it is.

import {ask, onToken, poll} from './api.js';
import {showCounts, showTotals} from './counts.js';
import {byId, fill, prose} from './dom.js';
import {clock} from './format.js';
import {History} from './history.js';
import {showHolds} from './holds.js';
import {offerLookups} from './lookup.js';
import {refreshRejects} from './rejects.js';
import {showTimeline} from './timeline.js';
import {showTopology} from './topology.js';

const history = new History();
let last = null;

async function refresh() {
  let status, plan, unready;
  try {
    [status, plan, unready] = await Promise.all([ask('api/v1/status'), ask('api/v1/plan'), ask('readyz', {parse: () => null}).catch(refusal => refusal)]);
  } catch (refusal) {
    showFailure(refusal);
    return;
  }
  history.add(last = status);
  document.body.classList.remove('stale');
  document.title = `${status.app} · Weir`;
  fill(byId('app'), status.app);
  showHealth(status, unready);
  showTotals(status, history);
  showTopology(plan, history);
  showHolds(status, history);
  showTimeline(status);
  showCounts(plan, status);
  offerLookups(plan);
}

function showFailure(refusal) {
  const age = last ? ` What you see is from ${clock(Date.parse(last.at))} UTC.` : '';
  document.body.classList.add('stale');
  // A proxy answers 502 or 504 for an instance that is down.
  if ([0, 502, 504].includes(refusal.status)) say('bad', 'Down', `The instance is down, or cannot be reached.${age} This page keeps trying.`);
  else say('bad', 'No status', `The instance is up, but cannot read the status: ${refusal.message}.${age}`);
}

function showHealth(status, unready) {
  if (status.conflict) say('bad', 'Conflict', `This app file cannot use the stored state: ${status.conflict}.`);
  else if (status.flushed) say('warn', 'Flushed', 'The app was flushed, so every window is closed. It reads no more until `weir reset`.');
  else if (unready?.status === 503) say('warn', 'Joining or restoring');
  else if (unready) say('bad', 'Worker down');
  else if (!status.started) say('warn', 'Waiting', 'The app has committed nothing yet.');
  else say('good', 'Running');
}

function say(mood, health, notice = '') {
  byId('health').className = `pill ${mood}`;
  fill(byId('health'), health);
  byId('notice').className = `notice ${mood}`;
  byId('notice').hidden = !notice;
  fill(byId('notice'), prose(notice));
}

byId('all-partitions').addEventListener('click', event => {
  event.target.setAttribute('aria-pressed', byId('timeline').classList.toggle('all'));
  showTimeline(last);
});
onToken(refreshRejects);
poll(1000, refresh);
poll(2000, refreshRejects);
