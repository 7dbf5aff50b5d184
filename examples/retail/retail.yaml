name: retail
description: Sales, marketing and finance over one silver lakehouse
vars: { env: dev }
owner: core
targets: { prod: { env: prod } }

lineage:
  - { path: fabric/core, workspace: "Retail Core ${env}" }
  - { path: fabric/commercial, workspace: "Retail Commercial ${env}" }
  - { path: fabric/finance, workspace: "Retail Finance ${env}" }

views:
  lh_silver.silver.orders: { quality: { maxDroppedPercent: 0.1, unique: [order_id] } }
  lh_sales.gold.*: { targetLag: 30m, owner: sales }
  lh_finance.gold.*: { targetLag: 24h, owner: finance }

steps:
  sales-report: { semanticModel: Sales Report, workspace: "Retail Commercial ${env}", targetLag: 30m, owner: sales }
  month-end: { semanticModel: Month End, workspace: "Retail Finance ${env}", targetLag: 24h, owner: finance }
