# Fabric notebook source

# METADATA ********************

# META {
# META   "kernel_info": {
# META     "name": "synapse_pyspark"
# META   },
# META   "dependencies": {
# META     "lakehouse": {
# META       "default_lakehouse": "9b2b8d31-b5c4-5175-89a7-ed5a6cebc736",
# META       "default_lakehouse_name": "lh_f1_drivers",
# META       "default_lakehouse_workspace_id": "bb3b03e6-2826-5431-8699-a5d73ef27fcb"
# META     }
# META   }
# META }

# MARKDOWN ********************

# `dbo.race_results` looks local, but it is a shortcut to `lh_f1_silver`.

# CELL ********************

# MAGIC %%sql
# MAGIC CREATE OR REPLACE MATERIALIZED LAKE VIEW dbo.driver_standings
# MAGIC (REFRESH_HINT driver_season UNIQUE (season, driver))
# MAGIC AS
# MAGIC SELECT season, driver, SUM(points) AS points, MIN(position) AS best_finish, COUNT(*) AS starts
# MAGIC FROM dbo.race_results
# MAGIC GROUP BY season, driver

# METADATA ********************

# META {
# META   "language": "sparksql",
# META   "language_group": "synapse_pyspark"
# META }

# CELL ********************

import fmlv
from pyspark.sql import Window
from pyspark.sql import functions as F


@fmlv.materialized_lake_view(name="dbo.driver_form", comment="Average points over the last five races")
@fmlv.check("has_form", "form IS NOT NULL", "drop")
def driver_form():
    last_five = Window.partitionBy("driver").orderBy("race_date").rowsBetween(-4, 0)
    results = spark.read.table("dbo.race_results")
    return results.select("driver", "race_date", F.avg("points").over(last_five).alias("form"))

# METADATA ********************

# META {
# META   "language": "python",
# META   "language_group": "synapse_pyspark"
# META }
