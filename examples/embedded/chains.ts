import type { ChainDocument } from 'mlvchain';

export const sales: ChainDocument = {
  name: 'sales',
  workspace: 'Sales',
  defaults: { poll: { min: '1s' } },
  steps: {
    silver: { lakehouse: 'lh_silver' },
    gold: { lakehouse: 'lh_gold', dependsOn: ['silver'] },
  },
};
