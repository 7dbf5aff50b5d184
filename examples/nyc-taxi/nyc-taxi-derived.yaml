# nyc-taxi.yaml in the short form: the steps follow from the views in fabric/.
name: nyc-taxi-derived
description: Yellow-cab trips, from raw files to daily revenue
workspace: NYC Taxi
onFailure: hold
holdFor: 8h
warnAfter: 2h
defaults:
  timeout: 3h

lineage: fabric
