import type { Controller } from '../../model/controller.ts';
import { inWords } from '../../model/words.ts';
import { alignPeriod, type History, type Period } from '../../watch/history/history.ts';
import type { Rows } from '../pager.ts';
import type { ToolContext } from '../tool.ts';
import { eventRows } from './events.ts';
import { partOf, uptimeRows, usageRows } from './figures.ts';
import { parsePeriod, spellTime } from './period.ts';

interface Question {
  controller?: string;
  what?: 'events' | 'usage' | 'uptime';
  query?: string;
  since?: string;
  until?: string;
}

const CONTROLLERS_NAMED = 5;

/** Without these, no event would read as "nothing happened". */
async function gapNotes(
  history: History,
  controllers: readonly Controller[],
  period: Period,
  what: Question['what'],
): Promise<string[]> {
  const aligned = alignPeriod(period);
  const watched = await history.watchedMs(controllers, aligned);
  const named = (some: readonly Controller[]): string =>
    inWords(
      some.map(({ name }) => name),
      CONTROLLERS_NAMED,
    );
  const never = controllers.filter((one) => !watched.get(one));
  const partly = controllers.filter((one) => !never.includes(one) && partOf(watched.get(one) ?? 0, aligned));
  const least = partOf(Math.min(...partly.map((one) => watched.get(one) ?? 0)), aligned);
  const causes = (await history.lastReadings(never.slice(0, CONTROLLERS_NAMED))).flatMap(({ controller, failure }) =>
    failure ? `The last poll of ${controller.name} failed (${failure.code}).` : [],
  );
  return [
    ...(never.length > 0 ? [`Not watched in this period: ${named(never)}.`, ...causes] : []),
    ...(partly.length > 0 && what === 'events'
      ? [`Watched for ${partly.length > 1 ? 'as little as' : 'only'} ${least}: ${named(partly)}.`]
      : []),
  ];
}

export async function answer(question: Question, context: ToolContext): Promise<Rows> {
  const { what = 'events', query } = question;
  const controllers = context.select(question.controller);
  const asked = parsePeriod(question);
  const { watch } = context.config();
  const history = await context.history();
  // Older totals are gone, or about to go.
  const kept = { ...asked, since: Math.min(Math.max(asked.since, watch ? Date.now() - watch.keep : 0), asked.until) };
  const period = what === 'events' ? kept : alignPeriod(kept);
  const read = { events: eventRows, usage: usageRows, uptime: uptimeRows }[what];
  const found = await read(history, controllers, period, query);
  const gaps = what === 'usage' && found.rows.length > 0 ? [] : await gapNotes(history, controllers, kept, what);
  const notes = [
    ...((await history.isSimulated()) ? ['This is the demo, and its past week is made up.'] : []),
    ...(found.notes ?? []),
    ...gaps,
    ...(gaps.length > 0 && !watch ? ['"watch" is off in the configuration.'] : []),
    ...(gaps.length > 0 && watch && (await history.isIdle())
      ? ['Nothing is watching now: only "gatewarden serve" keeps history.']
      : []),
  ];
  const about = {
    since: spellTime(period.since),
    until: spellTime(Math.min(period.until, Date.now())),
    ...found.about,
  };
  return { ...found, about, notes };
}
