import { TOKENS } from '../support/gateway.ts';
import { raw } from '../support/http.ts';

const decoded = (text: string) =>
  text
    .replaceAll('&quot;', '"')
    .replaceAll('&#39;', "'")
    .replaceAll('&lt;', '<')
    .replaceAll('&gt;', '>')
    .replaceAll('&amp;', '&');

/** As much of a browser as the console needs: cookies, redirects and forms. */
export function visitor(origin: string, headers: Record<string, string> = {}, mayVisit = (_url: URL) => true) {
  const state = { origin, cookie: '', setCookie: '' };
  const follows = (url: URL) => url.hostname === '127.0.0.1' && mayVisit(url);

  async function request(address: string, fields?: Record<string, string> | string[][]): Promise<any> {
    const url = new URL(address, `${state.origin}/console/`);
    const body = fields && new URLSearchParams(fields).toString();
    const posting = fields && { 'content-type': 'application/x-www-form-urlencoded', origin: state.origin };
    const answer = await raw(url.href, { body, headers: { cookie: state.cookie, ...posting, ...headers } });
    if (answer.headers['set-cookie']) {
      state.setCookie = answer.headers['set-cookie'].at(-1);
      const pairs = [
        ...state.cookie.split('; '),
        ...answer.headers['set-cookie'].map((line: string) => line.split(';')[0]),
      ];
      state.cookie = [...new Map(pairs.filter(Boolean).map((pair) => [pair.split('=')[0], pair])).values()].join('; ');
    }
    const onward = /^0; url=(.*)/.exec(answer.headers.refresh ?? '')?.[1] ?? answer.headers.location;
    const target = onward && new URL(onward, url);
    if (target && follows(target)) return request(target.href);

    /** The hidden fields of the form whose action ends so. */
    const form = (ending: string) => {
      const found = [...answer.text.matchAll(/<form[^>]*action="([^"]*)"([^]*?)<\/form>/g)].find(([, action]) =>
        action!.endsWith(ending),
      );
      if (!found) throw new Error(`no form ${ending} in ${answer.text}`);
      const inputs = [...found[2]!.matchAll(/type="hidden"\s+name="(\w+)"\s+value="([^"]*)"/g)];
      return {
        action: found[1]!,
        fields: Object.fromEntries(inputs.map(([, name, value]) => [name, decoded(value!)])),
      };
    };
    return {
      ...answer,
      html: answer.text,
      words: decoded(answer.text.replaceAll('<wbr />', '').replaceAll(/<[^>]*>/g, ' ')).replaceAll(/\s+/g, ' '),
      path: url.pathname,
      leavesTo: target,
      form,
      submit: (ending: string, typed = {}) => request(form(ending).action, { ...form(ending).fields, ...typed }),
    };
  }

  const signIn = async (token = TOKENS.approver, at = '') => (await request(at)).submit('sign-in', { token });
  return { state, request, signIn };
}
