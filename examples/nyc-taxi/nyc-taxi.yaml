name: nyc-taxi
description: Yellow-cab trips, from raw files to daily revenue
workspace: NYC Taxi
onFailure: hold
holdFor: 8h
warnAfter: 2h
defaults:
  timeout: 3h

steps:
  bronze: { lakehouse: lh_taxi_bronze }
  zones: { lakehouse: lh_taxi_zones }
  silver: { lakehouse: lh_taxi_silver, dependsOn: [bronze, zones] }
  gold: { lakehouse: lh_taxi_gold, dependsOn: [silver] }
