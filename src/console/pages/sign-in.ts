import { html } from '../parts/html.ts';
import type { ConsoleServices, Page } from '../visit.ts';

export function signInPage(services: ConsoleServices, consoleUrl: string, next: string, refusal?: string): Page {
  const { tokens, jwt } = services.config();
  const hasApprover = Boolean(jwt) || tokens.some(({ caller }) => caller.role === 'approve');
  const advice = hasApprover
    ? html`<p class="note">It is the token with the <code>approve</code> role, not the one that your agent uses.</p>`
    : html`<p class="alert warn">
        There is no approver yet. Make a second token with <code>gatewarden token</code>, set it as
        <code>GATEWARDEN_APPROVER_TOKEN</code>, keep it from your agent, and restart the gateway.
      </p>`;
  // The issuer sends the browser back to the console's public address, so the attempt starts there.
  const issuer =
    jwt?.signIn &&
    html`<a class="button primary" href="${consoleUrl}/to-issuer?next=${encodeURIComponent(next)}"
        >Continue with ${new URL(jwt.issuer).host}</a
      >
      <p class="or note">or</p>`;
  const body = html`<form class="card narrow" method="post" action="sign-in">
    <h1>Sign in</h1>
    <p class="muted">
      ${next.startsWith('consent/') ? 'A client asks to connect. An approver decides what it may do.' : 'Review what an agent wants to change on your network.'}
    </p>
    ${refusal && html`<p class="alert bad" role="alert">${refusal}</p>`} ${issuer}
    <input type="hidden" name="next" value="${next}" />
    <label
      >Approver token<input type="password" name="token" autocomplete="current-password" required autofocus
    /></label>
    <button class="${issuer ? '' : 'primary'}">Sign in</button>
    ${advice}
  </form>`;
  return { title: 'Sign in', body };
}
