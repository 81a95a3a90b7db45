// Links the page of one app among several to their list.

import {byId, el, fill} from './dom.js';

const link = el('a', 'All apps');
link.href = '../../';
byId('health').after(link);
// An app that has stopped gives no status to take its name from.
fill(byId('app'), location.pathname.split('/').at(-2));
