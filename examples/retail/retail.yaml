name: retail
description: Sales, marketing and finance over one silver lakehouse
vars: { env: dev }
targets: { prod: { env: prod } }

lineage:
  - { path: fabric/core, workspace: "Retail Core ${env}" }
  - { path: fabric/commercial, workspace: "Retail Commercial ${env}" }
  - { path: fabric/finance, workspace: "Retail Finance ${env}" }

views:
  lh_silver.silver.orders: { quality: { maxDroppedPercent: 0.1, unique: [order_id] } }
  lh_sales.gold.*: { targetLag: 30m }
  lh_finance.gold.*: { targetLag: 24h }

steps:
  sales-report: { semanticModel: Sales Report, workspace: "Retail Commercial ${env}", targetLag: 30m }
  month-end: { semanticModel: Month End, workspace: "Retail Finance ${env}", targetLag: 24h }
