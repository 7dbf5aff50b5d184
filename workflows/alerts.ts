import { condition, defineQuery, defineSignal, setHandler, workflowInfo } from '@temporalio/workflow';
import { code } from '../engine/text/markdown.js';
import { Query, Signal } from '../engine/wire-names.js';
import { ASKING_TEMPORAL, activities } from './shared/calls.js';
import { wait, withCancelFlag } from './shared/cancellation.js';
import { continueWith, onSignal } from './shared/format.js';
import { INTERNAL } from './shared/messages.js';
import { drawOnDemand } from './shared/on-demand.js';

interface AlertsInput {
  inbox: unknown[];
  state?: object;
  undelivered?: string[];
}

// With the state, they must fit into one payload.
const NEWS_AT_ONCE = 8;
const MAX_EVENTS = 1000;
const DETAILS =
  "The task queue's alerts: what people have been told, and what has yet to be delivered. Leave it running.";

/** Internal. Tells each cause once, and delivers alerts for as long as that takes. A cancel is ignored. */
export function fabricRefreshAlerts({ inbox, state, undelivered = [] }: AlertsInput): Promise<void> {
  return withCancelFlag(async () => {
    let waiting = 1;
    onSignal(defineSignal<[unknown]>(Signal.toAlerts), (news) => void inbox.push(news));
    setHandler(defineQuery(Query.undelivered), () => undelivered, INTERNAL);
    setHandler(defineQuery(Query.alertsWaiting), () => inbox.length + waiting, INTERNAL);
    drawOnDemand(() => [DETAILS, ...undelivered.map(code)].join('\n\n'));
    for (;;) {
      const taken = inbox.slice(0, NEWS_AT_ONCE);
      const pass = await activities('Deliver what is due', {
        ...ASKING_TEMPORAL,
        startToCloseTimeout: '2m',
        heartbeatTimeout: '20s',
      })
        .mlvchainSendAlerts(state, taken)
        // A reset fails the activities that were running.
        .catch(() => undefined);
      if (!pass) continue;
      inbox.splice(0, taken.length);
      ({ state, undelivered, waiting } = pass);
      const hasNews = (): boolean => inbox.length > 0;
      if (pass.nextAt === undefined) await condition(hasNews);
      else await wait(pass.nextAt - Date.now(), 'until an alert or a deadline is due', hasNews);
      const { continueAsNewSuggested, historyLength } = workflowInfo();
      if ((continueAsNewSuggested || historyLength > MAX_EVENTS) && inbox.length <= NEWS_AT_ONCE)
        await continueWith({ inbox, state, undelivered });
    }
  });
}
