// Lists the recent late and dead records.

import {ask} from './api.js';
import {byId, el, fill} from './dom.js';
import {moment} from './format.js';

const lists = ['late', 'dead'];

export async function refreshRejects() {
  try {
    const rejects = await ask('api/v1/rejects', {guarded: true});
    for (const fate of lists) {
      // A list that is scrolled down is being read.
      if (byId(fate).scrollTop > 0) continue;
      fill(byId(fate), rejects[fate].length ? el('ol', rejects[fate].map(reject => item(reject, fate))) : el('p.muted', `No ${fate} records.`));
    }
  } catch (refusal) {
    if (refusal.status === 0) return;
    for (const fate of lists) fill(byId(fate), el('p.muted', refusal.status === 401 ? 'Enter the token above to see these.' : refusal.message));
  }
}

function item(reject, fate) {
  const place = reject.topic != null && ` · ${reject.topic} ${reject.partition}, offset ${reject.offset}`;
  return el('li',
    el('div.title', el('span', el(`span.tag.${fate}`, reject.reason), ' ', el('strong', reject.stream ?? reject.source), el('span.muted', place)),
      el('span.muted', moment(Date.parse(reject.written), Date.now()))),
    el('div.muted', reject.detail),
    el('pre', reject.base64 && el('span.tag', 'base64'), reject.text, reject.truncated && el('span.tag', 'cut short')));
}
