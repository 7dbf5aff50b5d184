import type { Message } from './message.js';

const COLOURS: Record<Message['tone'], string> = { bad: 'attention', warning: 'warning', good: 'good' };

/** For the Workflows trigger "When a Teams webhook request is received". */
export function teamsBody({ tone, title, facts, cause, next, links }: Message): object {
  const content = {
    $schema: 'http://adaptivecards.io/schemas/adaptive-card.json',
    type: 'AdaptiveCard',
    version: '1.4',
    body: [
      paragraph(title, { size: 'medium', weight: 'bolder', color: COLOURS[tone] }),
      ...facts.map((fact) => paragraph(fact, { isSubtle: true })),
      ...cause.split('\n').map((line) => paragraph(line)),
      ...(next ? [paragraph(`${next.purpose}:`), paragraph(next.command, { fontType: 'monospace' })] : []),
    ],
    actions: links.map((link) => ({ type: 'Action.OpenUrl', ...link })),
  };
  return {
    type: 'message',
    attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', contentUrl: null, content }],
  };
}

// A TextBlock or a FactSet would read the text as Markdown. A TextRun does not.
function paragraph(text: string, style: object = {}): object {
  return { type: 'RichTextBlock', inlines: [{ type: 'TextRun', text, ...style }] };
}
