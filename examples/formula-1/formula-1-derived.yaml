# formula-1.yaml in the short form: the lakehouses' steps follow from the views in fabric/.
name: formula-1-derived
description: Race results, from landing to the championship report
workspace: F1 Engineering ${env}
vars: { env: dev, season: 2026 }
targets:
  prod: { env: prod }
# It leaves out the schedule, so that applying this folder does not refresh everything twice.
dueBy: "07:00"

lineage:
  - { path: fabric/engineering }
  - { path: fabric/analytics, workspace: "F1 Analytics ${env}" }

steps:
  ingest:
    notebook: ingest
    parameters: { season: "${season}", until: "${run.date - 1d}" }
    freshFor: 12h
    writes: [lh_f1_bronze.landing.races, lh_f1_bronze.landing.results]
  report:
    workspace: F1 Analytics ${env}
    semanticModel: Championship
    sources: # The model is not in the export.
      - lh_f1_drivers.dbo.driver_standings
      - lh_f1_drivers.dbo.driver_form
      - lh_f1_teams.dbo.constructor_standings
