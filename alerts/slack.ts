import type { Message } from './message.js';

/** For an incoming webhook. Only the link is mrkdwn. `text` is what a notification shows. */
export function slackBody({ title, facts, cause, next, links }: Message): object {
  return {
    text: title.replaceAll('&', '&amp;'),
    mrkdwn: false,
    unfurl_links: false,
    blocks: [
      { type: 'header', text: plainText(title) },
      ...(facts.length > 0 ? [{ type: 'context', elements: facts.map(plainText) }] : []),
      { type: 'section', text: plainText(cause) },
      ...(next ? [commandBlock(next)] : []),
      // A button would need an app that answers when it is pressed.
      ...links.map((link) => ({
        type: 'section',
        text: { type: 'mrkdwn', text: `<${link.url}|${link.title}>`, verbatim: true },
      })),
    ],
  };
}

function plainText(text: string): object {
  return { type: 'plain_text', text, emoji: false };
}

function commandBlock({ purpose, command }: NonNullable<Message['next']>): object {
  return {
    type: 'rich_text',
    elements: [
      { type: 'rich_text_section', elements: [{ type: 'text', text: `${purpose}:` }] },
      { type: 'rich_text_preformatted', elements: [{ type: 'text', text: command }] },
    ],
  };
}
