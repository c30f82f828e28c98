import type { Alert } from '../model/fleet';

const SLACK_TEXT_LIMIT = 2900;

/** Slack reads `<...>` as a link or a mention wherever it stands, and bare `@here` unless the text is plain. */
export function slackMessage({ resolvedAt, severity, message, run }: Alert): object {
  const state = resolvedAt ? 'Resolved' : severity === 'critical' ? 'Critical' : 'Warning';
  const advice = run && !resolvedAt ? `\nmatins why ${run}` : '';
  const text = `${state}: ${message}`.slice(0, SLACK_TEXT_LIMIT - advice.length) + advice;
  const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return {
    text: escaped,
    mrkdwn: false,
    unfurl_links: false,
    blocks: [{ type: 'section', text: { type: 'plain_text', text: escaped.slice(0, SLACK_TEXT_LIMIT), emoji: false } }],
  };
}
