// Lists the apps of a process, each with a link to its own page.

import {ask, poll} from './api.js';
import {byId, el, fill, prose} from './dom.js';

const moods = {starting: 'warn', running: 'good', stalled: 'bad', drained: 'good', stopped: 'bad'};

// A row is made once, so that its link keeps the keyboard's focus while the rest changes.
function rowOf(name) {
  const link = el('a', name);
  link.href = `apps/${encodeURIComponent(name)}/`;
  return el('li', link, el('div'), el('div.muted'));
}

function show(apps) {
  const list = byId('apps');
  const listed = [...list.children].map(row => row.firstChild.textContent);
  if (listed.join() !== apps.map(app => app.name).join()) list.replaceChildren(...apps.map(app => rowOf(app.name)));
  apps.forEach((app, i) => {
    const [, state, why] = list.children[i].children;
    fill(state, el(`span.pill.${moods[app.state]}`, app.state));
    fill(why, prose((app.why ?? '').replace(/^(stopped|starting): /, '')));
  });
  const mood = ['bad', 'warn', 'good'].find(worst => apps.some(app => moods[app.state] === worst));
  say(mood, `${apps.filter(app => app.state === 'running').length} of ${apps.length} running`);
}

function say(mood, health) {
  byId('health').className = `pill ${mood}`;
  fill(byId('health'), health);
}

poll(1000, async () => {
  const answer = await ask('api/v1/apps').catch(() => null);
  document.body.classList.toggle('stale', !answer);
  byId('notice').hidden = Boolean(answer);
  if (answer) show(answer.apps);
  else say('bad', 'Down');
});
