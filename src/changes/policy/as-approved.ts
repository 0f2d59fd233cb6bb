import { GatewayError } from '../../model/errors.ts';
import { type Reason, reasonsOf } from '../../model/risks.ts';
import { nameStep, type Plan, reasonsFor, retimedBy } from '../plan.ts';

/** The same steps can mean something else than they did, as when an alias that they name was edited since. */
export function assertAsApproved(approved: Plan, current: Plan): void {
  const unseen = (what: string): GatewayError =>
    new GatewayError('conflict', `${what}, which the approver did not see. Plan it again.`);
  const isBounded = [approved, current].every(({ objects }) => objects?.isBounded);
  // The promises of bounded objects say all that they open, and are checked again.
  const isNew = (reason: Reason, seen: readonly Reason[]): boolean =>
    reason !== 'deletions' && !seen.includes(reason) && !(isBounded && reason === 'opens');
  for (const [index, step] of current.steps.entries()) {
    // Site objects may have come to other rows.
    const seen = approved.objects ? reasonsFor(approved) : reasonsOf(approved.steps[index]?.risks ?? []);
    const gained = step.risks.find(({ reason }) => isNew(reason, seen));
    if (gained) throw unseen(`${nameStep(step, index)} has a new risk (${gained.reason}: ${gained.detail})`);
  }
  const isRiskier = reasonsFor({ ...current, steps: [] }).some((reason) => isNew(reason, reasonsFor(approved)));
  if (isRiskier || String(retimedBy(current)) !== String(retimedBy(approved)))
    throw unseen('the change whose end it moves has ended or changed');
  if (current.effect !== approved.effect && !isBounded)
    throw unseen(
      `the device has changed since, so it would now open or close other flows (${current.impact.join('; ')})`,
    );
}
